/** The newest `limit` things of a kind, oldest first, for display. */
export class History<T> implements Iterable<T> {
  private items: T[] = [];

  constructor(readonly limit: number) {}

  get size(): number {
    return this.items.length;
  }

  get oldest(): T | undefined {
    return this.items[0];
  }

  /** Returns the item that had to make way. */
  add(item: T): T | undefined {
    return this.items.push(item) > this.limit ? this.items.shift() : undefined;
  }

  takeOldest(): T | undefined {
    return this.items.shift();
  }

  /** Removes the items that match, and returns them. */
  take(matches: (item: T) => boolean): T[] {
    const taken = this.items.filter(matches);
    if (taken.length > 0) this.items = this.items.filter((item) => !matches(item));
    return taken;
  }

  findLast(matches: (item: T) => boolean): T | undefined {
    return this.items.findLast(matches);
  }

  [Symbol.iterator](): Iterator<T> {
    return this.inOrder().values();
  }

  inOrder(): T[] {
    return this.items.slice();
  }
}

export type ReadonlyHistory<T> = Omit<History<T>, "add" | "take" | "takeOldest">;
