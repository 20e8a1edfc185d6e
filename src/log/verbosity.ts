/** Changing a running program's logging level. */

import { getOrAdd } from "../collections/sets.js";
import { duration } from "../flags/values.js";
import { MAX_TIMEOUT_MS } from "../system/clock.js";
import { describeError } from "../system/errors.js";
import type { LogConfig } from "./flags.js";
import { LEVELS, type Logger } from "./logger.js";
import type { Fields } from "./repeats.js";

const VERBOSITIES = new WeakMap<Logger, Verbosity>();

/** Mesos's numbered logging level. At any above 0, the log has its debug lines too. */
export class Verbosity {
  /** As pino names --logging_level. */
  private usual: string;
  private toggled: { readonly level: number; readonly timer: NodeJS.Timeout } | undefined;

  private constructor(private readonly log: Logger) {
    this.usual = log.level;
  }

  static of(log: Logger): Verbosity {
    return getOrAdd(VERBOSITIES, log, () => new Verbosity(log));
  }

  get level(): number {
    return this.toggled?.level ?? Number(this.usual === "debug");
  }

  /** It also ends a level that was set for a time. */
  setUsual(level: LogConfig["loggingLevel"]): void {
    if (this.usual !== "silent") this.usual = LEVELS[level];
    this.revert();
  }

  /** @param author Who asked, for the log. */
  setFor(level: number, durationMs: number, author: Fields): void {
    clearTimeout(this.toggled?.timer);
    const forMs = Math.min(Math.max(0, durationMs), MAX_TIMEOUT_MS);
    this.toggled = { level, timer: setTimeout(() => this.revert(), forMs).unref() };
    this.change(level > 0 ? "debug" : this.usual === "debug" ? "info" : this.usual, { ...author, forMs });
  }

  /** Answers `/logging/toggle`. */
  toggle(query: URLSearchParams, author: Fields): { readonly status: 200 | 400; readonly text: string } {
    const [level, time] = [query.get("level"), query.get("duration")];
    if (level === null && time === null) return { status: 200, text: `${this.level}\n` };
    if (!/^\d{1,9}$/.test(level ?? ""))
      return { status: 400, text: "'level' must be a whole number, 0 or more." };
    try {
      this.setFor(Number(level), duration.parse(time ?? ""), author);
      return { status: 200, text: "" };
    } catch (error) {
      return { status: 400, text: `'duration' is not valid: ${describeError(error)}.` };
    }
  }

  revert(): void {
    clearTimeout(this.toggled?.timer);
    this.toggled = undefined;
    if (this.log.level !== this.usual) this.change(this.usual, {});
  }

  private change(to: string, fields: Fields): void {
    const { log } = this;
    if (this.usual === "silent") return;
    const from = log.level;
    // Whatever the two levels are, the log must say why it has more lines from here on, or fewer.
    log.level = "info";
    log.info({ from, to, ...fields }, "The logging level has changed");
    log.level = to;
  }
}
