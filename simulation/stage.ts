import { type Timer, Timers } from "../src/collections/timers.js";
import { Random } from "./random.js";
import { Reach } from "./reach.js";

/** A broken promise. `rule` is the same for every failure of one kind. */
export class Violation extends Error {
  constructor(
    readonly rule: string,
    detail: string,
  ) {
    super(`${rule}: ${detail}`);
  }
}

/** What every model in a run shares: time, chance, the counts and the transcript. */
export class Stage {
  readonly random: Random;
  /** Call it as `note?.(...)`, so that a run without a transcript builds no text. */
  readonly note: ((who: string, what: string) => void) | undefined;
  nowMs = 0;
  /** Once set, nothing goes wrong by chance and no new work starts. */
  isHealed = false;
  /** How many times the master has been replaced by one with an empty registry or a backup. */
  era = 0;
  private readonly events = new Timers();

  constructor(
    seed: number,
    readonly reach = new Reach(),
    transcript?: (line: string) => void,
  ) {
    this.random = new Random(seed);
    this.note =
      transcript &&
      ((who, what) => transcript(`${(this.nowMs / 1000).toFixed(3).padStart(8)} ${who.padEnd(7)} ${what}`));
  }

  after(delayMs: number, happen: () => void): Timer {
    return this.events.at(this.nowMs + delayMs, happen);
  }

  /** A step is one event: a message arrives, a timer fires or a fault strikes. */
  runFor(durationMs: number, afterStep?: () => void): void {
    const endMs = this.nowMs + durationMs;
    for (let dueMs = this.events.nextDueMs; dueMs !== undefined && dueMs <= endMs; ) {
      this.nowMs = dueMs;
      this.events.fireDue(dueMs, 1);
      afterStep?.();
      dueMs = this.events.nextDueMs;
    }
    this.nowMs = endMs;
  }
}
