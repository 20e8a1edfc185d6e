import type { Logger } from "../../log/logger.js";
import { describeError } from "../../system/errors.js";
import type { ProcessSource } from "./table.js";
import { Snapshot } from "./tree.js";

/** How often running tasks are looked at, to learn their new processes and to see adopted ones end. */
export const IDLE_SCAN_MS = 1000;

/** Resting this many times as long as a scan took keeps scans to a fifth of a core on any machine. */
const REST_PER_SCAN = 4;

export interface Watched {
  /** No process of it started earlier. */
  readonly since: number;
  /** Returns the milliseconds until it wants another look. */
  inspect(snapshot: Snapshot): number;
}

/** Lists the machine's processes for all tasks at once, as often as the most urgent one asks. */
export class ProcessWatcher {
  private readonly watched = new Set<Watched>();
  private timer: NodeJS.Timeout | undefined;
  private dueAtMs = Number.POSITIVE_INFINITY;
  private restUntilMs = 0;
  private isPaused = false;

  constructor(
    readonly source: ProcessSource,
    private readonly log: Logger,
  ) {}

  add(watched: Watched): void {
    this.watched.add(watched);
    this.scanWithin(IDLE_SCAN_MS);
  }

  delete(watched: Watched): void {
    this.watched.delete(watched);
  }

  scanWithin(delayMs: number): void {
    const nowMs = performance.now();
    const dueAtMs = Math.max(nowMs + delayMs, this.restUntilMs);
    if (this.isPaused || this.watched.size === 0 || dueAtMs >= this.dueAtMs) return;
    clearTimeout(this.timer);
    this.dueAtMs = dueAtMs;
    this.timer = setTimeout(() => this.scan(), dueAtMs - nowMs);
  }

  pause(): void {
    this.isPaused = true;
    clearTimeout(this.timer);
    this.dueAtMs = Number.POSITIVE_INFINITY;
  }

  resume(): void {
    this.isPaused = false;
    this.scanWithin(0);
  }

  private scan(): void {
    this.dueAtMs = Number.POSITIVE_INFINITY;
    const watched = [...this.watched];
    const snapshot = this.takeSnapshot(
      watched.reduce((since, next) => Math.min(since, next.since), Infinity),
    );
    let delayMs = IDLE_SCAN_MS;
    if (snapshot) for (const next of watched) delayMs = Math.min(delayMs, next.inspect(snapshot));
    this.scanWithin(delayMs);
  }

  private takeSnapshot(since: number): Snapshot | undefined {
    const beganAtMs = performance.now();
    try {
      return new Snapshot(this.source.list(since).filter(({ pid }) => pid !== process.pid));
    } catch (error) {
      this.log.error(`Cannot list processes, so no task can be seen to end: ${describeError(error)}`);
      return undefined;
    } finally {
      const endedAtMs = performance.now();
      this.restUntilMs = endedAtMs + Math.min((endedAtMs - beganAtMs) * REST_PER_SCAN, IDLE_SCAN_MS);
    }
  }
}
