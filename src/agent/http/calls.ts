import type { IncomingMessage } from "node:http";
import { HTTPException } from "hono/http-exception";
import { decodeAs, MediaType, negotiate, parseContentType } from "../../wire/media.js";
import { lastHeader, readBody } from "../../wire/request.js";
import type { MessageType } from "../../wire/schema.js";

const EITHER_TYPE = `${MediaType.json} or ${MediaType.protobuf}`;

export const badRequest = (message: string) => new HTTPException(400, { message });

export async function readCall<T>(
  request: IncomingMessage,
  type: MessageType<T>,
  maxBytes: number,
): Promise<T> {
  const header = lastHeader(request, "content-type");
  const contentType = parseContentType(header);
  if (contentType === undefined) {
    throw new HTTPException(header === undefined ? 400 : 415, {
      message: `Set Content-Type to ${EITHER_TYPE}.`,
    });
  }
  return decodeAs(contentType, type, await readBody(request, maxBytes));
}

export function acceptedType(request: IncomingMessage): MediaType {
  const accepted = negotiate(lastHeader(request, "accept"));
  if (accepted === undefined) throw new HTTPException(406, { message: `Let Accept allow ${EITHER_TYPE}.` });
  return accepted;
}
