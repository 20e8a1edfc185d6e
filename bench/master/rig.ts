/** One master, with scripted agents and schedulers on loopback sockets. */
import { join } from "node:path";
import { TestCluster } from "../../compat-tests/support/cluster.js";
import { Master } from "../../compat-tests/support/master.js";
import type { Offer, TaskInfo } from "../../src/wire/generated/mesos.js";
import { ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import { Agent } from "./agent.js";
import type { Figures } from "./figures.js";
import { Progress } from "./progress.js";
import { Scheduler } from "./scheduler.js";
import type { Shape } from "./shape.js";

export interface RunOptions {
  readonly command: readonly string[];
  readonly isStock: boolean;
  /** Each load has a default. */
  readonly agents: number | undefined;
  readonly tasksPerAgent: number | undefined;
  readonly withZooKeeper: boolean;
  readonly withReports: boolean;
}

export class Rig {
  readonly progress = new Progress();
  readonly agents: Agent[] = [];
  readonly schedulers: Scheduler[] = [];

  private constructor(readonly master: Master) {}

  static async use(
    { command, withZooKeeper }: RunOptions,
    measure: (rig: Rig) => Promise<Figures>,
  ): Promise<Figures> {
    const cluster = new TestCluster();
    let rig: Rig | undefined;
    try {
      const zookeeper = withZooKeeper ? await ZooKeeperServer.launch() : undefined;
      cluster.defer(() => zookeeper?.close());
      const flags = { hostname_lookup: false, ...(zookeeper && { zk: zookeeper.url("/mesos"), quorum: 1 }) };
      const [port, workDir] = [await cluster.reservePort(), join(cluster.dir, "master")];
      rig = new Rig(new Master({ command, port, workDir, flags: { quiet: true, ...flags } }));
      return await measure(rig);
    } catch (error) {
      console.error(`--- the end of the master's log ---\n${rig?.master.log.slice(-2000)}`);
      throw error;
    } finally {
      for (const peer of rig ? [...rig.agents, ...rig.schedulers] : []) peer.close();
      await rig?.master.kill();
      await cluster.close();
    }
  }

  async start(agentCount: number, shape: Shape): Promise<void> {
    for (let index = 0; index < agentCount; index++)
      this.agents.push(new Agent(index, this.master.port, this.progress, shape));
    await Promise.all(this.agents.map((agent) => agent.listen()));
    await this.master.start();
  }

  admitAgents(milestone: "registered" | "reregistered"): Promise<void> {
    for (const agent of this.agents) agent.register();
    return this.progress.reach(milestone, this.agents.length);
  }

  /** It is offered nothing until it revives. */
  async subscribe(tasksFor: (offer: Offer) => TaskInfo[], pool?: string): Promise<Scheduler> {
    const scheduler = new Scheduler(this.schedulers.length, this.master.port, this.progress, tasksFor);
    scheduler.subscribe(pool);
    await this.progress.reach("subscribed", this.schedulers.push(scheduler));
    return scheduler;
  }
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}
