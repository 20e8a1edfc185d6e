import type { EnumType } from "../../schema.js";
import { isWellFormed, textToBytes } from "../text.js";
import * as values from "../values.js";

/** What is kept between messages. A larger message gets a buffer for as long as it takes to write. */
const KEPT_BYTES = 64 * 1024;
/** A tag, and then a number or a length. */
const LONGEST_HEAD_BYTES = 5 + 10;
/** Up to here a loop is quicker than a call into Node, and the length fits in one byte. */
const SHORT_TEXT_LENGTH = 64;

/** Writes one message at a time. Each method checks a value, and writes it after its tag. */
export class ProtobufOutput {
  private readonly kept = Buffer.allocUnsafeSlow(KEPT_BYTES);
  private buffer = this.kept;
  private at = 0;

  /** A copy of what was written. */
  result(): Uint8Array {
    const bytes = Buffer.allocUnsafe(this.at);
    this.buffer.copy(bytes, 0, 0, this.at);
    return bytes;
  }

  get length(): number {
    return this.at;
  }

  copySince(start: number): Uint8Array {
    return new Uint8Array(this.buffer.subarray(start, this.at));
  }

  /** Writes whole fields again. */
  repeat(fields: Uint8Array): void {
    this.reserve(fields.length);
    this.buffer.set(fields, this.at);
    this.at += fields.length;
  }

  clear(): void {
    this.buffer = this.kept;
    this.at = 0;
  }

  /** Begins an inner message, leaving one byte for its length. Pass the result to `leave`. */
  enter(tag: number): number {
    this.head(tag, 0);
    return ++this.at;
  }

  leave(start: number): void {
    const length = this.at - start;
    if (length < 0x80) {
      this.buffer[start - 1] = length;
      return;
    }
    const moreBytes = Math.floor((31 - Math.clz32(length)) / 7);
    this.reserve(moreBytes);
    this.buffer.copyWithin(start + moreBytes, start, this.at);
    this.at = start - 1;
    this.varint(length);
    this.at += length;
  }

  string(tag: number, value: unknown): void {
    const text = values.asString(value);
    if (text.length <= SHORT_TEXT_LENGTH && this.shortAscii(tag, text)) return;
    if (!isWellFormed(text)) {
      this.bytes(tag, textToBytes(text));
      return;
    }
    const length = Buffer.byteLength(text);
    this.head(tag, length);
    this.varint(length);
    this.at += this.buffer.write(text, this.at);
  }

  bytes(tag: number, value: unknown): void {
    const bytes = values.asBytes(value);
    this.head(tag, bytes.length);
    this.varint(bytes.length);
    this.buffer.set(bytes, this.at);
    this.at += bytes.length;
  }

  double(tag: number, value: unknown): void {
    this.head(tag, 0);
    this.at = this.buffer.writeDoubleLE(values.asDouble(value), this.at);
  }

  bool(tag: number, value: unknown): void {
    this.head(tag, 0);
    this.varint(values.asBoolean(value) ? 1 : 0);
  }

  enum(tag: number, value: unknown, type: EnumType): void {
    this.integer(tag, values.enumNumber(type, value), "int32");
  }

  integer(tag: number, value: unknown, kind: values.IntegerKind): void {
    this.head(tag, 0);
    if (values.fitsEveryInteger(value)) {
      this.varint(value);
      return;
    }
    let bits = BigInt.asUintN(64, BigInt(values.asInteger(kind, value)));
    for (; bits >= 0x80n; bits >>= 7n) this.buffer[this.at++] = Number(bits & 0x7fn) | 0x80;
    this.buffer[this.at++] = Number(bits);
  }

  /** Returns false, having written nothing, for other text. */
  private shortAscii(tag: number, text: string): boolean {
    const { length } = text;
    const before = this.at;
    const start = this.enter(tag);
    this.reserve(length);
    const { buffer } = this;
    let allBits = 0;
    for (let index = 0; index < length; index++) {
      const code = text.charCodeAt(index);
      buffer[start + index] = code;
      allBits |= code;
    }
    buffer[start - 1] = length;
    this.at = allBits < 0x80 ? start + length : before;
    return allBits < 0x80;
  }

  /** Writes a tag, and makes room for a number and `contentBytes` after it. */
  private head(tag: number, contentBytes: number): void {
    this.reserve(LONGEST_HEAD_BYTES + contentBytes);
    this.varint(tag);
  }

  private varint(value: number): void {
    let rest = value;
    for (; rest >= 0x80; rest >>>= 7) this.buffer[this.at++] = rest | 0x80;
    this.buffer[this.at++] = rest;
  }

  private reserve(bytes: number): void {
    if (this.at + bytes > this.buffer.length) this.grow(this.at + bytes);
  }

  private grow(neededBytes: number): void {
    const larger = Buffer.allocUnsafeSlow(Math.max(neededBytes + KEPT_BYTES, 2 * this.buffer.length));
    this.buffer.copy(larger, 0, 0, this.at);
    this.buffer = larger;
  }
}
