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
  private failure: unknown;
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

  /** For what goes wrong in code that awaits. It ends the run after the current step. */
  fail(error: unknown): void {
    this.failure ??= error;
  }

  watch(work: Promise<unknown>): void {
    work.catch((error: unknown) => this.fail(error));
  }

  /** Makes the next event happen, if there is one by `endMs`: a message arrives, a timer fires or a fault strikes. */
  step(endMs: number): boolean {
    const dueMs = this.events.nextDueMs ?? Infinity;
    this.nowMs = Math.min(dueMs, endMs);
    if (dueMs <= endMs) this.events.fireDue(dueMs, 1);
    return dueMs <= endMs;
  }

  /** Each step is followed by all that its promises go on to do. */
  async runFor(durationMs: number, afterStep: () => void): Promise<void> {
    const endMs = this.nowMs + durationMs;
    await Promise.resolve();
    do {
      // From a promise's callback, the next tick comes only when no other callback is left.
      await new Promise((resolve) => process.nextTick(resolve));
      if (this.failure) throw this.failure;
      afterStep();
    } while (this.step(endMs));
  }
}
