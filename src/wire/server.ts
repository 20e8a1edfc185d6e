/** One port that takes both libprocess messages and ordinary HTTP requests. */

import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { Duplex } from "node:stream";
import { Crowd, type CrowdLimits, type Seat, seats } from "./crowd.js";
import { type Answer, formatAnswer } from "./fast-lane/answer.js";
import { FastLane, type Route } from "./fast-lane/lane.js";
import type { PlainHead } from "./fast-lane/parser.js";
import {
  type Connection,
  Inbox,
  type InboxHandlers,
  type InboxLimits,
  senderIn,
  senderOf,
} from "./libprocess/inbox.js";
import { Lobby } from "./lobby.js";
import { isLoopback } from "./networks.js";
import { acceptTls } from "./tls/accept.js";
import { TCP_KEEP_ALIVE_DELAY_MS } from "./tls/dial.js";
import type { Tls } from "./tls/tls.js";

export type { Connection, Envelope, Message, Screening } from "./libprocess/inbox.js";
export { lastHeader, readBody } from "./request.js";
export type { Answer, PlainHead };

export interface ServerLimits extends InboxLimits, CrowdLimits {
  readonly headersTimeoutMs: number;
  readonly requestTimeoutMs: number;
}

export const SERVER_LIMITS: ServerLimits = {
  /** Protobuf's customary ceiling. The re-registration of a large agent can be tens of megabytes. */
  maxMessageBytes: 64 * 1024 * 1024,
  /** An idle one takes about 5 kB. A master lowers this to what its open files allow. */
  maxConnections: 200_000,
  /** Four of the largest requests at once. */
  maxUnfinishedBytesPerAddress: 256 * 1024 * 1024,
  /** A process has a few actors that send, and gains one for each attempt to authenticate. */
  maxSendersPerConnection: 10_000,
  /** From the first byte of a request to the end of its headers. Idle time does not count. */
  headersTimeoutMs: 60_000,
  /** From the first byte of a request to its last: the largest at 2 Mbit/s. The response may take for ever. */
  requestTimeoutMs: 300_000,
};

/** Every agent connects at once after a failover. The kernel lowers this to its own limit. */
const ACCEPT_BACKLOG = 65_535;

const LISTEN_PROBLEMS: Readonly<Record<string, string>> = {
  EADDRINUSE: "the port is in use. Stop the program that has it, or choose another port.",
  EADDRNOTAVAIL: "this machine has no such address. Choose one of its own.",
  EACCES: "permission denied. Choose a port above 1023.",
};

const CLIENT_ERROR_STATUSES: Readonly<Record<string, string>> = {
  ERR_HTTP_REQUEST_TIMEOUT: "408 Request Timeout",
  HPE_HEADER_OVERFLOW: "431 Request Header Fields Too Large",
};

/** Answers a request from its body. To leave it to `onRequest`, do nothing and return undefined. */
export type ShortCut = (body: Buffer) => Promise<Answer> | undefined;

export interface ListenOptions extends InboxHandlers {
  readonly host: string;
  /** 0 picks a free one. */
  readonly port: number;
  /** Sets `isTrusted` from the socket's own address, for every way in. Without it, only loopback is. */
  trusts?(remoteAddress: string): boolean;
  /** While this gives a promise, a new connection is not read until that settles, unless it asks for `/health`. */
  whenReady?(): Promise<unknown> | undefined;
  onConnectionOpened?(): void;
  /** Called once for every connection, after its last message. Not called for those that `close` ends. */
  onConnectionClosed(connection: Connection): void;
  /** Must answer every request: one without an answer holds up all that follow on its connection. */
  onRequest(request: IncomingMessage, response: ServerResponse): void;
  /** For a POST that is frequent. One connection may use the result for many requests with this head. */
  shortCutFor?(head: PlainHead, connection: Connection): ShortCut | undefined;
  readonly tls?: Tls;
  /** A connection was closed because it failed TLS, or came without. */
  onTlsRefused?(remoteAddress: string, reason: string): void;
  /** A connection from this address was closed, to stay within `maxConnections`. */
  onClosedForRoom?(remoteAddress: string): void;
  readonly limits?: Partial<ServerLimits>;
}

export interface Listener {
  readonly port: number;
  /** Closes every connection, streams included, and goes on listening. */
  closeConnections(): void;
  /** Stops listening and closes every connection, streams included. */
  close(): Promise<void>;
}

/** A connection that Node's server has been handed. */
interface Peer {
  readonly inbox: Inbox;
  /** The responses to pipelined requests, until those ahead of them have ended. */
  readonly queued: Set<ServerResponse>;
  lastResponse?: ServerResponse;
}

const peers = new WeakMap<Duplex, Peer>();

/** For a request that was passed to `onRequest`. */
export function connectionOf(request: IncomingMessage): Connection {
  const peer = peers.get(request.socket);
  if (!peer) throw new Error("The request did not come through `listen`");
  return peer.inbox.connection;
}

export async function listen(options: ListenOptions): Promise<Listener> {
  const limits = { ...SERVER_LIMITS, ...options.limits };
  const server = createHttpServer(limits);
  const connections = new Set<Connection>();
  const crowd = new Crowd(limits, (remoteAddress) => options.onClosedForRoom?.(remoteAddress));
  const { trusts = isLoopback } = options;
  const lobby = new Lobby();
  let lastConnectionId = 0;

  const httpListeners = server.listeners("connection");
  const handOver = (socket: Socket, inbox: Inbox) => {
    const queued = new Set<ServerResponse>();
    peers.set(socket, { inbox, queued });
    socket.prependOnceListener("close", () => {
      // Node tells only the response that has the socket. A stream behind it would stay subscribed for ever.
      for (const response of queued) response.destroy().emit("close");
    });
    for (const listener of httpListeners) listener.call(server, socket);
  };
  const serve = (socket: Socket) => {
    const close = () => {
      inbox.stop();
      socket.destroy();
    };
    const { remoteAddress = "" } = socket;
    const connection = { id: ++lastConnectionId, remoteAddress, isTrusted: trusts(remoteAddress), close };
    const seat = crowd.seatOf(socket);
    if (seat) seats.set(socket, seat);
    const inbox: Inbox = new Inbox(connection, options, limits, seat);
    connections.add(inbox.connection);
    socket.on("close", () => {
      inbox.stop();
      if (connections.delete(inbox.connection)) options.onConnectionClosed(inbox.connection);
    });
    const read = () => {
      new FastLane(socket, limits, {
        routeFor: (head) => plainRoute(inbox, seat, options, head),
        mayHold: (bytes) => seat?.holds(bytes) ?? true,
        handOver: () => handOver(socket, inbox),
      });
      options.onConnectionOpened?.();
    };
    lobby.admit(socket, options.whenReady?.(), read);
  };
  server.removeAllListeners("connection").on("connection", serve);
  server.on("request", (request, response) => {
    const peer = peers.get(request.socket);
    if (!peer) return;
    peer.lastResponse = response;
    seats.get(request.socket)?.used();
    const from = senderOf(request);
    if (from !== undefined) return peer.inbox.receive(from, request, response);
    if (!response.socket) peer.queued.add(response.once("socket", () => peer.queued.delete(response)));
    options.onRequest(request, response);
  });
  server.on("clientError", (error, socket) => {
    onClientError(error, socket as Socket, peers.get(socket)?.lastResponse);
  });
  const closeTls =
    options.tls &&
    acceptTls(server, {
      tls: options.tls,
      handshakeTimeoutMs: limits.headersTimeoutMs,
      onRefused: (remoteAddress, reason) => options.onTlsRefused?.(remoteAddress, reason),
    });

  server.prependListener("connection", (socket) => crowd.admit(socket));

  const closeConnections = () => {
    for (const connection of connections) connection.close();
    connections.clear();
  };
  await bind(server, options);
  return {
    port: (server.address() as AddressInfo).port,
    closeConnections,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        closeConnections();
        closeTls?.();
      }),
  };
}

function plainRoute(
  inbox: Inbox,
  seat: Seat | undefined,
  options: ListenOptions,
  head: PlainHead,
): Route | undefined {
  const from = senderIn(head.headers.get("libprocess-from"), head.headers.get("user-agent"));
  if (from !== undefined) {
    const { path } = head;
    return (body) => inbox.receiveWhole(from, path, body);
  }
  const shortCut = options.shortCutFor?.(head, inbox.connection);
  if (!shortCut) return undefined;
  return (body) => {
    seat?.used();
    return shortCut(body)?.then(formatAnswer);
  };
}

function createHttpServer({ headersTimeoutMs, requestTimeoutMs }: ServerLimits): Server {
  return createServer({
    // Peers take a closed connection for a lost master, so an idle one stays open.
    keepAliveTimeout: 0,
    keepAlive: true,
    keepAliveInitialDelay: TCP_KEEP_ALIVE_DELAY_MS,
    headersTimeout: headersTimeoutMs,
    requestTimeout: requestTimeoutMs,
    connectionsCheckingInterval: Math.ceil(headersTimeoutMs / 4),
    requireHostHeader: false,
  });
}

function bind(server: Server, { host, port }: ListenOptions): Promise<void> {
  return new Promise((resolve, reject) => {
    // The listener stays: a later error is one connection that could not be accepted, and its peer tries again.
    server.on("error", (cause: NodeJS.ErrnoException) => {
      const problem = LISTEN_PROBLEMS[cause.code ?? ""] ?? cause.message;
      reject(new Error(`Cannot listen on ${host}:${port}: ${problem}`, { cause }));
    });
    server.listen({ host, port, backlog: ACCEPT_BACKLOG }, resolve);
  });
}

function onClientError(error: NodeJS.ErrnoException, socket: Socket, last: ServerResponse | undefined): void {
  const isBetweenResponses = !last || last.writableFinished || (last.socket === socket && !last.headersSent);
  if (socket.writable && isBetweenResponses) {
    const status = CLIENT_ERROR_STATUSES[error.code ?? ""] ?? "400 Bad Request";
    socket.write(`HTTP/1.1 ${status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`);
  }
  socket.destroy();
}
