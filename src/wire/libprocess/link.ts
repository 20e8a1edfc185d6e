import { Outgoing } from "../outgoing.js";
import { Attempt, type Dialled, dial, HandshakeError, type Target } from "../tls/dial.js";
import type { Tls } from "../tls/tls.js";

/** From here on, what can wait for the peer should. */
const BEHIND_BYTES = 1024 * 1024;

/** All links read their responses into one buffer, which nobody looks at. */
const DISCARD = { buffer: Buffer.allocUnsafeSlow(64 * 1024), callback: () => true };

export interface LinkLimits {
  readonly connectTimeoutMs: number;
  readonly maxQueuedBytes: number;
  readonly lingerMs: number;
}

/**
 * One outgoing connection. It is never reopened, so what it delivers is a prefix of what was written.
 * The responses say nothing, but are read, because a peer that cannot write them stops reading.
 */
export class Link {
  /** Resolves, always on a later tick, with why the connection ended. */
  readonly closed: Promise<string>;
  /** Whether it ended because TLS with the peer failed. */
  failedHandshake = false;
  /** The peer has fallen behind, or has caught up again. Never called from inside another method. */
  onPace: ((isBehind: boolean) => void) | undefined;
  private isBehind = false;
  private readonly batch = new Outgoing();
  private readonly attempt = new Attempt();
  private sockets: Dialled | undefined;
  private isFinishing = false;
  private reason: string | undefined;
  private deadline: NodeJS.Timeout | undefined;
  private report: ((reason: string) => void) | undefined;

  constructor(
    peer: Target | undefined,
    private readonly limits: LinkLimits,
    tls?: Tls,
  ) {
    this.closed = new Promise((resolve) => {
      this.report = resolve;
    });
    if (!peer) {
      this.onClose("the pid is not of the form actor@ip:port");
      return;
    }
    this.abortAfter(limits.connectTimeoutMs, `no connection within ${limits.connectTimeoutMs} ms`);
    dial({ ...peer, onread: DISCARD }, tls, this.attempt).then(
      (sockets) => this.onOpen(sockets),
      (error: Error) => {
        this.failedHandshake = error instanceof HandshakeError && this.reason === undefined;
        this.onClose(describeSocketError(error));
      },
    );
  }

  write(head: string, body: Uint8Array): void {
    if (this.reason !== undefined) return;
    const { maxQueuedBytes } = this.limits;
    const queuedBytes = (this.sockets?.stream.writableLength ?? 0) + this.batch.length;
    if (queuedBytes + head.length + body.length > maxQueuedBytes) {
      this.abort(`more than ${maxQueuedBytes} bytes were waiting for the peer to read them`);
      return;
    }
    if (this.sockets && this.batch.length === 0) process.nextTick(() => this.flush());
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

  /** Closes at once, and discards whatever has not arrived. */
  abort(reason: string): void {
    if (this.reason !== undefined) return;
    this.reason = reason;
    this.batch.clear();
    if (this.sockets) reset(this.sockets);
    else this.attempt.giveUp(reason);
  }

  private onOpen(sockets: Dialled): void {
    const { stream } = sockets;
    let problem: string | undefined;
    this.sockets = sockets;
    stream.allowHalfOpen = true;
    stream.on("error", (error) => {
      problem ??= describeSocketError(error);
    });
    stream.on("close", () => this.onClose(problem));
    stream.on("end", () => this.abort("the peer closed the connection")).resume();
    this.flush();
    if (this.reason !== undefined) stream.destroy();
    else if (this.isFinishing) stream.end();
    else this.stopTimer();
  }

  private onClose(problem: string | undefined): void {
    const reason = this.reason ?? problem ?? "the connection was closed";
    this.reason = reason;
    this.batch.clear();
    this.stopTimer();
    setImmediate(() => {
      if (this.isBehind) this.setPace(false);
      this.report?.(reason);
    });
  }

  private flush(): void {
    const stream = this.sockets?.stream;
    if (!stream?.writable || this.batch.length === 0) return;
    stream.write(this.batch.take());
    if (this.isBehind || this.isFinishing || stream.writableLength < BEHIND_BYTES) return;
    this.setPace(true);
    stream.once("drain", () => this.setPace(false));
  }

  private setPace(isBehind: boolean): void {
    this.isBehind = isBehind;
    this.onPace?.(isBehind);
  }

  private abortAfter(delayMs: number, reason: string): void {
    this.stopTimer();
    this.deadline = setTimeout(() => this.abort(reason), delayMs);
  }

  private stopTimer(): void {
    clearTimeout(this.deadline);
    this.deadline = undefined;
  }
}

/** Discards what the kernel holds too, which could otherwise arrive much later. */
function reset({ stream, tcp }: Dialled): void {
  // libuv refuses to reset a socket in the middle of its shutdown.
  const isShuttingDown = stream.writableEnded && stream.writableLength === 0 && !stream.writableFinished;
  if (!stream.destroyed && !tcp.destroyed && !isShuttingDown) tcp.resetAndDestroy();
  else stream.destroy();
}

/** When every address of a name refuses, the error has only a code. */
function describeSocketError(error: NodeJS.ErrnoException): string {
  return error.message || String(error.code);
}
