/** The newest `limit` things of a kind, oldest first, for display. */
export class History<T> implements Iterable<T> {
  private readonly items = new Set<T>();

  constructor(private readonly limit: number) {}

  get size(): number {
    return this.items.size;
  }

  add(item: T): void {
    this.items.add(item);
    for (const oldest of this.items) {
      if (this.items.size <= this.limit) return;
      this.items.delete(oldest);
    }
  }

  /** Removes the items that match, and returns them. */
  take(matches: (item: T) => boolean): T[] {
    const taken = [...this.items].filter(matches);
    for (const item of taken) this.items.delete(item);
    return taken;
  }

  [Symbol.iterator](): Iterator<T> {
    return this.items.values();
  }
}
