import { once } from "node:events";
import { connect, createServer } from "node:net";
import { buffer, text } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { fuzzRuns } from "../testing/arbitraries.js";
import { HOST } from "../testing/sockets.js";
import { bindingOf, takeHandles } from "./binding.js";
import { HandleChannel } from "./handle-channel.js";
import { SocketChannel } from "./socket-channel.js";

const binding = bindingOf({ ...process, env: {} });

/** More than the kernel holds for a peer that does not read. */
const FLOOD = Buffer.alloc(30_000_000, "0123456");

const ACCEPTORS = {
  socket: (server, accept) => server.on("connection", (socket) => accept(new SocketChannel(socket))),
  handle: (server, accept) => takeHandles(server, (handle) => accept(new HandleChannel(binding, handle))),
};

async function turns(count) {
  for (let turn = 0; turn < count; turn++) await new Promise(setImmediate);
}

describe.each(binding ? ["socket", "handle"] : ["socket"])("a channel on a %s", (kind) => {
  /** A started channel, what it has told its handlers, and its peer, which reads only when asked to. */
  async function open(overrides = {}) {
    const server = createServer();
    await once(server.listen(0, HOST), "listening");
    const accepted = new Promise((resolve) => ACCEPTORS[kind](server, resolve));
    const peer = connect({ host: HOST, port: server.address().port, allowHalfOpen: true });
    peer.on("error", () => {});
    const [channel] = await Promise.all([accepted, once(peer, "connect")]);
    server.close();
    onTestFinished(() => {
      channel.close();
      peer.destroy();
    });
    const parts = [];
    const events = [];
    const onWritten = vi.fn();
    channel.start({
      onData: (data) => parts.push(data),
      onEnd: () => events.push("end"),
      onWritten,
      onClose: (problem) => events.push(problem ?? "close"),
      ...overrides,
    });
    return { channel, peer, events, onWritten, received: () => Buffer.concat(parts).toString() };
  }

  it("carries bytes both ways, and closes once both halves have", async () => {
    const { channel, peer, events, received } = await open();
    expect(channel.remoteAddress).toBe(HOST);
    peer.write("one");
    await expect.poll(received).toBe("one");
    peer.end("two");
    await expect.poll(() => events).toEqual(["end"]);
    expect([received(), channel.isClosed]).toEqual(["onetwo", false]);

    channel.write("é");
    channel.write(Buffer.from("!"));
    channel.end();
    channel.write("too late");
    expect(await text(peer)).toBe("é!");
    await expect.poll(() => events).toEqual(["end", "close"]);
    expect(channel.isClosed).toBe(true);
  });

  it("goes on reading when its own half closes first", async () => {
    const { channel, peer, events, received } = await open();
    channel.end();
    await once(peer.resume(), "end");
    peer.end("last");
    await expect.poll(() => events).toEqual(["end", "close"]);
    expect(received()).toBe("last");
  });

  it("counts what the peer has not read, and ends behind all of it", async () => {
    const { channel, peer, onWritten } = await open();
    channel.write(FLOOD);
    channel.write("é");
    channel.end();
    expect(channel.queuedBytes).toBeGreaterThan(FLOOD.length);
    expect(onWritten).not.toHaveBeenCalled();
    expect((await buffer(peer)).equals(Buffer.concat([FLOOD, Buffer.from("é")]))).toBe(true);
    expect(channel.queuedBytes).toBe(0);
    expect(onWritten).toHaveBeenCalled();
  });

  it("delivers nothing while it is paused, and loses nothing", async () => {
    const { channel, peer, received } = await open();
    channel.pause();
    await new Promise((resolve) => peer.write("held", resolve));
    await turns(5);
    expect(received()).toBe("");
    channel.resume();
    await expect.poll(received).toBe("held");
  });

  it("reads what it has no use for, so that the peer can go on writing", async () => {
    const { peer, events } = await open({ onData: undefined });
    peer.end(FLOOD);
    await expect.poll(() => events).toEqual(["end"]);
  });

  it("names the error that closed it", async () => {
    const { peer, events } = await open();
    peer.resetAndDestroy();
    await expect.poll(() => events).toEqual(["read ECONNRESET"]);
  });

  it("notices a peer that has gone while it is paused behind a write", async () => {
    const { channel, peer, events } = await open();
    channel.write(FLOOD);
    channel.pause();
    peer.resetAndDestroy();
    await expect.poll(() => events.at(-1)).toMatch(/ECONNRESET|EPIPE/);
    expect(channel.isClosed).toBe(true);
  });

  it("discards what is queued when it is reset, even after its end", async () => {
    const { channel, peer, events } = await open();
    channel.write(FLOOD);
    channel.end();
    channel.reset();
    expect([channel.isClosed, events]).toEqual([true, []]);
    await expect.poll(() => events).toEqual(["close"]);
    // Only a reset makes the peer's first write fail.
    expect(await new Promise((resolve) => peer.write("x", resolve))).toBeInstanceOf(Error);
  });

  it("becomes a socket that begins with the bytes given back, behind its own writes", async () => {
    const { channel, peer, events, received } = await open();
    peer.write("taken");
    await expect.poll(received).toBe("taken");
    channel.giveBack(Buffer.from("back,"));
    await new Promise((resolve) => peer.end("later", resolve));
    await turns(5);
    channel.write(FLOOD);

    const socket = channel.toSocket();
    let read = "";
    socket.on("data", (data) => {
      read += data;
    });
    await once(socket, "end");
    expect([read, received(), events, channel.isClosed]).toEqual(["back,later", "taken", [], false]);
    socket.end("tail");
    expect((await buffer(peer)).equals(Buffer.concat([FLOOD, Buffer.from("tail")]))).toBe(true);
    await expect.poll(() => events).toEqual(["close"]);
  });

  it("closes the socket that it has become", async () => {
    const { channel, events } = await open();
    channel.giveBack(Buffer.from("x"));
    const socket = channel.toSocket();
    channel.close();
    expect([socket.destroyed, channel.isClosed]).toEqual([true, true]);
    await expect.poll(() => events).toEqual(["close"]);
  });

  it("reports its close once and last, whatever either side does in whatever order", async () => {
    const moves = {
      write: ({ channel }) => channel.write("x"),
      flood: ({ channel }) => channel.write(FLOOD),
      pause: ({ channel }) => channel.pause(),
      resume: ({ channel }) => channel.resume(),
      end: ({ channel }) => channel.end(),
      close: ({ channel }) => channel.close(),
      reset: ({ channel }) => channel.reset(),
      peerWrites: ({ peer }) => peer.write("y"),
      peerEnds: ({ peer }) => peer.end(),
      peerCloses: ({ peer }) => peer.destroy(),
      peerResets: ({ peer }) => peer.destroyed || peer.writableEnded || peer.resetAndDestroy(),
      wait: () => turns(1),
    };
    const scripts = fc.array(fc.constantFrom(...Object.keys(moves)), { maxLength: 12 });
    const property = fc.asyncProperty(scripts, fc.constantFrom("close", "reset"), async (script, last) => {
      const calls = [];
      const note = (name) => () => calls.push(name);
      const scene = await open({ onData: note("data"), onWritten: note("written"), onClose: note("close") });
      for (const move of [...script, last]) {
        const before = calls.length;
        const done = moves[move](scene);
        expect(calls).toHaveLength(before);
        if (move === "wait") await done;
      }
      await expect.poll(() => calls, { interval: 1 }).toContain("close");
      await turns(2);
      expect(calls.indexOf("close")).toBe(calls.length - 1);
      scene.peer.destroy();
    });
    await fc.assert(property, fuzzRuns(300));
  });
});

describe("bare handles", () => {
  const on = (node, rest = {}) => bindingOf({ ...process, env: {}, versions: { node }, ...rest });

  it("are found on the lines of Node that are tested", () => {
    expect(binding !== undefined).toBe(/^2[024]\./.test(process.versions.node));
  });

  it("are left alone on any other, on request, and where they are denied or have changed", () => {
    const denied = () => {
      throw new Error("Access to this API has been restricted");
    };
    expect(on("26.0.0")).toBeUndefined();
    expect(on("20.19.0", { env: { HOLDFAST_NODE_SOCKETS: "1" } })).toBeUndefined();
    expect(on("20.19.0", { binding: denied })).toBeUndefined();
    expect(on("20.19.0", { binding: () => ({ TCP: class {} }) })).toBeUndefined();
  });
});
