/** The history, and the answers about what is stuck, as the commands give them. */

import { expect } from "vitest";
import { Operator } from "../src/client/index.js";
import { lacking, runFramework, secretOf, startGuardedMaster } from "./access/scene.js";
import { commandsOf } from "./support/commands.js";
import { test } from "./support/fixture.js";
import { send } from "./support/http.js";
import { run, SMALL } from "./support/operator.js";
import { scalar, shellTask } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

const operatorOf = ({ master }) => new Operator({ master: master.address });
const cpus = (count) => ({ resources: [scalar("cpus", count), scalar("mem", 32)] });

async function declineAll(scheduler) {
  const offer = await scheduler.nextOffer();
  await scheduler.call({
    type: "DECLINE",
    decline: { offer_ids: [offer.id], filters: { refuse_seconds: 3600 } },
  });
}

test("each run of an id, its logs and its evidence outlast restarts of the master and the agent", async ({
  cluster,
}) => {
  const master = await cluster.startMaster();
  const agent = await cluster.startAgent();
  const scheduler = await cluster.subscribe({ name: "shop", failover_timeout: 3600 });
  for (const [id, value, state] of [
    ["web", "echo first; exit 3", "TASK_FAILED"],
    ["web", "echo second", "TASK_FINISHED"],
    ["a/b", "true", "TASK_ERROR"],
  ]) {
    const offer = await scheduler.nextOffer();
    await scheduler.launch(offer, shellTask(offer, id, value, { resources: SMALL }));
    await scheduler.waitForUpdate(id, state);
    await expect.poll(async () => (await master.state()).frameworks[0].tasks).toEqual([]);
  }
  const { output } = commandsOf(cluster);
  await output("teardown", "shop", "--yes", "--wait");
  await output("tombstone", "drop", "shop", "--yes");
  await master.restart();
  await agent.restart();

  const operator = operatorOf(cluster);
  const { rows } = await operator.tasks({ id: "web" });
  const logOf = async ({ framework, id, run }) =>
    String((await operator.readLog({ framework_id: framework.id, task_id: id, run })).data);
  expect(await Promise.all(rows.map(logOf))).toEqual(["second\n", "first\n"]);
  expect(await output("history", "--task=web")).toMatch(
    /Claimed.*Failed: .*status 3.*released: agent reported the end.*Claimed.*Finished/s,
  );
  expect(await output("history", "--framework=shop")).toMatch(
    /Joined.*Launch refused.*Tore down shop, from 127.0.0.1.*Removed.*Dropped the tombstone/s,
  );
  expect(await output("tasks", "--all")).toMatch(/a\/b .*ERROR \(refused\).*a\/b/);
  expect((await operator.frameworks()).rows).toMatchObject([{ failover_timeout: 3600 }]);
});

test("a framework that declines offers without cpus is told who has them, or of its quota", async ({
  cluster,
}) => {
  await cluster.startMaster();
  await cluster.startStockAgent();
  const hog = await run(cluster, ["t"], { name: "hog" }, cpus(2));
  await declineAll(await cluster.subscribe({ name: "late" }));
  const { output, fails } = commandsOf(cluster);
  expect(await output("why", "late")).toMatch(
    /Not enough cpus free: 1 agent \(agent-1\)\s+In use by hog \(cpus 2\)\./,
  );
  expect(await output("why", "late", "--needs=mem:512")).toMatch(/fits on 1 agent: agent-1\..*Declined/s);
  expect(await output("why", "late", "--needs=cpus:1;mem:8192")).toMatch(
    /fits on no agent.*Not enough mem.*Even empty/s,
  );
  await fails(["why", "late", "--needs=cpus=4"], 1, "such as cpus:4;mem:8192");

  await cluster.startStockAgent({ resources: [scalar("cpus", 8), scalar("mem", 1024)] });
  await hog.call({ type: "TEARDOWN" });
  await output("teardown", "late", "--yes");
  const limits = new Map([["cpus", { value: 1 }]]);
  await operatorOf(cluster).call({
    type: "UPDATE_QUOTA",
    update_quota: { quota_configs: [{ role: "web", limits }] },
  });
  await cluster.subscribe({ name: "limited", role: "web" });
  expect(await output("why", "limited", "--needs=cpus:2")).toMatch(
    /(?=.*cpus: quota limit reached.*limit of web)(?=.*cpus: held by a removal.*hog)/s,
  );
});

test("a frozen agent shows as such, and a removal that it never confirmed says so", async ({ cluster }) => {
  await cluster.startMaster();
  const agent = await cluster.startAgent();
  await run(cluster, ["t"], { name: "doomed" }, { command: { value: "sleep 1000" } });
  process.kill(agent.pid, "SIGSTOP");
  const { output } = commandsOf(cluster);
  await output("teardown", "doomed", "--yes");
  await expect.poll(() => output("removals")).toMatch(/Not answering for \d+s.*unreachable in 1m/s);
  expect(await output("agents")).toContain("(not answering)");
  await output("agent", "gone", "agent-1", "--yes");
  expect(await output("teardown", "doomed", "--wait")).toContain(
    "1 agent was written off, and never confirmed",
  );
  expect(await output("history", "--agent=agent-1")).toMatch(
    /agent written off.*Never confirmed the shutdown: it was marked gone/s,
  );
});

test("a drain names the absent scheduler that it waits for, and that shows its deadline", async ({
  cluster,
}) => {
  await cluster.startMaster();
  const agent = await cluster.startStockAgent();
  const scheduler = await run(cluster, ["t"], { name: "away", failover_timeout: 7200 });
  scheduler.disconnect();
  const { output } = commandsOf(cluster);
  await expect.poll(() => output("why", "away")).toContain("it will be removed in 1h 59m");
  await output("agent", "drain", "agent-1", "--yes");
  agent.endTask(scheduler.frameworkId, "t");
  await expect.poll(() => output("agents")).toContain("agent-1: The drain waits for away to acknowledge");
});

test("a teardown says what stays reserved, and who uses that", async ({ cluster }) => {
  await cluster.startMaster();
  const reservations = [{ type: "STATIC", role: "db" }];
  const volume = {
    ...scalar("disk", 64),
    reservations,
    disk: { persistence: { id: "data" }, volume: { container_path: "data", mode: "RW" } },
  };
  const agent = await cluster.startStockAgent({
    resources: [scalar("cpus", 2), scalar("mem", 64), { ...scalar("disk", 64), reservations }],
  });
  await operatorOf(cluster).call({
    type: "CREATE_VOLUMES",
    create_volumes: { agent_id: agent.id, volumes: [volume] },
  });
  const capabilities = [{ type: "RESERVATION_REFINEMENT" }];
  await run(cluster, ["t"], { name: "heir", role: "db", capabilities }, { resources: [...SMALL, volume] });
  await cluster.subscribe({ name: "old", role: "db" });
  const { output } = commandsOf(cluster);
  expect(await output("teardown", "old", "--yes", "--wait")).toContain("Its roles still have 1 volume");
  expect(await output("why", "old")).toMatch(/data .* heir/);
});

test("what the ACLs hide is counted in a question, and not called absent", async ({ cluster }) => {
  await startGuardedMaster(cluster);
  await cluster.startStockAgent();
  await runFramework(cluster, "the");
  const principal = lacking("view_tasks");
  const { output, atTerminal } = commandsOf(cluster, {
    HOLDFAST_PRINCIPAL: principal,
    HOLDFAST_SECRET: secretOf(principal),
  });
  expect(await output("tasks")).toContain(`hide some tasks from ${principal}`);
  await atTerminal("agent", "drain", "agent-1").says(/has 1 task, 1 of them hidden from you/);
});

test("a machine without an ip is said to match no agent, and windows show who has yet to answer", async ({
  cluster,
}) => {
  const master = await cluster.startMaster();
  await cluster.startStockAgent();
  await cluster.startStockAgent();
  const scheduler = await run(cluster, ["t"], { name: "shop" });
  const operator = operatorOf(cluster);
  const busy = (await operator.tasks()).rows[0].agent.hostname;
  const [whole, half] = [
    { hostname: busy, ip: "127.0.0.1" },
    { hostname: busy === "agent-1" ? "agent-2" : "agent-1" },
  ];
  const windows = [
    { machine_ids: [half], unavailability: { start: { nanoseconds: 1e9 }, duration: { nanoseconds: 1e9 } } },
    { machine_ids: [whole], unavailability: { start: { nanoseconds: 1e9 } } },
  ];
  await operator.call({
    type: "UPDATE_MAINTENANCE_SCHEDULE",
    update_maintenance_schedule: { schedule: { windows } },
  });
  const answer = await send(master.port, { path: "/machine/down", body: JSON.stringify([half]) });
  expect(answer).toMatchObject({ status: 200, text: expect.stringContaining("matches no agent") });
  expect(master.log).toContain("matches no agent");
  expect((await operator.maintenance()).rows).toMatchObject([
    { window: "CURRENT", agents: [{ hostname: busy }], answers: { awaited: [{ name: "shop" }] } },
    { window: "PAST", ends_at: 2, is_down: true, agents: [], near_misses: [{ ...half, ip: "127.0.0.1" }] },
  ]);

  const offers = () => scheduler.events.flatMap((event) => event.inverse_offers?.inverse_offers ?? []);
  await waitFor("an inverse offer", () => offers().length > 0);
  await scheduler.call({
    type: "DECLINE_INVERSE_OFFERS",
    decline_inverse_offers: { inverse_offer_ids: offers().map(({ id }) => id) },
  });
  expect((await operator.maintenance()).rows[0].answers).toMatchObject({
    awaited: [],
    declined: [{ name: "shop" }],
  });
});
