/** Mesos's mapping between protobuf messages and JSON. */
import { tryReadJson } from "./codec/compiled/json-reader.js";
import { tryWriteJson } from "./codec/compiled/json-writer.js";
import { toWireError } from "./codec/field-error.js";
import { parseJson } from "./codec/json-parse.js";
import { readJson } from "./codec/json-reader.js";
import { writeJson } from "./codec/json-writer.js";
import type { MessageType } from "./schema.js";

export { parseMesosJson } from "./codec/json-parse.js";
export { quote, RawJson, stringifyJson } from "./codec/json-stringify.js";
export { parseJson };

export type JsonValue = null | boolean | number | bigint | string | readonly JsonValue[] | JsonObject;

export interface JsonObject {
  readonly [key: string]: JsonValue;
}

/**
 * One line of ASCII. An unset field is written if it declares a default and is not deprecated.
 * Throws `WireError` for a value that breaks the schema.
 */
export function toJson<T>(type: MessageType<T>, value: NoInfer<T>): string {
  try {
    return tryWriteJson(type, value) ?? writeJson(type, value);
  } catch (error) {
    throw toWireError(type, error);
  }
}

/** The same as a tree, for adding or renaming keys. To embed it unchanged, `new RawJson(toJson(…))` is faster. */
export function toJsonValue<T>(type: MessageType<T>, value: NoInfer<T>): JsonObject {
  return parseJson(toJson(type, value)) as JsonObject;
}

/** Throws `WireError` for bad input. */
export function fromJson<T>(type: MessageType<T>, text: string): T {
  return fromJsonValue(type, parseJson(text));
}

export function fromJsonValue<T>(type: MessageType<T>, parsed: unknown): T {
  try {
    return (tryReadJson(type, parsed) ?? readJson(type, parsed)) as T;
  } catch (error) {
    throw toWireError(type, error);
  }
}
