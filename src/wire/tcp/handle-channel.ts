import { Socket, type SocketConstructorOpts } from "node:net";
import { getSystemErrorName } from "node:util";
import type { Binding, Handle } from "./binding.js";
import { type Channel, type ChannelHandlers, DISCARDED, TCP_KEEP_ALIVE_DELAY_MS } from "./channel.js";

/** libuv's status for the end of input, on every platform. */
const END_OF_INPUT = -4095;

/** This side's half. A shutdown waits for the queue, because libuv cannot reset a socket that has one pending. */
type Output = "open" | "draining" | "shutting down" | "shut";

/** A channel on a bare TCP handle. A socket is a stream around one, and costs more than twice as much to open and use. */
export class HandleChannel implements Channel {
  queuedBytes = 0;
  private handlers: ChannelHandlers | undefined;
  private output: Output = "open";
  private input: "reading" | "paused" | "over" = "paused";
  private isClosing = false;
  private unread: Buffer | undefined;
  /** Has the handle, after `toSocket`. */
  private socket: Socket | undefined;

  constructor(
    private readonly binding: Binding,
    private readonly handle: Handle,
  ) {
    handle.setNoDelay(true);
    handle.setKeepAlive(true, TCP_KEEP_ALIVE_DELAY_MS / 1000);
  }

  get remoteAddress(): string {
    const peer = { address: "" };
    this.handle.getpeername(peer);
    return peer.address;
  }

  get isClosed(): boolean {
    return this.socket?.destroyed ?? this.isClosing;
  }

  start(handlers: ChannelHandlers): void {
    this.handlers = handlers;
    this.handle.onread = (buffer) => this.read(buffer);
    if (!handlers.onData) this.handle.useUserBuffer(DISCARDED);
    this.resume();
  }

  write(data: Buffer | string): void {
    if (this.isClosing || this.output !== "open") return;
    const { handle, binding } = this;
    const request = new binding.WriteWrap();
    const status =
      typeof data === "string" ? handle.writeUtf8String(request, data) : handle.writeBuffer(request, data);
    if (this.failed("write", status) || !binding.streamBaseState[binding.kLastWriteWasAsync]) return;
    const bytes = binding.streamBaseState[binding.kBytesWritten] ?? 0;
    this.queuedBytes += bytes;
    if (typeof data !== "string") request.buffer = data;
    request.oncomplete = (outcome) => this.wrote(bytes, outcome);
  }

  pause(): void {
    if (this.isClosing || this.input !== "reading") return;
    this.input = "paused";
    this.handle.readStop();
  }

  resume(): void {
    if (this.isClosing || this.input !== "paused") return;
    this.input = "reading";
    this.failed("read", this.handle.readStart());
  }

  end(): void {
    if (this.output !== "open") return;
    this.output = "draining";
    this.shutDownIfDrained();
  }

  close(): void {
    if (this.socket) this.socket.destroy();
    else this.closeFor(undefined);
  }

  reset(): void {
    if (this.isClosing || this.output === "shutting down") {
      this.close();
      return;
    }
    this.isClosing = true;
    const onClosed = () => this.handlers?.onClose(undefined);
    if (this.handle.reset(onClosed) !== 0) setImmediate(onClosed);
  }

  giveBack(unread: Buffer): void {
    this.pause();
    this.input = "over";
    this.unread = unread;
  }

  toSocket(): Socket {
    // As Node's own server makes one.
    const options = { handle: this.handle, allowHalfOpen: true, pauseOnCreate: true };
    const socket = new Socket(options as SocketConstructorOpts);
    this.socket = socket;
    this.isClosing = true;
    socket.on("error", () => {}).on("close", () => this.handlers?.onClose(undefined));
    if (this.unread) socket.unshift(this.unread);
    this.unread = undefined;
    return socket.resume();
  }

  private read(buffer: ArrayBuffer | undefined): void {
    if (this.isClosing) return;
    const { streamBaseState, kReadBytesOrError, kArrayBufferOffset } = this.binding;
    const count = streamBaseState[kReadBytesOrError] ?? 0;
    if (count > 0) {
      if (buffer) this.handlers?.onData?.(Buffer.from(buffer, streamBaseState[kArrayBufferOffset], count));
    } else if (count === END_OF_INPUT) {
      this.input = "over";
      this.handlers?.onEnd();
      if (this.output === "shut") this.close();
    } else this.failed("read", count);
  }

  private wrote(bytes: number, status: number): void {
    this.queuedBytes -= bytes;
    if (this.isClosing || this.failed("write", status)) return;
    this.shutDownIfDrained();
    this.handlers?.onWritten?.();
  }

  private shutDownIfDrained(): void {
    if (this.isClosing || this.output !== "draining" || this.queuedBytes > 0) return;
    this.output = "shutting down";
    const request = new this.binding.ShutdownWrap();
    request.oncomplete = () => {
      // If it failed, the peer has gone, and reading shows that.
      this.output = "shut";
      if (this.input === "over") this.close();
    };
    this.failed("shutdown", this.handle.shutdown(request));
  }

  /** Closes it if the status is an error. */
  private failed(call: string, status: number): boolean {
    if (status < 0) this.closeFor(`${call} ${getSystemErrorName(status)}`);
    return status < 0;
  }

  private closeFor(problem: string | undefined): void {
    if (this.isClosing) return;
    this.isClosing = true;
    this.handle.close(() => this.handlers?.onClose(problem));
  }
}
