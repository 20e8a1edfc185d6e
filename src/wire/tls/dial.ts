/** Outgoing connections, with or without TLS. */
import { createConnection, isIP, type OnReadOpts, type Socket } from "node:net";
import { connect } from "node:tls";
import type { buildConnector } from "undici";
import { type Tls, tlsProblem, verifyServer } from "./tls.js";

/** Long enough for the kernel to repeat a lost SYN three times. */
export const CONNECT_TIMEOUT_MS = 10_000;

/** Idle connections stay open for good, so only probes can find a peer whose machine has gone. */
export const TCP_KEEP_ALIVE_DELAY_MS = 30_000;

const TCP_OPTIONS = {
  family: 4,
  noDelay: true,
  keepAlive: true,
  keepAliveInitialDelay: TCP_KEEP_ALIVE_DELAY_MS,
};

export interface Target {
  readonly host: string;
  readonly port: number;
  /** The name that `host` was resolved from, which its certificate may bear. */
  readonly name?: string;
  /** Without TLS, takes what the peer sends in place of the stream. */
  readonly onread?: OnReadOpts;
}

export interface Dialled {
  /** What to read and write. Without TLS it is `tcp`. */
  readonly stream: Socket;
  readonly tcp: Socket;
}

/** The peer is there, but TLS with it failed. Unlike a peer that is down, that takes an operator to mend. */
export class HandshakeError extends Error {}

/** One attempt to connect. Thousands are made at once, and an `AbortSignal` for each costs as much as the socket. */
export class Attempt {
  private socket: Socket | undefined;
  private reason: Error | undefined;

  /** Closes the connection, however far it has got. */
  giveUp(reason: string): void {
    this.reason ??= new Error(reason);
    this.socket?.destroy(this.reason);
  }

  get isGivenUp(): boolean {
    return this.reason !== undefined;
  }

  /** Resolves when the socket has emitted `event`. Later errors close it, whether or not anyone listens. */
  reach(socket: Socket, event: "connect" | "secureConnect"): Promise<void> {
    this.socket = socket;
    return new Promise((resolve, reject) => {
      socket.on("error", reject).on(event, resolve);
      if (this.reason) socket.destroy(this.reason);
    });
  }
}

/** Resolves once the peer has been verified. */
export async function dial(target: Target, tls: Tls | undefined, attempt: Attempt): Promise<Dialled> {
  const { host, port, onread } = target;
  const tcp = createConnection({ ...TCP_OPTIONS, host, port, onread: tls ? undefined : onread });
  await attempt.reach(tcp, "connect");
  requireOpen(tcp);
  if (!tls) return { stream: tcp, tcp };
  try {
    return { stream: await secure(tcp, target.name ?? host, tls, attempt), tcp };
  } catch (cause) {
    if (tls.allowsDowngrade && !attempt.isGivenUp) return dial(target, undefined, attempt);
    throw new HandshakeError(`TLS failed: ${tlsProblem(cause)}`, { cause });
  }
}

/** Makes undici connect as links do, whatever the URL's scheme. Only `http:` may be downgraded. */
export function connectorFor(tls: Tls): buildConnector.connector {
  return ({ hostname, port, protocol }, callback) => {
    const isHttps = protocol === "https:";
    const target = { host: hostname, port: Number(port) || (isHttps ? 443 : 80) };
    const terms = isHttps ? { ...tls, allowsDowngrade: false } : tls;
    const attempt = new Attempt();
    const timer = setTimeout(
      () => attempt.giveUp(`no connection within ${CONNECT_TIMEOUT_MS} ms`),
      CONNECT_TIMEOUT_MS,
    ).unref();
    dial(target, terms, attempt)
      .finally(() => clearTimeout(timer))
      .then(
        ({ stream }) => callback(null, stream),
        (error: Error) => callback(error, null),
      );
  };
}

async function secure(tcp: Socket, host: string, tls: Tls, attempt: Attempt): Promise<Socket> {
  const stream = connect({
    socket: tcp,
    secureContext: tls.context,
    servername: isIP(host) ? undefined : host,
    // `verifyServer` decides, before anything is written.
    rejectUnauthorized: false,
    checkServerIdentity: () => undefined,
  });
  try {
    await attempt.reach(stream, "secureConnect");
    await verifyServer(tls, stream, host);
    requireOpen(stream);
    return stream;
  } catch (error) {
    stream.destroy();
    throw error;
  }
}

function requireOpen(socket: Socket): void {
  if (socket.destroyed) throw new Error("the peer closed the connection");
}
