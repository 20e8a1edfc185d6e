/** Limits on whatever is handled whole, so that it fits in one turn. */
import { getOrAdd } from "../../collections/sets.js";
import type { Problem } from "./problem.js";

const MEBIBYTE = 2 ** 20;

/** Handling one field or item costs about as much as copying this many bytes. */
const BYTES_PER_VALUE = 128;

export const MAX_SIZE = {
  /** A `FrameworkInfo`, which goes to an agent with every launch, or one role's quota. */
  settings: 2 * MEBIBYTE,
  /** A task, a group, another operation, or a call that is not done in slices. */
  whole: 16 * MEBIBYTE,
  /** A schedule with a window for each of 100,000 machines is a little under this. */
  command: 128 * MEBIBYTE,
};

/** How much of a size costs as much as an effect. */
export const SIZE_PER_EFFORT = 8 * 1024;

/** The bytes of its strings, and more for each value. It counts no further once it is past `most`. */
export function sizeOf(value: unknown, most = MAX_SIZE.whole, perValue = BYTES_PER_VALUE): number {
  if (typeof value === "string" || value instanceof Uint8Array) return perValue + value.length;
  if (typeof value !== "object") return value === undefined ? 0 : perValue;
  let size = perValue;
  if (Array.isArray(value) || value instanceof Map) {
    for (const part of value) if (size <= most) size += sizeOf(part, most - size, perValue);
    return size;
  }
  // Each ended task is walked, and `Object.values` would make that twice as dear.
  for (const name in value) {
    const part = (value as Record<string, unknown>)[name];
    if (part !== undefined && size <= most) size += sizeOf(part, most - size, perValue);
  }
  return size;
}

const fixedSizes = new WeakMap<object, number>();

/** For a value that never changes. */
export function sizeOfFixed(value: object): number {
  return getOrAdd(fixedSizes, value, () => sizeOf(value));
}

export function validateSize(what: string, value: unknown, most = MAX_SIZE.whole): Problem {
  if (sizeOf(value, most) <= most) return undefined;
  return `${what} is larger than ${most / MEBIBYTE} MiB, with ${BYTES_PER_VALUE} bytes counted for each field and item; make it smaller`;
}
