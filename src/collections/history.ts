/** The newest `limit` things of a kind, oldest first, for display. */
export class History<T> implements Iterable<T> {
  /** A ring, once it is full. */
  private items: T[] = [];
  private oldest = 0;

  constructor(private readonly limit: number) {}

  get size(): number {
    return this.items.length;
  }

  add(item: T): void {
    if (this.items.length < this.limit) this.items.push(item);
    else if (this.limit > 0) {
      this.items[this.oldest] = item;
      this.oldest = (this.oldest + 1) % this.limit;
    }
  }

  /** Removes the items that match, and returns them. */
  take(matches: (item: T) => boolean): T[] {
    const all = this.inOrder();
    const taken = all.filter(matches);
    if (taken.length === 0) return taken;
    this.items = all.filter((item) => !matches(item));
    this.oldest = 0;
    return taken;
  }

  [Symbol.iterator](): Iterator<T> {
    return this.inOrder().values();
  }

  inOrder(): T[] {
    return this.items.slice(this.oldest).concat(this.items.slice(0, this.oldest));
  }
}

export type ReadonlyHistory<T> = Omit<History<T>, "add" | "take">;
