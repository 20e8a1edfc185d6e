/** Incoming connections under TLS. */
import type { Server, Socket } from "node:net";
import { createServer, type TLSSocket } from "node:tls";
import { type Tls, tlsProblem, verifyClient } from "./tls.js";

/** The first byte of every TLS connection. No HTTP method begins with it. */
const HANDSHAKE_RECORD = 0x16;

export interface AcceptOptions {
  readonly tls: Tls;
  readonly handshakeTimeoutMs: number;
  onRefused(remoteAddress: string, reason: string): void;
}

/**
 * Puts TLS in front of the server's present `connection` listeners, which then see only verified peers.
 * Returns a function that closes every connection, those that have not got so far included.
 */
export function acceptTls(server: Server, { tls, handshakeTimeoutMs, onRefused }: AcceptOptions): () => void {
  const listeners = server.listeners("connection");
  const serve = (socket: Socket) => {
    if (!socket.destroyed) for (const listener of listeners) listener.call(server, socket);
  };
  const refuse = (socket: Socket, error: unknown) => {
    // A socket without an address was closed by its peer, as a port check does.
    if (socket.remoteAddress) onRefused(socket.remoteAddress, tlsProblem(error));
    socket.destroy();
  };
  const handshakes = createServer({
    ...tls.options,
    handshakeTimeout: handshakeTimeoutMs,
    requestCert: tls.verifiesClients,
    // `verifyClient` decides, before anything is read.
    rejectUnauthorized: false,
  });
  handshakes.on("tlsClientError", (error, socket) => refuse(socket, error));
  handshakes.on("secureConnection", (socket: TLSSocket) => {
    socket.on("error", () => socket.destroy());
    verifyClient(tls, socket).then(
      () => serve(socket),
      (error: unknown) => refuse(socket, error),
    );
  });

  /** A reload replaces them. */
  let served = tls.options;
  const sockets = new Set<Socket>();
  server.removeAllListeners("connection").on("connection", (socket: Socket) => {
    sockets.add(socket);
    socket.on("error", () => socket.destroy()).once("close", () => sockets.delete(socket));
    // A plain link may stay silent for as long as it likes.
    if (!tls.allowsDowngrade) socket.setTimeout(handshakeTimeoutMs, () => socket.destroy());
    peek(socket, (firstByte) => {
      socket.setTimeout(0);
      if (tls.options !== served) handshakes.setSecureContext(tls.options);
      served = tls.options;
      if (firstByte === HANDSHAKE_RECORD) handshakes.emit("connection", socket);
      else if (tls.allowsDowngrade) serve(socket);
      else refuse(socket, "it does not speak TLS, and LIBPROCESS_SSL_SUPPORT_DOWNGRADE is off");
    });
  });
  return () => {
    for (const socket of sockets) socket.destroy();
  };
}

function peek(socket: Socket, onFirstByte: (byte: number | undefined) => void): void {
  socket.once("readable", () => {
    const start: Buffer | null = socket.read();
    if (start === null) {
      socket.destroy();
      return;
    }
    socket.unshift(start);
    // Only by then has the stream noticed that nothing waits for `readable`, and can flow again.
    process.nextTick(onFirstByte, start[0]);
  });
}
