/** A key's value from `version` on. No value means that the key was deleted. */
interface Revision<Value> {
  readonly version: number;
  readonly value: Value | undefined;
  readonly older: Revision<Value> | undefined;
}

interface Slot<Key, Value> {
  readonly key: Key;
  newest: Revision<Value>;
}

/**
 * A map whose values can be frozen at no cost, and read later as they then were, in the order of insertion.
 * It never keeps more replaced and deleted values than it has current ones.
 */
export class VersionedMap<Key, Value extends object> {
  private readonly current = new Map<Key, Slot<Key, Value>>();
  /** Frozen views share this list, so it is only ever added to or replaced. */
  private slots: Slot<Key, Value>[] = [];
  private version = 0;
  private outdated = 0;

  get(key: Key): Value | undefined {
    return this.current.get(key)?.newest.value;
  }

  /** No value deletes the key. */
  set(key: Key, value: Value | undefined): void {
    const { version } = this;
    const slot = this.current.get(key);
    if (!slot) {
      if (value) this.slots.push(this.open(key, value));
      return;
    }
    const mayBeFrozen = slot.newest.version < version;
    slot.newest = { version, value, older: mayBeFrozen ? slot.newest : slot.newest.older };
    if (!value) this.current.delete(key);
    if ((mayBeFrozen || !value) && ++this.outdated > this.current.size) this.compact();
  }

  freeze(): Iterable<Value> {
    return new Frozen(this.slots, this.slots.length, this.version++);
  }

  private open(key: Key, value: Value): Slot<Key, Value> {
    const slot = { key, newest: { version: this.version, value, older: undefined } };
    this.current.set(key, slot);
    return slot;
  }

  /** Leaves the outdated values to the views that still hold the old list. */
  private compact(): void {
    const kept: Slot<Key, Value>[] = [];
    for (const slot of this.slots) {
      const { value, older } = slot.newest;
      if (value) kept.push(older ? this.open(slot.key, value) : slot);
    }
    this.slots = kept;
    this.outdated = 0;
  }
}

class Frozen<Value> implements Iterable<Value> {
  constructor(
    private readonly slots: readonly Slot<unknown, Value>[],
    private readonly length: number,
    private readonly version: number,
  ) {}

  *[Symbol.iterator](): Iterator<Value> {
    for (let index = 0; index < this.length; index++) {
      let revision = this.slots[index]?.newest;
      while (revision && revision.version > this.version) revision = revision.older;
      if (revision?.value) yield revision.value;
    }
  }
}
