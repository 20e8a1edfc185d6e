/** Reads JSON as leniently as Mesos does, because real clients depend on it. */
import type { AnyMessage, EnumType, Field, MessageType } from "../schema.js";
import { FieldError, within, wrongValue } from "./field-error.js";
import { parseJsonNumber } from "./json-parse.js";
import { depthWithin, MAX_DEPTH, TOO_DEEP } from "./limits.js";
import { fromBase64 } from "./small-bytes.js";
import { bytesToText, isWellFormed, textToBytes } from "./text.js";
import * as values from "./values.js";

const HALF_A_CHARACTER = /[\ud800-\udc7f\udd00-\udfff]/u;
const NOT_BASE64 = /[^A-Za-z0-9+/ \t-\r]/;

export function readJson(type: MessageType, json: unknown, givenDepth = 1): AnyMessage {
  const depth = depthWithin(type, givenDepth);
  const given = values.asMessage(json, depth);
  const message: AnyMessage = {};
  // Going by the schema's names skips unknown keys, `__proto__` among them.
  for (const field of type.fields) {
    try {
      const value = readField(field, given[field.name], depth);
      values.checkPresence(type, field, message, value);
      if (value !== undefined) message[field.name] = value;
    } catch (error) {
      throw within(field, error);
    }
  }
  return message;
}

export function readField(field: Field, json: unknown, depth: number): unknown {
  if (json === undefined || json === null) return undefined;
  if (field.label === "repeated") {
    const list: unknown[] = [];
    forEachItem(json, depth, (item) => {
      const value = readValue(field, item, depth);
      if (value !== undefined) list.push(value);
    });
    // A list that was pushed to has room to spare, and a copy has none.
    return list.length > 0 ? list.slice() : undefined;
  }
  if (field.label === "map") {
    const map = new Map<string, unknown>();
    forEachItem(json, depth, (item) => readEntries(field, item, map, depth));
    return map.size > 0 ? map : undefined;
  }
  return readValue(field, json, depth);
}

/** One value stands for a list of one, lists inside lists are flattened, and nulls are skipped. */
function forEachItem(json: unknown, depth: number, visit: (item: unknown) => void): void {
  if (!Array.isArray(json)) {
    if (json !== null && json !== undefined) visit(json);
    return;
  }
  if (depth > MAX_DEPTH) throw new FieldError(TOO_DEEP);
  for (const [index, item] of json.entries()) {
    try {
      forEachItem(item, depth + 1, visit);
    } catch (error) {
      throw within(index, error);
    }
  }
}

function readEntries(field: Field, json: unknown, map: Map<string, unknown>, depth: number): void {
  for (const [key, item] of Object.entries(values.asMessage(json, depth))) {
    try {
      // As in protobuf, an entry is a level of its own.
      const value = item === null || item === undefined ? undefined : readValue(field, item, depth + 1);
      if (value !== undefined) map.set(readString(key), value);
    } catch (error) {
      throw within(key, error);
    }
  }
}

function readValue({ type, label }: Field, json: unknown, depth: number): unknown {
  if (typeof type === "object") {
    return type.kind === "message" ? readJson(type, json, depth + 1) : readEnum(type, label, json);
  }
  switch (type) {
    case "string":
      return readString(values.asString(json));
    case "double":
      return json === "Infinity" || json === "-Infinity" ? Number(json) : Number(readNumber(json));
    case "bool":
      return readBoolean(json);
    case "bytes":
      return readBase64(json);
    default: {
      const number = readNumber(json);
      return values.asInteger(type, typeof number === "number" ? Math.trunc(number) : number);
    }
  }
}

/** A name from a newer schema leaves the field unset, unless the field is required. */
export function readEnum(type: EnumType, label: Field["label"], json: unknown): string | undefined {
  if (typeof json === "string" && label !== "required" && !type.numbers.has(json)) return undefined;
  return type.names.get(values.enumNumber(type, json));
}

export function readString(text: string): string {
  if (isWellFormed(text)) return text;
  if (HALF_A_CHARACTER.test(text)) throw wrongValue("text with whole surrogate pairs", text);
  // Escaped bytes can spell valid UTF-8. Two ids that are the same bytes must be the same string.
  return bytesToText(textToBytes(text));
}

function readNumber(json: unknown): number | bigint {
  const number = typeof json === "string" ? parseJsonNumber(json.trim()) : json;
  if (typeof number !== "number" && typeof number !== "bigint") throw wrongValue("a number", json);
  return number;
}

function readBoolean(json: unknown): boolean {
  const word = typeof json === "string" ? json.trim() : undefined;
  return word === "true" || word === "false" ? word === "true" : values.asBoolean(json);
}

/** White space is skipped, and the value ends at its first padding character, if it has one. */
export function readBase64(json: unknown): Uint8Array {
  const digits = typeof json === "string" ? beforePadding(json) : undefined;
  if (digits === undefined || NOT_BASE64.test(digits)) throw wrongValue("a base64 string", json);
  return fromBase64(digits);
}

function beforePadding(text: string): string {
  const padding = text.indexOf("=");
  return padding < 0 ? text : text.slice(0, padding);
}
