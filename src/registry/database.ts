import { createRequire } from "node:module";
import type * as Lmdb from "lmdb";

// Its CommonJS build is one file, and loads in half the time. Each thread loads it.
const { open } = createRequire(import.meta.url)("lmdb") as typeof Lmdb;

export type Database = Lmdb.RootDatabase<Buffer, Buffer>;

/** How the probe exits when a database is damaged. Node has other statuses for its own failures. */
export const UNREADABLE_STATUS = 65;

/**
 * Address space for some 350,000 tasks, and no limit. Each time that the file outgrows its map, lmdb makes a larger one
 * and keeps the old, so a page counts as resident once in each.
 */
const MAP_BYTES = 2 ** 30;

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

export function entryCountOf(database: Database): number {
  return (database.getStats() as { entryCount: number }).entryCount;
}

export function openDatabase(directory: string, readOnly = false): Database {
  return openWith(COPYING, directory, readOnly);
}

/** For reading everything. A key or a value is lent only until the next read: a copy costs more than its decoding. */
export function openForScanning(directory: string, readOnly = false): Database {
  return openWith(LENDING, directory, readOnly);
}

function openWith(
  encodings: typeof COPYING | typeof LENDING,
  directory: string,
  readOnly: boolean,
): Database {
  return open<Buffer, Buffer>({
    path: directory,
    readOnly,
    // Otherwise a path with a dot in it is taken for a file.
    noSubdir: false,
    // The default resolves a commit before it is on disk.
    overlappingSync: false,
    ...(!readOnly && { mapSize: MAP_BYTES }),
    ...encodings,
  });
}
