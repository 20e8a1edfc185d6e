import { filtered } from "./iterables.js";

/**
 * A map whose values can be taken at no cost, and walked later as they then were. The first change after that copies
 * their pointers, which is several times quicker than listing a `Map`.
 */
export class FreezableMap<Key, Value extends object> {
  private readonly indexes = new Map<Key, number>();
  /** In the order in which their keys came. It never has more gaps than values. */
  private slots: (Value | undefined)[] = [];
  private isFrozen = false;

  get size(): number {
    return this.indexes.size;
  }

  get(key: Key): Value | undefined {
    const index = this.indexes.get(key);
    return index === undefined ? undefined : this.slots[index];
  }

  /** Without a value, deletes the key. */
  set(key: Key, value: Value | undefined): void {
    const index = this.indexes.get(key);
    if (index === undefined && !value) return;
    if (this.isFrozen) this.slots = this.slots.slice();
    this.isFrozen = false;
    if (index === undefined) this.indexes.set(key, this.slots.push(value) - 1);
    else this.slots[index] = value;
    if (!value && this.indexes.delete(key) && this.slots.length > 2 * this.indexes.size) this.closeGaps();
  }

  freeze(): Iterable<Value> {
    this.isFrozen = true;
    return filtered(this.slots, (value) => value !== undefined) as Iterable<Value>;
  }

  private closeGaps(): void {
    this.slots = this.slots.filter((value) => value !== undefined);
    let index = 0;
    for (const key of this.indexes.keys()) this.indexes.set(key, index++);
  }
}
