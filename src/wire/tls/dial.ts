/** Outgoing connections, with or without TLS. */
import { once } from "node:events";
import { createConnection, isIP, type Socket } from "node:net";
import { connect } from "node:tls";
import type { buildConnector } from "undici";
import { type Tls, tlsProblem, verifyServer } from "./tls.js";

/** Idle connections stay open for good, so only probes can find a peer whose machine has gone. */
export const TCP_KEEP_ALIVE_DELAY_MS = 30_000;

/** Long enough for the kernel to repeat a lost SYN three times. */
export const CONNECT_TIMEOUT_MS = 10_000;

export interface Target {
  readonly host: string;
  readonly port: number;
  /** The name that `host` was resolved from, which its certificate may bear. */
  readonly name?: string;
  /** What the peer sends may be thrown away without passing through the stream. */
  readonly ignoresInput?: boolean;
}

export interface Dialled {
  /** What to read and write. Without TLS it is `tcp`. */
  readonly stream: Socket;
  readonly tcp: Socket;
}

/** The peer is there, but TLS with it failed. Unlike a peer that is down, that takes an operator to mend. */
export class HandshakeError extends Error {}

/** Resolves once the peer has been verified. `signal` gives up on the attempt, and does nothing afterwards. */
export async function dial(target: Target, tls: Tls | undefined, signal: AbortSignal): Promise<Dialled> {
  const tcp = await connectTcp(target, tls === undefined && target.ignoresInput === true, signal);
  if (!tls) return { stream: tcp, tcp };
  try {
    return { stream: await secure(tcp, target.name ?? target.host, tls, signal), tcp };
  } catch (cause) {
    if (tls.allowsDowngrade && !signal.aborted) return dial(target, undefined, signal);
    throw new HandshakeError(`TLS failed: ${tlsProblem(cause)}`, { cause });
  }
}

/** Makes undici connect as links do, whatever the URL's scheme. Only `http:` may be downgraded. */
export function connectorFor(tls: Tls): buildConnector.connector {
  return ({ hostname, port, protocol }, callback) => {
    const isHttps = protocol === "https:";
    const target = { host: hostname, port: Number(port) || (isHttps ? 443 : 80) };
    const terms = isHttps ? { ...tls, allowsDowngrade: false } : tls;
    dial(target, terms, AbortSignal.timeout(CONNECT_TIMEOUT_MS)).then(
      ({ stream }) => callback(null, stream),
      (error: Error) => callback(error, null),
    );
  };
}

/** Shared by every socket that ignores its input. */
const DISCARD = { buffer: Buffer.allocUnsafeSlow(16 * 1024), callback: () => true };

function connectTcp({ host, port }: Target, discards: boolean, signal: AbortSignal): Promise<Socket> {
  const tcp = createConnection({
    host,
    port,
    family: 4,
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: TCP_KEEP_ALIVE_DELAY_MS,
    onread: discards ? DISCARD : undefined,
  });
  return prepared(tcp, () => once(tcp, "connect", { signal }));
}

function secure(tcp: Socket, host: string, tls: Tls, signal: AbortSignal): Promise<Socket> {
  const stream = connect({
    socket: tcp,
    secureContext: tls.context,
    servername: isIP(host) ? undefined : host,
    // `verifyServer` decides, before anything is written.
    rejectUnauthorized: false,
    checkServerIdentity: () => undefined,
  });
  return prepared(stream, async () => {
    await once(stream, "secureConnect", { signal });
    await verifyServer(tls, stream, host);
  });
}

/** The socket, if it is still open after `prepare`. */
async function prepared(socket: Socket, prepare: () => Promise<unknown>): Promise<Socket> {
  // Between two steps nobody else is listening, and an error closes the socket anyway.
  socket.on("error", () => {});
  try {
    await prepare();
    if (socket.destroyed) throw new Error("the peer closed the connection");
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
