import { Outgoing } from "../outgoing.js";
import { Attempt, type Dialled, dial, HandshakeError, type Target } from "../tls/dial.js";
import type { Tls } from "../tls/tls.js";

export interface LinkLimits {
  readonly connectTimeoutMs: number;
  readonly maxQueuedBytes: number;
  readonly lingerMs: number;
}

/** One outgoing connection. It is never reopened, so what it delivers is a prefix of what was written. */
export class Link {
  /** Resolves, always on a later tick, with why the connection ended. */
  readonly closed: Promise<string>;
  /** Whether it ended because TLS with the peer failed. */
  failedHandshake = false;
  private readonly attempt = new Attempt();
  private readonly batch = new Outgoing();
  private sockets: Dialled | undefined;
  private isFinishing = false;
  private reason: string | undefined;
  private deadline: NodeJS.Timeout | undefined;

  constructor(
    peer: Target | undefined,
    private readonly limits: LinkLimits,
    tls?: Tls,
  ) {
    this.closed = this.run(peer, tls).then(async () => {
      clearTimeout(this.deadline);
      await new Promise(setImmediate);
      return this.reason ?? "the connection was closed";
    });
  }

  write(head: string, body: Uint8Array): void {
    if (this.reason !== undefined) return;
    const { maxQueuedBytes } = this.limits;
    const queuedBytes = (this.sockets?.stream.writableLength ?? 0) + this.batch.length;
    if (queuedBytes + head.length + body.length > maxQueuedBytes) {
      this.abort(`more than ${maxQueuedBytes} bytes were waiting for the peer to read them`);
      return;
    }
    if (this.batch.length === 0) setImmediate(() => this.flush());
    this.batch.add(head, body);
  }

  /** Gives what was written a short time to arrive, then closes. */
  finish(): void {
    if (this.reason !== undefined) return;
    this.isFinishing = true;
    this.flush();
    this.sockets?.stream.end();
    this.abortAfter(this.limits.lingerMs, "the peer did not close its side in time");
  }

  /** Closes at once. A reset also discards what the kernel holds, which could otherwise arrive much later. */
  abort(reason: string): void {
    if (this.reason !== undefined) return;
    this.reason = reason;
    this.batch.clear();
    if (!this.sockets) {
      this.attempt.giveUp(reason);
      return;
    }
    const { stream, tcp } = this.sockets;
    // libuv refuses to reset a socket in the middle of its shutdown.
    const isShuttingDown = stream.writableEnded && stream.writableLength === 0 && !stream.writableFinished;
    if (stream.destroyed || tcp.destroyed || isShuttingDown) stream.destroy();
    else tcp.resetAndDestroy();
  }

  /** Resolves when the connection has ended, or could not be made. */
  private async run(peer: Target | undefined, tls: Tls | undefined): Promise<void> {
    const { connectTimeoutMs } = this.limits;
    const fail = (error: NodeJS.ErrnoException) => this.abort(error.message || String(error.code));
    if (!peer) return this.abort("the pid is not of the form actor@ip:port");
    this.abortAfter(connectTimeoutMs, `no connection within ${connectTimeoutMs} ms`);
    try {
      this.sockets = await dial({ ...peer, ignoresInput: true }, tls, this.attempt);
    } catch (error) {
      this.failedHandshake = error instanceof HandshakeError && this.reason === undefined;
      return fail(error as Error);
    }
    const { stream } = this.sockets;
    stream.on("error", fail).once("end", () => this.abort("the peer closed the connection"));
    // The responses say nothing, but a peer that cannot write them stops reading.
    stream.resume();
    this.flush();
    if (this.reason !== undefined) stream.destroy();
    else if (this.isFinishing) stream.end();
    else clearTimeout(this.deadline);
    await new Promise((resolve) => stream.once("close", resolve));
    this.reason ??= "the connection was closed";
  }

  private flush(): void {
    if (this.sockets && this.batch.length > 0) this.sockets.stream.write(this.batch.take());
  }

  private abortAfter(delayMs: number, reason: string): void {
    clearTimeout(this.deadline);
    this.deadline = setTimeout(() => this.abort(reason), delayMs);
  }
}
