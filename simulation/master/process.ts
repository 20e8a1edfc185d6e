import type { Timer } from "../../src/collections/timers.js";
import type { Clock } from "../../src/system/clock.js";
import type { Stage } from "../stage.js";

/** One life of a master's process, as its code sees time: nothing happens while it is frozen, or after its death. */
export class Process implements Clock {
  isAlive = true;
  /** What has happened to it while it is frozen, which it sees when it runs again. */
  private missed: (() => void)[] | undefined;

  constructor(private readonly stage: Stage) {}

  get isFrozen(): boolean {
    return this.missed !== undefined;
  }

  nowMs(): number {
    return this.stage.nowMs;
  }

  after(delayMs: number, fire: () => void): Timer {
    let isCancelled = false;
    const timer = this.stage.after(Math.ceil(delayMs), () => this.run(() => isCancelled || fire()));
    return {
      cancel: () => {
        isCancelled = true;
        timer.cancel();
      },
    };
  }

  afterInput(fire: () => void): void {
    this.stage.after(0, () => this.run(fire));
  }

  run(action: () => void): void {
    if (this.missed) this.missed.push(action);
    else if (this.isAlive) action();
  }

  freeze(durationMs: number): void {
    if (this.missed) return;
    this.missed = [];
    this.stage.after(durationMs, () => {
      const missed = this.missed ?? [];
      this.missed = undefined;
      for (const action of missed) this.run(action);
    });
  }
}
