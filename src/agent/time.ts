import type { DurationInfo } from "../wire/generated/mesos.js";

/** `setTimeout` fires at once past 24.8 days, so a longer wait is made of several. */
export const MAX_TIMER_MS = 86_400_000;

export function millisecondsOf(duration: DurationInfo | undefined): number | undefined {
  return duration && Math.max(0, Number(duration.nanoseconds) / 1e6);
}

/** A timer for a time of day, however distant, so that a deadline means the same after a restart. */
export class Alarm {
  private timer: NodeJS.Timeout | undefined;

  /** Replaces what was set before. */
  set(atMs: number, ring: () => void): void {
    this.clear();
    const leftMs = Math.max(0, atMs - Date.now());
    this.timer = setTimeout(
      leftMs > MAX_TIMER_MS ? () => this.set(atMs, ring) : ring,
      Math.min(leftMs, MAX_TIMER_MS),
    );
  }

  clear(): void {
    clearTimeout(this.timer);
  }
}
