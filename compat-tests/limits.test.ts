import { once } from "node:events";
import { connect } from "node:net";
import { expect } from "vitest";
import { MAX_BODY_BYTES } from "../src/master/http/exchange.js";
import { MAX_QUEUED_BYTES } from "../src/master/http/stream-queues.js";
import { test } from "./support/fixture.js";
import { JSON_TYPE, open, PROTOBUF_TYPE, readRecords, send } from "./support/http.js";
import { LOOPBACK } from "./support/ports.js";
import { SCHEDULER_PATH } from "./support/scheduler.js";

const post = (master, path, body, headers = {}) =>
  send(master.port, { path, headers: { "Content-Type": JSON_TYPE, ...headers }, body });

test("a body past the size limit gets 413 before any of it is sent", async ({ cluster }) => {
  const master = await cluster.startMaster();
  for (const path of [SCHEDULER_PATH, "/api/v1"]) {
    const socket = connect(master.port, LOOPBACK).setEncoding("latin1");
    cluster.defer(() => socket.destroy());
    const headers = `Host: a\r\nContent-Type: ${JSON_TYPE}\r\nContent-Length: ${MAX_BODY_BYTES + 1}`;
    socket.write(`POST ${path} HTTP/1.1\r\n${headers}\r\n\r\n`);
    const [answer] = await once(socket, "data");
    expect(answer).toMatch(/^HTTP\/1.1 413 /);
  }
});

test("bad calls get 400 with the field and the cure, and change nothing", async ({ cluster }) => {
  const master = await cluster.startMaster();
  const subscribe = (info) => JSON.stringify({ type: "SUBSCRIBE", subscribe: { framework_info: info } });
  const cases = [
    [`{"type":"SUBSCRIBE","x":${"[".repeat(1_000_000)}`, /nest/i],
    [subscribe({ name: "n" }), /subscribe\.framework_info\.user/],
    [subscribe({ name: "n", user: "u", failover_timeout: "soon" }), /framework_info\.failover_timeout/],
    [JSON.stringify({ type: "KILL", framework_id: { value: "f" } }), /'kill'/],
  ];
  for (const [body, message] of cases) {
    expect(await post(master, SCHEDULER_PATH, body)).toMatchObject({
      status: 400,
      text: expect.stringMatching(message),
    });
  }
  // Start-group tags, each opening a level that is never closed.
  const nested = await post(master, SCHEDULER_PATH, Buffer.alloc(1_000_000, 0x7b), {
    "Content-Type": PROTOBUF_TYPE,
  });
  expect(nested.status).toBe(400);
  expect((await master.state()).frameworks).toEqual([]);
});

test("a subscriber that stops reading is cut off at the byte limit (MESOS-7748)", async ({ cluster }) => {
  const master = await cluster.startMaster();
  const framework_info = { user: "u", name: "deaf", failover_timeout: 3600 };
  const body = JSON.stringify({ type: "SUBSCRIBE", subscribe: { framework_info } });
  const stream = await open(master.port, {
    path: SCHEDULER_PATH,
    headers: { "Content-Type": JSON_TYPE },
    body,
  });
  cluster.defer(() => stream.destroy());
  const { value: first } = await readRecords(stream).next();
  const { framework_id } = JSON.parse(first.toString()).subscribed;

  // Each answer repeats the task's id.
  const idBytes = 1024 * 1024;
  const tasks = Array.from({ length: 8 }, () => ({ task_id: { value: "x".repeat(idBytes) } }));
  const call = JSON.stringify({ type: "RECONCILE", framework_id, reconcile: { tasks } });
  const headers = { "Mesos-Stream-Id": stream.headers["mesos-stream-id"] };
  let queuedBytes = 0;
  while ((await post(master, SCHEDULER_PATH, call, headers)).status === 202) {
    queuedBytes += tasks.length * idBytes;
    expect(queuedBytes).toBeLessThan(1.5 * MAX_QUEUED_BYTES);
  }
  expect(queuedBytes).toBeGreaterThanOrEqual(MAX_QUEUED_BYTES);
  expect((await master.state()).frameworks).toMatchObject([{ state: "DISCONNECTED" }]);
});
