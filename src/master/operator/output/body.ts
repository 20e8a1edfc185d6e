import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { writeChunk } from "../../http/chunk.js";
import { acceptsGzip, Zipper } from "./gzip.js";
import type { Pacer } from "./pacer.js";

/** Large enough that a write costs little beside making its bytes, and that most answers are a single piece. */
const PIECE_BYTES = 64 * 1024;

/** As in Mesos, a shorter answer is not zipped. */
const MIN_ZIPPED_BYTES = 1024;

/** Gathers small parts into pieces. */
class PieceBuffer {
  private parts: Uint8Array[] = [];
  /** What was added since the last of `parts`. Turning it into bytes all at once is much cheaper. */
  private text = "";
  private length = 0;

  get isFull(): boolean {
    return this.length >= PIECE_BYTES;
  }

  /** Text must be ASCII. */
  add(part: string | Uint8Array): void {
    this.length += part.length;
    if (typeof part === "string") {
      this.text += part;
      return;
    }
    if (this.text) this.parts.push(Buffer.from(this.text, "latin1"));
    this.text = "";
    this.parts.push(part);
  }

  take(): Buffer {
    const piece = Buffer.allocUnsafe(this.length);
    let at = 0;
    for (const part of this.parts) {
      piece.set(part, at);
      at += part.length;
    }
    piece.write(this.text, at, "latin1");
    this.parts = [];
    this.text = "";
    this.length = 0;
    return piece;
  }
}

/** Keeps every piece, for an answer whose length comes before it. */
export class PieceList {
  private readonly pieces: Uint8Array[] = [];
  private readonly buffer = new PieceBuffer();

  write(part: string | Uint8Array): undefined {
    this.buffer.add(part);
    if (this.buffer.isFull) this.pieces.push(this.buffer.take());
  }

  end(): Uint8Array[] {
    return [...this.pieces, this.buffer.take()];
  }
}

export function lengthOf(pieces: readonly Uint8Array[]): number {
  return pieces.reduce((sum, piece) => sum + piece.length, 0);
}

export interface BodyOptions {
  readonly contentType: string;
  /** Aborts when the connection closes. */
  readonly signal: AbortSignal;
  readonly patienceMs: number;
  /** The reader has been waited for `patienceMs` in all. Called at most once. */
  onSlow(): void;
  readonly stallMs: number;
  /** The reader has taken nothing for `stallMs`. */
  onStall(): void;
}

/** The body of a 200, written no faster than its reader takes it. One of a single piece has a Content-Length. */
export class Body {
  /** Of an answer that had to be made whole before any of it was written. */
  heldBytes = 0;
  waitingSinceMs = Number.MAX_VALUE;
  private readonly buffer = new PieceBuffer();
  private zipper: Zipper | undefined;
  private isStream = false;
  private waitedMs = 0;
  private isSlow = false;

  constructor(
    private readonly response: ServerResponse,
    private readonly options: BodyOptions,
  ) {}

  /** Returns a promise only when there is something to wait for. */
  write(part: string | Uint8Array): Promise<void> | undefined {
    this.buffer.add(part);
    return this.buffer.isFull ? this.flush() : undefined;
  }

  /** Writes the first chunk of a stream that the caller carries on. `end` then leaves the response open. */
  async beginStream(pieces: Uint8Array[], pacer: Pacer): Promise<void> {
    const chunk = Buffer.allocUnsafe(lengthOf(pieces));
    let filled = 0;
    await pacer.each(pieces.splice(0), (piece) => {
      chunk.set(piece, filled);
      filled += piece.length;
    });
    this.isStream = true;
    this.heldBytes = chunk.length;
    this.begin({ "Transfer-Encoding": "chunked" });
    if (!writeChunk(this.response, chunk)) await this.awaitReader("drain");
  }

  /** Resolves once the operating system has all of it. */
  async end(): Promise<void> {
    if (this.isStream) return;
    const { response } = this;
    const last = await this.nextPiece(true);
    this.begin({ "Content-Length": last.length });
    response.end(last);
    if (!response.writableFinished) await this.awaitReader("finish");
  }

  private async flush(): Promise<void> {
    const piece = await this.nextPiece(false);
    this.begin();
    if (!this.response.write(piece)) await this.awaitReader("drain");
  }

  private async nextPiece(isLast: boolean): Promise<Buffer> {
    const { response, options } = this;
    const piece = this.buffer.take();
    if (!response.headersSent && piece.length >= MIN_ZIPPED_BYTES) {
      response.appendHeader("Vary", "Accept-Encoding");
      if (acceptsGzip(response.req)) {
        response.setHeader("Content-Encoding", "gzip");
        this.zipper = new Zipper(options.signal);
      }
    }
    const encoded = (await this.zipper?.zip(piece, isLast)) ?? piece;
    options.signal.throwIfAborted();
    return encoded;
  }

  private begin(headers = {}): void {
    if (this.response.headersSent) return;
    this.response.writeHead(200, { "Content-Type": this.options.contentType, ...headers });
  }

  private async awaitReader(event: "drain" | "finish"): Promise<void> {
    const { signal, patienceMs, onSlow, stallMs, onStall } = this.options;
    const losePatience = () => {
      this.isSlow = true;
      onSlow();
    };
    const patience = this.isSlow
      ? undefined
      : setTimeout(losePatience, Math.max(0, patienceMs - this.waitedMs));
    this.waitingSinceMs = performance.now();
    // A socket is not idle while its reader takes any of a long write.
    this.response.setTimeout(stallMs, onStall);
    try {
      await once(this.response, event, { signal });
    } finally {
      clearTimeout(patience);
      this.waitedMs += performance.now() - this.waitingSinceMs;
      this.waitingSinceMs = Number.MAX_VALUE;
      this.response.off("timeout", onStall).socket?.setTimeout(0);
    }
  }
}
