/** One run of one master, from an empty directory to a restart under a full cluster. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { TestCluster } from "../../compat-tests/support/cluster.js";
import { Master, type State } from "../../compat-tests/support/master.js";
import { ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import { Agent } from "./agent.js";
import { type Figures, median } from "./figures.js";
import { Progress } from "./progress.js";
import { ProbedReads } from "./reads.js";
import { timeReports } from "./reports.js";
import { Scheduler } from "./scheduler.js";
import { SCHEDULERS, TASKS_PER_AGENT } from "./shape.js";
import { cpuMsOf, peakMegabytesOf } from "./usage.js";

const STATE_READS = 3;
const FREED_TASKS = 5;
/** Mesos's default. Tasks finish at even steps through it, so that none of them just misses a run by design. */
const ALLOCATION_INTERVAL_MS = 1000;

export interface RunOptions {
  readonly command: readonly string[];
  readonly agents: number;
  readonly isVaried: boolean;
  readonly withZooKeeper: boolean;
  readonly withTurnover: boolean;
  /** Also times the reports, and hands over their table. */
  readonly onReports?: (table: string) => void;
}

export async function runOnce({
  command,
  agents,
  isVaried,
  withZooKeeper,
  withTurnover,
  onReports,
}: RunOptions): Promise<Figures> {
  const cluster = new TestCluster();
  let master: Master | undefined;
  try {
    const zookeeper = withZooKeeper ? await ZooKeeperServer.launch() : undefined;
    cluster.defer(() => zookeeper?.close());
    master = new Master({
      command,
      port: await cluster.reservePort(),
      workDir: join(cluster.dir, "master"),
      flags: {
        quiet: true,
        hostname_lookup: false,
        ...(zookeeper && { zk: zookeeper.url("/mesos"), quorum: 1 }),
      },
    });
    const run = new Run(master, agents, isVaried);
    cluster.defer(() => run.close());
    return await run.measure(withTurnover, onReports);
  } catch (error) {
    console.error(`--- the end of the master's log ---\n${master?.log.slice(-2000)}`);
    throw error;
  } finally {
    await cluster.close();
  }
}

class Run {
  readonly #progress = new Progress();
  readonly #agents: Agent[];
  readonly #schedulers: Scheduler[];
  readonly #taskCount: number;

  constructor(
    private readonly master: Master,
    agentCount: number,
    isVaried: boolean,
  ) {
    const { port } = master;
    this.#agents = Array.from(
      { length: agentCount },
      (_, index) => new Agent(index, port, this.#progress, isVaried),
    );
    this.#schedulers = Array.from(
      { length: SCHEDULERS },
      (_, index) => new Scheduler(index, port, this.#progress, isVaried),
    );
    this.#taskCount = agentCount * TASKS_PER_AGENT;
  }

  async measure(withTurnover: boolean, onReports: RunOptions["onReports"]): Promise<Figures> {
    await Promise.all(this.#agents.map((agent) => agent.listen()));
    await this.master.start();
    const registerMs = await timed(() => this.#admitAgents("registered"));
    let filling = await this.#fill();
    if (withTurnover) filling = await this.#meter(() => this.#replaceAll());
    const reading = await ProbedReads.use(this.master.port, (reads) => this.#readState(reads));
    const reofferMs = await this.#timeReoffers();
    await this.#checkCounts();
    const peakBefore = peakMegabytesOf(this.master.pid);
    onReports?.(await ProbedReads.use(this.master.port, (reads) => timeReports(reads, this.#taskCount)));
    const restartMs = await this.#restart();
    await this.#checkCounts();
    const peakMegabytes = Math.max(peakBefore, peakMegabytesOf(this.master.pid));
    return { registerMs, ...filling, ...reading, reofferMs, restartMs, peakMegabytes };
  }

  async close(): Promise<void> {
    for (const peer of [...this.#agents, ...this.#schedulers]) peer.close();
    await this.master.kill();
  }

  #admitAgents(milestone: "registered" | "reregistered"): Promise<void> {
    for (const agent of this.#agents) agent.register();
    return this.#progress.reach(milestone, this.#agents.length);
  }

  async #fill(): Promise<Pick<Figures, "tasksPerSecond" | "cpuMicrosPerTask">> {
    for (const scheduler of this.#schedulers) scheduler.subscribe();
    await this.#progress.reach("subscribed", SCHEDULERS);
    return this.#meter(() => {
      for (const scheduler of this.#schedulers) scheduler.revive();
      return this.#progress.reach("acknowledged", this.#taskCount);
    });
  }

  /** In waves, in each of which one task on every agent finishes and another takes its place. */
  async #replaceAll(): Promise<void> {
    for (let wave = 0; wave < TASKS_PER_AGENT; wave++) {
      const { acknowledged } = this.#progress.counts;
      for (const agent of this.#agents) agent.finishOneTask();
      await this.#progress.reach("acknowledged", acknowledged + 2 * this.#agents.length);
    }
  }

  async #meter(work: () => Promise<void>): Promise<Pick<Figures, "tasksPerSecond" | "cpuMicrosPerTask">> {
    const cpuBeforeMs = cpuMsOf(this.master.pid);
    const tookMs = await timed(work);
    const cpuMs = cpuMsOf(this.master.pid) - cpuBeforeMs;
    return {
      tasksPerSecond: (this.#taskCount / tookMs) * 1000,
      cpuMicrosPerTask: (cpuMs / this.#taskCount) * 1000,
    };
  }

  async #readState(probed: ProbedReads): Promise<Pick<Figures, "stateMs" | "stallMs">> {
    const reads = [];
    for (let count = 1; count <= STATE_READS; count++) {
      const { parts, ...times } = await probed.get("/state");
      reads.push(times);
      // Only the last is parsed, so that the load leaves the cores to the master meanwhile.
      if (count === STATE_READS) this.#checkState(JSON.parse(Buffer.concat(parts).toString()) as State);
    }
    return {
      stateMs: median(reads.map(({ tookMs }) => tookMs)),
      stallMs: Math.max(...reads.map(({ stallMs }) => stallMs)),
    };
  }

  /** Each freed place is filled again before the next task finishes. */
  async #timeReoffers(): Promise<number> {
    const { counts } = this.#progress;
    const times: number[] = [];
    for (const [step, agent] of this.#agents.slice(0, FREED_TASKS).entries()) {
      await sleep(((step + 0.5) / FREED_TASKS) * ALLOCATION_INTERVAL_MS);
      const { offered, acknowledged } = counts;
      const tookMs = await timed(() => {
        agent.finishOneTask();
        return this.#progress.reach("offered", offered + 1);
      });
      times.push(tookMs);
      await this.#progress.reach("acknowledged", acknowledged + 2);
    }
    return median(times);
  }

  /** Agents turn to the new process as soon as it answers, as if an election had told them, and do not pause. */
  async #restart(): Promise<number> {
    // Frozen first, so that it never sees its peers go.
    process.kill(this.master.pid ?? Number.NaN, "SIGSTOP");
    for (const scheduler of this.#schedulers) scheduler.close();
    for (const agent of this.#agents) agent.disconnect();
    await this.master.kill();
    return timed(async () => {
      await this.master.start();
      await this.#admitAgents("reregistered");
    });
  }

  #checkState({ slaves, frameworks }: State): void {
    const running = frameworks.map(
      ({ tasks }) => tasks.filter(({ state }) => state === "TASK_RUNNING").length,
    );
    assert.equal(
      slaves.filter(({ active }) => active).length,
      this.#agents.length,
      "Active agents in /state",
    );
    assert.deepEqual(
      running,
      Array(SCHEDULERS).fill(this.#taskCount / SCHEDULERS),
      "Running tasks in /state",
    );
  }

  async #checkCounts(): Promise<void> {
    const metrics = await this.master.get<Record<string, number>>("/metrics/snapshot");
    assert.equal(metrics["master/slaves_active"], this.#agents.length, "Active agents in the metrics");
    assert.equal(metrics["master/tasks_running"], this.#taskCount, "Running tasks in the metrics");
    assert(
      this.#agents.every(({ taskCount }) => taskCount === TASKS_PER_AGENT),
      "Every agent is full",
    );
    this.#progress.requireNoFailure();
  }
}

async function timed(work: () => Promise<void>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}
