/** A commit as one buffer, so that it passes to the writing thread without being copied entry by entry. */

/** A key with its value, or without one, a key to delete. */
export type Entry = readonly [key: Buffer, value: Buffer | undefined];

export type StoredEntry = readonly [key: Buffer, value: Buffer];

const HEADER_BYTES = 8;

/** Each entry is its key's length, its value's length, the key and the value. A value is never empty. */
export function packBatch(entries: readonly Entry[]): Buffer<ArrayBuffer> {
  const size = entries.reduce(
    (sum, [key, value]) => sum + HEADER_BYTES + key.length + (value?.length ?? 0),
    0,
  );
  const batch = Buffer.allocUnsafeSlow(size);
  let offset = 0;
  for (const [key, value] of entries) {
    offset = batch.writeUInt32BE(key.length, offset);
    offset = batch.writeUInt32BE(value?.length ?? 0, offset);
    offset += key.copy(batch, offset);
    offset += value?.copy(batch, offset) ?? 0;
  }
  return batch;
}

/** A record whose key is ASCII, and whose value is a checksum and then a body. */
export interface CheckedEntry {
  readonly key: string;
  readonly checksum: number;
  /** Unset for a key to delete. */
  readonly body: Uint8Array | undefined;
}

export const CHECKSUM_BYTES = 4;

/** As `packBatch` would lay them out, without a buffer for each key and each value. */
export function packChecked(entries: readonly CheckedEntry[]): Buffer<ArrayBuffer> {
  const valueBytes = ({ body }: CheckedEntry) => (body ? CHECKSUM_BYTES + body.length : 0);
  const size = entries.reduce((sum, entry) => sum + HEADER_BYTES + entry.key.length + valueBytes(entry), 0);
  const batch = Buffer.allocUnsafeSlow(size);
  let offset = 0;
  for (const entry of entries) {
    const { key, checksum, body } = entry;
    offset = batch.writeUInt32BE(key.length, offset);
    offset = batch.writeUInt32BE(valueBytes(entry), offset);
    offset += batch.write(key, offset, "latin1");
    if (!body) continue;
    offset = batch.writeUInt32BE(checksum, offset);
    batch.set(body, offset);
    offset += body.length;
  }
  return batch;
}

export function* unpackBatch(batch: Buffer): Generator<Entry> {
  for (let offset = 0; offset < batch.length; ) {
    const keyStart = offset + HEADER_BYTES;
    const valueStart = keyStart + batch.readUInt32BE(offset);
    const end = valueStart + batch.readUInt32BE(offset + 4);
    yield [
      batch.subarray(keyStart, valueStart),
      end > valueStart ? batch.subarray(valueStart, end) : undefined,
    ];
    offset = end;
  }
}
