export interface HeapItem {
  /** Kept by the heap. It is negative while the item is not in one. */
  heapIndex: number;
}

/** A binary heap from which any item can be removed, so that cancelled deadlines do not linger. */
export class Heap<Item extends HeapItem> {
  private readonly items: Item[] = [];

  constructor(private readonly precedes: (a: Item, b: Item) => boolean) {}

  get first(): Item | undefined {
    return this.items[0];
  }

  get size(): number {
    return this.items.length;
  }

  add(item: Item): void {
    this.sift(item, this.items.length);
  }

  remove(item: Item): void {
    if (item.heapIndex < 0) return;
    const last = this.items.pop();
    if (last && last !== item) this.sift(last, item.heapIndex);
    item.heapIndex = -1;
  }

  /** Puts `item` in the gap at `start`, or as far above or below it as it belongs. */
  private sift(item: Item, start: number): void {
    let gap = start;
    for (;;) {
      const parent = gap > 0 ? this.items[(gap - 1) >> 1] : undefined;
      const next = parent && this.precedes(item, parent) ? parent : this.childBefore(gap, item);
      if (!next) break;
      const vacated = next.heapIndex;
      this.place(next, gap);
      gap = vacated;
    }
    this.place(item, gap);
  }

  private childBefore(index: number, item: Item): Item | undefined {
    const left = this.items[2 * index + 1];
    const right = this.items[2 * index + 2];
    const earlier = left && right && this.precedes(right, left) ? right : left;
    return earlier && this.precedes(earlier, item) ? earlier : undefined;
  }

  private place(item: Item, index: number): void {
    this.items[index] = item;
    item.heapIndex = index;
  }
}
