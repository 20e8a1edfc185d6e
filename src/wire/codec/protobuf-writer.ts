import protobuf, { type Writer } from "protobufjs/minimal.js";
import {
  type Field,
  type FieldType,
  type Int64,
  type MessageType,
  UNKNOWN_FIELDS,
  type UnknownRun,
} from "../schema.js";
import { within } from "./field-error.js";
import { depthWithin } from "./limits.js";
import { isWellFormed, textToBytes } from "./text.js";
import * as values from "./values.js";
import { LENGTH_DELIMITED, MAP_KEY_NUMBER, MAP_VALUE_NUMBER, tagOf, wireTypeOf } from "./wire-type.js";

export function writeProtobuf(type: MessageType, value: unknown): Uint8Array {
  const writer = protobuf.Writer.create();
  writeMessage(writer, type, value, 1);
  return writer.finish(true);
}

function writeMessage(writer: Writer, type: MessageType, given: unknown, givenDepth: number): void {
  const depth = depthWithin(type, givenDepth);
  const message = values.asMessage(given, depth);
  const unknownRuns = message[UNKNOWN_FIELDS];
  let runsWritten = 0;
  for (const field of type.fields) {
    const value = message[field.name];
    try {
      values.checkPresence(type, field, message, value);
      if (value === undefined) continue;
      if (unknownRuns) runsWritten = writeRunsBefore(field.number, writer, unknownRuns, runsWritten);
      if (field.label === "repeated") writeList(writer, field, values.asList(value), depth);
      else if (field.label === "map") writeMap(writer, field, values.asMap(value), depth);
      else writeValue(writer, field.number, field.type, value, depth);
    } catch (error) {
      throw within(field, error);
    }
  }
  if (unknownRuns) writeRunsBefore(Infinity, writer, unknownRuns, runsWritten);
}

/** Returns the index of the first run that is still to be written. */
function writeRunsBefore(number: number, writer: Writer, runs: readonly UnknownRun[], from: number): number {
  let index = from;
  for (let run = runs[index]; run && run.after < number; run = runs[++index]) {
    writer.raw(Buffer.from(run.bytes, "latin1"));
  }
  return index;
}

function writeList(writer: Writer, field: Field, list: readonly unknown[], depth: number): void {
  let index = 0;
  try {
    for (; index < list.length; index++) writeValue(writer, field.number, field.type, list[index], depth);
  } catch (error) {
    throw within(index, error);
  }
}

function writeMap(writer: Writer, field: Field, map: ReadonlyMap<string, unknown>, depth: number): void {
  for (const [key, value] of map) {
    try {
      writer.uint32(tagOf(field.number, LENGTH_DELIMITED)).fork();
      writeValue(writer, MAP_KEY_NUMBER, "string", key, depth + 1);
      writeValue(writer, MAP_VALUE_NUMBER, field.type, value, depth + 1);
      writer.ldelim();
    } catch (error) {
      throw within(key, error);
    }
  }
}

function writeValue(writer: Writer, number: number, type: FieldType, value: unknown, depth: number): Writer {
  writer.uint32(tagOf(number, wireTypeOf(type)));
  if (typeof type === "object") {
    if (type.kind === "enum") return writer.int32(values.enumNumber(type, value));
    writeMessage(writer.fork(), type, value, depth + 1);
    return writer.ldelim();
  }
  switch (type) {
    case "string": {
      const text = values.asString(value);
      return isWellFormed(text) ? writer.string(text) : writer.bytes(textToBytes(text));
    }
    case "double":
      return writer.double(values.asDouble(value));
    case "bool":
      return writer.bool(values.asBoolean(value));
    case "bytes":
      return writer.bytes(values.asBytes(value));
    case "int32":
    case "uint32":
    case "int64":
    case "uint64":
      return writeInteger(writer, values.asInteger(type, value));
  }
}

/** Integers of every width are the same on the wire: 64 bits in two's complement. */
function writeInteger(writer: Writer, value: Int64): Writer {
  if (typeof value === "number") return writer.int64(value);
  const low = Number(BigInt.asIntN(32, value));
  const high = Number(BigInt.asIntN(32, value >> 32n));
  return writer.int64({ low, high, unsigned: false });
}
