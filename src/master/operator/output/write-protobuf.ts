import { LENGTH_DELIMITED, tagOf } from "../../../wire/codec/wire-type.js";
import { encode } from "../../../wire/protobuf.js";
import type { MessageType } from "../../../wire/schema.js";
import { PieceBuffer } from "./body.js";
import type { Pacer } from "./pacer.js";
import { LazyList, Pieces, splitMessage } from "./pieces.js";
import type { Output } from "./reads.js";

/** A message's length comes before it, so all of it is encoded, in slices, before any is written. */
export async function writeProtobuf(
  { body, pacer }: Output,
  value: unknown,
  type: MessageType,
): Promise<void> {
  const pieces = await encodeInPieces(pacer, type, value);
  body.heldBytes = pieces.reduce((sum, piece) => sum + piece.length, 0);
  await pacer.each(drained(pieces), (piece) => body.write(piece));
}

export async function encodeInPieces(
  pacer: Pacer,
  type: MessageType,
  message: unknown,
): Promise<Uint8Array[]> {
  if (!(message instanceof Pieces)) return [encode(type, message)];
  const pieces: Uint8Array[] = [];
  const buffer = new PieceBuffer();
  const add = (part: Uint8Array) => {
    buffer.add(part);
    if (buffer.isFull) pieces.push(buffer.take());
  };

  const { plain, lazy } = splitMessage(type, message);
  add(encode(type, plain));
  for (const member of lazy) {
    const items = member.value instanceof LazyList ? member.value.items : [member.value];
    const addInPieces = async (item: unknown) => {
      const encoded = await encodeInPieces(pacer, member.type, await item);
      const length = encoded.reduce((sum, piece) => sum + piece.length, 0);
      add(headOf(member.field.number, length));
      await pacer.each(drained(encoded), add);
    };
    await pacer.each(items, (item) => {
      if (item instanceof Promise || item instanceof Pieces) return addInPieces(item);
      const encoded = encode(member.type, item);
      add(headOf(member.field.number, encoded.length));
      return add(encoded);
    });
  }
  return [...pieces, buffer.take()];
}

function headOf(fieldNumber: number, length: number): Uint8Array {
  const bytes: number[] = [];
  pushVarint(bytes, tagOf(fieldNumber, LENGTH_DELIMITED));
  pushVarint(bytes, length);
  return new Uint8Array(bytes);
}

function pushVarint(bytes: number[], value: number): void {
  let rest = value;
  for (; rest >= 0x80; rest >>>= 7) bytes.push((rest & 0x7f) | 0x80);
  bytes.push(rest);
}

/** Lets go of each piece as it is copied, so that a large message is not held twice. */
function* drained(pieces: Uint8Array[]): Iterable<Uint8Array> {
  for (let piece = pieces.shift(); piece; piece = pieces.shift()) yield piece;
}
