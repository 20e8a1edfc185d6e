/** UUIDs travel as 16 bytes, and are shown as text. */
import { asBuffer } from "./bytes.js";
import { describe } from "./codec/field-error.js";
import { WireError } from "./errors.js";

const UUID_BYTES = 16;
const UUID_TEXT = /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

const HEX_DIGITS = "0123456789abcdef";
const PLACES_IN_TEXT = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
/** Text read from here is one flat string, which is compact and quick to hash. */
const draft = Buffer.alloc(36, "-");

/** Whether Mesos takes these bytes for a UUID: it knows the five versions of RFC 4122. */
export function isUuid(bytes: Uint8Array): boolean {
  const version = (bytes[6] ?? 0) >> 4;
  return bytes.length === UUID_BYTES && version >= 1 && version <= 5;
}

/** Never throws: bytes that are no UUID come out as plain hex, so that they can be logged and compared. */
export function formatUuid(bytes: Uint8Array): string {
  if (bytes.length !== UUID_BYTES) return asBuffer(bytes).toString("hex");
  for (let index = 0; index < UUID_BYTES; index++) {
    const byte = bytes[index] ?? 0;
    const place = PLACES_IN_TEXT[index] ?? 0;
    draft[place] = HEX_DIGITS.charCodeAt(byte >> 4);
    draft[place + 1] = HEX_DIGITS.charCodeAt(byte & 0xf);
  }
  return draft.toString("latin1");
}

/** Throws `WireError` for text of another shape. */
export function parseUuid(text: string): Uint8Array {
  if (!UUID_TEXT.test(text)) {
    throw new WireError(`${describe(text)} is not a UUID. Use hex digits in groups of 8-4-4-4-12.`);
  }
  return new Uint8Array(Buffer.from(text.replaceAll("-", ""), "hex"));
}
