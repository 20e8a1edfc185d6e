/** The JSON form of the values in a message that JSON lacks: bytes, Maps, bigints and infinities. */
import { toBase64 } from "../wire/codec/small-bytes.js";
import type { ScalarKind } from "../wire/schema.js";
import { isRecord } from "./fields.js";

/**
 * Makes `JSON.stringify` lose nothing of a message. Each `toJSON` goes on the smallest object that needs one,
 * so that a part of the message, or a spread copy, can be stored too.
 */
export function storable<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Uint8Array) return withToJson(value, bytesToJson);
  const parts = value instanceof Map ? [...value.values()] : Object.values(value);
  for (const part of parts) storable(part);
  if (value instanceof Map) return withToJson(value, mapToJson);
  return parts.some(needsQuotes) ? withToJson(value, numbersToJson) : value;
}

/** Undoes that for one value. Anything else is given back as it is. */
export function fromStored(kind: ScalarKind, given: unknown): unknown {
  if (kind === "bytes" && isRecord(given) && typeof given.base64 === "string") {
    const bytes = new Uint8Array(Buffer.from(given.base64, "base64"));
    return toBase64(bytes) === given.base64 ? bytes : given;
  }
  if (typeof given !== "string") return given;
  if (kind === "double" && /^(-?Infinity|NaN)$/.test(given)) return Number(given);
  return kind.endsWith("int64") && /^-?\d+$/.test(given) ? BigInt(given) : given;
}

/** Not enumerable, so that it is no field of the message. */
function withToJson<T>(value: T, toJson: () => unknown): T {
  return Object.defineProperty(value, "toJSON", { value: toJson, configurable: true });
}

/** Not a bare string, which could not be told from text that was given for bytes by mistake. */
function bytesToJson(this: Uint8Array) {
  return { base64: toBase64(this) };
}

function mapToJson(this: Map<string, unknown>) {
  return Object.fromEntries(this);
}

function needsQuotes(value: unknown): boolean {
  return typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value));
}

function numbersToJson(this: object) {
  const entries = Object.entries(this);
  return Object.fromEntries(entries.map(([name, value]) => [name, needsQuotes(value) ? `${value}` : value]));
}
