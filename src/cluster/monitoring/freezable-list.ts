/**
 * A list that can be frozen at no cost, and read later as it then was. The first change after that copies its
 * pointers. It never has more gaps than items.
 */
export class FreezableList<Item extends object> {
  private items: (Item | undefined)[] = [];
  private isFrozen = false;
  private gaps = 0;

  /** @param onMove Told an item's new index when the gaps are closed. */
  constructor(private readonly onMove: (item: Item, index: number) => void) {}

  /** Returns the item's index. */
  add(item: Item): number {
    return this.writable().push(item) - 1;
  }

  replace(index: number, item: Item): void {
    this.writable()[index] = item;
  }

  remove(index: number): void {
    this.writable()[index] = undefined;
    if (++this.gaps * 2 <= this.items.length) return;
    const kept = this.items.filter((item) => item !== undefined);
    kept.forEach(this.onMove);
    this.items = kept;
    this.gaps = 0;
  }

  freeze(): Iterable<Item> {
    this.isFrozen = true;
    return new Frozen(this.items);
  }

  private writable(): (Item | undefined)[] {
    if (this.isFrozen) this.items = this.items.slice();
    this.isFrozen = false;
    return this.items;
  }
}

class Frozen<Item> implements Iterable<Item> {
  constructor(private readonly items: readonly (Item | undefined)[]) {}

  *[Symbol.iterator](): Iterator<Item> {
    for (const item of this.items) if (item) yield item;
  }
}
