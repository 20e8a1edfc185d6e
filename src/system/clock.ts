import type { Timer } from "../collections/timers.js";

/** Time, for the parts of the master that the simulation runs on a clock of its own. */
export interface Clock {
  nowMs(): number;
  after(delayMs: number, fire: () => void): Timer;
  /** Once the sockets that are ready have been read. */
  afterInput(fire: () => void): void;
}

/** Wall-clock time that never steps, so that setting the machine's clock makes no agent late. */
export function nowMs(): number {
  return performance.timeOrigin + performance.now();
}

/** `setTimeout` fires at once when given more. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export function after(delayMs: number, fire: () => void): Timer {
  let timeout: NodeJS.Timeout;
  const wait = (leftMs: number) => {
    const rest = leftMs > MAX_TIMEOUT_MS ? () => wait(leftMs - MAX_TIMEOUT_MS) : fire;
    timeout = setTimeout(rest, Math.min(Math.ceil(leftMs), MAX_TIMEOUT_MS));
  };
  wait(delayMs);
  return { cancel: () => clearTimeout(timeout) };
}

export const SYSTEM_CLOCK: Clock = { nowMs, after, afterInput: (fire) => void setImmediate(fire) };
