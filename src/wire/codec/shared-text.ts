/** Decodes text that keeps coming back, such as ids and roles, to one string that all its messages share. */
import { bytesToText } from "./text.js";

/** Enough for an id. */
const LONGEST_SHARED_BYTES = 64;
/** Each string takes the place of the last one that had its hash, so the table holds 1.5 MB at most. */
const SLOT_BITS = 14;

const recent: string[] = new Array(2 ** SLOT_BITS).fill("");

/** The same text as `bytesToText` gives. */
export function sharedText(buffer: Buffer, start: number, end: number): string {
  if (end - start > LONGEST_SHARED_BYTES) return bytesToText(buffer, start, end);
  let hash = 0;
  let allBits = 0;
  for (let at = start; at < end; at++) {
    const byte = buffer[at] ?? 0;
    hash = ((hash << 5) - hash + byte) | 0;
    allBits |= byte;
  }
  if (allBits >= 0x80) return bytesToText(buffer, start, end);
  const slot = Math.imul(hash, 0x9e3779b1) >>> (32 - SLOT_BITS);
  const known = recent[slot] ?? "";
  if (spells(known, buffer, start, end)) return known;
  const text = buffer.toString("latin1", start, end);
  recent[slot] = text;
  return text;
}

function spells(text: string, buffer: Buffer, start: number, end: number): boolean {
  if (text.length !== end - start) return false;
  // Ids differ at their ends.
  for (let index = text.length - 1; index >= 0; index--) {
    if (text.charCodeAt(index) !== buffer[start + index]) return false;
  }
  return true;
}
