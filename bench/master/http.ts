/** The least HTTP that the load needs. It shares the machine with the master, so it must cost far less. */
import { connect, type Socket } from "node:net";
import { LOOPBACK } from "../../compat-tests/support/ports.js";

const EMPTY = Buffer.alloc(0);
const LENGTH = /\r\ncontent-length: *(\d+)/i;
const CHUNKED = /\r\ntransfer-encoding: *chunked/i;

export interface MessageHandlers {
  onHead(head: string): void;
  /** The bytes may be overwritten once this returns. */
  onBody(part: Buffer): void;
  onEnd(): void;
}

/** Cuts a stream of requests, or of responses, into heads and bodies. It trusts its peer. */
export class Splitter {
  #unread = EMPTY;
  #expects: "head" | "body" | "chunk size" | "chunk" = "head";
  #bytesLeft = 0;

  constructor(private readonly handlers: MessageHandlers) {}

  push(data: Buffer): void {
    const bytes = this.#unread.length > 0 ? Buffer.concat([this.#unread, data]) : data;
    let at = 0;
    while (at < bytes.length) {
      const next = this.#step(bytes, at);
      if (next === at) break;
      at = next;
    }
    this.#unread = at < bytes.length ? Buffer.from(bytes.subarray(at)) : EMPTY;
  }

  /** Returns how far it has read. */
  #step(bytes: Buffer, at: number): number {
    if (this.#expects === "head") return this.#readHead(bytes, at);
    if (this.#expects === "chunk size") return this.#readChunkSize(bytes, at);
    const end = Math.min(bytes.length, at + this.#bytesLeft);
    this.#bytesLeft -= end - at;
    this.handlers.onBody(bytes.subarray(at, end));
    if (this.#bytesLeft > 0) return end;
    if (this.#expects === "chunk") this.#expects = "chunk size";
    else this.#end();
    return end;
  }

  #readHead(bytes: Buffer, at: number): number {
    const end = bytes.indexOf("\r\n\r\n", at, "latin1");
    if (end < 0) return at;
    const head = bytes.toString("latin1", at, end);
    this.handlers.onHead(head);
    if (CHUNKED.test(head)) {
      this.#expects = "chunk size";
      // Every size is then preceded by a line end: the head's last, or the previous chunk's.
      return end + 2;
    }
    this.#bytesLeft = Number(LENGTH.exec(head)?.[1] ?? 0);
    if (this.#bytesLeft > 0) this.#expects = "body";
    else this.#end();
    return end + 4;
  }

  #readChunkSize(bytes: Buffer, at: number): number {
    const end = bytes.indexOf(0x0a, at + 2) + 1;
    if (end === 0) return at;
    this.#bytesLeft = Number.parseInt(bytes.toString("latin1", at + 2, end), 16);
    if (this.#bytesLeft > 0) {
      this.#expects = "chunk";
      return end;
    }
    if (end + 2 > bytes.length) return at;
    this.#end();
    return end + 2;
  }

  #end(): void {
    this.#expects = "head";
    this.handlers.onEnd();
  }
}

/** For messages that are small enough to be taken whole. */
export function wholeMessages(onMessage: (head: string, body: Buffer) => void): Splitter {
  let head = "";
  let body = EMPTY;
  return new Splitter({
    onHead: (text) => {
      head = text;
      body = EMPTY;
    },
    onBody: (part) => {
      body = Buffer.concat([body, part]);
    },
    onEnd: () => onMessage(head, body),
  });
}

const READ_BUFFER = Buffer.allocUnsafe(256 * 1024);

/** Without a splitter, what comes back is thrown away. */
export function dial(port: number, splitter?: Splitter): Socket {
  const callback = (length: number) => {
    splitter?.push(READ_BUFFER.subarray(0, length));
    return true;
  };
  return connect({ host: LOOPBACK, port, noDelay: true, onread: { buffer: READ_BUFFER, callback } });
}

export function statusOf(head: string): number {
  return Number(head.slice("HTTP/1.1 ".length, "HTTP/1.1 200".length));
}
