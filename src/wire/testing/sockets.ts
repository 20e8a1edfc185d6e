/** Loopback servers and clients that close when their test ends. */
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import { type Connection, type ListenOptions, listen, type Message } from "../server.js";

export const HOST = "127.0.0.1";

/** A server that keeps what it is told, and answers other requests with "ok". */
export async function startServer(overrides: Partial<ListenOptions> = {}) {
  const messages: Message[] = [];
  const closed: Connection[] = [];
  const refusals: string[] = [];
  const { port, close } = await listen({
    host: HOST,
    port: 0,
    onMessage: (message) => messages.push(message),
    onMessageRefused: (_connection, error) => refusals.push(error.message),
    onConnectionClosed: (connection) => closed.push(connection),
    onRequest: (_request, response) => response.end("ok"),
    ...overrides,
  });
  onTestFinished(close);
  return { port, close, messages, closed, refusals, address: `${HOST}:${port}` };
}

/** A peer that accepts connections, and neither reads nor closes them unless the test does. */
export async function startSilentPeer() {
  const sockets: Socket[] = [];
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true }, (socket) => {
    sockets.push(socket.on("error", () => {}));
  });
  await once(server.listen(0, HOST), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { sockets, address: `${HOST}:${(server.address() as AddressInfo).port}` };
}

export async function connectRaw(port: number) {
  const socket = connect({ host: HOST, port, noDelay: true });
  onTestFinished(() => void socket.destroy());
  let received = "";
  socket.setEncoding("latin1").on("data", (text) => {
    received += text;
  });
  // A server may reset a connection that it refuses.
  socket.on("error", () => {});
  const closed = new Promise((resolve) => socket.once("close", resolve));
  await once(socket, "connect");
  const statuses = () =>
    Array.from(received.matchAll(/HTTP\/1\.1 (\d{3}) /g), ([, status]) => Number(status));
  return { socket, closed, statuses, received: () => received };
}
