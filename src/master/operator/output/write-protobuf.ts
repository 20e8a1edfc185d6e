import { LENGTH_DELIMITED, tagOf } from "../../../wire/codec/wire-type.js";
import { encode } from "../../../wire/protobuf.js";
import type { MessageType } from "../../../wire/schema.js";
import { lengthOf, PieceList } from "./body.js";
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
  body.heldBytes = lengthOf(pieces);
  await pacer.each(drained(pieces), (piece) => body.write(piece));
}

export async function encodeInPieces(
  pacer: Pacer,
  type: MessageType,
  message: unknown,
): Promise<Uint8Array[]> {
  if (!(message instanceof Pieces)) return [encode(type, message)];
  const list = new PieceList();
  const { plain, lazy } = splitMessage(type, message);
  list.write(encode(type, plain));
  for (const member of lazy) {
    const items = member.value instanceof LazyList ? member.value.items : [member.value];
    const addInPieces = async (item: unknown) => {
      const encoded = await encodeInPieces(pacer, member.type, await item);
      list.write(headOf(member.number, lengthOf(encoded)));
      await pacer.each(drained(encoded), (piece) => list.write(piece));
    };
    await pacer.each(items, (item) => {
      if (item instanceof Promise || item instanceof Pieces) return addInPieces(item);
      const encoded = encode(member.type, item);
      list.write(headOf(member.number, encoded.length));
      return list.write(encoded);
    });
  }
  return list.end();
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
