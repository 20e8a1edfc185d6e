/** A cluster is filled, emptied and filled again, and then its master is restarted. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { State } from "../../compat-tests/support/master.js";
import { type Figures, median } from "./figures.js";
import { ProbedReads } from "./reads.js";
import { timeReports } from "./reports.js";
import { Rig, type RunOptions, timed } from "./rig.js";
import { SCHEDULERS, type Shape, TASKS_PER_AGENT } from "./shape.js";
import { cpuMsOf, peakMegabytesOf } from "./usage.js";

const STATE_READS = 3;
const FREED_TASKS = 5;
/** Mesos's default. Tasks finish at even steps through it, so that none of them just misses a run by design. */
const ALLOCATION_INTERVAL_MS = 1000;

export function runBusy(shape: Shape, options: RunOptions): Promise<Figures> {
  return Rig.use(options, async (rig) => {
    const { master } = rig;
    await rig.start(options.agents ?? 1000, shape);
    const registerMs = await timed(() => rig.admitAgents("registered"));
    let serial = 0;
    for (let index = 0; index < SCHEDULERS; index++)
      await rig.subscribe((offer) => shape.tasksFor(offer, () => ++serial), shape.poolOf(index));
    const first = await fill(rig);
    const ending = await empty(rig);
    const second = await fill(rig);
    const reading = await ProbedReads.use(master.port, (reads) => readState(rig, reads));
    const reofferMs = await timeReoffers(rig);
    await checkCounts(rig);
    const peakBefore = peakMegabytesOf(master.pid);
    if (options.withReports && !options.isStock)
      console.log(`${await ProbedReads.use(master.port, (reads) => timeReports(reads, taskCountOf(rig)))}\n`);
    const restartMs = await restart(rig);
    await checkCounts(rig);
    const peakMegabytes = Math.max(peakBefore, peakMegabytesOf(master.pid));
    const costs = {
      firstPerSecond: first.perSecond,
      firstCpuMicros: first.cpuMicros,
      endCpuMicros: ending.cpuMicros,
      tasksPerSecond: second.perSecond,
      cpuMicrosPerTask: second.cpuMicros,
    };
    return { registerMs, ...costs, ...reading, reofferMs, restartMs, peakMegabytes };
  });
}

const taskCountOf = ({ agents }: Rig) => agents.length * TASKS_PER_AGENT;

function fill(rig: Rig) {
  return meter(rig, () => {
    for (const scheduler of rig.schedulers) scheduler.revive();
  });
}

async function empty(rig: Rig) {
  for (const scheduler of rig.schedulers) scheduler.suppress();
  await sleep(ALLOCATION_INTERVAL_MS);
  return meter(rig, () => {
    for (const agent of rig.agents) agent.finishTasks();
  });
}

/** Until an update of every task has been acknowledged. */
async function meter(rig: Rig, begin: () => void) {
  const [count, cpuBeforeMs] = [taskCountOf(rig), cpuMsOf(rig.master.pid)];
  const goal = rig.progress.counts.acknowledged + count;
  const tookMs = await timed(() => {
    begin();
    return rig.progress.reach("acknowledged", goal);
  });
  const cpuMs = cpuMsOf(rig.master.pid) - cpuBeforeMs;
  return { perSecond: (count / tookMs) * 1000, cpuMicros: (cpuMs / count) * 1000 };
}

async function readState(rig: Rig, probed: ProbedReads): Promise<Figures> {
  const reads = [];
  for (let count = 1; count <= STATE_READS; count++) {
    const { parts, ...times } = await probed.get("/state");
    reads.push(times);
    // Only the last is parsed, so that the load leaves the cores to the master meanwhile.
    if (count === STATE_READS) checkState(rig, JSON.parse(Buffer.concat(parts).toString()) as State);
  }
  return {
    stateMs: median(reads.map(({ tookMs }) => tookMs)),
    stallMs: Math.max(...reads.map(({ stallMs }) => stallMs)),
  };
}

/** Each freed place is filled again before the next task finishes. */
async function timeReoffers({ agents, progress }: Rig): Promise<number> {
  const times: number[] = [];
  for (const [step, agent] of agents.slice(0, FREED_TASKS).entries()) {
    await sleep(((step + 0.5) / FREED_TASKS) * ALLOCATION_INTERVAL_MS);
    const { offered, acknowledged } = progress.counts;
    const tookMs = await timed(() => {
      agent.finishTasks(1);
      return progress.reach("offered", offered + 1);
    });
    times.push(tookMs);
    await progress.reach("acknowledged", acknowledged + 2);
  }
  return median(times);
}

/** Agents turn to the new process as soon as it answers, as if an election had told them, and do not pause. */
async function restart(rig: Rig): Promise<number> {
  // Frozen first, so that it never sees its peers go.
  process.kill(rig.master.pid ?? Number.NaN, "SIGSTOP");
  for (const scheduler of rig.schedulers) scheduler.close();
  for (const agent of rig.agents) agent.disconnect();
  await rig.master.kill();
  return timed(async () => {
    await rig.master.start();
    await rig.admitAgents("reregistered");
  });
}

function checkState(rig: Rig, { slaves, frameworks }: State): void {
  const running = frameworks.flatMap(({ tasks }) => tasks.filter(({ state }) => state === "TASK_RUNNING"));
  assert.equal(slaves.filter(({ active }) => active).length, rig.agents.length, "Active agents in /state");
  assert.equal(running.length, taskCountOf(rig), "Running tasks in /state");
}

async function checkCounts(rig: Rig): Promise<void> {
  const metrics = await rig.master.get<Record<string, number>>("/metrics/snapshot");
  assert.equal(metrics["master/slaves_active"], rig.agents.length, "Active agents in the metrics");
  assert.equal(metrics["master/tasks_running"], taskCountOf(rig), "Running tasks in the metrics");
  assert(
    rig.agents.every(({ isFull }) => isFull),
    "Every agent is full",
  );
  rig.progress.requireNoFailure();
}
