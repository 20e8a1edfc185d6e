const WORD_BYTES = 4;

/**
 * What some short runs of bytes were lately decoded to. Each run takes the place of the last one that had its hash,
 * so the table never grows, and a collision costs only a miss.
 */
export class Recent<Value> {
  private readonly values: (Value | undefined)[];
  private readonly lengths: Uint16Array;
  private readonly runs: DataView;

  constructor(
    private readonly slotBits: number,
    private readonly longestBytes: number,
  ) {
    const slots = 2 ** slotBits;
    this.values = new Array(slots).fill(undefined);
    this.lengths = new Uint16Array(slots);
    this.runs = new DataView(new ArrayBuffer(slots * longestBytes));
  }

  /** -1 for a run that is too long to keep, or shorter than a word. */
  slotOf(bytes: DataView, start: number, end: number): number {
    if (end - start > this.longestBytes || end - start < WORD_BYTES) return -1;
    // The last word may overlap the one before it.
    const last = end - WORD_BYTES;
    let hash = bytes.getInt32(last, true);
    for (let at = start; at < last; at += WORD_BYTES)
      hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b) ^ bytes.getInt32(at, true);
    return Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) >>> (32 - this.slotBits);
  }

  find(slot: number, bytes: DataView, start: number, end: number): Value | undefined {
    if (this.lengths[slot] !== end - start) return undefined;
    const { runs } = this;
    const shift = slot * this.longestBytes - start;
    const last = end - WORD_BYTES;
    for (let at = start; at < last; at += WORD_BYTES)
      if (bytes.getInt32(at, true) !== runs.getInt32(at + shift, true)) return undefined;
    return bytes.getInt32(last, true) === runs.getInt32(last + shift, true) ? this.values[slot] : undefined;
  }

  keep(slot: number, bytes: DataView, start: number, end: number, value: Value): void {
    const { runs } = this;
    const shift = slot * this.longestBytes - start;
    const last = end - WORD_BYTES;
    for (let at = start; at < last; at += WORD_BYTES)
      runs.setInt32(at + shift, bytes.getInt32(at, true), true);
    runs.setInt32(last + shift, bytes.getInt32(last, true), true);
    this.lengths[slot] = end - start;
    this.values[slot] = value;
  }
}
