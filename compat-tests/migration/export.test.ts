import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { expect } from "vitest";
import { Program } from "../../src/cli/testing/program.js";
import { HOLDFAST } from "../support/daemon.js";
import { test } from "../support/fixture.js";
import { send } from "../support/http.js";
import { Master } from "../support/master.js";
import { ask, run, statusOf } from "../support/operator.js";
import { LOOPBACK } from "../support/ports.js";
import { mesosSaid } from "./recorded-mesos.js";

const startExport = (cluster, ...flags) =>
  new Program([...HOLDFAST, "export", `--master=${cluster.master.address}`, ...flags], { cwd: cluster.dir });

const setWeight = async (port, role, weight) =>
  (await send(port, { method: "PUT", path: "/weights", body: JSON.stringify([{ role, weight }]) })).status;

/** A recording cannot take settings. So an empty master stands in for Mesos, at the old address and with Mesos's `/version`. */
async function startMesos(cluster, flags = {}) {
  const { port } = cluster.master;
  const behind = new Master({
    port: await cluster.reservePort(),
    workDir: join(cluster.dir, "mesos"),
    flags: { advertise_port: port, ...flags },
  });
  cluster.defer(() => behind.kill());
  await behind.start();
  const front = createServer((incoming, outgoing) => {
    const { url: path, method, headers } = incoming;
    if (path === "/version") return outgoing.end(JSON.stringify(mesosSaid(path)));
    const passed = request(
      { host: LOOPBACK, port: behind.port, path, method, headers, agent: false },
      (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(passed.on("error", () => outgoing.destroy()));
  });
  await once(front.listen(port, LOOPBACK), "listening");
  cluster.defer(() => front.close().closeAllConnections());
  return behind;
}

async function clusterWithSettings(cluster) {
  const master = await cluster.startMaster();
  const agent = await cluster.startStockAgent();
  const machines = [{ hostname: "down", ip: "192.0.2.1" }];
  // Mesos refuses to drain an agent once its machine has a window.
  const machine_ids = [...machines, { hostname: "agent-1", ip: LOOPBACK }];
  const unavailability = { start: { nanoseconds: 4_000_000_000_000_000_001n } };
  for (const call of [
    { type: "DRAIN_AGENT", drain_agent: { agent_id: agent.id, max_grace_period: { seconds: 5 } } },
    {
      type: "UPDATE_QUOTA",
      update_quota: { quota_configs: [{ role: "db", limits: new Map([["cpus", { value: 2 }]]) }] },
    },
    {
      type: "UPDATE_WEIGHTS",
      update_weights: {
        weight_infos: [
          { role: "db", weight: 7 },
          { role: "web", weight: 3 },
        ],
      },
    },
    {
      type: "UPDATE_MAINTENANCE_SCHEDULE",
      update_maintenance_schedule: { schedule: { windows: [{ machine_ids, unavailability }] } },
    },
    { type: "START_MAINTENANCE", start_maintenance: { machines } },
  ])
    expect(await statusOf(cluster, call)).toBeLessThan(300);
  return { master, agent };
}

async function settingsOf(cluster) {
  const types = ["GET_QUOTA", "GET_WEIGHTS", "GET_MAINTENANCE_SCHEDULE", "GET_MAINTENANCE_STATUS"];
  const { agents = [] } = (await ask(cluster, { type: "GET_AGENTS" })).get_agents;
  const drains = agents.map(({ deactivated, drain_info }) => [deactivated, drain_info?.config]);
  return [drains, ...(await Promise.all(types.map((type) => ask(cluster, { type }))))];
}

test("it shuts the settings, waits for Mesos, calls the agents, and gives Mesos all of them", async ({
  cluster,
}) => {
  const { master } = await clusterWithSettings(cluster);
  const before = await settingsOf(cluster);
  const exporter = startExport(cluster, "--json");
  await exporter.says(/Switch the masters now/);
  expect(await setWeight(master.port, "late", 2)).toBe(503);
  await master.kill();
  await startMesos(cluster);

  const { status, stdout, stderr } = await exporter.result;
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    same: { length: 8 },
    different: [],
    only_in_mesos: [],
    awaited_agents: [],
  });
  expect(await settingsOf(cluster)).toEqual(before);

  expect(await setWeight(master.port, "db", 1)).toBe(200);
  expect(await startExport(cluster).result).toMatchObject({
    status: 7,
    stdout: expect.stringContaining("other values:\n  the weight of db\n"),
  });
  expect(await master.get("/weights")).toContainEqual({ role: "db", weight: 1 });
});

test("a run that was killed is finished by the next, which replaces a flag's weight and keeps an operator's", async ({
  cluster,
}) => {
  const { master, agent } = await clusterWithSettings(cluster);
  const killed = startExport(cluster);
  await killed.says(/Switch the masters now/);
  killed.child.kill("SIGKILL");
  await Promise.all([master.kill(), agent.stop()]);
  await startMesos(cluster, { weights: "db=2,web=2" });
  await setWeight(master.port, "web", 9);

  const early = await startExport(cluster, "--timeout=0secs", "--json").result;
  expect([early.status, JSON.parse(early.stdout).awaited_agents]).toEqual([6, [agent.id.value]]);
  await agent.start();
  const { stdout } = await startExport(cluster, "--json").result;
  expect(JSON.parse(stdout)).toMatchObject({ different: ["the weight of web"], awaited_agents: [] });
  expect(await master.get("/weights")).toEqual([
    { role: "db", weight: 7 },
    { role: "web", weight: 9 },
  ]);
});

test("it refuses while a removal is under way, and shuts nothing", async ({ cluster }) => {
  const master = await cluster.startMaster();
  await cluster.startStockAgent();
  const { frameworkId } = await run(cluster, ["stubborn"]);
  await statusOf(cluster, { type: "TEARDOWN", teardown: { framework_id: { value: frameworkId } } });
  expect(await startExport(cluster).result).toMatchObject({
    status: 7,
    stderr: expect.stringContaining("holdfast removals"),
  });
  expect(await setWeight(master.port, "db", 2)).toBe(200);
});

test("without the saved settings it gives Mesos nothing", async ({ cluster }) => {
  await (await cluster.startMaster()).kill();
  expect((await startExport(cluster).result).status).toBe(3);
  await startMesos(cluster);
  expect(await startExport(cluster).result).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("there is no holdfast-export.json"),
  });
});
