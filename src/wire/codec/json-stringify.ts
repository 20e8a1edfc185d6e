/** JSON on one line and in ASCII: several Mesos clients count a record's length in characters. */
import { WireError } from "../errors.js";
import { toBase64 } from "./small-bytes.js";

const NEEDS_ESCAPE = /[^ !#-[\]-~]/;
const NON_ASCII = /[\u007f-\uffff]/g;

/** What comes before the value of a key, as an object's first member and as a later one. */
interface Openings {
  readonly first: string;
  readonly later: string;
}

/** The keys of plain objects are mostly the program's own few hundred. Past this many, the table starts afresh. */
const MAX_REMEMBERED_KEYS = 1024;
const openingsByKey = new Map<string, Openings>();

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
  if (Array.isArray(value) || value instanceof Set) return stringifyList(value);
  if (value instanceof Map) return stringifyMap(value);
  if (value instanceof Uint8Array) return quoteBytes(value);
  let text = "";
  for (const key in value) {
    const member = (value as Record<string, unknown>)[key];
    if (member === undefined) continue;
    const { first, later } = openingsOf(key);
    text = (text ? text + later : first) + stringifyJson(member);
  }
  return text ? `${text}}` : "{}";
}

function stringifyList(items: Iterable<unknown>): string {
  let text = "";
  for (const item of items) text = (text ? `${text},` : "[") + stringifyJson(item);
  return text ? `${text}]` : "[]";
}

function stringifyMap(map: ReadonlyMap<unknown, unknown>): string {
  let text = "";
  for (const [key, member] of map) {
    if (member !== undefined) text += `${text ? "," : "{"}${quote(String(key))}:${stringifyJson(member)}`;
  }
  return text ? `${text}}` : "{}";
}

function openingsOf(key: string): Openings {
  let openings = openingsByKey.get(key);
  if (openings) return openings;
  // Unlike `+`, `join` makes one flat string, which is quicker to copy.
  openings = { first: ["{", quote(key), ":"].join(""), later: [",", quote(key), ":"].join("") };
  if (openingsByKey.size >= MAX_REMEMBERED_KEYS) openingsByKey.clear();
  openingsByKey.set(key, openings);
  return openings;
}
