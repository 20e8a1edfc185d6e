import { buffer } from "node:stream/consumers";
import { describe, expect } from "vitest";
import { Response } from "../src/wire/generated/master.js";
import { decodeAs, MediaType } from "../src/wire/media.js";
import type { TestCluster } from "./support/cluster.js";
import { test } from "./support/fixture.js";
import { JSON_TYPE, open, send } from "./support/http.js";
import { ask, MEDIA_TYPES, openCall, run, SMALL } from "./support/operator.js";
import { scalar } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

const PARTITION_AWARE = { capabilities: [{ type: "PARTITION_AWARE" }] } as const;

function tearDown({ master }: TestCluster, id: string) {
  return send(master.port, { path: "/master/teardown", body: `frameworkId=${id}` });
}

test("a bad request gets Mesos's status, and a message that names the cause", async ({ cluster }) => {
  const { port } = await cluster.startMaster();
  const json = { "Content-Type": JSON_TYPE };
  const call = (body: string, headers: Record<string, string> = json) => ({ path: "/api/v1", headers, body });
  const cases = [
    [{ path: "/api/v1" }, 405, "POST"],
    [call("{}", {}), 400, "Content-Type"],
    [call("{}", { "Content-Type": "text/plain" }), 415, "Content-Type"],
    [call('{"type":"GET_STATE"}', { ...json, Accept: "text/html" }), 406, "Accept"],
    [call("{"), 400, "JSON"],
    [call("{}"), 400, "'type'"],
    [call('{"type":"GET_NOTHING"}'), 400, "'type'"],
    [call('{"type":"TEARDOWN"}'), 400, "'teardown'"],
    [call('{"type":"TEARDOWN","teardown":{}}'), 400, "framework_id"],
    [call('{"type":"TEARDOWN","teardown":{"framework_id":{"value":"nobody"}}}'), 400, "nobody"],
    [call('{"type":"MARK_AGENT_GONE","mark_agent_gone":{"agent_id":{"value":"nowhere"}}}'), 404, "nowhere"],
    [call('{"type":"DRAIN_AGENT"}'), 400, "'drain_agent'"],
    [call('{"type":"UNKNOWN"}'), 501, "UNKNOWN"],
    [call('{"type":"DRAIN_AGENT","drain_agent":{"agent_id":{"value":"nowhere"}}}'), 400, "nowhere"],
    [call('{"type":"READ_FILE","read_file":{"path":"/master/log","offset":0}}'), 404, "--log_dir"],
    [{ path: "/reserve" }, 405, "POST"],
    [{ path: "/reserve", body: "resources=[]" }, 400, "'slaveId'"],
    [{ path: "/reserve", body: "slaveId=a&resources=[" }, 400, "'resources' is not valid"],
    [{ path: "/create-volumes", body: "slaveId=a&volumes={}" }, 400, "'volumes' must be a JSON array"],
    [{ path: "/machine/down", body: "[]" }, 400, "at least one machine"],
    [{ path: "/maintenance/schedule", body: '{"windows":[{}]}' }, 400, "unavailability"],
    [{ path: "/logging/toggle?level=1&duration=soon" }, 400, "'duration'"],
    [{ path: "/files/read?path=x&offset=-2" }, 400, "'offset'"],
    [{ path: "/redirect/state" }, 404, "/redirect"],
    [{ path: "/teardown" }, 405, "POST"],
    [{ path: "/teardown", body: "" }, 400, "frameworkId"],
    [{ path: "/teardown", body: "frameworkId=no%20body" }, 400, "no body"],
    [{ path: "/state?jsonp=show" }, 400, "--jsonp"],
  ] as const;

  for (const [request, status, cause] of cases) {
    const expected = { status, text: expect.stringContaining(cause) };
    expect(await send(port, request), JSON.stringify(request)).toMatchObject(expected);
  }
});

test("the older endpoints filter, sort and page", async ({ cluster }) => {
  const master = await cluster.startMaster({ jsonp: true });
  const agent = await cluster.startStockAgent();
  const ids = Array.from({ length: 101 }, (_, index) => `t${index}`);
  const many = await run(cluster, ids);
  const one = await run(cluster, ["last"]);
  await cluster.startStockAgent();
  const list = async (key: string, query: string) =>
    (await master.get<Record<string, { id: string }[]>>(`/${key}?${query}`))[key]?.map(({ id }) => id);

  expect(await list("tasks", "")).toHaveLength(100);
  expect(await list("tasks", "limit=many")).toHaveLength(100);
  expect(await list("tasks", "limit=-1&order=asc")).toEqual([...ids, "last"]);
  expect(await list("tasks", "limit=1")).toEqual(["last"]);
  expect(await list("tasks", "order=asc&offset=100&limit=-1")).toEqual(["t100", "last"]);
  expect(await list("tasks", "offset=200")).toEqual([]);
  expect(await list("tasks", "task_id=t7")).toEqual(["t7"]);
  expect(await list("tasks", `framework_id=${one.frameworkId}`)).toEqual(["last"]);
  expect(await list("frameworks", `framework_id=${many.frameworkId}`)).toEqual([many.frameworkId]);
  expect(await list("slaves", `slave_id=${agent.id.value}`)).toEqual([agent.id.value]);
  expect(
    await send(master.port, { path: "/master/slaves/?slave_id=none&jsonp=show", body: "" }),
  ).toMatchObject({
    headers: { "content-type": "text/javascript" },
    text: 'show({"slaves":[],"recovered_slaves":[]})',
  });
  expect((await send(master.port, { path: "/state?jsonp=a()" })).status).toBe(400);
});

describe("a REMOVING framework", () => {
  test("is neither active nor connected, and shows what it still holds", async ({ cluster }) => {
    const master = await cluster.startMaster();
    const agent = await cluster.startStockAgent();
    const executor = { executor_id: { value: "e" }, command: { value: "true" }, resources: SMALL };
    const { frameworkId } = await run(cluster, ["t"], { name: "doomed" }, { command: undefined, executor });

    expect((await tearDown(cluster, frameworkId)).status).toBe(200);

    for (const mediaType of MEDIA_TYPES) {
      expect((await ask(cluster, { type: "GET_STATE" }, mediaType)).get_state).toMatchObject({
        get_frameworks: { frameworks: [{ active: false, connected: false, recovered: false }] },
        get_tasks: { tasks: [{ name: "t", state: "TASK_RUNNING" }] },
        get_executors: {
          executors: [{ agent_id: agent.id, executor_info: { executor_id: { value: "e" } } }],
        },
      });
    }
    const resources = { cpus: 0.02, mem: 2, disk: 0, gpus: 0 };
    for (const path of ["/state", "/frameworks", "/state-summary"]) {
      expect(await master.get(path)).toMatchObject({
        frameworks: [{ state: "REMOVING", used_resources: resources }],
      });
    }
    expect(await master.removals()).toEqual([
      {
        framework_id: frameworkId,
        name: "doomed",
        reason: "OPERATOR",
        began_at: expect.closeTo(Date.now() / 1000, -4),
        agents: [
          {
            agent_id: agent.id.value,
            hostname: "agent-1",
            state: "CONNECTED",
            confirmation: "asking",
            tasks: [{ id: "t", state: "TASK_RUNNING" }],
            executors: [{ id: "e" }],
            operations: [],
            resources,
            orphaned_at: null,
          },
        ],
      },
    ]);
  });

  test("waits for an agent that has only a pending operation", async ({ cluster }) => {
    const master = await cluster.startMaster();
    await cluster.startStockAgent();
    const scheduler = await cluster.subscribe({ role: "web" });
    const offer = await scheduler.nextOffer();
    const reserve = { resources: [{ ...scalar("cpus", 1), role: "web", reservation: {} }] };
    await scheduler.call({
      type: "ACCEPT",
      accept: { offer_ids: [offer.id], operations: [{ type: "RESERVE", reserve }] },
    });

    await tearDown(cluster, scheduler.frameworkId);

    expect(await master.removals()).toMatchObject([
      { agents: [{ tasks: [], operations: [{ type: "RESERVE", state: "OPERATION_PENDING" }] }] },
    ]);
    expect((await ask(cluster, { type: "GET_OPERATIONS" })).get_operations).toMatchObject({
      operations: [{ framework_id: { value: scheduler.frameworkId }, info: { type: "RESERVE" } }],
    });
  });
});

test("an unreachable agent's tasks are set apart and bounded, until a removal waits for them", async ({
  cluster,
}) => {
  const master = await cluster.startMaster({
    agent_ping_timeout: "1secs",
    max_agent_ping_timeouts: 5,
    agent_orphan_timeout: "1weeks",
    max_unreachable_tasks_per_framework: 1,
  });
  const agent = await cluster.startStockAgent();
  const scheduler = await run(cluster, ["a", "b"], PARTITION_AWARE);
  await agent.stop();
  await scheduler.waitForUpdate("a", "TASK_UNREACHABLE");

  expect(await master.state()).toMatchObject({
    slaves: [],
    unreachable_slaves: 1,
    frameworks: [
      { tasks: [], unreachable_tasks: [{ state: "TASK_UNREACHABLE" }], used_resources: { cpus: 0 } },
    ],
  });

  await tearDown(cluster, scheduler.frameworkId);
  const tasks = ["a", "b"].map((id) => ({ id, state: "TASK_RUNNING" }));
  expect(await master.state()).toMatchObject({ frameworks: [{ tasks, unreachable_tasks: [] }] });
  const orphaned_at = expect.closeTo(Date.now() / 1000 + 7 * 24 * 3600, -4);
  expect(await master.removals()).toMatchObject([{ agents: [{ state: "UNREACHABLE", tasks, orphaned_at }] }]);

  const gone = await openCall(
    cluster,
    { type: "MARK_AGENT_GONE", mark_agent_gone: { agent_id: agent.id } },
    MediaType.protobuf,
  );
  expect(gone.resume().statusCode).toBe(200);
  expect(await master.state()).toMatchObject({
    frameworks: [],
    completed_frameworks: [{ state: "REMOVED" }],
  });
});

test("after a restart, agents and frameworks that have not returned are shown as recovered", async ({
  cluster,
}) => {
  const master = await cluster.startMaster();
  const agent = await cluster.startStockAgent();
  await run(cluster, ["t"], { failover_timeout: 3600 });
  await master.kill();
  await agent.stop();

  await master.start();

  expect(await master.state()).toMatchObject({
    slaves: [],
    recovered_slaves: [{ id: agent.id.value, hostname: "agent-1" }],
    frameworks: [{ state: "RECOVERED", recovered: true, registered_time: 0, tasks: [{ id: "t" }] }],
  });
  expect((await ask(cluster, { type: "GET_AGENTS" })).get_agents).toMatchObject({
    recovered_agents: [{ id: agent.id }],
  });
});

test("readers that pause hold nothing up, and get the cluster as it was when they asked", async ({
  cluster,
}) => {
  const master = await cluster.startMaster();
  const agent = await cluster.startStockAgent();
  const ids = Array.from({ length: 40 }, (_, index) => `t${index}`);
  // 20 MB in all, which is more than the sockets can buffer.
  const labels = { labels: [{ key: "ballast", value: "x".repeat(500_000) }] };
  const { frameworkId } = await run(cluster, ids, { name: "before" }, { labels });
  const state = await open(master.port, { path: "/state" });
  const calls = await Promise.all(
    MEDIA_TYPES.map(async (mediaType) => ({
      mediaType,
      body: await openCall(cluster, { type: "GET_STATE" }, mediaType),
    })),
  );

  await tearDown(cluster, frameworkId);
  await waitFor("the shutdown", () => agent.isShuttingDown(frameworkId));
  for (const id of ids) agent.endTask(frameworkId, id);
  await waitFor("the removal", async () => (await master.removals()).length === 0);
  await run(cluster, ["later"], { name: "after" });
  expect((await send(master.port, { path: "/health" })).status).toBe(200);

  const tasks = ids.map((name) => ({ name, state: "TASK_RUNNING" }));
  expect(JSON.parse((await buffer(state)).toString())).toMatchObject({
    frameworks: [{ name: "before", state: "ACTIVE", tasks, completed_tasks: [] }],
    completed_frameworks: [],
  });
  for (const { mediaType, body } of calls) {
    const { get_state } = decodeAs(mediaType, Response, await buffer(body));
    expect(get_state).toMatchObject({
      get_tasks: { tasks },
      get_frameworks: { frameworks: [{ framework_info: { name: "before" }, active: true }] },
      get_agents: { agents: [{ allocated_resources: [scalar("cpus", 0.4), scalar("mem", 40)] }] },
    });
    expect(get_state?.get_tasks?.completed_tasks ?? []).toEqual([]);
  }
});
