import { text } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";
import { WireError } from "../errors.js";
import { connectRaw, startServer, startSilentPeer } from "../testing/sockets.js";
import type { LinkLimits } from "./link.js";
import { Links } from "./links.js";

const FROM = "master@127.0.0.1:5050";
const EMPTY = new Uint8Array();
/** Deadlines that no test meets by accident on a loaded machine. */
const PATIENT = { connectTimeoutMs: 100_000, lingerMs: 100_000 };

function startLinks(limits: Partial<LinkLimits> = PATIENT) {
  const broken: { address: string; reason: string }[] = [];
  const links = new Links({ limits, onBroken: (address, reason) => broken.push({ address, reason }) });
  onTestFinished(() => void links.close());
  const send = (address: string, name: string, body = EMPTY) =>
    links.send(FROM, `a(1)@${address}`, name, body);
  return { links, broken, send };
}

it("delivers thousands of messages to a process in order on one connection", async () => {
  const { address, messages } = await startServer();
  const { links, broken } = startLinks();
  const sent = Array.from({ length: 5000 }, (_, n) => ({
    actor: `a(${n % 3})`,
    body: String(n).repeat(n % 40),
  }));
  for (const { actor, body } of sent) links.send(FROM, `${actor}@${address}`, "m.Name", Buffer.from(body));

  await expect.poll(() => messages.length).toBe(sent.length);
  expect(messages.map(({ actor, body }) => ({ actor, body: Buffer.from(body).toString() }))).toEqual(sent);
  expect(new Set(messages.map(({ connection }) => connection.id)).size).toBe(1);
  expect(broken).toEqual([]);
});

it("names its sender in both headers, and never waits for an answer", async () => {
  const { address, sockets } = await startSilentPeer();
  const { links, send } = startLinks();
  send(address, "m.Name", Buffer.from("hi"));
  send(address, "m.Name", Buffer.from("hi"));
  links.drop(address);

  const socket = await vi.waitUntil(() => sockets[0], { timeout: 60_000 });
  const message =
    `POST /a(1)/m.Name HTTP/1.1\r\nUser-Agent: libprocess/${FROM}\r\nLibprocess-From: ${FROM}\r\n` +
    `Connection: Keep-Alive\r\nHost: ${address}\r\nContent-Length: 2\r\n\r\nhi`;
  expect(await text(socket)).toBe(message + message);
});

it("reports a broken link once, resends nothing, and reconnects on the next send", async () => {
  const { address, sockets } = await startSilentPeer();
  const { links, broken, send } = startLinks();
  send(address, "first");
  await expect.poll(() => sockets.length).toBe(1);
  sockets[0]?.resetAndDestroy();
  await expect.poll(() => broken.length).toBe(1);

  send(address, "second");
  links.drop(address);
  const socket = await vi.waitUntil(() => sockets[1], { timeout: 60_000 });
  expect((await text(socket)).match(/^POST \S+/gm)).toEqual(["POST /a(1)/second"]);
  expect(broken).toEqual([{ address, reason: expect.any(String) }]);
});

it("notices a peer that leaves a link on which nothing was sent", async () => {
  const { address, sockets } = await startSilentPeer();
  const { links, broken } = startLinks();
  links.link(`a@${address}`);
  await expect.poll(() => sockets.length).toBe(1);
  sockets[0]?.end();
  await expect.poll(() => broken).toEqual([{ address, reason: "the peer closed the connection" }]);
});

it("reports a refused connection once, however many messages waited for it", async () => {
  // The local end of an open connection holds a port on which nothing can listen.
  const { socket } = await connectRaw((await startServer()).port);
  const address = `${socket.localAddress}:${socket.localPort}`;
  const { broken, send } = startLinks();
  send(address, "one");
  send(address, "two");
  await expect.poll(() => broken).toEqual([{ address, reason: expect.stringContaining("ECONNREFUSED") }]);
});

it("gives up on a connection that does not open in time", async () => {
  const { address } = await startSilentPeer();
  const { broken, send } = startLinks({ connectTimeoutMs: 500 });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  send(address, "late");
  vi.advanceTimersByTime(500);
  vi.useRealTimers();
  await expect.poll(() => broken).toEqual([{ address, reason: "no connection within 500 ms" }]);
});

it("keeps an idle link open past every deadline", async () => {
  const { address, messages } = await startServer();
  const { broken, send } = startLinks();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  send(address, "before");
  while (messages.length === 0) await new Promise(setImmediate);
  vi.advanceTimersByTime(24 * 3_600_000);
  vi.useRealTimers();
  send(address, "after");
  await expect.poll(() => messages.map(({ connection }) => connection.id)).toEqual([1, 1]);
  expect(broken).toEqual([]);
});

it("breaks the link to a peer that has stopped reading", async () => {
  const { address } = await startSilentPeer();
  const { broken, send } = startLinks({ ...PATIENT, maxQueuedBytes: 1_000_000 });
  const body = new Uint8Array(100_000);
  while (broken.length === 0) {
    send(address, "big", body);
    await new Promise(setImmediate);
  }
  expect(broken).toEqual([{ address, reason: expect.stringContaining("more than 1000000 bytes") }]);
});

it("lets nothing past a lost message until the loss is reported", async () => {
  const { address, messages } = await startServer();
  const { broken, send } = startLinks({ ...PATIENT, maxQueuedBytes: 1000 });
  send(address, "lost", new Uint8Array(2000));
  send(address, "behind");
  expect(broken).toEqual([]);
  await expect.poll(() => broken.length).toBe(1);
  send(address, "after");
  await expect.poll(() => messages.map(({ name }) => name)).toEqual(["after"]);
});

it("delivers the last messages of links that it drops or closes, and reports neither", async () => {
  const [dropped, closed] = [await startServer(), await startServer()];
  const { links, broken, send } = startLinks();
  send(dropped.address, "last");
  links.drop(dropped.address);
  send(closed.address, "last");
  await links.close();
  send(closed.address, "ignored");

  for (const server of [dropped, closed]) {
    await expect.poll(() => server.closed.length).toBe(1);
    expect(server.messages.map(({ name }) => name)).toEqual(["last"]);
  }
  expect(broken).toEqual([]);
});

it("closes even if a peer never reads", async () => {
  const { address, sockets } = await startSilentPeer();
  const { links, send } = startLinks({ ...PATIENT, lingerMs: 10 });
  send(address, "big", new Uint8Array(20_000_000));
  await expect.poll(() => sockets.length).toBe(1);
  await expect(links.close()).resolves.toBeUndefined();
});

it("never lets the messages of a dropped link follow those of the next", async () => {
  const { address, messages } = await startServer();
  const { links, broken, send } = startLinks();
  send(address, "old", new Uint8Array(20_000_000));
  links.drop(address);
  send(address, "new");
  await links.close();
  expect(messages.map(({ name }) => name)).toEqual(["new"]);
  expect(broken).toEqual([]);
});

it("reports a malformed peer as broken, and throws for its own malformed header", async () => {
  const { links, broken } = startLinks();
  links.send(FROM, "nobody", "name", EMPTY);
  await expect
    .poll(() => broken)
    .toEqual([{ address: "nobody", reason: expect.stringContaining("actor@ip:port") }]);
  expect(() => links.send(FROM, "nobody", "name\r\n", EMPTY)).toThrow(WireError);
  expect(() => links.send("me", "nobody", "name", EMPTY)).toThrow(WireError);
});
