import type { Logger } from "../../log/logger.js";

/** Node fires a longer timer at once. This is almost 25 days. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Mesos's numbered logging level. At any above 0, the log has its debug lines too. */
export class Verbosity {
  level: number;
  private readonly usual: { readonly level: number; readonly name: string };
  private revertTimer: NodeJS.Timeout | undefined;

  constructor(private readonly log: Pick<Logger, "level">) {
    this.level = log.level === "debug" ? 1 : 0;
    this.usual = { level: this.level, name: log.level };
  }

  setFor(level: number, durationMs: number): void {
    clearTimeout(this.revertTimer);
    this.set(level);
    const delayMs = Math.min(Math.max(0, durationMs), MAX_TIMER_MS);
    this.revertTimer = setTimeout(() => this.revert(), delayMs).unref();
  }

  revert(): void {
    clearTimeout(this.revertTimer);
    this.set(this.usual.level);
  }

  private set(level: number): void {
    const { name } = this.usual;
    this.level = level;
    if (name !== "silent") this.log.level = level > 0 ? "debug" : name === "debug" ? "info" : name;
  }
}
