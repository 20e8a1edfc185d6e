import { createRequire } from "node:module";
import type * as Lmdb from "lmdb";

/** Its CommonJS build is one file, and loads in half the time. */
export function loadLmdb(): typeof Lmdb {
  return createRequire(import.meta.url)("lmdb") as typeof Lmdb;
}

export type Database = Lmdb.RootDatabase<Buffer, Buffer>;

/** How the probe exits when a database is damaged. Node has other statuses for its own failures. */
export const UNREADABLE_STATUS = 65;

const COPYING = { keyEncoding: "binary", encoding: "binary" } as const;

const LENDING = {
  keyEncoder: {
    readKey: (bytes: Buffer, start: number, end: number) => bytes.subarray(start, end),
    writeKey: (key: Buffer, target: Buffer, start: number) => start + key.copy(target, start),
  },
  encoder: {
    encode: (value: Buffer) => value,
    decode: (bytes: Uint8Array, size: number) => Buffer.from(bytes.buffer, bytes.byteOffset, size),
  },
};

const SMALLEST_MAPPED_BYTES = 2048;

const TOUCHING = {
  keyEncoder: { readKey: () => true, writeKey: LENDING.keyEncoder.writeKey },
  encoder: {
    encode: LENDING.encoder.encode,
    // A large value is only mapped, until something reads it.
    decode: (bytes: Uint8Array, size: number) =>
      size <= SMALLEST_MAPPED_BYTES || Buffer.from(LENDING.encoder.decode(bytes, size)),
  },
};

export function entryCountOf(database: Database): number {
  return (database.getStats() as { entryCount: number }).entryCount;
}

export function openDatabase(directory: string, readOnly = false): Database {
  return openWith(COPYING, directory, readOnly);
}

/** For reading everything. A key or a value is lent only until the next read: a copy costs more than its decoding. */
export function openForScanning(directory: string): Database {
  return openWith(LENDING, directory, false);
}

/** A range of it reads every byte, and gives nothing of use. */
export function openForTouching(directory: string): Database {
  return openWith(TOUCHING, directory, true);
}

function openWith(
  encodings: typeof COPYING | typeof LENDING | typeof TOUCHING,
  directory: string,
  readOnly: boolean,
): Database {
  return loadLmdb().open<Buffer, Buffer>({
    path: directory,
    readOnly,
    // Otherwise a path with a dot in it is taken for a file.
    noSubdir: false,
    // The default resolves a commit before it is on disk.
    overlappingSync: false,
    ...encodings,
  });
}
