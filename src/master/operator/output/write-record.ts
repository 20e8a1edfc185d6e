import { MediaType } from "../../../wire/media.js";
import type { MessageType } from "../../../wire/schema.js";
import { PieceBuffer } from "./body.js";
import type { Pacer } from "./pacer.js";
import type { Output } from "./reads.js";
import { writeJson } from "./write-json.js";
import { encodeInPieces } from "./write-protobuf.js";

/** Begins a RecordIO stream. A record's length comes before it, so all of it is encoded, in slices, first. */
export async function writeFirstRecord(
  { body, pacer }: Output,
  mediaType: MediaType,
  message: unknown,
  type: MessageType,
): Promise<void> {
  const encode = mediaType === MediaType.json ? jsonInPieces : encodeInPieces;
  const pieces = await encode(pacer, type, message);
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  pieces.unshift(Buffer.from(`${length}\n`));
  await body.beginStream(pieces, pacer);
}

async function jsonInPieces(pacer: Pacer, type: MessageType, message: unknown): Promise<Uint8Array[]> {
  const pieces: Uint8Array[] = [];
  const buffer = new PieceBuffer();
  const write = (part: string | Uint8Array): undefined => {
    buffer.add(part);
    if (buffer.isFull) pieces.push(buffer.take());
  };
  await writeJson({ body: { write }, pacer }, message, type);
  return [...pieces, buffer.take()];
}
