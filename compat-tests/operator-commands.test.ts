import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { reservedFor, volume } from "../src/resources/testing/builders.js";
import { MediaType } from "../src/wire/media.js";
import { test } from "./support/fixture.js";
import { send } from "./support/http.js";
import { ask, MEDIA_TYPES, run, statusOf } from "./support/operator.js";
import { scalar, shellTask } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

test("a volume is made, resized and destroyed, through forms and calls", async ({ cluster }) => {
  const master = await cluster.startMaster();
  const { id: agent_id } = await cluster.startStockAgent({ resources: [scalar("disk", 100)] });
  const post = async (path: string, lists: Record<string, unknown>) => {
    const form = new URLSearchParams({ slaveId: agent_id.value });
    for (const [name, list] of Object.entries(lists)) form.set(name, JSON.stringify(list));
    return (await send(master.port, { path, body: String(form) })).status;
  };
  const disk = (role: string, sizeMb: number) => reservedFor(role, scalar("disk", sizeMb));
  const volumeSizes = async () =>
    (await ask(cluster, { type: "GET_AGENTS" })).get_agents?.agents?.[0]?.total_resources
      ?.filter(({ disk }) => disk)
      .map(({ scalar }) => scalar?.value);

  expect(await post("/reserve", { resources: [disk("web", 50)] })).toBe(202);
  expect(await post("/reserve", { source: [disk("web", 50)], resources: [disk("db", 50)] })).toBe(202);
  expect(await post("/create-volumes", { volumes: [volume("v", 10)] })).toBe(202);
  const grow_volume = { agent_id, volume: volume("v", 10), addition: disk("db", 30) };
  expect(await statusOf(cluster, { type: "GROW_VOLUME", grow_volume }, MediaType.protobuf)).toBe(202);
  expect(await statusOf(cluster, { type: "GROW_VOLUME", grow_volume })).toBe(409);
  const shrink_volume = { agent_id, volume: volume("v", 40), subtract: { value: 15 } };
  expect(await statusOf(cluster, { type: "SHRINK_VOLUME", shrink_volume })).toBe(202);
  expect(await volumeSizes()).toEqual([25]);

  expect(await post("/destroy-volumes", { volumes: [volume("v", 25)] })).toBe(202);
  const unreserve_resources = { agent_id, resources: [disk("db", 50)] };
  expect(await statusOf(cluster, { type: "UNRESERVE_RESOURCES", unreserve_resources })).toBe(202);
  expect(await master.get("/slaves")).toMatchObject({ slaves: [{ unreserved_resources: { disk: 100 } }] });
});

test("maintenance through the older endpoints outlives kill -9", async ({ cluster }) => {
  const master = await cluster.startMaster();
  await cluster.startStockAgent();
  const scheduler = await run(cluster, ["t"], { failover_timeout: 3600 });
  const machines = [{ hostname: "agent-1", ip: "127.0.0.1" }];
  const schedule = { windows: [{ machine_ids: machines, unavailability: { start: { nanoseconds: 5 } } }] };
  const post = async (path: string, body: unknown) =>
    (await send(master.port, { path, body: JSON.stringify(body) })).status;

  expect(await post("/master/maintenance/schedule", schedule)).toBe(200);
  expect((await ask(cluster, { type: "GET_FRAMEWORKS" })).get_frameworks).toMatchObject({
    frameworks: [{ inverse_offers: [{ unavailability: { start: { nanoseconds: 5 } } }] }],
  });
  expect(await post("/machine/down", machines)).toBe(200);
  await scheduler.waitForUpdate("t", "TASK_LOST");
  await master.restart();

  expect(await master.get("/maintenance/schedule")).toEqual(schedule);
  expect(await master.get("/maintenance/status")).toEqual({ down_machines: machines });
  expect(await post("/machine/up", machines)).toBe(200);
  expect(await master.get("/maintenance/schedule")).toEqual({});
});

test("--whitelist is read as editors save it, again when it changes, and must exist at the start", async ({
  cluster,
}) => {
  const path = join(cluster.dir, "whitelist");
  const flags = { whitelist: `file://${path}` };
  await expect(cluster.startMaster(flags)).rejects.toThrow(/whitelist \(--whitelist\)/);

  writeFileSync(path, "\uFEFFagent-2 \r\n\r\n# agent-1\r\n");
  const master = await cluster.startMaster(flags);
  await cluster.startStockAgent();
  await cluster.startStockAgent();
  const scheduler = await cluster.subscribe();
  expect((await scheduler.nextOffer()).hostname).toBe("agent-2");

  rmSync(path);
  await waitFor("the warning", () => master.log.includes("Keeping the last whitelist"));
  expect(await master.state()).toMatchObject({ frameworks: [{ offered_resources: { cpus: 2 } }] });
  writeFileSync(path, "\uFEFFagent-1");
  expect((await scheduler.nextOffer()).hostname).toBe("agent-1");
});

test("the flags and the log are served, and no other file is", async ({ cluster }) => {
  const log_dir = join(cluster.dir, "logs");
  const master = await cluster.startMaster({ log_dir });
  const readLog = () => readFileSync(join(log_dir, "holdfast-master.log"), "utf8");
  await expect.poll(readLog).toMatch(/Recovered from the registry"}\n$/);
  const log = readLog();
  const get = (path: string) => send(master.port, { path });

  expect(await master.get("/flags")).toMatchObject({ flags: { log_dir } });
  for (const mediaType of MEDIA_TYPES) {
    const { get_flags } = await ask(cluster, { type: "GET_FLAGS" }, mediaType);
    expect(get_flags?.flags).toContainEqual({ name: "log_dir", value: log_dir });
    const read_file = { path: "/master/log", offset: 2, length: 5 };
    const read = (await ask(cluster, { type: "READ_FILE", read_file }, mediaType)).read_file;
    expect([read?.size, Buffer.from(read?.data ?? []).toString()]).toEqual([log.length, log.slice(2, 7)]);
  }
  expect(await statusOf(cluster, { type: "LIST_FILES", list_files: { path: "/master/log" } })).toBe(200);
  expect(await master.get("/files/read?path=/master/log")).toEqual({ offset: log.length, data: "" });
  expect(await master.get("/files/read?path=/master/log&offset=9")).toEqual({
    offset: 9,
    data: log.slice(9),
  });
  expect(await master.get("/files/read?path=/master/log&offset=99999")).toMatchObject({ data: "" });
  expect((await get("/files/download?path=master/log")).text).toBe(log);
  for (const path of ["/master", "/master/log/../holdfast-master.log", join(log_dir, "holdfast-master.log")])
    expect((await get(`/files/download?path=${path}`)).status).toBe(404);
});

test("a raised logging level adds debug lines, and falls back by itself", async ({ cluster }) => {
  const master = await cluster.startMaster();
  const level = async () => (await ask(cluster, { type: "GET_LOGGING_LEVEL" })).get_logging_level?.level;
  const agent = await cluster.startStockAgent();

  expect((await send(master.port, { path: "/logging/toggle?level=3&duration=10weeks" })).status).toBe(200);
  await agent.stop();
  await waitFor("a debug line", () => master.log.includes('"level":"debug"'));
  expect(await level()).toBe(3);

  const set_logging_level = { level: 1, duration: { nanoseconds: 1e6 } };
  expect(await statusOf(cluster, { type: "SET_LOGGING_LEVEL", set_logging_level })).toBe(200);
  await waitFor("the usual level", async () => (await level()) === 0);
});

test("the bundled agent drains, and runs tasks again once it is reactivated", async ({ cluster }) => {
  const master = await cluster.startMaster();
  await cluster.startAgent();
  const scheduler = await cluster.subscribe({ checkpoint: true });
  const offer = await scheduler.nextOffer();
  const { agent_id } = offer;
  const kill_policy = { grace_period: { nanoseconds: 3600e9 } };
  await scheduler.launch(offer, shellTask(offer, "stubborn", "trap '' TERM; sleep 600", { kill_policy }));
  await scheduler.waitForUpdate("stubborn", "TASK_RUNNING");

  const drain_agent = { agent_id, max_grace_period: { nanos: 1e8 } };
  expect(await statusOf(cluster, { type: "DRAIN_AGENT", drain_agent })).toBe(200);

  expect((await scheduler.waitForUpdate("stubborn", "TASK_KILLED")).reason).toBe("REASON_AGENT_DRAINING");
  await waitFor("DRAINED", async () => JSON.stringify(await master.get("/slaves")).includes("DRAINED"));
  const offersBefore = scheduler.events.flatMap(({ offers }) => offers?.offers ?? []).length;
  expect(await statusOf(cluster, { type: "REACTIVATE_AGENT", reactivate_agent: { agent_id } })).toBe(200);
  const next = await waitFor("a new offer", () =>
    scheduler.events.flatMap(({ offers }) => offers?.offers ?? []).at(offersBefore),
  );
  await scheduler.launch(next, shellTask(next, "after", "true"));
  await scheduler.waitForUpdate("after", "TASK_FINISHED");
});

test("dropping a tombstone lets a framework with a fixed id return, also after a restart", async ({
  cluster,
}) => {
  const master = await cluster.startMaster();
  const drop = async () =>
    (await send(master.port, { path: "/holdfast/tombstones/drop", body: "frameworkId=fixed" })).status;
  const subscribe = () => cluster.subscribe({ id: { value: "fixed" } });
  expect(await drop()).toBe(404);
  const first = await subscribe();
  expect(await drop()).toBe(409);
  await first.call({ type: "TEARDOWN" });
  expect((await subscribe()).events[0].error.message).toBe("Framework has been removed");

  expect(await drop()).toBe(200);
  await master.restart();
  expect((await subscribe()).frameworkId).toBe("fixed");
});
