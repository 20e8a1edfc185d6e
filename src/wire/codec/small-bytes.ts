/**
 * V8 keeps a small Uint8Array, such as a UUID, on its own heap until someone asks for its `buffer`. From then on
 * it owns memory outside, which is slow to get and to collect. These functions never ask.
 */
import { asBuffer } from "../bytes.js";

const SMALL_BYTES = 64;

const scratch = Buffer.allocUnsafeSlow(SMALL_BYTES);

export function copyOf(bytes: Uint8Array, start: number, end: number): Uint8Array {
  if (end - start > SMALL_BYTES) return new Uint8Array(bytes.subarray(start, end));
  const copy = new Uint8Array(end - start);
  for (let at = start; at < end; at++) copy[at - start] = bytes[at] ?? 0;
  return copy;
}

export function toBase64(bytes: Uint8Array): string {
  if (bytes.length > SMALL_BYTES) return asBuffer(bytes).toString("base64");
  scratch.set(bytes);
  return scratch.toString("base64", 0, bytes.length);
}

export function fromBase64(digits: string): Uint8Array {
  if (digits.length > SMALL_BYTES) return new Uint8Array(Buffer.from(digits, "base64"));
  return copyOf(scratch, 0, scratch.write(digits, "base64"));
}
