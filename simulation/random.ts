/** The only source of chance in a run, so that its seed replays it. */
export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed + 1, 0x2c1b3c6d);
  }

  /** From 0 up to, but not including, `limit`. */
  below(limit: number): number {
    // A Weyl sequence through an integer hash.
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return Math.floor((((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32) * limit);
  }

  between(least: number, most: number): number {
    return least + this.below(most - least + 1);
  }

  percent(chance: number): boolean {
    return this.below(100) < chance;
  }

  /** Mostly short, and one time in ten up to `longMs`: races hide at both ends. */
  delay(shortMs: number, longMs: number): number {
    return this.between(1, this.percent(10) ? longMs : shortMs);
  }

  pick<T>(items: readonly [T, ...T[]]): T;
  pick<T>(items: readonly T[]): T | undefined;
  pick<T>(items: readonly T[]): T | undefined {
    return items[this.below(items.length)];
  }

  weighted<T extends { readonly weight: number }>(items: readonly T[]): T | undefined {
    let left = this.below(items.reduce((sum, { weight }) => sum + weight, 0));
    for (const item of items) {
      left -= item.weight;
      if (left < 0) return item;
    }
    return undefined;
  }

  uuid(): Uint8Array {
    const bytes = new Uint8Array(16);
    for (let index = 0; index < bytes.length; index++) bytes[index] = this.below(256);
    bytes[6] = 0x40 | this.below(16);
    bytes[8] = 0x80 | this.below(64);
    return bytes;
  }
}
