import type { EnumType, Field, FieldType, MessageType } from "../schema.js";
import { within } from "./field-error.js";
import { formatNumber, quote, quoteBytes } from "./json-stringify.js";
import { depthWithin } from "./limits.js";
import * as values from "./values.js";

export function writeJson(type: MessageType, given: unknown, givenDepth = 1): string {
  const depth = depthWithin(type, givenDepth);
  const message = values.asMessage(given, depth);
  let members = "";
  for (const field of type.fields) {
    let value = message[field.name];
    try {
      values.checkPresence(type, field, message, value);
      if (value === undefined && !field.deprecated) value = field.default;
      if (value === undefined) continue;
      const text = writeField(field, value, depth);
      if (text !== undefined) members += `${members && ","}"${field.name}":${text}`;
    } catch (error) {
      throw within(field, error);
    }
  }
  return `{${members}}`;
}

/** Returns undefined for an empty list or map, which Mesos leaves out. */
export function writeField({ label, type }: Field, value: unknown, depth: number): string | undefined {
  if (label !== "repeated" && label !== "map") return writeValue(type, value, depth);
  let items = "";
  for (const [step, item] of label === "map" ? values.asMap(value) : values.asList(value).entries()) {
    try {
      const key = label === "map" ? `${quote(values.asString(step))}:` : "";
      items += `${items && ","}${key}${writeValue(type, item, depth)}`;
    } catch (error) {
      throw within(step, error);
    }
  }
  if (items === "") return undefined;
  return label === "map" ? `{${items}}` : `[${items}]`;
}

function writeValue(type: FieldType, value: unknown, depth: number): string {
  if (typeof type === "object") {
    return type.kind === "message" ? writeJson(type, value, depth + 1) : writeEnum(type, value);
  }
  switch (type) {
    case "string":
      return quote(values.asString(value));
    case "double":
      return formatDouble(values.asDouble(value));
    case "bool":
      return String(values.asBoolean(value));
    case "bytes":
      return quoteBytes(values.asBytes(value));
    default:
      return String(values.asInteger(type, value));
  }
}

export function writeEnum(type: EnumType, value: unknown): string {
  values.enumNumber(type, value);
  return `"${value}"`;
}

/** Mesos writes 2.0 rather than 2, and a client without a schema picks its number type by that. */
export function formatDouble(value: number): string {
  if (Object.is(value, -0)) return "-0.0";
  return Number.isInteger(value) && Math.abs(value) < 1e21 ? `${value}.0` : formatNumber(value);
}
