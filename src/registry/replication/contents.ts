/** What ZooKeeper is given of a registry. */
import { type Write, withoutSecrets } from "../../cluster/index.js";
import { StoredRecord } from "../../wire/generated/registry.js";
import { type Entry, packBatch, type StoredEntry } from "../batch.js";
import { decodeValue, encodeValue, packWrites } from "../format.js";
import { PART_BYTES, type SharedLog } from "./shared-log.js";

/** The leader's own disk gets the same, or it would still take a launch for unsent that another master has given up. */
export function commitFor({ isPublic }: SharedLog, writes: readonly Write[]): Buffer {
  if (!isPublic) return packWrites(writes);
  return packWrites(writes.map(({ key, record }) => ({ key, record: record && withoutSecrets(record) })));
}

export function snapshotFor({ isPublic }: SharedLog, entries: Iterable<StoredEntry>): Iterable<Buffer> {
  return inPieces(isPublic ? publicEntries(entries) : entries);
}

function* publicEntries(entries: Iterable<StoredEntry>): Generator<Entry> {
  for (const [key, value] of entries) {
    const record = decodeValue(StoredRecord, key, value);
    const shown = withoutSecrets(record);
    yield [key, shown === record ? value : encodeValue(key, shown)];
  }
}

/** Packs records into pieces of about one part each, reading only as far as is asked for. */
function* inPieces(entries: Iterable<Entry>): Generator<Buffer> {
  let piece: Entry[] = [];
  let size = 0;
  for (const entry of entries) {
    // With room for its header, so that a piece seldom spills into a second part.
    const entrySize = entry[0].length + (entry[1]?.length ?? 0) + 8;
    if (size + entrySize > PART_BYTES && piece.length > 0) {
      yield packBatch(piece);
      [piece, size] = [[], 0];
    }
    piece.push(entry);
    size += entrySize;
  }
  if (piece.length > 0) yield packBatch(piece);
}
