import { type Field, type FieldType, type MessageType, messageType } from "../schema.js";

export const VARINT = 0;
export const FIXED_64 = 1;
export const LENGTH_DELIMITED = 2;

/** A map is a repeated message that has these two fields. */
export const MAP_KEY_NUMBER = 1;
export const MAP_VALUE_NUMBER = 2;

export function entryTypeOf(map: Field, label: "optional" | "required"): MessageType {
  return messageType(`${map.name} entry`, () => [
    { name: "key", number: MAP_KEY_NUMBER, label, type: "string" },
    { name: "value", number: MAP_VALUE_NUMBER, label, type: map.type },
  ]);
}

export function wireTypeOf(type: FieldType): number {
  if (typeof type === "object") return type.kind === "message" ? LENGTH_DELIMITED : VARINT;
  if (type === "string" || type === "bytes") return LENGTH_DELIMITED;
  return type === "double" ? FIXED_64 : VARINT;
}

export function tagOf(fieldNumber: number, wireType: number): number {
  return fieldNumber * 8 + wireType;
}
