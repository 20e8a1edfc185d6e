import { MediaType } from "../../../wire/media.js";
import type { MessageType } from "../../../wire/schema.js";
import { lengthOf, PieceList } from "./body.js";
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
  pieces.unshift(Buffer.from(`${lengthOf(pieces)}\n`));
  await body.beginStream(pieces, pacer);
}

async function jsonInPieces(pacer: Pacer, type: MessageType, message: unknown): Promise<Uint8Array[]> {
  const body = new PieceList();
  await writeJson({ body, pacer }, message, type);
  return body.end();
}
