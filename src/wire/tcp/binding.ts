/**
 * The TCP handles beneath `node:net`. They are not a public interface, so this is the one file that knows how to
 * reach them, and it does so only on the lines of Node that the tests are run on.
 */
import type { Server } from "node:net";

const TESTED_NODE_LINES = new Set(["20", "22", "24"]);

/** A status is 0, or a negative errno. */
export interface Request {
  oncomplete(status: number): void;
  /** Keeps the bytes of a write from being collected while it waits. */
  buffer?: Buffer;
}

export interface Handle {
  /** The count of bytes, or a status, is in `streamBaseState`. */
  onread(buffer: ArrayBuffer | undefined): void;
  connect(request: Request, ip: string, port: number): number;
  getpeername(peer: { address?: string }): number;
  setNoDelay(isOn: boolean): number;
  setKeepAlive(isOn: boolean, delaySeconds: number): number;
  /** From now on, for good, every read goes into this buffer. */
  useUserBuffer(buffer: Buffer): void;
  readStart(): number;
  readStop(): number;
  writeBuffer(request: Request, bytes: Buffer): number;
  writeUtf8String(request: Request, text: string): number;
  shutdown(request: Request): number;
  reset(onClosed: () => void): number;
  close(onClosed: () => void): void;
}

export interface Binding {
  readonly TCP: new (kind: number) => Handle;
  readonly constants: { readonly SOCKET: number };
  readonly TCPConnectWrap: new () => Request;
  readonly WriteWrap: new () => Request;
  readonly ShutdownWrap: new () => Request;
  /** What the last read or write came to, at the four indexes below. */
  readonly streamBaseState: Int32Array;
  readonly kReadBytesOrError: number;
  readonly kArrayBufferOffset: number;
  readonly kBytesWritten: number;
  readonly kLastWriteWasAsync: number;
}

const MEMBERS = Object.keys({
  TCP: true,
  constants: true,
  TCPConnectWrap: true,
  WriteWrap: true,
  ShutdownWrap: true,
  streamBaseState: true,
  kReadBytesOrError: true,
  kArrayBufferOffset: true,
  kBytesWritten: true,
  kLastWriteWasAsync: true,
} satisfies Record<keyof Binding, true>);

interface Host {
  readonly versions: { readonly node: string };
  readonly env: NodeJS.ProcessEnv;
  binding?(name: string): object;
}

/** Undefined where connections must be Node's sockets. */
export function bindingOf(host: Host): Binding | undefined {
  const [line = ""] = host.versions.node.split(".");
  if (!TESTED_NODE_LINES.has(line) || host.env.HOLDFAST_NODE_SOCKETS === "1") return undefined;
  try {
    const found = { ...host.binding?.("tcp_wrap"), ...host.binding?.("stream_wrap") };
    return MEMBERS.every((name) => name in found) ? (found as Binding) : undefined;
  } catch {
    // Node's permission model denies it.
    return undefined;
  }
}

let own: { readonly binding: Binding | undefined } | undefined;

export function ownBinding(): Binding | undefined {
  own ??= { binding: bindingOf(process) };
  return own.binding;
}

interface ListeningHandle {
  onconnection(status: number, handle?: Handle): void;
}

/** Takes each connection of a listening server before Node makes a socket of it. Node still reports failures. */
export function takeHandles(server: Server, onHandle: (handle: Handle) => void): void {
  const { _handle: listening } = server as Server & { _handle: ListeningHandle };
  const { onconnection } = listening;
  listening.onconnection = (status, handle) => {
    if (handle) onHandle(handle);
    else onconnection.call(listening, status);
  };
}
