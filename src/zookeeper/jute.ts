/** ZooKeeper's serialisation: big-endian integers, and strings and buffers that follow their lengths. */

export function int(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeInt32BE(value);
  return bytes;
}

export function long(value: bigint): Buffer {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigInt64BE(value);
  return bytes;
}

export function bool(value: boolean): Buffer {
  return Buffer.of(value ? 1 : 0);
}

export function sized(...parts: (string | Uint8Array)[]): Buffer {
  const buffers = parts.map((part) => (typeof part === "string" ? Buffer.from(part) : part));
  return Buffer.concat([int(buffers.reduce((sum, { length }) => sum + length, 0)), ...buffers]);
}

/** Throws a `RangeError` on reading past the end. */
export class JuteReader {
  private offset = 0;

  constructor(private readonly bytes: Buffer) {}

  int(): number {
    return this.take(4).readInt32BE();
  }

  long(): bigint {
    return this.take(8).readBigInt64BE();
  }

  /** A missing buffer has the length -1. */
  buffer(): Buffer {
    return this.take(Math.max(0, this.int()));
  }

  string(): string {
    return this.buffer().toString();
  }

  take(length: number): Buffer {
    if (this.offset + length > this.bytes.length) throw new RangeError("ZooKeeper's answer is cut short");
    this.offset += length;
    return this.bytes.subarray(this.offset - length, this.offset);
  }
}
