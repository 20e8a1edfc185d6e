/** Configurations and tools that people have for Mesos, or for clusterd. */

import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { HELP } from "../src/master/http/help.js";
import { ROUTE_RULES } from "../src/master/security/rules.js";
import { commandsOf } from "./support/commands.js";
import { Daemon, HOLDFAST } from "./support/daemon.js";
import { test } from "./support/fixture.js";
import { JSON_TYPE, open, probe, send } from "./support/http.js";
import { Master } from "./support/master.js";
import { ask, run, SMALL } from "./support/operator.js";
import { shellTask } from "./support/scheduler.js";

const setWeight = (port) =>
  send(port, { method: "PUT", path: "/weights", body: '[{"role":"web","weight":2}]' });

test("a registry in memory needs no work directory, and starts afresh. Variables may be empty", async ({
  cluster,
}) => {
  const port = await cluster.reservePort();
  const empty = [
    "CLUSTER",
    "HOSTNAME",
    "WEIGHTS",
    "LOG_DIR",
    "EXTERNAL_LOG_FILE",
    "WORK_DIR",
    "WHITELIST",
    "WEBUI_DIR",
  ];
  const variables = {
    MESOS_REGISTRY: "in_memory",
    MESOS_IP: "127.0.0.1",
    MESOS_PORT: String(port),
    ...Object.fromEntries(empty.map((name) => [`MESOS_${name}`, ""])),
  };
  const master = new Daemon(
    "master",
    [...HOLDFAST, "master"],
    async () => (await probe(port, { path: "/state" })) === 200,
    variables,
  );
  cluster.defer(() => master.kill());
  await master.start();
  expect((await setWeight(port)).status).toBe(200);
  await master.restart();
  expect((await send(port, { path: "/weights" })).text).toBe("[]");
});

test("a registry that is on disk is used, whatever --registry says", async ({ cluster }) => {
  const first = await cluster.startMaster();
  await setWeight(first.port);
  await first.kill();
  const master = await cluster.startMaster({ registry: "in_memory" });
  expect(await master.get("/weights")).toHaveLength(1);
  expect(master.log).toContain("--registry=in_memory has no effect");
});

test("a disabled endpoint is refused under each of its spellings, and on the fast lane", async ({
  cluster,
}) => {
  const paths = [
    "/master/state",
    "/tasks.json",
    "/metrics/snapshot",
    "/api/v1",
    "/api/v1/scheduler",
    "/profiler/start",
  ];
  const flags = { firewall_rules: JSON.stringify({ disabled_endpoints: { paths } }) };
  const master = new Master({
    port: await cluster.reservePort(),
    workDir: cluster.dir,
    flags,
    mayStandBy: true,
  });
  cluster.defer(() => master.kill());
  await master.start();
  const statusOf = (path) => probe(master.port, { path });
  for (const path of [
    ...paths,
    "/state",
    "//state/",
    "/state/x",
    "/state.json",
    "/tasks.json/x",
    "/metrics",
    "/holdfast/tasks",
  ])
    expect(await statusOf(path), path).toBe(403);
  for (const path of ["/tasks", "/state-summary"]) expect(await statusOf(path), path).toBe(200);
  const headers = { "Content-Type": JSON_TYPE, "Mesos-Stream-Id": "any", Connection: "keep-alive" };
  const call = { path: "/api/v1/scheduler", headers, body: '{"type":"REVIVE","framework_id":{"value":"f"}}' };
  expect(await probe(master.port, call)).toBe(403);
});

test("an allowed origin may read and change the cluster, and another may not", async ({ cluster }) => {
  const [own, other] = ["https://dash.example.com", "https://other.example.com"];
  const { port } = await cluster.startMaster({
    http_cors_allowed_origins: `${own}, http://second.example.com:8080`,
  });
  const from = (Origin, request) => send(port, { ...request, headers: { Origin, ...request.headers } });
  const preflight = {
    method: "OPTIONS",
    path: "/api/v1",
    headers: { "Access-Control-Request-Method": "POST" },
  };
  expect(await from(own, preflight)).toMatchObject({
    status: 200,
    headers: {
      "access-control-allow-origin": own,
      "access-control-allow-headers": expect.stringContaining("Authorization"),
    },
  });
  expect((await from(own, { path: "/state" })).headers).toMatchObject({
    "access-control-allow-origin": own,
    "access-control-allow-credentials": "true",
    vary: "Origin, Accept-Encoding",
  });
  for (const request of [preflight, { path: "/state" }])
    expect((await from(other, request)).headers).not.toHaveProperty("access-control-allow-origin");
  const change = { method: "PUT", path: "/weights", body: '[{"role":"web","weight":2}]' };
  expect([(await from(own, change)).status, (await from(other, change)).status]).toEqual([200, 403]);
});

test("the pages of --webui_dir are served, and only they may use JSONP", async ({ cluster }) => {
  const webui_dir = join(cluster.dir, "pages");
  await mkdir(join(webui_dir, "app"), { recursive: true });
  for (const name of ["index.html", "app/app.js", "beside.txt"]) await writeFile(join(webui_dir, name), name);
  const { port, address } = await cluster.startMaster({ webui_dir });
  const get = (path, headers = {}) => send(port, { path, headers });
  expect((await get("/")).text).toBe("index.html");
  expect(await get("/master/app/app.js")).toMatchObject({
    text: "app/app.js",
    headers: { "content-type": expect.stringContaining("javascript") },
  });
  for (const path of ["/app/../beside.txt", "/app/%2e%2e/beside.txt", "/app/..%2fbeside.txt", "/app"])
    expect((await get(path)).status, path).toBeOneOf([400, 404]);
  expect((await get("/console")).text).toContain("<title>Holdfast");
  const statusFor = async (headers) => (await get("/state?jsonp=draw", headers)).status;
  expect(await statusFor({ Referer: `http://${address}/` })).toBe(200);
  for (const headers of [
    {},
    { Referer: "http://192.0.2.1/" },
    { Referer: "http://stranger.example/", Host: "stranger.example" },
  ])
    expect(await statusFor(headers)).toBe(400);
});

test("/help tells of every route, and the old names that end in .json still answer", async ({ cluster }) => {
  const master = await cluster.startMaster({ log_dir: cluster.dir, webui_dir: join(cluster.dir, "missing") });
  expect(master.log).toContain("--webui_dir has no effect");
  const routes = [...ROUTE_RULES.keys()].filter((route) => !/^\/(app|assets|console\/.*)?$/.test(route));
  expect(Object.keys(HELP)).toEqual(routes.sort());
  expect((await send(master.port, { path: "/help/master/teardown" })).text).toMatch(
    /^\/teardown +POST [^\n]*\n$/,
  );
  expect((await master.get("/help/files?format=json")).processes).toMatchObject([
    { id: "files", endpoints: { length: 4 } },
  ]);
  for (const name of ["state", "tasks", "roles", "files/debug"])
    expect(await master.get(`/master/${name}.json`)).toEqual(await master.get(`/${name}`));
  const { data } = await master.get("/files/read.json?path=/master/log;offset=0;length=20");
  const { read_log } = await ask(cluster, { type: "READ_LOG", read_log: { length: 20 } });
  expect([data.length, Buffer.from(read_log.data).toString()]).toEqual([20, data]);
});

test("a large read is zipped for a reader that accepts it", async ({ cluster }) => {
  const { port } = await cluster.startMaster();
  await cluster.startStockAgent();
  await run(
    cluster,
    Array.from({ length: 150 }, (_, index) => `task-${index}`),
  );
  // Of many pieces, and of one.
  for (const path of ["/tasks?limit=-1", "/tasks?limit=3"]) {
    const zipped = await open(port, { path, headers: { "Accept-Encoding": "deflate, GZIP;q=0.5" } });
    const plain = await send(port, { path, headers: { "Accept-Encoding": "gzip;q=0, *" } });
    expect([zipped.headers["content-encoding"], plain.headers["content-encoding"]]).toEqual([
      "gzip",
      undefined,
    ]);
    expect(String(gunzipSync(await buffer(zipped)))).toBe(plain.text);
  }
  expect((await send(port, { path: "/weights", headers: { "Accept-Encoding": "gzip" } })).text).toBe("[]");
});

test("an agent with the most executors is offered again only when one has ended", async ({ cluster }) => {
  await cluster.startMaster({ max_executors_per_agent: 1 });
  await cluster.startAgent();
  const scheduler = await cluster.subscribe();
  const offer = await scheduler.nextOffer();
  const executor = { executor_id: { value: "e" }, command: { value: "sleep 1000" }, resources: SMALL };
  await scheduler.launch(offer, shellTask(offer, "t", "", { command: undefined, executor }));
  await scheduler.call({ type: "REVIVE" });
  expect(await commandsOf(cluster).output("why", "test")).toContain("Too many executors");
  expect(scheduler.offers).toHaveLength(1);
  await scheduler.call({
    type: "SHUTDOWN",
    shutdown: { executor_id: executor.executor_id, agent_id: offer.agent_id },
  });
  await scheduler.nextOffer();
});

test("a change of user that is not applied is in the log and in the framework's report", async ({
  cluster,
}) => {
  const master = await cluster.startMaster();
  const id = { value: (await cluster.subscribe({ user: "old", failover_timeout: 1000 })).frameworkId };
  const returnAs = async (user) => {
    await cluster.subscribe({ id, user, checkpoint: true, failover_timeout: 1000 });
    return (await master.get("/holdfast/frameworks")).rows[0];
  };
  expect(await returnAs("new")).toMatchObject({ user: "old", unapplied: { user: "new", checkpoint: true } });
  expect(master.log).toContain("is not applied");
  await master.restart();
  const { user, unapplied } = await returnAs("new");
  expect([user, unapplied]).toEqual(["new", undefined]);
});
