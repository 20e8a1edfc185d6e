/** How records are laid out as keys and values. docs/architecture.md describes it for operators. */

import { createHash } from "node:crypto";
import { crc32 } from "node:zlib";
import type { Write } from "../cluster/index.js";
import { FatalError } from "../system/errors.js";
import { StoredRecord } from "../wire/generated/registry.js";
import { decodeStored, encode } from "../wire/protobuf.js";
import type { MessageType } from "../wire/schema.js";
import { CHECKSUM_BYTES, packChecked } from "./batch.js";

/** Raised whenever an older release would misread what a newer one writes. */
export const FORMAT_VERSION = 1;

export function newerFormat(subject: string, version: number): FatalError {
  return new FatalError(
    `${subject} has format ${version}, and this release reads up to ${FORMAT_VERSION}. Run the newer release that wrote it.`,
  );
}

/** Holds the format version, in decimal. */
export const FORMAT_KEY = Buffer.from("format");
/** Holds a `Replica` as JSON, in a registry that is replicated. */
export const REPLICA_KEY = Buffer.from("replica");

const LONGEST_RESERVED_KEY_BYTES = Math.max(FORMAT_KEY.length, REPLICA_KEY.length);

export function isRecordKey(key: Buffer): boolean {
  return key.length > LONGEST_RESERVED_KEY_BYTES || !(FORMAT_KEY.equals(key) || REPLICA_KEY.equals(key));
}

/** LMDB has no checksums of its own, and a flipped bit in a claim must not be believed. */
export function packWrites(writes: readonly Write[]): Buffer<ArrayBuffer> {
  return packChecked(
    writes.map((write) => {
      const key = storedKey(write.key);
      const body = write.record && encode(StoredRecord, write.record);
      return { key, checksum: body ? crc32(body, crc32(key)) : 0, body };
    }),
  );
}

/** LMDB's keys stop at 1,978 bytes, and ids that agents report have no limit. */
const PLAIN_KEY = /^[\x20-\x7e]{1,1000}$/;

function storedKey(key: string): string {
  return PLAIN_KEY.test(key) ? key : `sha256/${createHash("sha256").update(key, "utf16le").digest("hex")}`;
}

export function checksumProblem(
  key: Buffer,
  value: Buffer,
  body = value.subarray(CHECKSUM_BYTES),
): string | undefined {
  const isIntact = value.length >= CHECKSUM_BYTES && value.readUInt32BE() === crc32(body, crc32(key));
  return isIntact ? undefined : `the record ${JSON.stringify(key.toString("latin1"))} fails its checksum`;
}

export function encodeValue(key: Buffer, record: StoredRecord): Buffer {
  const body = encode(StoredRecord, record);
  const value = Buffer.concat([Buffer.alloc(CHECKSUM_BYTES), body]);
  value.writeUInt32BE(crc32(body, crc32(key)));
  return value;
}

export function decodeValue<Record>(type: MessageType<Record>, key: Buffer, value: Buffer): Record {
  const body = value.subarray(CHECKSUM_BYTES);
  const problem = checksumProblem(key, value, body);
  if (problem) throw new Error(problem);
  return decodeStored(type, body);
}
