/** Numbers by key. A key that was never added to counts 0. */
export class Tally<Key extends string = string> extends Map<Key, number> {
  add(key: Key, amount = 1): void {
    this.set(key, this.of(key) + amount);
  }

  of(key: Key): number {
    return this.get(key) ?? 0;
  }

  get total(): number {
    let total = 0;
    for (const amount of this.values()) total += amount;
    return total;
  }

  copy(): Tally<Key> {
    return new Tally(this);
  }
}
