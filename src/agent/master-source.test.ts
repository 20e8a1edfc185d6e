import { once } from "node:events";
import { connect } from "node:net";
import { expect, test } from "vitest";
import { AuthenticateMessage, ShutdownMessage } from "../wire/generated/internal.js";
import { createFixture } from "./testing/fixture.js";
import { shellTask } from "./testing/scripted-master.js";

test("a message in the master's name from another address is not obeyed", async () => {
  const { master, startRegistered, read } = await createFixture();
  const { port } = await startRegistered();
  const socket = connect({ host: "127.0.0.1", port, localAddress: "127.0.0.2" }).resume();
  socket.end(`POST /slave(1)/${ShutdownMessage.name} HTTP/1.1\r\nLibprocess-From: ${master.pid}\r\n\r\n`);
  await once(socket, "close");
  await expect.poll(() => master.received.map(({ name }) => name)).toContain(AuthenticateMessage.name);
  master.launch(shellTask("t", "echo alive > new; mv new out"));
  expect(await read("t", "out")).toBe("alive\n");
});
