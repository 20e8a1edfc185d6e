/** The two encodings of the HTTP APIs, and how a request chooses between them. */
import { asBuffer } from "./bytes.js";
import { bytesToText } from "./codec/text.js";
import { fromJson, toJson } from "./json.js";
import { decode, encode } from "./protobuf.js";
import type { MessageType } from "./schema.js";

export const MediaType = { json: "application/json", protobuf: "application/x-protobuf" } as const;
export type MediaType = (typeof MediaType)[keyof typeof MediaType];

/** In order of preference. */
const MEDIA_TYPES: readonly MediaType[] = [MediaType.json, MediaType.protobuf];

export function encodeAs<T>(mediaType: MediaType, type: MessageType<T>, value: NoInfer<T>): Uint8Array {
  return mediaType === MediaType.json ? Buffer.from(toJson(type, value), "latin1") : encode(type, value);
}

export function decodeAs<T>(mediaType: MediaType, type: MessageType<T>, bytes: Uint8Array): T {
  return mediaType === MediaType.json ? fromJson(type, bytesToText(asBuffer(bytes))) : decode(type, bytes);
}

/** The encoding that a `Content-Type` names, whatever its case and parameters. Undefined calls for a 415. */
export function parseContentType(header: string | undefined): MediaType | undefined {
  if (header === MediaType.json || header === MediaType.protobuf) return header;
  const name = header?.split(";", 1)[0]?.trim().toLowerCase();
  return MEDIA_TYPES.find((mediaType) => mediaType === name);
}

/**
 * The encoding to answer in. Undefined calls for a 406. As in Mesos, JSON wins whenever it is allowed,
 * whatever the weights. Pass only the last `Accept` header: see `lastHeader`.
 */
export function negotiate(accept: string | undefined): MediaType | undefined {
  if (accept === undefined) return MediaType.json;
  if (accept === MediaType.json || accept === MediaType.protobuf) return accept;
  const ranges = accept
    .toLowerCase()
    .replace(/\s/g, "")
    .split(",")
    .map((range) => range.split(";"));
  return MEDIA_TYPES.find((mediaType) => isAllowed(mediaType, ranges));
}

/** The most specific range that matches decides. */
function isAllowed(mediaType: MediaType, ranges: readonly string[][]): boolean {
  for (const candidate of [mediaType, "application/*", "*/*"]) {
    const range = ranges.find(([name]) => name === candidate);
    if (!range) continue;
    const weight = range.find((parameter) => parameter.startsWith("q="));
    return weight === undefined || Number(weight.slice("q=".length)) > 0;
  }
  return false;
}
