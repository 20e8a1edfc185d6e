/** Reads the messages that a program writes. The codecs would skip a field that the schema lacks. */
import { WireError } from "../wire/errors.js";
import { encodeAs, type MediaType } from "../wire/media.js";
import {
  type AnyMessage,
  type Field,
  type FieldType,
  type MessageType,
  UNKNOWN_FIELDS,
} from "../wire/schema.js";
import { isRecord, mustBe, record, unknownField } from "./fields.js";
import { fromStored } from "./stored.js";

/** A message as a program may write it: an id can be its string, and a map can be a plain object. */
export type Input<T> = T extends Uint8Array | string | number | bigint | boolean | undefined
  ? T
  : T extends readonly (infer Item)[]
    ? readonly Input<Item>[]
    : T extends ReadonlyMap<string, infer Item>
      ? ReadonlyMap<string, Input<Item>> | Readonly<Record<string, Input<Item>>>
      :
          | { readonly [Name in keyof T]: Input<T[Name]> }
          | ([keyof T, T] extends ["value", { readonly value: string }] ? string : never);

/** A copy in the form that the codecs take. They check the rest: types, ranges, enums and required fields. */
export function readMessage<T>(type: MessageType<T>, given: unknown, path: string): T {
  const { fields } = type;
  if (typeof given === "string" && isId(type)) return { value: given } as T;
  const source: AnyMessage = record(given, path);
  const stray = Object.keys(source).find((key) => !fields.some(({ name }) => name === key));
  if (stray !== undefined) throw unknownField(path, stray, namesOf(fields));
  const message: AnyMessage = {};
  for (const field of fields) {
    const value = source[field.name];
    if (value !== undefined) message[field.name] = readField(field, value, `${path}.${field.name}`);
  }
  // A newer master's fields go back to it, as in the resources of an offer.
  if (source[UNKNOWN_FIELDS]) message[UNKNOWN_FIELDS] = source[UNKNOWN_FIELDS];
  return message as T;
}

function isId({ fields: [only, other] }: MessageType): boolean {
  return !other && only?.name === "value" && only.type === "string" && only.label === "required";
}

function namesOf(fields: readonly Field[]): string[] {
  return fields.map(({ name }) => name);
}

function readField({ label, type }: Field, given: unknown, path: string): unknown {
  if (label === "repeated") {
    if (!Array.isArray(given)) throw mustBe(path, "an array", given);
    return given.map((item, index) => readValue(type, item, `${path}[${index}]`));
  }
  if (label !== "map") return readValue(type, given, path);
  if (!(given instanceof Map || isRecord(given))) throw mustBe(path, "a Map or an object", given);
  const entries = given instanceof Map ? [...given] : Object.entries(given);
  return new Map(entries.map(([key, item]) => [key, readValue(type, item, `${path}.${key}`)]));
}

function readValue(type: FieldType, given: unknown, path: string): unknown {
  if (typeof type === "object") return type.kind === "message" ? readMessage(type, given, path) : given;
  // Protobuf can carry it, and it is always a slip in arithmetic.
  if (type === "double" && Number.isNaN(given)) throw mustBe(path, "a number", given);
  const value = fromStored(type, given);
  if (type === "bytes" && !(value instanceof Uint8Array)) throw mustBe(path, "a Uint8Array", given);
  return value;
}

/** Reads a call to either API, other than SUBSCRIBE. The master would ignore the content of another type. */
export function readCall<Call extends { readonly type?: string }>(
  type: MessageType<Call>,
  given: unknown,
): Call {
  const call = readMessage(type, given, "call");
  if (typeof call.type !== "string") throw mustBe("call.type", "a string", call.type);
  if (call.type === "SUBSCRIBE") throw new TypeError("Use Scheduler.subscribe() or events() to subscribe.");
  const own = ["type", "framework_id", call.type.toLowerCase()];
  const stray = Object.keys(call).find((name) => !own.includes(name));
  if (stray !== undefined)
    throw new TypeError(`call.${stray} goes with the type ${stray.toUpperCase()}, not ${call.type}.`);
  return call;
}

export function encodeCall<Call>(mediaType: MediaType, type: MessageType<Call>, call: Call): Uint8Array {
  try {
    return encodeAs(mediaType, type, call);
  } catch (error) {
    throw error instanceof WireError ? new TypeError(error.message) : error;
  }
}
