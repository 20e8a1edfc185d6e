import { Outgoing } from "../outgoing.js";
import type { Channel, ChannelHandlers } from "../tcp/channel.js";
import { type ConnectHandlers, type Connecting, connectChannel } from "../tcp/open.js";
import { describeSocketError } from "../tcp/socket-channel.js";
import { HandshakeError, type Target } from "../tls/dial.js";
import type { Tls } from "../tls/tls.js";

export interface LinkLimits {
  readonly connectTimeoutMs: number;
  readonly maxQueuedBytes: number;
  readonly lingerMs: number;
}

/**
 * One outgoing connection. It is never reopened, so what it delivers is a prefix of what was written.
 * The responses say nothing, but are read, because a peer that cannot write them stops reading.
 */
export class Link implements ConnectHandlers, ChannelHandlers {
  /** Resolves, always on a later tick, with why the connection ended. */
  readonly closed: Promise<string>;
  /** Whether it ended because TLS with the peer failed. */
  failedHandshake = false;
  private readonly batch = new Outgoing();
  private connecting: Connecting | undefined;
  private channel: Channel | undefined;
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
    this.connecting = connectChannel(peer, tls, this);
  }

  write(head: string, body: Uint8Array): void {
    if (this.reason !== undefined) return;
    const { maxQueuedBytes } = this.limits;
    const queuedBytes = (this.channel?.queuedBytes ?? 0) + this.batch.length;
    if (queuedBytes + head.length + body.length > maxQueuedBytes) {
      this.abort(`more than ${maxQueuedBytes} bytes were waiting for the peer to read them`);
      return;
    }
    if (this.channel && this.batch.length === 0) process.nextTick(() => this.flush());
    this.batch.add(head, body);
  }

  /** Gives what was written a short time to arrive, then closes. */
  finish(): void {
    if (this.reason !== undefined) return;
    this.isFinishing = true;
    this.flush();
    this.channel?.end();
    this.abortAfter(this.limits.lingerMs, "the peer did not close its side in time");
  }

  /** Closes at once, and discards whatever has not arrived. */
  abort(reason: string): void {
    if (this.reason !== undefined) return;
    this.reason = reason;
    this.batch.clear();
    this.connecting?.giveUp(reason);
    this.channel?.reset();
  }

  onOpen(channel: Channel): void {
    this.connecting = undefined;
    this.channel = channel;
    channel.start(this);
    this.flush();
    if (this.reason !== undefined) channel.close();
    else if (this.isFinishing) channel.end();
    else this.stopTimer();
  }

  onFailure(error: Error): void {
    this.failedHandshake = error instanceof HandshakeError && this.reason === undefined;
    this.onClose(describeSocketError(error));
  }

  onEnd(): void {
    this.abort("the peer closed the connection");
  }

  onClose(problem: string | undefined): void {
    const reason = this.reason ?? problem ?? "the connection was closed";
    this.reason = reason;
    this.batch.clear();
    this.stopTimer();
    setImmediate(() => this.report?.(reason));
  }

  private flush(): void {
    if (this.channel && this.batch.length > 0) this.channel.write(this.batch.take());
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
