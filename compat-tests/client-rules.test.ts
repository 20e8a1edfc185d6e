import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect } from "vitest";
import { RunTaskMessage } from "../src/wire/generated/internal.js";
import type { TestCluster } from "./support/cluster.js";
import { test } from "./support/fixture.js";
import { JSON_TYPE, PROTOBUF_TYPE } from "./support/http.js";
import { RawConnection } from "./support/raw-connection.js";
import { SCHEDULER_PATH, scalar, shellTask } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

const CALL = `POST ${SCHEDULER_PATH}`;
const SENDS_JSON = `Content-Type: ${JSON_TYPE}`;
const FRAMEWORK = { user: "root", name: "client" };

/** Longer than the 5 s, and 1 s of grace, after which node:http closes an idle connection by default. */
const IDLE_MS = 7000;

function connect(cluster: TestCluster): RawConnection {
  const connection = new RawConnection(cluster.master.port);
  cluster.defer(() => connection.close());
  return connection;
}

function exchange(cluster: TestCluster, ...request: Parameters<RawConnection["write"]>) {
  const connection = connect(cluster);
  connection.write(...request);
  return connection.readResponse();
}

async function subscribe(cluster: TestCluster, headerLines: string[] = [], call: object = {}) {
  const stream = connect(cluster);
  const body = JSON.stringify({ type: "SUBSCRIBE", subscribe: { framework_info: FRAMEWORK }, ...call });
  stream.write(CALL, [SENDS_JSON, ...headerLines], body);
  const head = await stream.readHead();
  expect(head.status).toBe(200);
  return { stream, head, callHeaders: [SENDS_JSON, `Mesos-Stream-Id: ${head.headers["Mesos-Stream-Id"]}`] };
}

/** The text of the next event of a type. Every chunk up to it must be one whole record. */
async function readEvent(stream: RawConnection, type: string): Promise<string> {
  for (;;) {
    const [length, record = "", ...rest] = (await stream.readChunk()).split("\n");
    expect({ length: Number(length), rest }).toEqual({ length: record.length, rest: [] });
    if (JSON.parse(record).type === type) return record;
  }
}

async function readEventBody(stream: RawConnection, type: string) {
  return JSON.parse(await readEvent(stream, type))[type.toLowerCase()];
}

describe.concurrent("what real clients depend on", () => {
  test("an idle keep-alive connection takes the next call", async ({ cluster }) => {
    await cluster.startMaster();
    const { stream, callHeaders } = await subscribe(cluster);
    const { framework_id } = await readEventBody(stream, "SUBSCRIBED");
    const calls = connect(cluster);
    const revive = () => {
      calls.write(CALL, callHeaders, JSON.stringify({ type: "REVIVE", framework_id }));
      return calls.readResponse();
    };

    const first = await revive();
    await sleep(IDLE_MS);

    expect(first.headers).not.toHaveProperty("Keep-Alive");
    expect([first.status, (await revive()).status]).toEqual([202, 202]);
  });

  test("each HTTP chunk is one record, with no newline in or after it", async ({ cluster }) => {
    await cluster.startMaster();
    const { stream, callHeaders } = await subscribe(cluster);
    const { framework_id } = await readEventBody(stream, "SUBSCRIBED");
    // One call makes all these events at once, which tempts a server to write them together.
    const ids = ["line\nbreak", "b", "c", "d"];
    const reconcile = { tasks: ids.map((value) => ({ task_id: { value } })) };

    await exchange(
      cluster,
      CALL,
      callHeaders,
      JSON.stringify({ type: "RECONCILE", framework_id, reconcile }),
    );

    for (const id of ids) expect((await readEventBody(stream, "UPDATE")).status.task_id.value).toBe(id);
  });

  test("streamed JSON escapes everything beyond ASCII", async ({ cluster }) => {
    await cluster.startMaster();
    await cluster.startStockAgent({ hostname: "hôte-東京" });
    const { stream } = await subscribe(cluster);

    const record = await readEvent(stream, "OFFERS");

    expect(record).toMatch(/^[ -~]+$/);
    expect(JSON.parse(record).offers.offers[0].hostname).toBe("hôte-東京");
  });

  test("a heartbeat follows SUBSCRIBED, on a stream chunked even under Connection: close", async ({
    cluster,
  }) => {
    await cluster.startMaster();
    const { stream, head, callHeaders } = await subscribe(cluster, ["Connection: close"]);
    const { framework_id } = await readEventBody(stream, "SUBSCRIBED");

    // A heartbeat that waited for its interval would come after this call's answer.
    const reconcile = { tasks: [{ task_id: { value: "unknown" } }] };
    await exchange(
      cluster,
      CALL,
      callHeaders,
      JSON.stringify({ type: "RECONCILE", framework_id, reconcile }),
    );

    expect(head.headers["Transfer-Encoding"]).toBe("chunked");
    expect(await stream.readChunk()).toBe('20\n{"type":"HEARTBEAT"}');
  });

  test("Content-Type has no charset, the stream id is a UUID, and calls get 202", async ({ cluster }) => {
    await cluster.startMaster();
    const { stream, head, callHeaders } = await subscribe(cluster);
    const { framework_id } = await readEventBody(stream, "SUBSCRIBED");

    const call = await exchange(
      cluster,
      CALL,
      callHeaders,
      JSON.stringify({ type: "SUPPRESS", framework_id }),
    );
    const read = await exchange(cluster, "POST /api/v1", [SENDS_JSON], '{"type":"GET_HEALTH"}');

    expect(head.headers["Content-Type"]).toBe(JSON_TYPE);
    expect(new Headers(read.headers).get("Content-Type")).toBe(JSON_TYPE);
    expect(head.headers["Mesos-Stream-Id"]).toMatch(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
    expect(call).toMatchObject({ status: 202, body: "" });
  });

  test("the last Accept header counts, and none means JSON", async ({ cluster }) => {
    await cluster.startMaster();
    const answerTo = async (...accepted: string[]) => {
      const headerLines = accepted.map((mediaType) => `Accept: ${mediaType}`);
      return (await subscribe(cluster, headerLines)).head.headers["Content-Type"];
    };

    expect(await answerTo(JSON_TYPE, PROTOBUF_TYPE)).toBe(PROTOBUF_TYPE);
    expect(await answerTo(PROTOBUF_TYPE, JSON_TYPE)).toBe(JSON_TYPE);
    expect(await answerTo()).toBe(JSON_TYPE);
  });

  test("an offer has exact 64-bit numbers, a url, and no added field", async ({ cluster }) => {
    await cluster.startMaster();
    const range = [{ begin: 9007199254740993n, end: 9007199254740995n }];
    await cluster.startStockAgent({ attributes: [{ name: "ids", type: "RANGES", ranges: { range } }] });
    const { stream } = await subscribe(cluster);

    const record = await readEvent(stream, "OFFERS");

    expect(record).toContain('"begin":9007199254740993');
    expect(record).toContain('"end":9007199254740995');
    const [offer] = JSON.parse(record).offers.offers;
    expect(Object.keys(offer).sort()).toEqual([
      "agent_id",
      "attributes",
      "framework_id",
      "hostname",
      "id",
      "resources",
      "url",
    ]);
    expect(offer.url).toEqual({
      scheme: "http",
      address: { hostname: "agent-1", ip: "127.0.0.1", port: expect.any(Number) },
      path: "/slave(1)",
    });
  });

  test("the version is a plain 1.12.0, and MasterInfo.ip is byte-swapped", async ({ cluster }) => {
    await cluster.startMaster();
    const { stream } = await subscribe(cluster);

    const { master_info } = await readEventBody(stream, "SUBSCRIBED");

    expect(master_info).toMatchObject({ version: "1.12.0", ip: 16777343 });
    expect(JSON.parse((await exchange(cluster, "GET /version")).body).version).toBe("1.12.0");
  });

  test("sloppy requests are understood", async ({ cluster }) => {
    await cluster.startMaster();
    const agent = await cluster.startStockAgent();
    const framework_info = {
      ...FRAMEWORK,
      id: null,
      principal: "",
      checkpoint: "true",
      failover_timeout: "60",
    };
    const { stream, callHeaders } = await subscribe(cluster, ["Authorization: Basic Og=="], {
      framework_id: null,
      subscribe: { framework_info: { ...framework_info, no_such_field: 1 } },
    });
    const [{ id, framework_id, agent_id }] = (await readEventBody(stream, "OFFERS")).offers;
    const callInPieces = async (call: object) => {
      const body = JSON.stringify({ framework_id, ...call });
      return (await exchange(cluster, CALL, callHeaders, [body.slice(0, 9), body.slice(9)])).status;
    };
    const resources = [
      { ...scalar("cpus", 0), scalar: { value: "0.5" } },
      scalar("mem", 32),
      scalar("gpus", 0),
    ];
    const task = {
      name: "t",
      task_id: { value: "t" },
      agent_id,
      resources,
      command: { value: "true" },
      data: null,
    };
    const accept = { offer_ids: id, operations: { type: "LAUNCH", launch: { task_infos: task } } };

    expect(await callInPieces({ type: "DECLINE", decline: { offer_ids: [] } })).toBe(202);
    expect(await callInPieces({ type: "ACCEPT", accept })).toBe(202);

    expect((await readEventBody(stream, "UPDATE")).status.state).toBe("TASK_STARTING");
    const [launch] = agent.messages(RunTaskMessage);
    expect(launch?.framework).toMatchObject({ checkpoint: true, failover_timeout: 60 });
    expect(launch?.task.resources).toContainEqual(expect.objectContaining(scalar("cpus", 0.5)));
  });

  test("a first subscription may bring its own framework id", async ({ cluster }) => {
    await cluster.startMaster();
    const id = { value: "Singularity" };

    const { stream } = await subscribe(cluster, [], {
      framework_id: id,
      subscribe: { framework_info: { ...FRAMEWORK, id } },
    });

    expect((await readEventBody(stream, "SUBSCRIBED")).framework_id).toEqual(id);
  });

  test("paths may have /master before and anything after, and reads take POST", async ({ cluster }) => {
    await cluster.startMaster();
    const agent = await cluster.startStockAgent();
    const reads = [
      "GET /master/slaves",
      "GET /slaves/",
      `GET /slaves/${agent.id.value}`,
      "POST /master/state",
    ];
    const operatorPaths = ["/master/api/v1", "/api/v1/", "/api/v1/operator"];

    for (const target of reads) {
      const { status, body } = await exchange(cluster, target);
      expect({ target, status }).toEqual({ target, status: 200 });
      expect(JSON.parse(body).slaves).toMatchObject([{ id: agent.id.value }]);
    }
    for (const path of operatorPaths) {
      const { status, body } = await exchange(cluster, `POST ${path}`, [SENDS_JSON], '{"type":"GET_HEALTH"}');
      expect({ path, status }).toEqual({ path, status: 200 });
      expect(JSON.parse(body).get_health).toEqual({ healthy: true });
    }
    const stream = connect(cluster);
    const call = { type: "SUBSCRIBE", subscribe: { framework_info: FRAMEWORK } };
    stream.write(`POST /master${SCHEDULER_PATH}/`, [SENDS_JSON], JSON.stringify(call));
    expect((await stream.readHead()).headers).toHaveProperty("Mesos-Stream-Id");
  });

  test("limit=-1 lists every task", async ({ cluster }) => {
    const master = await cluster.startMaster();
    const agent = await cluster.startStockAgent();
    const scheduler = await cluster.subscribe();
    const offer = await scheduler.nextOffer();
    // One more than the 100 that /tasks gives without a limit.
    const resources = [scalar("cpus", 0.01), scalar("mem", 1)];
    const tasks = Array.from({ length: 101 }, (_, index) =>
      shellTask(offer, `t${index}`, "true", { resources }),
    );
    scheduler.acknowledgesUpdates = false;
    await scheduler.launch(offer, ...tasks);
    await waitFor("every launch", () => agent.messages(RunTaskMessage).length === tasks.length);

    expect((await master.get<{ tasks: unknown[] }>("/tasks?limit=-1")).tasks).toHaveLength(tasks.length);
  });
});
