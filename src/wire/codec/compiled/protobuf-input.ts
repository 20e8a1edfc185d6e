import type { EnumType, Int64 } from "../../schema.js";
import { Recent } from "../recent.js";
import { copyOf } from "../small-bytes.js";
import { bytesToText } from "../text.js";
import { asInteger, type IntegerKind } from "../values.js";
import { giveUp } from "./compiler.js";

/** In place of a tag, where a message ends. */
export const END = -1;

const LONGEST_VARINT_BYTES = 10;

/** Ids and roles keep coming back, and all their messages share one string. A larger table falls out of the cache. */
const texts = new Recent<string>(9, 64);

/**
 * Reads values as protobuf's own libraries write them, and gives up on any other spelling.
 * `end` is where the message being read ends. A number that runs past it is noticed at the next tag.
 */
export class ProtobufInput {
  private at = 0;
  private readonly words: DataView;

  constructor(
    private readonly buffer: Buffer,
    public objectsLeft: number,
  ) {
    this.words = new DataView(buffer.buffer, buffer.byteOffset, buffer.byteLength);
  }

  tag(end: number): number {
    if (this.at < end) return this.smallVarint();
    return this.at === end ? END : giveUp();
  }

  /** Reads the length of an inner message, and returns where that ends. */
  enter(end: number): number {
    if (--this.objectsLeft < 0) giveUp();
    return this.endOfValue(end);
  }

  string(end: number): string {
    const valueEnd = this.endOfValue(end);
    const start = this.at;
    this.at = valueEnd;
    const { words } = this;
    const slot = texts.slotOf(words, start, valueEnd);
    const known = slot < 0 ? undefined : texts.find(slot, words, start, valueEnd);
    if (known !== undefined) return known;
    const text = bytesToText(this.buffer, start, valueEnd);
    if (slot >= 0) texts.keep(slot, words, start, valueEnd, text);
    return text;
  }

  bytes(end: number): Uint8Array {
    const valueEnd = this.enter(end);
    const start = this.at;
    this.at = valueEnd;
    return copyOf(this.buffer, start, valueEnd);
  }

  double(end: number): number {
    const start = this.at;
    this.at += 8;
    return this.at <= end ? this.buffer.readDoubleLE(start) : giveUp();
  }

  bool(): boolean {
    return this.smallVarint() !== 0;
  }

  enum({ names }: EnumType): string {
    return names.get(this.smallVarint()) ?? giveUp();
  }

  integer(kind: IntegerKind): Int64 {
    const small = this.varintIfSmall();
    if (small >= 0) return small;
    const bits = this.largeVarint();
    return asInteger(kind, kind === "int32" || kind === "int64" ? BigInt.asIntN(64, bits) : bits);
  }

  private endOfValue(end: number): number {
    const valueEnd = this.smallVarint() + this.at;
    return valueEnd <= end ? valueEnd : giveUp();
  }

  private smallVarint(): number {
    const first = this.buffer[this.at] ?? giveUp();
    if (first < 0x80) {
      this.at++;
      return first;
    }
    const value = this.varintIfSmall();
    return value >= 0 ? value : giveUp();
  }

  /** Returns -1, having read nothing, for one of more than 28 bits. */
  private varintIfSmall(): number {
    let value = 0;
    for (let index = 0; index < 4; index++) {
      const byte = this.buffer[this.at + index] ?? giveUp();
      value |= (byte & 0x7f) << (7 * index);
      if (byte >= 0x80) continue;
      this.at += index + 1;
      return value;
    }
    return -1;
  }

  private largeVarint(): bigint {
    let value = 0n;
    for (let index = 0; index < LONGEST_VARINT_BYTES; index++) {
      const byte = this.buffer[this.at++] ?? giveUp();
      value |= BigInt(byte & 0x7f) << BigInt(7 * index);
      if (byte < 0x80) return value === BigInt.asUintN(64, value) ? value : giveUp();
    }
    return giveUp();
  }
}
