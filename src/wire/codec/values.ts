/** What each kind of field may hold. Both codecs check with these, so they refuse the same values. */
import type { AnyMessage, EnumType, Field, Int64, MessageType, ScalarKind } from "../schema.js";
import { FieldError, missingField, wrongValue } from "./field-error.js";
import { MAX_DEPTH, TOO_DEEP } from "./limits.js";

export type IntegerKind = Extract<ScalarKind, `${string}int${string}`>;

/** Each upper end is the first value that is too large: unlike the last that fits, it is an exact double. */
const INTEGER_RANGES: Readonly<Record<IntegerKind, { lowest: number; beyond: number }>> = {
  int32: { lowest: -(2 ** 31), beyond: 2 ** 31 },
  uint32: { lowest: 0, beyond: 2 ** 32 },
  int64: { lowest: -(2 ** 63), beyond: 2 ** 63 },
  uint64: { lowest: 0, beyond: 2 ** 64 },
};

export function toInt64(value: bigint): Int64 {
  const number = Number(value);
  return Number.isSafeInteger(number) ? number : value;
}

/** From 0 to 2^31 - 1, as nearly all are. */
export function fitsEveryInteger(value: unknown): value is number {
  return typeof value === "number" && (value & 0x7fffffff) === value;
}

/** Gives a number where that is exact, and a bigint elsewhere. */
export function asInteger(kind: IntegerKind, value: unknown): Int64 {
  if (fitsEveryInteger(value)) return value | 0;
  const { lowest, beyond } = INTEGER_RANGES[kind];
  const isWhole = typeof value === "bigint" || (typeof value === "number" && Number.isInteger(value));
  if (!isWhole || value < lowest || value >= beyond) {
    throw wrongValue(`a whole number from ${BigInt(lowest)} to ${BigInt(beyond) - 1n}`, value);
  }
  return typeof value === "number" && Number.isSafeInteger(value) ? value : toInt64(BigInt(value));
}

export function asBoolean(value: unknown): boolean {
  if (typeof value !== "boolean") throw wrongValue("true or false", value);
  return value;
}

export function asDouble(value: unknown): number {
  if (typeof value !== "number") throw wrongValue("a number", value);
  return value;
}

export function asString(value: unknown): string {
  if (typeof value !== "string") throw wrongValue("a string", value);
  return value;
}

export function asBytes(value: unknown): Uint8Array {
  if (!(value instanceof Uint8Array)) throw wrongValue("a Uint8Array", value);
  return value;
}

export function asList(value: unknown): readonly unknown[] {
  if (!Array.isArray(value)) throw wrongValue("a list", value);
  return value;
}

export function asMap(value: unknown): ReadonlyMap<string, unknown> {
  if (!(value instanceof Map)) throw wrongValue("a Map", value);
  return value;
}

export function asMessage(value: unknown, depth: number): AnyMessage {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw wrongValue("an object", value);
  if (depth > MAX_DEPTH) throw new FieldError(TOO_DEEP);
  return value as AnyMessage;
}

export function enumNumber(type: EnumType, value: unknown): number {
  const number = type.numbers.get(value as string);
  if (number === undefined) throw wrongValue(`one of ${[...type.numbers.keys()].join(", ")}`, value);
  return number;
}

/** Refuses a required field that is unset, and a field that is set beside another of its oneof. */
export function checkPresence(type: MessageType, field: Field, message: AnyMessage, value: unknown): void {
  if (value === undefined) {
    if (field.label === "required") throw missingField();
  } else if (field.oneof !== undefined) {
    const rival = rivalsOf(type, field).find(({ name }) => message[name] !== undefined);
    if (rival) throw new FieldError(`cannot be set together with '${rival.name}'. Set only one of them.`);
  }
}

/** The other fields of a field's oneof. */
export function rivalsOf(type: MessageType, field: Field): Field[] {
  if (field.oneof === undefined) return [];
  return type.fields.filter((other) => other !== field && other.oneof === field.oneof);
}
