/** Reading calls and writing answers, the same way for every route. */

import type { OutgoingHttpHeaders } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context, Hono } from "hono";
import type { Outcome } from "../../cluster/index.js";
import { BusyError, TooLargeError, type WireError } from "../../wire/errors.js";
import { decodeInOrder } from "../../wire/large-inputs.js";
import { MediaType, negotiate, parseContentType } from "../../wire/media.js";
import type { MessageType } from "../../wire/schema.js";
import { type Answer, lastHeader, readBody } from "../../wire/server.js";

interface Surroundings {
  Bindings: HttpBindings;
  /** `principal` is who the request authenticated as, if anyone. */
  Variables: { principal: string | undefined; bodyBytes: number | undefined };
}

export type App = Hono<Surroundings>;
export type Exchange = Context<Surroundings>;

/** A RECONCILE of 100,000 tasks is about 10 MB of JSON. */
export const MAX_BODY_BYTES = 64 * 1024 * 1024;

const BOTH_MEDIA_TYPES = `${MediaType.json} or ${MediaType.protobuf}`;

export const STOPPING = { status: 503, text: "The master is stopping. Try again." } as const;

/** Thrown by a route to answer with this status, and the message as text. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: OutgoingHttpHeaders = {},
  ) {
    super(message);
  }
}

/** Writes to Node's response, because hono's would change the case of header names, which old clients match. */
export function respond(
  { env }: Exchange,
  status: number,
  headers: OutgoingHttpHeaders = {},
  body: string | Uint8Array = "",
): Response {
  env.outgoing.writeHead(status, { ...headers, "Content-Length": Buffer.byteLength(body) }).end(body);
  return RESPONSE_ALREADY_SENT;
}

export function respondWithText(
  exchange: Exchange,
  status: number,
  text: string,
  headers: OutgoingHttpHeaders = {},
): Response {
  return respond(exchange, status, { ...headers, "Content-Type": "text/plain; charset=utf-8" }, text);
}

const STATUSES: Record<Outcome["status"], number> = {
  done: 200,
  accepted: 202,
  invalid: 400,
  forbidden: 403,
  notFound: 404,
  conflict: 409,
  unsupported: 501,
  busy: 503,
};

export function statusFor(error: WireError): number {
  return error instanceof BusyError ? 503 : error instanceof TooLargeError ? 413 : 400;
}

export function answerTo(outcome: Outcome): Answer {
  return { status: STATUSES[outcome.status], text: "message" in outcome ? outcome.message : undefined };
}

export function respondWithOutcome(exchange: Exchange, outcome: Outcome): Response {
  const { status, text } = answerTo(outcome);
  if ("notice" in outcome && outcome.notice !== undefined) {
    // The API's clients take a body for a message to decode. A header holds only ASCII.
    const headers = { "Holdfast-Notice": outcome.notice.replace(/[^ -~]/g, "?") };
    if (exchange.req.path.endsWith("/api/v1")) return respond(exchange, status, headers);
    return respondWithText(exchange, status, outcome.notice, headers);
  }
  return text === undefined ? respond(exchange, status) : respondWithText(exchange, status, text);
}

/** As in Mesos, a semicolon parts parameters too. */
export function parametersOf({ req }: Exchange): URLSearchParams {
  return new URLSearchParams(new URL(req.url).search.replaceAll(";", "&"));
}

/** Gives the request's method, which must be one of these. */
export function requireMethod({ env }: Exchange, ...allowed: string[]): string {
  const { method = "" } = env.incoming;
  if (allowed.includes(method)) return method;
  throw new HttpError(405, `${method} is not allowed here. Use ${allowed.join(" or ")}.`, {
    Allow: allowed.join(", "),
  });
}

export async function readCall<T>(exchange: Exchange, type: MessageType<T>): Promise<T> {
  requireMethod(exchange, "POST");
  const { incoming } = exchange.env;
  const header = lastHeader(incoming, "content-type");
  if (header === undefined)
    throw new HttpError(400, `The 'Content-Type' header is missing. Send ${BOTH_MEDIA_TYPES}.`);
  const mediaType = parseContentType(header);
  if (!mediaType) throw new HttpError(415, `The 'Content-Type' must be ${BOTH_MEDIA_TYPES}.`);
  const body = await readBody(incoming, MAX_BODY_BYTES);
  exchange.set("bodyBytes", body.length);
  return decodeInOrder(incoming.socket, mediaType, type, body, (call) => call);
}

export function acceptedMediaType({ env }: Exchange): MediaType {
  const mediaType = negotiate(lastHeader(env.incoming, "accept"));
  if (!mediaType) throw new HttpError(406, `The 'Accept' header must allow ${BOTH_MEDIA_TYPES}.`);
  return mediaType;
}
