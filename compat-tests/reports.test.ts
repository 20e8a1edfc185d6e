import { describe, expect } from "vitest";
import { Operator } from "../src/client/index.js";
import type { LogQuery } from "../src/reports/shapes.js";
import { KillTaskMessage } from "../src/wire/generated/internal.js";
import type { TestCluster } from "./support/cluster.js";
import { test } from "./support/fixture.js";
import { send } from "./support/http.js";
import { run, SMALL } from "./support/operator.js";
import { scalar, shellTask } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

async function start(cluster: TestCluster) {
  const { address } = await cluster.startMaster();
  return new Operator({ master: address });
}

const ALL_OF_IT = { resources: [scalar("cpus", 2), scalar("mem", 1024)] };

describe.concurrent("reports", () => {
  test("a removal's resources show as held, explain another framework's wait, and are free once it ends", async ({
    cluster,
  }) => {
    const operator = await start(cluster);
    const agent = await cluster.startStockAgent();
    const doomed = await run(cluster, ["big"], { name: "doomed" }, ALL_OF_IT);
    const { frameworkId: framework_id } = await cluster.subscribe({ name: "waiting" });
    const cpus = async () => (await operator.overview()).resources.cpus;
    const causes = async () => (await operator.why({ framework_id })).roles[0]?.causes;
    const nothing = { total: 2, used: 0, held: 0, offered: 0, free: 0, unavailable: 0 };
    expect(await cpus()).toEqual({ ...nothing, used: 2 });
    expect(await causes()).toMatchObject([{ reason: "full", agent_count: 1 }]);

    await operator.teardown(doomed.frameworkId);

    expect(await cpus()).toEqual({ ...nothing, held: 2 });
    expect(await causes()).toMatchObject([
      { reason: "held-by-removal", agents: [{ hostname: "agent-1" }], frameworks: [{ name: "doomed" }] },
    ]);
    expect((await operator.awaited()).rows).toMatchObject([
      { framework: { name: "doomed" }, agent: { state: "CONNECTED" }, tasks: 1, resources: { cpus: 2 } },
    ]);
    expect((await operator.tasks()).rows).toMatchObject([
      { state: "TASK_RUNNING", live: true, stopping: true },
    ]);

    await waitFor("the shutdown", () => agent.isShuttingDown(doomed.frameworkId));
    agent.endTask(doomed.frameworkId, "big");
    await waitFor("the offer", async () => (await cpus())?.offered === 2);

    expect(await causes()).toMatchObject([{ reason: "has-offer" }]);
    expect((await operator.awaited()).total).toBe(0);
    expect((await operator.frameworks({ state: "ENDED" })).rows).toMatchObject([
      {
        name: "doomed",
        removal: { reason: "OPERATOR", finished_at: expect.any(Number), has_tombstone: true },
      },
    ]);
  });

  test("a removed framework is still explained after a restart, with what is reserved in its roles, also once its tombstone is dropped", async ({
    cluster,
  }) => {
    const operator = await start(cluster);
    const reserved = (role: string) =>
      ({ ...scalar("disk", 64), reservations: [{ type: "STATIC", role }] }) as const;
    await cluster.startStockAgent({ resources: [scalar("cpus", 1), reserved("db"), reserved("other")] });
    const scheduler = await cluster.subscribe({ name: "store", role: "db" });
    const framework_id = scheduler.frameworkId;
    await scheduler.call({ type: "TEARDOWN" });
    await scheduler.waitForStreamEnd();
    await cluster.master.restart();

    expect(await operator.why({ framework_id })).toMatchObject({
      framework: { name: "store", state: "REMOVED", removal: { reason: "TEARDOWN" } },
      roles: [],
    });
    expect((await operator.reservations({ framework_id })).rows).toMatchObject([
      { role: "db", dynamic: false, resources: { disk: 64 } },
    ]);
    await operator.dropTombstone(framework_id);
    expect((await operator.why({ framework_id })).framework.removal).toMatchObject({ has_tombstone: false });
  });

  test("pages of tasks join up, and a search or a match picks among them", async ({ cluster }) => {
    const operator = await start(cluster);
    await cluster.startStockAgent();
    const ids = Array.from({ length: 25 }, (_, index) => `web.${index}`);
    await run(cluster, [...ids, "webx1", "weby10"]);
    const found = async (query: object) => (await operator.tasks(query)).rows.map(({ id }) => id);

    const pages = await Promise.all([0, 10, 20, 30].map((offset) => found({ offset, limit: 10 })));
    expect(pages.map((page) => page.length)).toEqual([10, 10, 7, 0]);
    expect(pages.flat()).toEqual(await found({}));
    expect(await operator.tasks({ limit: 0 })).toMatchObject({ total: 27, rows: [] });
    expect(await found({ search: "WEB.1" })).toHaveLength(11);
    expect(await found({ match: "web.1" })).toEqual(["web.1"]);
    expect(await found({ match: "webx" })).toEqual(["webx1"]);
    expect(await found({ match: "weby1" })).toEqual([]);
    expect(await found({ agent_id: "another" })).toEqual([]);
  });

  test("a bad request is refused with its cause", async ({ cluster }) => {
    const { port } = await cluster.startMaster();
    for (const [path, status, text] of [
      ["tasks?limit=-1", 400, "'limit' must be a whole number"],
      ["agents?offset=1e3", 400, "'offset' must be a whole number"],
      ["frameworks?state=running", 400, "'state' must be one of LIVE"],
      ["frameworks?match=", 400, "'match' is empty"],
      ["why", 400, "framework_id"],
      ["why?framework_id=nobody", 404, "Framework nobody is not known"],
      [
        "logs?framework_id=f&task_id=t&file=../../etc/passwd",
        400,
        "'file' must be a path from the task's sandbox",
      ],
      ["tasks/kill", 405, "POST"],
    ] as const) {
      expect(await send(port, { path: `/holdfast/${path}` }), path).toMatchObject({
        status,
        text: expect.stringContaining(text),
      });
    }
  });
});

describe.concurrent("killing one task", () => {
  test("its framework hears of the end from the agent, and its neighbour runs on", async ({ cluster }) => {
    const operator = await start(cluster);
    await cluster.startAgent();
    const scheduler = await run(cluster, ["doomed", "spared"], {}, { command: { value: "sleep 1000" } });
    const address = { framework_id: scheduler.frameworkId, task_id: "doomed" };

    await operator.killTask(address);

    expect(await scheduler.waitForUpdate("doomed", "TASK_KILLED")).toMatchObject({
      source: "SOURCE_EXECUTOR",
    });
    expect((await operator.tasks({ state: "LIVE" })).rows).toMatchObject([{ id: "spared", stopping: false }]);
    await expect(operator.killTask(address)).rejects.toMatchObject({ status: 404 });
  });

  test("a kill outlives the master, and frees nothing until the task ends", async ({ cluster }) => {
    const operator = await start(cluster);
    const agent = await cluster.startStockAgent();
    const { frameworkId } = await run(cluster, ["doomed"], { failover_timeout: 3600 }, ALL_OF_IT);
    await agent.stop();

    await operator.killTask({ framework_id: frameworkId, task_id: "doomed" });
    await cluster.master.restart();
    await agent.start();
    agent.follow(cluster.master.port);

    await waitFor("the kill to reach the agent", () => agent.messages(KillTaskMessage).length > 0);
    expect((await operator.overview()).resources.cpus?.used).toBe(2);
  });
});

describe.concurrent("logs", () => {
  const textOf = async (operator: Operator, query: LogQuery) => String((await operator.readLog(query)).data);

  test("the bundled agent's come from each task's own sandbox, in a group too, and after the task's end", async ({
    cluster,
  }) => {
    const operator = await start(cluster);
    await cluster.startAgent();
    const scheduler = await cluster.subscribe();
    const { frameworkId: framework_id } = scheduler;
    const offer = await scheduler.nextOffer();
    const task = (id: string) =>
      shellTask(offer, id, `echo 'out of ${id}'; echo err >&2`, { resources: SMALL });
    const executor = {
      type: "DEFAULT",
      executor_id: { value: "pod" },
      framework_id: { value: framework_id },
      resources: [scalar("cpus", 0.1), scalar("mem", 32), scalar("disk", 10)],
    } as const;
    const operations = [
      { type: "LAUNCH", launch: { task_infos: [task("a&b=c d")] } },
      { type: "LAUNCH_GROUP", launch_group: { executor, task_group: { tasks: [task("one"), task("two")] } } },
    ] as const;
    await scheduler.call({ type: "ACCEPT", accept: { offer_ids: [offer.id], operations } });

    for (const task_id of ["a&b=c d", "one", "two"]) {
      await scheduler.waitForUpdate(task_id, "TASK_FINISHED");
      expect(await textOf(operator, { framework_id, task_id })).toBe(`out of ${task_id}\n`);
      expect(await textOf(operator, { framework_id, task_id, file: "stderr" })).toContain("err\n");
    }
  });

  test("a task that has yet to start is not given the log of an earlier one with its id", async ({
    cluster,
  }) => {
    const operator = await start(cluster);
    const agent = await cluster.startStockAgent();
    const { frameworkId: framework_id } = await run(cluster, ["t"]);
    agent.sandboxes.write(framework_id, "t", "stdout", "of the earlier one");
    agent.sandboxes.complete();
    await expect(operator.readLog({ framework_id, task_id: "t" })).rejects.toMatchObject({ status: 404 });
  });

  test("a stock agent's arrive byte for byte, from any offset, and its failures are explained", async ({
    cluster,
  }) => {
    const operator = await start(cluster);
    const agent = await cluster.startStockAgent();
    const { frameworkId: framework_id } = await run(cluster, ["t"]);
    const read = (offset?: number) => operator.readLog({ framework_id, task_id: "t", offset });
    await expect(read()).rejects.toThrow("The task has not started");
    const bytes = Buffer.from(Array.from({ length: 70_000 }, (_, index) => index % 256));
    agent.sandboxes.write(framework_id, "t", "stdout", bytes);

    expect(Buffer.concat([(await read()).data, (await read(65_536)).data]).equals(bytes)).toBe(true);
    expect(await read(-3)).toMatchObject({ offset: 69_997, data: bytes.subarray(-3) });
    expect(await read(80_000)).toMatchObject({ offset: 70_000, data: Buffer.alloc(0) });

    agent.apiStatus = 401;
    await expect(read()).rejects.toThrow("--agent_http_credential");
    await agent.stop();
    await expect(read()).rejects.toMatchObject({ status: 502 });
  });
});

test("an operator's events carry on after the master's restart, and end with their signal", async ({
  cluster,
}) => {
  const operator = await start(cluster);
  const stop = new AbortController();
  const seen: string[] = [];
  const onDisconnected = () => seen.push("lost");
  for await (const { type } of operator.events({ signal: stop.signal, onDisconnected })) {
    if (type === "HEARTBEAT") continue;
    seen.push(type);
    if (seen.length === 1) await cluster.master.restart();
    else if (type === "SUBSCRIBED") await cluster.startStockAgent();
    else stop.abort();
  }
  expect(seen).toEqual(["SUBSCRIBED", "lost", "SUBSCRIBED", "AGENT_ADDED"]);
});
