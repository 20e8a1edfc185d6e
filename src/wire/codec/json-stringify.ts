/** JSON on one line and in ASCII: several Mesos clients count a record's length in characters. */
import { WireError } from "../errors.js";
import { toBase64 } from "./small-bytes.js";

const NEEDS_ESCAPE = /[^ !#-[\]-~]/;
const NON_ASCII = /[\u007f-\uffff]/g;

/** JSON text that `stringifyJson` embeds as it is, such as the result of `toJson`. */
export class RawJson {
  constructor(readonly text: string) {}
}

export function quote(text: string): string {
  if (!NEEDS_ESCAPE.test(text)) return `"${text}"`;
  return JSON.stringify(text).replace(
    NON_ASCII,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function quoteBytes(bytes: Uint8Array): string {
  return `"${toBase64(bytes)}"`;
}

/** JSON has no infinity, so it is written as the string that Mesos reads as one. */
export function formatNumber(value: number): string {
  return Number.isFinite(value) ? String(value) : `"${value}"`;
}

/** Like `JSON.stringify`, and also takes bigints, Maps, bytes (as base64) and `RawJson`. */
export function stringifyJson(value: unknown): string {
  switch (typeof value) {
    case "string":
      return quote(value);
    case "number":
      return formatNumber(value);
    case "bigint":
    case "boolean":
      return String(value);
    case "undefined":
      return "null";
    case "object":
      return value === null ? "null" : stringifyObject(value);
    default:
      throw new WireError(`A ${typeof value} has no JSON form.`);
  }
}

function stringifyObject(value: object): string {
  if (value instanceof RawJson) return value.text;
  if (value instanceof Uint8Array) return quoteBytes(value);
  if (Array.isArray(value) || value instanceof Set) return `[${Array.from(value, stringifyJson).join(",")}]`;
  let members = "";
  for (const [key, member] of value instanceof Map ? value : Object.entries(value)) {
    if (member !== undefined) members += `${members && ","}${quote(String(key))}:${stringifyJson(member)}`;
  }
  return `{${members}}`;
}
