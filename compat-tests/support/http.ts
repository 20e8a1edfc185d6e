import { type IncomingHttpHeaders, type IncomingMessage, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { LOOPBACK } from "./ports.js";

export const JSON_TYPE = "application/json";
export const PROTOBUF_TYPE = "application/x-protobuf";

export interface Request {
  readonly method?: string;
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
}

export interface Response {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly text: string;
}

/** Sends a request on a connection of its own, and resolves on the head of the response. */
export function open(port: number, { method, path, headers, body }: Request): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    method ??= body === undefined ? "GET" : "POST";
    request({ host: LOOPBACK, port, method, path, headers, agent: false }, resolve)
      .on("error", reject)
      .end(body);
  });
}

export async function send(port: number, outgoing: Request): Promise<Response> {
  const response = await open(port, outgoing);
  const text = (await buffer(response)).toString();
  return { status: response.statusCode ?? 0, headers: response.headers, text };
}

/** The status of the response, or undefined when nothing answers yet. */
export function probe(port: number, outgoing: Request): Promise<number | undefined> {
  return send(port, outgoing).then(
    (response) => response.status,
    () => undefined,
  );
}

/** The records of a RecordIO stream. Throws if the connection breaks or the framing is wrong. */
export async function* readRecords(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let unread = Buffer.alloc(0);
  for await (const chunk of stream) {
    unread = Buffer.concat([unread, chunk]);
    for (let newline = unread.indexOf("\n"); newline >= 0; newline = unread.indexOf("\n")) {
      const length = unread.toString("latin1", 0, newline);
      if (!/^\d+$/.test(length)) throw new Error(`"${length}" is not the length of a record`);
      const end = newline + 1 + Number(length);
      if (unread.length < end) break;
      yield unread.subarray(newline + 1, end);
      unread = unread.subarray(end);
    }
  }
  if (unread.length > 0) throw new Error("The stream ended inside a record");
}
