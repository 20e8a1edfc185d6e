import { Socket } from "node:net";
import { ByteCollector } from "../bytes.js";
import type { Pid } from "./pid.js";

export interface LinkLimits {
  readonly connectTimeoutMs: number;
  readonly maxQueuedBytes: number;
  readonly lingerMs: number;
}

/** Idle connections stay open for good, so only probes can find a peer whose machine has gone. */
export const TCP_KEEP_ALIVE_DELAY_MS = 30_000;

/** One outgoing connection. It is never reopened, so what it delivers is a prefix of what was written. */
export class Link {
  /** Resolves, always on a later tick, with why the connection ended. */
  readonly closed: Promise<string>;
  private readonly socket = new Socket();
  private readonly batch = new ByteCollector();
  private reason: string | undefined;
  private deadline: NodeJS.Timeout | undefined;

  constructor(
    peer: Pid | undefined,
    private readonly limits: LinkLimits,
  ) {
    const { socket } = this;
    this.closed = new Promise((resolve) => {
      socket.once("close", () => {
        clearTimeout(this.deadline);
        resolve(this.reason ?? "the connection was closed");
      });
    });
    socket.on("error", (error: NodeJS.ErrnoException) => this.abort(error.message || String(error.code)));
    socket.once("end", () => this.abort("the peer closed the connection"));
    if (peer) this.connect(peer);
    else this.abort("the pid is not of the form actor@ip:port");
  }

  write(head: string, body: Uint8Array): void {
    if (this.reason !== undefined) return;
    const { maxQueuedBytes } = this.limits;
    if (this.socket.writableLength + this.batch.length + head.length + body.length > maxQueuedBytes) {
      this.abort(`more than ${maxQueuedBytes} bytes were waiting for the peer to read them`);
      return;
    }
    if (this.batch.length === 0) setImmediate(() => this.flush());
    this.batch.append(Buffer.from(head, "latin1"));
    this.batch.append(body);
  }

  /** Gives what was written a short time to arrive, then closes. */
  finish(): void {
    if (this.reason !== undefined) return;
    this.flush();
    this.socket.end();
    this.abortAfter(this.limits.lingerMs, "the peer did not close its side in time");
  }

  /** Closes at once. A reset also discards what the kernel holds, which could otherwise arrive much later. */
  abort(reason: string): void {
    if (this.reason !== undefined) return;
    this.reason = reason;
    this.batch.take();
    const { socket } = this;
    // libuv refuses to reset a socket in the middle of its shutdown.
    const isShuttingDown = socket.writableEnded && socket.writableLength === 0 && !socket.writableFinished;
    if (socket.destroyed || socket.pending || isShuttingDown) socket.destroy();
    else socket.resetAndDestroy();
  }

  private connect({ host, port }: Pid): void {
    const { socket } = this;
    const { connectTimeoutMs } = this.limits;
    this.abortAfter(connectTimeoutMs, `no connection within ${connectTimeoutMs} ms`);
    socket.setNoDelay(true).setKeepAlive(true, TCP_KEEP_ALIVE_DELAY_MS);
    socket.connect({ host, port, family: 4 }, () => {
      if (!socket.writableEnded) clearTimeout(this.deadline);
    });
    // The responses say nothing, but a peer that cannot write them stops reading.
    socket.resume();
  }

  private flush(): void {
    if (this.batch.length > 0) this.socket.write(this.batch.take());
  }

  private abortAfter(delayMs: number, reason: string): void {
    clearTimeout(this.deadline);
    this.deadline = setTimeout(() => this.abort(reason), delayMs);
  }
}
