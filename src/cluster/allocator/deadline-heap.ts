export interface Deadline {
  readonly untilMs: number;
  /** Kept by the heap. */
  heapIndex: number;
}

/** A binary heap, earliest first, from which any item can be removed, so that cancelled ones do not linger. */
export class DeadlineHeap<Item extends Deadline> {
  private readonly items: Item[] = [];

  get earliest(): Item | undefined {
    return this.items[0];
  }

  get size(): number {
    return this.items.length;
  }

  add(item: Item): void {
    this.settle(item, this.items.length);
  }

  remove(item: Item): void {
    const last = this.items.pop();
    if (last && last !== item) this.settle(last, item.heapIndex);
  }

  /** Puts `item` in the gap at `start`, or as far above or below it as it belongs. */
  private settle(item: Item, start: number): void {
    let gap = start;
    for (;;) {
      const parent = gap > 0 ? this.items[(gap - 1) >> 1] : undefined;
      const next = parent && parent.untilMs > item.untilMs ? parent : this.childBefore(gap, item.untilMs);
      if (!next) break;
      const vacated = next.heapIndex;
      this.place(next, gap);
      gap = vacated;
    }
    this.place(item, gap);
  }

  private childBefore(index: number, untilMs: number): Item | undefined {
    const left = this.items[2 * index + 1];
    const right = this.items[2 * index + 2];
    const earlier = left && right && right.untilMs < left.untilMs ? right : left;
    return earlier && earlier.untilMs < untilMs ? earlier : undefined;
  }

  private place(item: Item, index: number): void {
    this.items[index] = item;
    item.heapIndex = index;
  }
}
