/**
 * How long a read stops the master: the processor time to take its snapshot, after a hundredth of the tasks have changed.
 *
 *   npx tsx bench/read-pause.ts [TASKS...]
 */

import { Sight } from "../src/cluster/access/sight.js";
import { Cluster } from "../src/cluster/cluster.js";
import type { Snapshot } from "../src/cluster/projections/snapshot.js";
import { Recovery } from "../src/cluster/recovery.js";
import { CONFIG } from "../src/cluster/testing/world.js";
import type { ReregisterSlaveMessage } from "../src/wire/generated/internal.js";
import type { Resource, TaskState } from "../src/wire/generated/mesos.js";

const AGENTS = 1000;
const FRAMEWORKS = 20;
const ROUNDS = 15;
const EVERYTHING = new Sight(undefined, undefined);

const READS: Record<string, (snapshot: Snapshot) => unknown> = {
  state: (snapshot) => snapshot.cluster(),
  metrics: (snapshot) => snapshot.metrics(true, 0),
};

const cpus = (value: number): Resource[] => [{ name: "cpus", type: "SCALAR", scalar: { value } }];

function inventory(index: number, taskCount: number, state: TaskState): ReregisterSlaveMessage {
  const id = { value: `agent-${index}` };
  return {
    slave: { id, hostname: id.value, resources: cpus(taskCount + 1) },
    version: "1.12.0",
    agent_capabilities: [
      { type: "MULTI_ROLE" },
      { type: "HIERARCHICAL_ROLE" },
      { type: "RESERVATION_REFINEMENT" },
    ],
    frameworks: Array.from({ length: FRAMEWORKS }, (_, n) => ({
      id: { value: `f${n}` },
      name: "app",
      user: "app",
    })),
    tasks: Array.from({ length: taskCount }, (_, n) => ({
      name: "task",
      task_id: { value: `${index}-${n}` },
      framework_id: { value: `f${n % FRAMEWORKS}` },
      agent_id: id,
      state,
      resources: cpus(1),
    })),
  };
}

function measure(taskCount: number): void {
  const cluster = new Cluster(
    Recovery.of(CONFIG, { id: "00000000-0000-4000-8000-000000000000", ip: 0, port: 5050 }, [], 0),
  );
  const report = (index: number, state: TaskState) => {
    const message = { name: "reregister", body: inventory(index, taskCount / AGENTS, state) } as const;
    cluster.apply(
      { type: "agentMessage", from: `slave(1)@127.0.0.1:${index + 1}`, actor: "master", message },
      0,
    );
    cluster.endTurn(0);
  };
  for (let index = 0; index < AGENTS; index++) report(index, "TASK_RUNNING");
  const { current } = cluster.snapshot(EVERYTHING).frameworks();
  const shown = current.reduce((sum, { tasks }) => sum + [...tasks].length, 0);

  for (const [name, take] of Object.entries(READS)) {
    const pausesMs = Array.from({ length: ROUNDS }, (_, round) => {
      for (let index = 0; index < AGENTS / 100; index++)
        report(index, round % 2 ? "TASK_RUNNING" : "TASK_KILLING");
      const start = process.cpuUsage();
      take(cluster.snapshot(EVERYTHING));
      const { user, system } = process.cpuUsage(start);
      return (user + system) / 1000;
    }).sort((a, b) => a - b);
    const [least, median, most] = [0, ROUNDS >> 1, ROUNDS - 1].map((index) => pausesMs[index]?.toFixed(1));
    console.log(`${shown} tasks, ${name}: least ${least} ms, median ${median} ms, most ${most} ms`);
  }
}

const asked = process.argv.slice(2).map(Number);
for (const taskCount of asked.length > 0 ? asked : [10_000, 100_000]) measure(taskCount);
