import { Heap, type HeapItem } from "./heap.js";

export interface Timer {
  /** Safe to call at any time, also after the timer has fired. */
  cancel(): void;
}

export interface Deadline extends Timer {
  /** As it was set. */
  readonly dueMs: number;
}

interface Entry extends HeapItem {
  readonly dueMs: number;
  /** Timers that are due together fire in the order they were set, so a run can be replayed. */
  readonly order: number;
  readonly fire: () => void;
}

/** Deadlines on a clock that the owner reads. */
export class Timers {
  private readonly heap = new Heap(precedes);
  private nextOrder = 0;
  private postponedMs = 0;

  get size(): number {
    return this.heap.size;
  }

  get nextDueMs(): number | undefined {
    const { first } = this.heap;
    return first && first.dueMs + this.postponedMs;
  }

  at(dueMs: number, fire: () => void): Deadline {
    const entry = { dueMs: dueMs - this.postponedMs, order: this.nextOrder++, fire, heapIndex: -1 };
    this.heap.add(entry);
    return { dueMs, cancel: () => this.heap.remove(entry) };
  }

  /** Moves every timer that is set now. */
  postpone(durationMs: number): void {
    this.postponedMs += durationMs;
  }

  /** Fires up to `limit` due timers. The rest stay due. */
  fireDue(nowMs: number, limit: number): void {
    for (let fired = 0; fired < limit; fired++) {
      const { first } = this.heap;
      if (!first || first.dueMs + this.postponedMs > nowMs) return;
      this.heap.remove(first);
      first.fire();
    }
  }
}

function precedes(a: Entry, b: Entry): boolean {
  return a.dueMs === b.dueMs ? a.order < b.order : a.dueMs < b.dueMs;
}

/** Delays that double up to a limit. */
export class Backoff {
  private delayMs: number;

  constructor(
    private readonly firstMs: number,
    private readonly limitMs: number,
  ) {
    this.delayMs = firstMs;
  }

  next(): number {
    const delayMs = this.delayMs;
    this.delayMs = Math.min(delayMs * 2, this.limitMs);
    return delayMs;
  }

  reset(): void {
    this.delayMs = this.firstMs;
  }
}
