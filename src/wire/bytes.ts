/** A Buffer over the same memory. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

const EMPTY = Buffer.alloc(0);

/** Joins chunks as they come, so that input sent a byte at a time costs no more memory than any other. */
export class ByteCollector {
  private buffer = EMPTY;
  private used = 0;

  get length(): number {
    return this.used;
  }

  append(chunk: Uint8Array): void {
    const needed = this.used + chunk.length;
    if (needed > this.buffer.length) {
      const larger = Buffer.allocUnsafe(Math.max(needed, this.buffer.length * 2));
      this.buffer.copy(larger, 0, 0, this.used);
      this.buffer = larger;
    }
    this.buffer.set(chunk, this.used);
    this.used = needed;
  }

  /** Hands over what was collected, and starts again. */
  take(): Buffer {
    const bytes = this.buffer.subarray(0, this.used);
    this.buffer = EMPTY;
    this.used = 0;
    return bytes;
  }
}
