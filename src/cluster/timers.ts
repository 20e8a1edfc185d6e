export interface Timer {
  /** Safe to call at any time, also after the timer has fired. */
  cancel(): void;
}

interface Entry {
  readonly dueMs: number;
  /** Timers that are due together fire in the order they were set, so a run can be replayed. */
  readonly order: number;
  readonly fire: () => void;
  index: number;
}

const UNSET = -1;

/** Deadlines, in a binary heap. A cancelled timer leaves the heap at once, so none pile up. */
export class Timers {
  private readonly heap: Entry[] = [];
  private nextOrder = 0;
  private postponedMs = 0;

  get size(): number {
    return this.heap.length;
  }

  get nextDueMs(): number | undefined {
    const first = this.heap[0];
    return first && first.dueMs + this.postponedMs;
  }

  at(dueMs: number, fire: () => void): Timer {
    const entry = { dueMs: dueMs - this.postponedMs, order: this.nextOrder++, fire, index: this.heap.length };
    this.heap.push(entry);
    this.siftUp(entry);
    return { cancel: () => this.remove(entry) };
  }

  /** Moves every timer that is set now. */
  postpone(durationMs: number): void {
    this.postponedMs += durationMs;
  }

  /** Fires up to `limit` due timers. The rest stay due. */
  fireDue(nowMs: number, limit: number): void {
    for (let fired = 0; fired < limit; fired++) {
      const first = this.heap[0];
      if (!first || first.dueMs + this.postponedMs > nowMs) return;
      this.remove(first);
      first.fire();
    }
  }

  private remove(entry: Entry): void {
    if (entry.index === UNSET) return;
    const last = this.heap.pop();
    if (last && last !== entry) {
      last.index = entry.index;
      this.heap[last.index] = last;
      this.siftUp(last);
      this.siftDown(last);
    }
    entry.index = UNSET;
  }

  private siftUp(entry: Entry): void {
    while (entry.index > 0) {
      const parent = this.heap[(entry.index - 1) >> 1];
      if (!parent || !precedes(entry, parent)) return;
      this.swap(entry, parent);
    }
  }

  private siftDown(entry: Entry): void {
    for (;;) {
      const left = this.heap[entry.index * 2 + 1];
      const right = this.heap[entry.index * 2 + 2];
      const child = left && right && precedes(right, left) ? right : left;
      if (!child || !precedes(child, entry)) return;
      this.swap(entry, child);
    }
  }

  private swap(a: Entry, b: Entry): void {
    [a.index, b.index] = [b.index, a.index];
    this.heap[a.index] = a;
    this.heap[b.index] = b;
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

  peek(): number {
    return this.delayMs;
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
