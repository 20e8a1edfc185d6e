import type { Socket } from "node:net";

/** Idle connections stay open for good, so only probes can find a peer whose machine has gone. */
export const TCP_KEEP_ALIVE_DELAY_MS = 30_000;

/** Shared by every connection that throws its input away. */
export const DISCARDED = Buffer.allocUnsafeSlow(16 * 1024);

/** None is called from inside a method of the channel, and none after `onClose`. */
export interface ChannelHandlers {
  /** The bytes are the handler's to keep. Without it, what the peer sends is thrown away. */
  onData?(data: Buffer): void;
  /** The peer has closed its half. This half stays open. */
  onEnd(): void;
  /** A write that had to wait has gone to the kernel. */
  onWritten?(): void;
  /** Called once, however it ended. `problem` is the error that ended it, if one did. */
  onClose(problem: string | undefined): void;
}

/** An open connection, with no more than the fast lane and a link need of one. */
export interface Channel {
  readonly remoteAddress: string;
  /** Written, but not yet taken by the kernel. */
  readonly queuedBytes: number;
  /** True from the moment it begins to close, which is before `onClose`. */
  readonly isClosed: boolean;
  /** Must be called once, before anything else. */
  start(handlers: ChannelHandlers): void;
  /** Text is sent as UTF-8. Does nothing once it is ended or closed. */
  write(data: Buffer | string): void;
  pause(): void;
  resume(): void;
  /** Closes this half behind what was written. The channel closes when both halves have. */
  end(): void;
  close(): void;
  /** Closes it, and discards what the kernel holds too, which could otherwise arrive much later. */
  reset(): void;
  /** Stops reading for good, and keeps these bytes for `toSocket`. */
  giveBack(unread: Buffer): void;
  /** The connection, flowing from the bytes given back. The channel then calls only `onClose`, and takes only `close`. */
  toSocket(): Socket;
}
