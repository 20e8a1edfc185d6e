import { once } from "node:events";
import { connect } from "node:net";
import { expect } from "vitest";
import { MAX_BODY_BYTES } from "../src/master/http/exchange.js";
import { MAX_QUEUED_BYTES } from "../src/master/http/stream-queues.js";
import { Call } from "../src/wire/generated/scheduler.js";
import { encode } from "../src/wire/protobuf.js";
import { HOLDFAST } from "./support/daemon.js";
import { test } from "./support/fixture.js";
import { JSON_TYPE, open, PROTOBUF_TYPE, readRecords, send } from "./support/http.js";
import { SMALL } from "./support/operator.js";
import { LOOPBACK } from "./support/ports.js";
import { RawConnection } from "./support/raw-connection.js";
import { SCHEDULER_PATH, scalar, shellTask } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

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

/** Subscribes, and reads no more than SUBSCRIBED. */
async function deafScheduler(cluster) {
  const framework_info = { user: "u", name: "deaf", failover_timeout: 3600 };
  const body = JSON.stringify({ type: "SUBSCRIBE", subscribe: { framework_info } });
  const headers = { "Content-Type": JSON_TYPE };
  const stream = await open(cluster.master.port, { path: SCHEDULER_PATH, headers, body });
  cluster.defer(() => stream.destroy());
  const records = readRecords(stream);
  const { framework_id } = JSON.parse((await records.next()).value.toString()).subscribed;
  const call = (fields) =>
    post(cluster.master, SCHEDULER_PATH, encode(Call, { framework_id, ...fields }), {
      "Content-Type": PROTOBUF_TYPE,
      "Mesos-Stream-Id": stream.headers["mesos-stream-id"],
    });
  return { call, records };
}

/** Each answer about a task repeats its id. */
const ID_BYTES = 1024 * 1024;
const longId = (name) => ({ task_id: { value: name.padEnd(ID_BYTES, "x") } });

test("a subscriber that stops reading is cut off at the byte limit (MESOS-7748)", async ({ cluster }) => {
  const master = await cluster.startMaster();
  const reader = await cluster.subscribe({ name: "reading" });
  const { call } = await deafScheduler(cluster);

  let queuedBytes = 0;
  while ((await call({ type: "KILL", kill: longId("t") })).status === 202) {
    queuedBytes += ID_BYTES;
    expect(queuedBytes).toBeLessThan(1.5 * MAX_QUEUED_BYTES);
  }
  expect(queuedBytes).toBeGreaterThanOrEqual(MAX_QUEUED_BYTES - ID_BYTES);
  expect((await master.state()).frameworks).toMatchObject([
    { id: reader.frameworkId, state: "ACTIVE" },
    { state: "DISCONNECTED" },
  ]);
});

test("a scheduler that is behind has its repeats of a RECONCILE merged, and is answered when it reads", async ({
  cluster,
}) => {
  await cluster.startMaster();
  const { call, records } = await deafScheduler(cluster);
  const reconcile = (name) => call({ type: "RECONCILE", reconcile: { tasks: [longId(name)] } });
  const repeats = 100;
  for (let count = 0; count < repeats; count++) expect((await reconcile("same")).status).toBe(202);
  await reconcile("last");

  let answers = 0;
  for await (const record of records) {
    if (record.includes('"lastxx')) break;
    answers++;
  }
  expect(answers).toBeGreaterThan(0);
  expect(answers).toBeLessThan(repeats / 2);
});

test("a call does not overtake a large one before it on its connection", async ({ cluster }) => {
  const master = await cluster.startMaster();
  await cluster.startStockAgent({ resources: [scalar("cpus", 100), scalar("mem", 10_000)] });
  const app = await cluster.subscribe();
  app.acknowledgesUpdates = false;
  const offer = await app.nextOffer();
  const task_infos = Array.from({ length: 2000 }, (_, index) =>
    shellTask(offer, `t${index}`, "true", { resources: SMALL }),
  );
  const calls = [
    {
      type: "ACCEPT",
      accept: { offer_ids: [offer.id], operations: [{ type: "LAUNCH", launch: { task_infos } }] },
    },
    { type: "KILL", kill: { task_id: { value: "t1999" } } },
  ];
  const connection = new RawConnection(master.port);
  cluster.defer(() => connection.close());
  const headers = Object.entries(app.headers).map((header) => header.join(": "));
  for (const call of calls)
    connection.write(
      `POST ${SCHEDULER_PATH}`,
      headers,
      JSON.stringify({ ...call, framework_id: offer.framework_id }),
    );

  for (const _ of calls) expect((await connection.readResponse()).status).toBe(202);
  expect(await app.waitForUpdate("t1999", "TASK_KILLED")).toMatchObject({
    reason: "REASON_TASK_KILLED_DURING_LAUNCH",
  });
});

test("more connections than the master has files for cost no agent or scheduler its own", async ({
  cluster,
}) => {
  const command = ["sh", "-c", 'ulimit -n 400 && exec "$@"', "sh", ...HOLDFAST, "master"];
  const master = await cluster.startMaster({}, command);
  const early = await cluster.startStockAgent();
  const app = await cluster.subscribe({ checkpoint: true });
  await app.nextOffer();

  const idle = Array.from({ length: 600 }, () =>
    connect(master.port, LOOPBACK)
      .on("error", () => {})
      .resume(),
  );
  cluster.defer(() => idle.map((socket) => socket.destroy()));
  // As a scheduler does that leaks the connection of each attempt.
  const refused = JSON.stringify({
    type: "SUBSCRIBE",
    framework_id: { value: "x" },
    subscribe: { framework_info: { user: "u", name: "n" } },
  });
  const head = `POST ${SCHEDULER_PATH} HTTP/1.1\r\nHost: a\r\nContent-Type: ${JSON_TYPE}\r\nContent-Length: ${refused.length}`;
  for (const socket of idle) socket.write(`${head}\r\n\r\n${refused}`);
  await waitFor("most of them to be closed", () => idle.filter(({ destroyed }) => destroyed).length >= 500);

  await cluster.startStockAgent();
  const offer = await app.nextOffer();
  await app.launch(offer, shellTask(offer, "t1", "true"));
  await app.waitForUpdate("t1", "TASK_RUNNING");
  expect(early.reregistrations).toBe(0);
  expect(master.log).toContain("A higher limit on open files");
});

test("an agent whose inventory is too large is named in the log, with the cure", async ({ cluster }) => {
  const master = await cluster.startMaster();
  const socket = connect(master.port, LOOPBACK).on("error", () => {});
  cluster.defer(() => socket.destroy());
  const headers = `Libprocess-From: slave(1)@127.0.0.1:9\r\nContent-Length: ${MAX_BODY_BYTES + 1}`;
  socket.write(`POST /master/mesos.internal.ReregisterSlaveMessage HTTP/1.1\r\n${headers}\r\n\r\n`);
  await expect
    .poll(() => master.log)
    .toMatch(/slave\(1\)@127.0.0.1:9 cannot re-register.*--max_completed_executors/);
});

test("a framework that has ended leaves no Prometheus series, and keeps Mesos's keys", async ({
  cluster,
}) => {
  const master = await cluster.startMaster();
  const app = await cluster.subscribe();
  const mentions = async (path) => (await send(master.port, { path })).text.includes(app.frameworkId);
  expect(await mentions("/metrics")).toBe(true);
  await app.call({ type: "TEARDOWN" });
  expect([await mentions("/metrics"), await mentions("/metrics/snapshot")]).toEqual([false, true]);
});
