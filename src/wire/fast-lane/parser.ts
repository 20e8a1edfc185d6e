/**
 * Reads the plainest form of an HTTP POST, which is nearly all that agents and schedulers send. It refuses
 * nothing: whatever is not beyond doubt is "unusual", and is left to Node's parser.
 */

export interface PlainHead {
  readonly path: string;
  /** By lower-case name, less `Content-Length`. Of two with one name, the last counts. */
  readonly headers: ReadonlyMap<string, string>;
}

interface Framed<Route> {
  readonly route: Route;
  readonly isChunked: boolean;
}

export type Parsed<Route> =
  | { readonly kind: "request"; readonly route: Route; readonly body: Buffer; readonly end: number }
  /** Nothing more can be told until the request has `neededBytes`. */
  | { readonly kind: "partial"; readonly neededBytes: number; readonly hasHead: boolean }
  | { readonly kind: "unusual" };

/** Well within Node's limits, so that it would have taken every head that is taken here. */
const MAX_HEAD_BYTES = 4096;
const MAX_HEADERS = 32;
/** Up to eight hex digits, and a line end. */
const MAX_CHUNK_LINE_BYTES = 10;

const REQUEST_LINE = /^POST (\/[\w.~%()/-]*) HTTP\/1\.1/;
const HEADER_LINES = /^(?:\r\n[\w-]+:[ -~]*)*$/;
/** A head that has not ended. A bare line feed or a control character ends the wait for the rest. */
const HEAD_SO_FAR = /^(?:P|PO|POS|POST ?|POST \/(?:[ -~]|\r\n)*\r?)$/;
const LENGTH_LINE = /\r\ncontent-length: *(\d{1,9})(?=\r|$)/i;
const CHUNK_LINE = /^([\da-fA-F]{1,8})\r\n/;
const CHUNK_LINE_SO_FAR = /^[\da-fA-F]{0,8}\r?$/;

/** Each of these changes how the request is read or answered, or shows that a browser sent it. */
const UNUSUAL_HEADERS = new Set([
  // A second one, or one that is no plain number.
  "content-length",
  "content-encoding",
  "expect",
  "upgrade",
  "proxy-connection",
  "origin",
  "sec-fetch-site",
]);
/** Where a second one would leave the request's end, or the connection's, in doubt. */
const SINGLE_HEADERS = new Set(["transfer-encoding", "connection"]);

const HEAD_END = Buffer.from("\r\n\r\n");
const LAST_CHUNK = Buffer.from("\r\n0\r\n\r\n");
const UNUSUAL = { kind: "unusual" } as const;

/** One for each connection, whose next head is often the same as its last, but for its length. */
export class PlainParser<Route> {
  private lastText = "";
  private lastLines: string | undefined;
  private lastHeaders: PlainHead["headers"] | undefined;
  private lastHead: Framed<Route> | undefined;

  /** @param routeFor Asked again only when the head changes. A head without a route is unusual. */
  constructor(
    private readonly maxBodyBytes: number,
    private readonly routeFor: (head: PlainHead) => Route | undefined,
  ) {}

  /** The request that begins at `start`. Its body shares memory with `bytes`. */
  parse(bytes: Buffer, start: number): Parsed<Route> {
    const headEnd = bytes.indexOf(HEAD_END, start);
    if ((headEnd < 0 ? bytes.length : headEnd) - start > MAX_HEAD_BYTES) return UNUSUAL;
    if (headEnd < 0) {
      if (!HEAD_SO_FAR.test(bytes.toString("latin1", start))) return UNUSUAL;
      return { kind: "partial", neededBytes: bytes.length - start + 1, hasHead: false };
    }
    const whole = bytes.toString("latin1", start, headEnd);
    const length = LENGTH_LINE.exec(whole);
    const text = length ? whole.slice(0, length.index) + whole.slice(length.index + length[0].length) : whole;
    if (text !== this.lastText) {
      this.lastText = text;
      this.lastHead = this.frame(this.parseHead(text));
    }
    const head = this.lastHead;
    if (!head) return UNUSUAL;
    const bodyStart = headEnd + HEAD_END.length;
    if (head.isChunked) return length ? UNUSUAL : this.parseOneChunk(bytes, start, head.route, bodyStart);
    const end = bodyStart + Number(length?.[1] ?? 0);
    if (end - bodyStart > this.maxBodyBytes) return UNUSUAL;
    if (end > bytes.length) return { kind: "partial", neededBytes: end - start, hasHead: true };
    return { kind: "request", route: head.route, body: bytes.subarray(bodyStart, end), end };
  }

  /** One peer's messages of different kinds differ only in their first line. */
  private parseHead(text: string): PlainHead | undefined {
    const first = REQUEST_LINE.exec(text);
    if (!first?.[1]) return undefined;
    const lines = text.slice(first[0].length);
    if (lines !== this.lastLines) {
      this.lastLines = lines;
      this.lastHeaders = parseHeaders(lines);
    }
    return this.lastHeaders && { path: first[1], headers: this.lastHeaders };
  }

  private frame(head: PlainHead | undefined): Framed<Route> | undefined {
    const coding = head?.headers.get("transfer-encoding");
    if (!head || (coding !== undefined && coding !== "chunked")) return undefined;
    const route = this.routeFor(head);
    return route === undefined ? undefined : { route, isChunked: coding !== undefined };
  }

  /** libprocess sends every body as a single chunk. */
  private parseOneChunk(bytes: Buffer, start: number, route: Route, lineStart: number): Parsed<Route> {
    const line = bytes.toString("latin1", lineStart, lineStart + MAX_CHUNK_LINE_BYTES);
    const digits = CHUNK_LINE.exec(line)?.[1];
    if (digits === undefined) {
      if (!CHUNK_LINE_SO_FAR.test(line)) return UNUSUAL;
      return { kind: "partial", neededBytes: bytes.length - start + 1, hasHead: true };
    }
    const size = Number.parseInt(digits, 16);
    if (size === 0 || size > this.maxBodyBytes) return UNUSUAL;
    const bodyStart = lineStart + digits.length + 2;
    const bodyEnd = bodyStart + size;
    // Nothing well-formed has fewer bytes than this after a chunk.
    const end = bodyEnd + LAST_CHUNK.length;
    if (end > bytes.length) return { kind: "partial", neededBytes: end - start, hasHead: true };
    for (let index = 0; index < LAST_CHUNK.length; index++)
      if (bytes[bodyEnd + index] !== LAST_CHUNK[index]) return UNUSUAL;
    return { kind: "request", route, body: bytes.subarray(bodyStart, bodyEnd), end };
  }
}

/** Each line begins with the end of the one before it. */
function parseHeaders(text: string): PlainHead["headers"] | undefined {
  if (!HEADER_LINES.test(text)) return undefined;
  const headers = new Map<string, string>();
  for (let end = 0, count = 1; end < text.length; count++) {
    const start = end + "\r\n".length;
    const colon = text.indexOf(":", start);
    end = text.indexOf("\r", colon);
    if (end < 0) end = text.length;
    const name = text.slice(start, colon).toLowerCase();
    if (count > MAX_HEADERS || UNUSUAL_HEADERS.has(name)) return undefined;
    if (SINGLE_HEADERS.has(name) && (headers.has(name) || text[end - 1] === " ")) return undefined;
    headers.set(name, text.slice(colon + 1, end).trim());
  }
  if ((headers.get("connection")?.toLowerCase() ?? "keep-alive") !== "keep-alive") return undefined;
  return headers;
}
