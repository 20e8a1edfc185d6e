import protobuf, { type Long, type Reader } from "protobufjs/minimal.js";
import { asBuffer } from "../bytes.js";
import {
  type AnyMessage,
  type Field,
  type FieldType,
  type Int64,
  type MessageType,
  UNKNOWN_FIELDS,
} from "../schema.js";
import { ProtobufInput } from "./compiled/protobuf-input.js";
import { tryReadInput } from "./compiled/protobuf-reader.js";
import { FieldError, missingField, toWireError, within } from "./field-error.js";
import { depthWithin, MAX_DEPTH, maxObjectsIn, TOO_DEEP, TOO_MANY_OBJECTS } from "./limits.js";
import { bytesToText } from "./text.js";
import { asMap, rivalsOf, toInt64 } from "./values.js";
import { entryTypeOf, LENGTH_DELIMITED, tagOf, VARINT, wireTypeOf } from "./wire-type.js";

/** What to do on meeting a tag. A known field with the wrong wire type has none, and counts as unknown. */
interface Slot {
  readonly field: Field;
  readonly form: "single" | "element" | "packed" | "entry";
  /** The field's type; for a map, the type of its entries. */
  readonly type: FieldType;
  readonly rivals: readonly Field[];
}

interface Layout {
  readonly slotsByTag: readonly (Slot | undefined)[];
  readonly required: readonly string[];
}

const layouts = new WeakMap<MessageType, Layout>();

function layoutOf(type: MessageType): Layout {
  let layout = layouts.get(type);
  if (!layout) {
    layout = buildLayout(type);
    layouts.set(type, layout);
  }
  return layout;
}

function buildLayout(owner: MessageType): Layout {
  const slotsByTag: Slot[] = [];
  for (const field of owner.fields) {
    const type = field.label === "map" ? entryTypeOf(field, "optional") : field.type;
    const form = field.label === "map" ? "entry" : field.label === "repeated" ? "element" : "single";
    const rivals = rivalsOf(owner, field);
    // For a list of strings or messages, the second line replaces the first: only numbers are packed.
    if (form === "element")
      slotsByTag[tagOf(field.number, LENGTH_DELIMITED)] = { field, form: "packed", type, rivals };
    slotsByTag[tagOf(field.number, wireTypeOf(type))] = { field, form, type, rivals };
  }
  const required = owner.fields.filter(({ label }) => label === "required").map(({ name }) => name);
  return { slotsByTag, required };
}

export function readProtobuf(type: MessageType, bytes: Uint8Array, maxObjects: number): AnyMessage {
  const decoder = new Decoder(asBuffer(bytes), maxObjects);
  const message = decoder.readMessage(type, {}, 1);
  if (decoder.mayLackRequiredField) checkRequiredFields(type, message);
  return message;
}

/** The same as `decode`, but it yields after about a millisecond of work. */
export function* readProtobufInSteps<T>(type: MessageType<T>, bytes: Uint8Array): Generator<void, T> {
  const decoder = new Decoder(asBuffer(bytes), maxObjectsIn(bytes.length));
  decoder.handsOverParts = true;
  try {
    const message = yield* decoder.readInSteps(type, {});
    if (decoder.mayLackRequiredField) checkRequiredFields(type, message);
    return message as T;
  } catch (error) {
    throw toWireError(type, error);
  }
}

const STEP_BYTES = 32 * 1024;

class Decoder {
  /** Only a suspicion until the end: a later occurrence of a message merges into it, and may bring the field. */
  mayLackRequiredField = false;
  /** Whether the compiled readers are given each inner message. That ends when one gives up. */
  handsOverParts = false;
  private readonly reader: Reader;

  constructor(
    private readonly input: Buffer,
    private objectsLeft: number,
  ) {
    this.reader = protobuf.Reader.create(input);
  }

  /** Reads fields into `message` up to the reader's limit. */
  readMessage(type: MessageType, message: AnyMessage, givenDepth: number): AnyMessage {
    const depth = depthWithin(type, givenDepth);
    if (depth > MAX_DEPTH) throw new FieldError(TOO_DEEP);
    const layout = layoutOf(type);
    let lastKnownNumber = 0;
    while (this.reader.pos < this.reader.len)
      lastKnownNumber = this.readNext(layout, message, depth, lastKnownNumber);
    return this.finish(layout, message);
  }

  *readInSteps(type: MessageType, message: AnyMessage): Generator<void, AnyMessage> {
    if (type.holdsItself) return this.readMessage(type, message, 1);
    const { reader } = this;
    const layout = layoutOf(type);
    let lastKnownNumber = 0;
    for (let restAt = reader.pos + STEP_BYTES; reader.pos < reader.len; ) {
      const large = this.largeMessageAhead(layout);
      if (large) yield* this.readLarge(large, message);
      lastKnownNumber = large?.field.number ?? this.readNext(layout, message, 0, lastKnownNumber);
      if (reader.pos < restAt) continue;
      restAt = reader.pos + STEP_BYTES;
      yield;
    }
    return this.finish(layout, message);
  }

  /** If there is one, moves past its tag. Whatever is malformed is left for `readNext` to name. */
  private largeMessageAhead({ slotsByTag }: Layout): Slot | undefined {
    const { reader } = this;
    const start = reader.pos;
    let resumeAt = start;
    try {
      const slot = slotsByTag[reader.tag()];
      const afterTag = reader.pos;
      if (!slot || slot.form === "entry" || !isMessage(slot.type) || this.readEnd() - start < STEP_BYTES)
        return undefined;
      resumeAt = afterTag;
      return slot;
    } catch {
      return undefined;
    } finally {
      reader.pos = resumeAt;
    }
  }

  private *readLarge({ field, form, type, rivals }: Slot, message: AnyMessage): Generator<void, void> {
    const { reader } = this;
    const outerLimit = reader.len;
    const earlier = message[field.name];
    const list = form === "element" ? ((earlier ?? []) as unknown[]) : undefined;
    const wasSuspect = this.mayLackRequiredField;
    try {
      this.countObject();
      reader.len = this.readEnd();
      if (list) this.mayLackRequiredField = false;
      const value = yield* this.readInSteps(type as MessageType, (list ? {} : (earlier ?? {})) as AnyMessage);
      reader.len = outerLimit;
      if (list) this.checkElement(type, value, wasSuspect);
      list?.push(value);
      for (const rival of rivals) delete message[rival.name];
      message[field.name] = list ?? value;
    } catch (error) {
      throw within(field, list ? within(list.length, error) : error);
    }
  }

  /** Reads one field. Returns the number of the last that the schema has. */
  private readNext(layout: Layout, message: AnyMessage, depth: number, lastKnownNumber: number): number {
    const { reader } = this;
    const start = reader.pos;
    let slot: Slot | undefined;
    try {
      const tag = reader.tag();
      slot = layout.slotsByTag[tag];
      if (!slot) reader.skipType(tag & 7, depth, tag >>> 3);
      if (slot && this.readField(slot, message, depth)) return slot.field.number;
      this.keepUnknown(message, lastKnownNumber, this.input.subarray(start, reader.pos));
      return lastKnownNumber;
    } catch (error) {
      const problem = error instanceof FieldError ? error : malformedAt(start);
      throw slot ? within(slot.field, problem) : problem;
    }
  }

  private finish({ required }: Layout, message: AnyMessage): AnyMessage {
    for (const name of required) if (message[name] === undefined) this.mayLackRequiredField = true;
    return message;
  }

  /** Nothing merges into an item of a list, so it is checked at once, and no long list is walked again. */
  private checkElement(type: FieldType, element: unknown, wasSuspect: boolean): void {
    if (this.mayLackRequiredField && isMessage(type)) checkRequiredFields(type, element as AnyMessage);
    this.mayLackRequiredField = wasSuspect;
  }

  /** Returns false for an enum number that the schema lacks. */
  private readField(slot: Slot, message: AnyMessage, depth: number): boolean {
    const { name } = slot.field;
    switch (slot.form) {
      case "single": {
        const value = this.readValue(slot.type, message[name], depth);
        if (value === undefined) return false;
        for (const rival of slot.rivals) delete message[rival.name];
        message[name] = value;
        return true;
      }
      case "element":
        return this.readElement(slot, message, depth);
      case "packed":
        this.readPacked(slot, message, depth);
        return true;
      case "entry": {
        const entry = this.readValue(slot.type, undefined, depth) as { key?: string; value?: unknown };
        message[name] ??= new Map();
        (message[name] as Map<string, unknown>).set(
          entry.key ?? "",
          entry.value ?? this.zeroOf(slot.field.type),
        );
        return true;
      }
    }
  }

  private readElement({ field, type }: Slot, message: AnyMessage, depth: number): boolean {
    const list = message[field.name] as unknown[] | undefined;
    const wasSuspect = this.mayLackRequiredField;
    this.mayLackRequiredField = false;
    try {
      const value = this.readValue(type, undefined, depth);
      this.checkElement(type, value, wasSuspect);
      if (value === undefined) return false;
      if (list) list.push(value);
      else message[field.name] = [value];
      return true;
    } catch (error) {
      throw within(list?.length ?? 0, error);
    }
  }

  private readPacked(slot: Slot, message: AnyMessage, depth: number): void {
    const { reader } = this;
    const outerLimit = reader.len;
    reader.len = this.readEnd();
    while (reader.pos < reader.len) {
      const start = reader.pos;
      this.countObject();
      if (this.readElement(slot, message, depth)) continue;
      const { number } = slot.field;
      const unpacked = protobuf.Writer.create()
        .uint32(tagOf(number, VARINT))
        .raw(reader.raw(start, reader.pos));
      this.keepUnknown(message, number, unpacked.finish());
    }
    reader.len = outerLimit;
  }

  private readValue(type: FieldType, earlier: unknown, depth: number): unknown {
    const { reader } = this;
    if (typeof type === "object") {
      if (type.kind === "enum") return type.names.get(reader.int32());
      this.countObject();
      const outerLimit = reader.len;
      reader.len = this.readEnd();
      const compiled = this.handsOverParts && depth === 0 && !earlier ? this.handOver(type) : undefined;
      const message = compiled ?? this.readMessage(type, (earlier ?? {}) as AnyMessage, depth + 1);
      reader.len = outerLimit;
      return message;
    }
    switch (type) {
      case "string":
      case "bytes":
        return this.readDelimited(type);
      case "double":
        return reader.double();
      case "bool":
        return reader.bool();
      case "int32":
        return reader.int32();
      case "uint32":
        return reader.uint32();
      case "int64":
        return fromLong(reader.int64());
      case "uint64":
        return fromLong(reader.uint64());
    }
  }

  private handOver(type: MessageType): AnyMessage | undefined {
    const { pos, len } = this.reader;
    const part = new ProtobufInput(this.input.subarray(pos, len), this.objectsLeft);
    const message = tryReadInput(type, part, len - pos);
    if (message) [this.reader.pos, this.objectsLeft] = [len, part.objectsLeft];
    else this.handsOverParts = false;
    return message;
  }

  private readDelimited(type: "string" | "bytes"): string | Uint8Array {
    const end = this.readEnd();
    const start = this.reader.pos;
    this.reader.pos = end;
    if (type === "string") return bytesToText(this.input, start, end);
    this.countObject();
    return new Uint8Array(this.input.subarray(start, end));
  }

  /** Reads a length, and returns where the value that it measures ends. */
  private readEnd(): number {
    const { reader } = this;
    const start = reader.pos;
    const end = reader.size() + reader.pos;
    if (end > reader.len) throw malformedAt(start);
    return end;
  }

  /** The value of a map entry that has none. */
  private zeroOf(type: FieldType): unknown {
    if (typeof type === "object") {
      if (type.kind === "enum") return type.names.get(0);
      this.mayLackRequiredField = true;
      return {};
    }
    if (type === "bytes") return new Uint8Array();
    return type === "string" ? "" : type === "bool" ? false : 0;
  }

  private keepUnknown(message: AnyMessage, after: number, field: Uint8Array): void {
    this.countObject();
    const bytes = asBuffer(field).toString("latin1");
    const runs = message[UNKNOWN_FIELDS];
    const lastRun = runs?.at(-1);
    if (lastRun?.after === after) lastRun.bytes += bytes;
    else if (runs) runs.push({ after, bytes });
    else message[UNKNOWN_FIELDS] = [{ after, bytes }];
  }

  private countObject(): void {
    if (--this.objectsLeft < 0) throw new FieldError(TOO_MANY_OBJECTS);
  }
}

function isMessage(type: FieldType): type is MessageType {
  return typeof type === "object" && type.kind === "message";
}

function malformedAt(offset: number): FieldError {
  return new FieldError(`is cut short or malformed at byte ${offset}. Send one whole protobuf message.`);
}

function fromLong({ low, high, unsigned }: Long): Int64 {
  const upper = unsigned ? high >>> 0 : high;
  const number = upper * 2 ** 32 + (low >>> 0);
  return Number.isSafeInteger(number) ? number : toInt64((BigInt(upper) << 32n) + BigInt(low >>> 0));
}

function checkRequiredFields(type: MessageType, message: AnyMessage): void {
  for (const field of type.fields) {
    const value = message[field.name];
    try {
      if (value !== undefined) checkRequiredFieldsInside(field, value);
      else if (field.label === "required") throw missingField();
    } catch (error) {
      throw within(field, error);
    }
  }
}

function checkRequiredFieldsInside({ type, label }: Field, value: unknown): void {
  if (!isMessage(type) || label === "repeated") return;
  if (label !== "map") {
    checkRequiredFields(type, value as AnyMessage);
    return;
  }
  for (const [step, child] of asMap(value)) {
    try {
      checkRequiredFields(type, child as AnyMessage);
    } catch (error) {
      throw within(step, error);
    }
  }
}
