import { once } from "node:events";
import { connect } from "node:net";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import {
  AuthenticateMessage,
  PongSlaveMessage,
  RegisterSlaveMessage,
  UnregisterSlaveMessage,
} from "../wire/generated/internal.js";
import { encode } from "../wire/protobuf.js";
import { listen } from "../wire/server.js";
import { parseMasterFlags } from "./flags.js";
import { Peers } from "./peers.js";

const AGENT = "slave(1)@127.0.0.1:1";
const REGISTER = [RegisterSlaveMessage.name, encode(RegisterSlaveMessage, { slave: { hostname: "a" } })];
const PONG = [PongSlaveMessage.name, Buffer.alloc(0)];

async function serve(handlers) {
  const ignore = () => {};
  const listener = await listen({
    host: "127.0.0.1",
    port: 0,
    onRequest: ignore,
    onConnectionClosed: ignore,
    ...handlers,
  });
  onTestFinished(() => listener.close());
  return listener.port;
}

async function start(whenLeading) {
  const inputs = [];
  const peers = new Peers(
    "127.0.0.1:5050",
    { post: (input) => inputs.push(input), read: async () => {} },
    pino({ enabled: false }),
    {
      config: parseMasterFlags(["--work_dir=/unused"]).config,
      whenLeading,
      frameworkAt: () => undefined,
    },
  );
  onTestFinished(() => peers.close());
  const port = await serve({
    onMessage: (message) => peers.receive(message),
    onConnectionClosed: (connection) => peers.connectionClosed(connection),
  });
  const open = () => {
    const socket = connect(port, "127.0.0.1")
      .resume()
      .on("error", () => {});
    const send = (name, body, from = AGENT) => {
      socket.write(
        `POST /master/${name} HTTP/1.1\r\nLibprocess-From: ${from}\r\nContent-Length: ${body.length}\r\n\r\n`,
      );
      socket.write(body);
    };
    return { socket, send };
  };
  return { peers, open, seen: () => inputs.map((input) => input.message?.name ?? input.type) };
}

test("an unknown or malformed message is skipped, and the next is taken", async () => {
  const { open, seen } = await start();
  const { send } = open();
  send("mesos.internal.NoSuchMessage", Buffer.alloc(0));
  send(UnregisterSlaveMessage.name, Buffer.from([0xff, 0xff]));
  send(...REGISTER);
  await expect.poll(seen).toEqual(["register"]);
});

test("an agent that registers on a new connection has its old one cut off, which is no news to the core", async () => {
  const { open, seen } = await start();
  const old = open();
  old.send(...REGISTER);
  await expect.poll(seen).toEqual(["register"]);
  const fresh = open();
  fresh.send(...REGISTER);
  await once(old.socket, "end");
  fresh.socket.end();
  await expect.poll(seen).toEqual(["register", "register", "connectionClosed"]);
});

test("an older connection on which the agent never registered is cut off too", async () => {
  const { open, seen } = await start();
  const old = open();
  old.send(...PONG);
  await expect.poll(seen).toEqual(["pong"]);
  open().send(...REGISTER);
  await once(old.socket, "end");
  expect(seen()).toEqual(["pong", "register"]);
});

test("a late first message on an older connection is dropped, even after the newer one has closed", async () => {
  const { open, seen } = await start();
  const old = open();
  await once(old.socket, "connect");
  const fresh = open();
  fresh.send(...REGISTER);
  fresh.socket.end();
  await expect.poll(seen).toEqual(["register", "connectionClosed"]);
  old.send(...REGISTER);
  await once(old.socket, "close");
  expect(seen()).toEqual(["register", "connectionClosed"]);
});

test("an older connection that other peers share stays open", async () => {
  const { open, seen } = await start();
  const shared = open();
  shared.send(...PONG);
  shared.send(...PONG, "slave(1)@127.0.0.1:2");
  await expect.poll(seen).toEqual(["pong", "pong"]);
  open().send(...REGISTER);
  await expect.poll(seen).toContain("register");
  shared.send(...PONG);
  await expect.poll(seen).toEqual(["pong", "pong", "register", "pong"]);
});

test("a reply that does not pass through the loop waits until the master is sure that it leads", async () => {
  let confirm = () => {};
  const confirmed = new Promise((resolve) => {
    confirm = resolve;
  });
  const { peers } = await start(() => confirmed);
  const names = [];
  const port = await serve({ onMessage: ({ name }) => names.push(name.split(".").at(-1)) });
  const pid = `scheduler@127.0.0.1:${port}`;
  const connection = { id: 1, remoteAddress: "127.0.0.1", senders: new Set([pid]), close() {} };
  const body = encode(AuthenticateMessage, { pid });
  peers.receive({ from: pid, actor: "master", name: AuthenticateMessage.name, body, connection });
  // A link keeps its order, so a reply that had left would arrive before this.
  peers.send({ type: "message", to: pid, message: { name: "ping", body: { connected: true } } });
  await expect.poll(() => names).toEqual(["PingSlaveMessage"]);
  confirm();
  await expect.poll(() => names).toEqual(["PingSlaveMessage", expect.stringMatching(/^Authentication/)]);
});

test("a message for a link that has since broken is not sent on its successor", async () => {
  const { peers } = await start();
  const actors = [];
  const port = await serve({ onMessage: ({ from }) => actors.push(from.split("@")[0]) });
  const ping = {
    type: "message",
    to: `slave(1)@127.0.0.1:${port}`,
    message: { name: "ping", body: { connected: true } },
  };
  peers.send({ ...ping, fromActor: "stale", link: { broken: true } });
  peers.send({ ...ping, fromActor: "current", link: { broken: false } });
  await expect.poll(() => actors).toEqual(["current"]);
});

test("neither a later message nor the end of its connection overtakes a large one", async () => {
  const { open, seen } = await start();
  const { socket, send } = open();
  const attributes = Array(100_000).fill({ name: "rack", type: "TEXT" });
  send(RegisterSlaveMessage.name, encode(RegisterSlaveMessage, { slave: { hostname: "a", attributes } }));
  send(...PONG);
  socket.end();
  await expect.poll(seen).toEqual(["register", "pong", "connectionClosed"]);
});
