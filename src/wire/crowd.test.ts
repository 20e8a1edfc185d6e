import { expect, it } from "vitest";
import { readBody } from "./server.js";
import { connectRaw, startServer } from "./testing/sockets.js";

const GET = "GET / HTTP/1.1\r\n\r\n";
const message = (bytes) =>
  `POST /master/m HTTP/1.1\r\nLibprocess-From: a@127.0.0.1:1\r\nContent-Length: ${bytes}\r\n\r\n`;

async function used(port, request) {
  const client = await connectRaw(port);
  client.socket.write(request);
  await expect.poll(client.statuses).toHaveLength(1);
  return client;
}

it("makes room by closing the connection that is longest unused, and never a peer's", async () => {
  const closedFor = [];
  const { port } = await startServer({
    limits: { maxConnections: 3 },
    onClosedForRoom: (address) => closedFor.push(address),
  });
  const [peer, busy, idle] = [await used(port, message(0)), await used(port, GET), await used(port, GET)];
  busy.socket.write(GET);
  await expect.poll(busy.statuses).toHaveLength(2);

  await used(port, GET);
  await idle.closed;

  expect([peer.socket.destroyed, busy.socket.destroyed, closedFor]).toEqual([false, false, ["127.0.0.1"]]);
});

it("closes a new connection when peers have all the room, and takes one again when a peer has left", async () => {
  const { port, closed } = await startServer({ limits: { maxConnections: 1 } });
  const peer = await used(port, message(0));
  await (await connectRaw(port)).closed;
  peer.socket.destroy();
  await expect.poll(() => closed.length).toBe(2);
  expect((await used(port, GET)).statuses()).toEqual([200]);
});

it.each([
  ["a message", message(5000), (client) => client.closed],
  [
    "a request",
    "PUT / HTTP/1.1\r\nContent-Length: 5000\r\n\r\n",
    (client) => expect.poll(client.received).toContain("Too much"),
  ],
])("refuses %s while its address has too much unfinished", async (_, head, refusal) => {
  const onRequest = (request, response) =>
    readBody(request, 1e6).then(
      () => response.end(),
      (error) => response.end(error.message),
    );
  const { port } = await startServer({ limits: { maxUnfinishedBytesPerAddress: 5000 }, onRequest });
  const clients = [await connectRaw(port), await connectRaw(port)];
  for (const { socket } of clients) socket.write(head + "x".repeat(3000));

  const loser = await Promise.any(clients.map(async (client) => refusal(client).then(() => client)));

  const winner = clients.find((client) => client !== loser);
  winner.socket.write("x".repeat(2000 - head.length));
  winner.socket.write("x".repeat(head.length));
  await expect.poll(winner.statuses).toHaveLength(1);
  expect(winner.received()).not.toContain("Too much");
});
