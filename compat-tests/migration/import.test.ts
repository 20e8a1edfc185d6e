import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, vi } from "vitest";
import { command } from "../../src/cli/import.js";
import { Program } from "../../src/cli/testing/program.js";
import { decodeRecords, idleCluster } from "../../src/master/offline.js";
import { readRegistry } from "../../src/registry/lmdb-registry.js";
import type { FrameworkInfo } from "../../src/wire/generated/mesos.js";
import { formatFlags, HOLDFAST } from "../support/daemon.js";
import { test } from "../support/fixture.js";
import { ask, run, statusOf } from "../support/operator.js";
import { holdfast } from "../support/tools.js";
import { ANSWERS, mesosSaid, REGISTRY, RecordedMesos } from "./recorded-mesos.js";

beforeEach(() => {
  // Some tests run the command in this process, and it reports on the terminal.
  for (const method of ["log", "error"] as const) vi.spyOn(console, method).mockImplementation(() => {});
});

async function serveMesos(cluster, changes = {}) {
  const { address } = await RecordedMesos.start(cluster, changes);
  return { from: address, work_dir: join(cluster.dir, "master") };
}

const recordsIn = async (workDir: string) => decodeRecords(workDir, (await readRegistry(workDir)).entries);

test("a master that starts on an import from Mesos shows what Mesos showed", async ({ cluster }) => {
  const flags = await serveMesos(cluster);
  await command.run(formatFlags(flags));

  const records = await recordsIn(flags.work_dir);
  const agents = records.flatMap(({ agent }) => agent ?? []);
  const { gone, unreachable } = mesosSaid(REGISTRY);
  expect(agents).toHaveLength(5);
  const idsIn = (state: string) => agents.filter((agent) => agent.state === state).map(({ info }) => info.id);
  expect([idsIn("GONE"), idsIn("UNREACHABLE")]).toEqual([[gone.slaves[0].id], [unreachable.slaves[0].id]]);
  expect(agents.filter(({ deactivated }) => deactivated)).toMatchObject([
    { info: { hostname: "drained" }, drain: { info: { state: "DRAINED" } } },
  ]);
  const drivers = records.filter(({ framework }) => framework?.pid);
  expect(drivers.map(({ framework }) => framework?.info.name)).toEqual(["v0"]);

  const master = await cluster.startMaster();
  for (const type of ["GET_QUOTA", "GET_WEIGHTS", "GET_MAINTENANCE_SCHEDULE"] as const) {
    const response = await fetch(`http://${master.address}/api/v1`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ type }),
    });
    expect(await response.json()).toEqual(mesosSaid(type));
  }
  expect(await master.get("/maintenance/status")).toMatchObject({ down_machines: [{ hostname: "down" }] });
  const expected = (await ask(cluster, { type: "GET_AGENTS" })).get_agents?.recovered_agents;
  expect(expected?.map(({ hostname }) => hostname).sort()).toEqual(["a1", "a2", "drained"]);

  const { frameworks, completed_frameworks } = mesosSaid("GET_FRAMEWORKS").get_frameworks;
  expect((await master.state()).frameworks.map(({ id }) => id).sort()).toEqual(
    frameworks.map((each: { framework_info: FrameworkInfo }) => each.framework_info.id?.value).sort(),
  );
  const removed = await cluster.subscribe({ id: completed_frameworks[0].framework_info.id });
  expect(removed.events[0]?.error?.message).toContain("an import says that this framework was torn down");
});

test("an older agent's own word on its volumes is taken over the import's", async ({ cluster }) => {
  const GET_AGENTS = JSON.parse(ANSWERS).GET_AGENTS.replaceAll('{"type":"RESOURCE_PROVIDER"},', "");
  expect(GET_AGENTS).not.toContain("RESOURCE_PROVIDER");
  const flags = await serveMesos(cluster, { GET_AGENTS });
  await command.run(formatFlags(flags));
  const agents = [...idleCluster(await recordsIn(flags.work_dir), Date.now()).state.agents.values()];
  expect(agents).toHaveLength(5);
  for (const { profile } of agents) expect(profile.capabilities).toContain("RESOURCE_PROVIDER");
});

test.for([
  [{ GET_QUOTA: '{"get_quota":{"status":{}}}' }, "hides the quota of db"],
  [{ GET_WEIGHTS: '{"get_weights":{}}' }, "hides the weight of db"],
  [{ GET_MAINTENANCE_SCHEDULE: '{"get_maintenance_schedule":{"schedule":{}}}' }, "hides the window of down"],
  [{ GET_MAINTENANCE_STATUS: '{"get_maintenance_status":{"status":{}}}' }, "hides the shutdown of down"],
  [{ GET_AGENTS: 401 }, "answered 401"],
  [{ [REGISTRY]: 500 }, "answered 500"],
  [{ [REGISTRY]: "<html>" }, "Cannot understand"],
] as const)("nothing is imported from a master that answers %j", async ([changes, message], { cluster }) => {
  const flags = await serveMesos(cluster, changes);
  await expect(command.run(formatFlags(flags))).rejects.toThrow(message);
  expect(existsSync(flags.work_dir)).toBe(false);
});

test("an import from Holdfast keeps absent agents, and a removal goes on", async ({ cluster }) => {
  const master = await cluster.startMaster();
  await cluster.startStockAgent();
  const { frameworkId } = await run(cluster, ["stubborn"]);
  await statusOf(cluster, { type: "TEARDOWN", teardown: { framework_id: { value: frameworkId } } });
  const weight_infos = [{ role: "db", weight: 2 }];
  await statusOf(cluster, { type: "UPDATE_WEIGHTS", update_weights: { weight_infos } });
  const away = await cluster.startStockAgent({ hostname: "away" });
  await master.kill();
  await away.stop();
  await master.start();

  const flags = { from: master.address, work_dir: join(cluster.dir, "next") };
  expect(await holdfast("import", flags)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("2 agents, 1 tombstone, 1 weight."),
    stderr: expect.stringContaining("does not show its registry"),
  });

  await master.kill();
  rmSync(master.workDir, { recursive: true });
  renameSync(flags.work_dir, master.workDir);
  await master.start();
  await expect.poll(() => master.removals()).toMatchObject([{ framework_id: frameworkId }]);
  expect(await master.get("/weights")).toEqual(weight_infos);
  await master.kill();
  const again = { ...(await serveMesos(cluster)), work_dir: master.workDir };
  await expect(command.run(formatFlags(again))).rejects.toThrow("has records already");
});

test("a setting that is made during each reading is not taken for a hidden one", async ({ cluster }) => {
  const [registry, mesos] = [mesosSaid(REGISTRY), await RecordedMesos.start(cluster)];
  const weights = mesosSaid("GET_WEIGHTS");
  Object.defineProperty(mesos.answers, REGISTRY, {
    get() {
      const info = { role: `new${registry.weights.length}`, weight: 3 };
      registry.weights.push({ info });
      weights.get_weights.weight_infos.push(info);
      mesos.answers.GET_WEIGHTS = JSON.stringify(weights);
      return JSON.stringify(registry);
    },
  });
  await command.run(formatFlags({ from: mesos.address, work_dir: join(cluster.dir, "master") }));
  expect(await (await cluster.startMaster()).get("/weights")).toContainEqual({ role: "new1", weight: 3 });
});

test("--follow keeps up until Mesos stops, through its own death and Mesos's bad moments", async ({
  cluster,
}) => {
  const mesos = await RecordedMesos.start(cluster);
  const flags = formatFlags({ from: mesos.address, work_dir: join(cluster.dir, "master"), follow: true });
  const killed = new Program([...HOLDFAST, "import", ...flags]);
  await killed.says(/Following Mesos/);
  killed.child.kill("SIGKILL");
  await killed.result;

  const follower = new Program([...HOLDFAST, "import", ...flags]);
  await follower.says(/Following Mesos/);
  mesos.answers.GET_QUOTA = 503;
  await follower.says(/answered 503.*The copy is as of/);
  mesos.answers.GET_QUOTA = JSON.parse(ANSWERS).GET_QUOTA;
  mesos.setWeights({ web: 4 });
  await follower.says(/Reading Mesos again/);
  await mesos.stop();
  expect(await follower.result).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Mesos has stopped"),
  });
  expect(await (await cluster.startMaster()).get("/weights")).toEqual([{ role: "web", weight: 4 }]);
});

test("an import replaces an earlier one, but not a restored backup of it", async ({ cluster }) => {
  const flags = await serveMesos(cluster);
  await command.run(formatFlags(flags));
  await command.run(formatFlags(flags));
  const [backup, work_dir] = [join(cluster.dir, "backup.gz"), join(cluster.dir, "restored")];
  await holdfast("registry backup", { work_dir: flags.work_dir, to: backup });
  await holdfast("registry restore", { work_dir, from: backup });
  await expect(command.run(formatFlags({ ...flags, work_dir }))).rejects.toThrow("has records already");
});
