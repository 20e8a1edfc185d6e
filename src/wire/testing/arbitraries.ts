/** Random messages of any type in the schema, and random damage to their encodings. */
import { readdirSync } from "node:fs";
import fc from "fast-check";
import { bytesToText } from "../codec/text.js";
import { toInt64 } from "../codec/values.js";
import { WireError } from "../errors.js";
import type { EnumType, Field, FieldType, MessageType, ScalarKind } from "../schema.js";

/** Fixed, so that a run never fails by chance. Set `FUZZ_SEED` and `FUZZ_SCALE` to search further. */
export function fuzzRuns(count: number): { seed: number; numRuns: number } {
  return { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: count * Number(process.env.FUZZ_SCALE ?? 1) };
}

export async function loadMessageTypes(): Promise<Map<string, MessageType>> {
  const directory = new URL("../generated/", import.meta.url);
  const types = new Map<string, MessageType>();
  for (const file of readdirSync(directory).filter((name) => name.endsWith(".ts"))) {
    const module: Record<string, MessageType | EnumType> = await import(new URL(file, directory).href);
    for (const type of Object.values(module)) if (type.kind === "message") types.set(type.name, type);
  }
  return types;
}

const text = fc.oneof(
  fc.string(),
  fc.string({ unit: "binary", maxLength: 6 }),
  fc.uint8Array({ maxLength: 6 }).map((bytes) => bytesToText(Buffer.from(bytes))),
  fc.constantFrom("__proto__", '\\"', "9007199254740993", "x".repeat(200)),
);

const SCALARS: Record<ScalarKind, fc.Arbitrary<unknown>> = {
  bool: fc.boolean(),
  bytes: fc.uint8Array(),
  double: fc.oneof(fc.double({ noNaN: true }), fc.integer()),
  int32: fc.integer(),
  int64: fc.oneof(fc.maxSafeInteger(), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(toInt64)),
  string: text,
  uint32: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
  uint64: fc.oneof(fc.nat(), fc.bigInt(0n, 2n ** 64n - 1n).map(toInt64)),
};

/** Below this many levels, only required fields are set. */
const OPTIONAL_LEVELS = 4;
const built = new Map<string, fc.Arbitrary<unknown>>();

/** Messages in the form that decoding gives: no empty lists, and bigints only where they are needed. */
export function arbitraryMessage(type: MessageType, levels = OPTIONAL_LEVELS): fc.Arbitrary<unknown> {
  const key = `${type.name} ${levels}`;
  const arbitrary = built.get(key) ?? buildMessage(type, levels);
  built.set(key, arbitrary);
  return arbitrary;
}

function buildMessage(type: MessageType, levels: number): fc.Arbitrary<unknown> {
  const fields = type.fields.filter(({ label }) => levels > 0 || label === "required");
  const model = Object.fromEntries(fields.map((field) => [field.name, arbitraryField(field, levels - 1)]));
  const requiredKeys = fields.filter(({ label }) => label === "required").map(({ name }) => name);
  return fc.record(model, { requiredKeys, noNullPrototype: true }).map((message) => {
    const rivals = fields.filter(({ name, oneof }) => oneof && name in message).slice(1);
    return Object.fromEntries(
      Object.entries(message).filter(([key]) => !rivals.some(({ name }) => name === key)),
    );
  });
}

function arbitraryField({ label, type }: Field, levels: number): fc.Arbitrary<unknown> {
  const value = arbitraryValue(type, Math.max(levels, 0));
  const few = { minLength: 1, maxLength: 2 };
  if (label === "map") return fc.array(fc.tuple(text, value), few).map((entries) => new Map(entries));
  return label === "repeated" ? fc.array(value, few) : value;
}

function arbitraryValue(type: FieldType, levels: number): fc.Arbitrary<unknown> {
  if (typeof type === "string") return SCALARS[type];
  return type.kind === "enum" ? fc.constantFrom(...type.numbers.keys()) : arbitraryMessage(type, levels);
}

/** A function that cuts, replaces and inserts a few bytes. `splinters` are insertions that suit the format. */
export function arbitraryDamage(
  splinters: readonly string[] = [],
): fc.Arbitrary<(bytes: Uint8Array) => Buffer> {
  const insert = fc.oneof(
    fc.uint8Array({ maxLength: 3 }),
    fc.constantFrom("", ...splinters).map((splinter) => Buffer.from(splinter, "latin1")),
  );
  const edit = fc.record({ at: fc.noBias(fc.nat()), cut: fc.constantFrom(0, 1, 1, 2, 9, 10_000), insert });
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) => (original) => {
    let bytes = Buffer.from(original);
    for (const { at, cut, insert } of edits) {
      const start = at % (bytes.length + 1);
      bytes = Buffer.concat([bytes.subarray(0, start), insert, bytes.subarray(start + cut)]);
    }
    return bytes;
  });
}

/** Cuts bytes into chunks whose sizes repeat `sizes`. */
export function chunked(bytes: Uint8Array, sizes: readonly number[]): Uint8Array[] {
  const chunks: Uint8Array[] = [];
  for (let at = 0; at < bytes.length; ) {
    const size = sizes[chunks.length % sizes.length] ?? bytes.length;
    chunks.push(bytes.subarray(at, at + size));
    at += size;
  }
  return chunks;
}

/** Undefined if the input was refused. Any error but `WireError` fails the test. */
export function unlessRefused<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof WireError) return undefined;
    throw error;
  }
}
