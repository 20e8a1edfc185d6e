import type { Socket } from "node:net";
import type { Channel, ChannelHandlers } from "./channel.js";

/** A channel on one of Node's sockets, with or without TLS. */
export class SocketChannel implements Channel {
  private handlers: ChannelHandlers | undefined;

  /** @param tcp What `stream` runs over, if it has TLS. */
  constructor(
    private readonly stream: Socket,
    private readonly tcp = stream,
  ) {}

  get remoteAddress(): string {
    return this.stream.remoteAddress ?? "";
  }

  get queuedBytes(): number {
    return this.stream.writableLength;
  }

  get isClosed(): boolean {
    return this.stream.destroyed;
  }

  start(handlers: ChannelHandlers): void {
    const { stream } = this;
    let problem: string | undefined;
    this.handlers = handlers;
    stream.allowHalfOpen = true;
    stream.on("error", (error) => {
      problem ??= describeSocketError(error);
    });
    stream.on("close", () => handlers.onClose(problem)).on("end", this.onEnd);
    if (handlers.onData) stream.on("data", this.onData);
    stream.resume();
  }

  write(data: Buffer | string): void {
    if (this.stream.writable) this.stream.write(data, this.onWritten);
  }

  pause(): void {
    this.stream.pause();
  }

  resume(): void {
    if (this.stream.isPaused()) this.stream.resume();
  }

  end(): void {
    this.stream.end();
  }

  close(): void {
    this.stream.destroy();
  }

  reset(): void {
    const { stream, tcp } = this;
    // libuv refuses to reset a socket in the middle of its shutdown.
    const isShuttingDown = stream.writableEnded && stream.writableLength === 0 && !stream.writableFinished;
    if (!stream.destroyed && !tcp.destroyed && !isShuttingDown) tcp.resetAndDestroy();
    else stream.destroy();
  }

  giveBack(unread: Buffer): void {
    this.stream.pause().off("data", this.onData).off("end", this.onEnd).unshift(unread);
  }

  toSocket(): Socket {
    this.handlers = undefined;
    return this.stream.resume();
  }

  private readonly onData = (data: Buffer): void => {
    if (!this.isClosed) this.handlers?.onData?.(data);
  };

  private readonly onEnd = (): void => this.handlers?.onEnd();

  private readonly onWritten = (): void => {
    if (!this.isClosed) this.handlers?.onWritten?.();
  };
}

/** When every address of a name refuses, the error has only a code. */
export function describeSocketError(error: NodeJS.ErrnoException): string {
  return error.message || String(error.code);
}
