/** Churns agents, frameworks and roles through one master, and shows whether it levels off. See docs/performance.md. */
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { TestCluster } from "../compat-tests/support/cluster.js";
import { send } from "../compat-tests/support/http.js";
import { openCall, SMALL, statusOf } from "../compat-tests/support/operator.js";
import { reservePort } from "../compat-tests/support/ports.js";
import { scalar, shellTask, TestScheduler } from "../compat-tests/support/scheduler.js";
import { StockAgent } from "../compat-tests/support/stock-agent.js";
import { waitFor } from "../compat-tests/support/wait.js";

const ROUND_MS = 300;
const ROWS = 12;

/** So that the cluster's past is pruned within minutes, and not weeks. */
const FLAGS = {
  agent_ping_timeout: "1secs",
  max_agent_ping_timeouts: 5,
  agent_orphan_timeout: "5secs",
  registry_gc_interval: "10secs",
  registry_max_agent_age: "1mins",
};

const { minutes } = parseArgs({ options: { minutes: { type: "string", default: "60" } } }).values;
const cluster = new TestCluster();

/** A machine, a framework and a role come, do some work, and go, in one of three ways. */
async function round(index: number): Promise<void> {
  const role = `role-${index}`;
  const { port, release } = await reservePort();
  const reservations = [{ type: "STATIC", role } as const];
  const resources = [scalar("cpus", 1), scalar("mem", 100)].map((each) => ({ ...each, reservations }));
  const agent = new StockAgent(port, cluster.master.port, { hostname: role, resources, apiStatus: 200 });
  await agent.start();
  const setQuota = (limits: Map<string, { value: number }>) =>
    statusOf(cluster, { type: "UPDATE_QUOTA", update_quota: { quota_configs: [{ role, limits }] } });
  await setQuota(new Map([["cpus", { value: 8 }]]));
  const watcher = await openCall(cluster, { type: "SUBSCRIBE" });
  const info = { user: "soak", name: role, role, checkpoint: true };
  const scheduler = await TestScheduler.subscribe(cluster.master.port, info);
  const offer = await scheduler.nextOffer();
  const ids = ["a", "b", "c"];
  const small = SMALL.map((each) => ({ ...each, role }));
  await scheduler.launch(offer, ...ids.map((id) => shellTask(offer, id, "true", { resources: small })));
  for (const id of ids) await scheduler.waitForUpdate(id, "TASK_RUNNING");

  if (index % 3 === 0) {
    await scheduler.call({ type: "TEARDOWN" });
    await waitFor("the shutdown", () => agent.isShuttingDown(scheduler.frameworkId));
    for (const id of ids) agent.endTask(scheduler.frameworkId, id);
  } else if (index % 3 === 1)
    await statusOf(cluster, { type: "MARK_AGENT_GONE", mark_agent_gone: { agent_id: agent.id } });
  await agent.stop();
  scheduler.disconnect();
  watcher.destroy();
  await setQuota(new Map());
  release();
}

async function sample(): Promise<number[]> {
  const { text } = await send(cluster.master.port, { path: "/metrics" });
  const megabytes = (name: string) => Number(new RegExp(`^${name} (.*)`, "m").exec(text)?.[1]) / 2 ** 20;
  return [
    megabytes("nodejs_heap_size_used_bytes"),
    megabytes("process_resident_memory_bytes"),
    megabytes("holdfast_registry_size_bytes"),
    readdirSync(`/proc/${cluster.master.pid}/fd`).length,
    text.split("\n").length,
  ];
}

try {
  await cluster.startMaster(FLAGS);
  console.log(
    "Each figure is the least in its period, since the heap is smallest just after a collection.\n",
  );
  console.log(
    "| Minute | Rounds | Heap, MB | Resident, MB | Registry, MB | Open files | Lines of /metrics |",
  );
  console.log(`|${"---|".repeat(7)}`);
  const startMs = performance.now();
  for (let row = 1, index = 0; row <= ROWS; row++) {
    const minute = (row * Number(minutes)) / ROWS;
    let least = await sample();
    while (performance.now() - startMs < minute * 60_000) {
      await Promise.all([round(index++), sleep(ROUND_MS)]);
      least = (await sample()).map((value, column) => Math.min(value, least[column] ?? value));
    }
    console.log(`| ${[minute, index, ...least].map((value) => Number(value.toFixed(1))).join(" | ")} |`);
  }
} finally {
  await cluster.close();
}
