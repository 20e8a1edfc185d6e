/** How records are laid out as keys and values. docs/architecture.md describes it for operators. */
import { createHash } from "node:crypto";
import { crc32 } from "node:zlib";
import { StoredRecord } from "../wire/generated/registry.js";
import { decode, encode } from "../wire/protobuf.js";

/** Raised whenever an older release would misread what a newer one writes. */
export const FORMAT_VERSION = 1;

/** Holds the format version, in decimal. No record's key lacks a slash. */
export const FORMAT_KEY = Buffer.from("format");

/** LMDB's keys stop at 1,978 bytes, and ids that agents report have no limit. */
const PLAIN_KEY = /^[\x20-\x7e]{1,1000}$/;

const CHECKSUM_BYTES = 4;

export function encodeKey(key: string): Buffer {
  if (PLAIN_KEY.test(key)) return Buffer.from(key, "latin1");
  return Buffer.from(`sha256/${createHash("sha256").update(key, "utf16le").digest("hex")}`, "latin1");
}

/** LMDB has no checksums of its own, and a flipped bit in a claim must not be believed. */
export function encodeValue(key: Uint8Array, record: StoredRecord): Buffer {
  const body = encode(StoredRecord, record);
  const value = Buffer.allocUnsafe(CHECKSUM_BYTES + body.length);
  value.writeUInt32BE(crc32(body, crc32(key)));
  value.set(body, CHECKSUM_BYTES);
  return value;
}

export function decodeValue(key: Buffer, value: Buffer): StoredRecord {
  const body = value.subarray(CHECKSUM_BYTES);
  if (value.length < CHECKSUM_BYTES || value.readUInt32BE() !== crc32(body, crc32(key))) {
    throw new Error(`the record ${JSON.stringify(key.toString("latin1"))} fails its checksum`);
  }
  return decode(StoredRecord, body);
}
