import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base } from "vitest";
import type { FrameworkInfo } from "../../src/wire/generated/mesos.js";
import type { Flags } from "../support/daemon.js";
import { shellTask, type TestScheduler } from "../support/scheduler.js";
import { waitFor } from "../support/wait.js";
import { type ProxiedAgent, ProxiedCluster } from "./proxied-cluster.js";
import { canWitness, NEEDS, Witness } from "./witness.js";

export const isSkipped = !canWitness() && !process.env.CI;
if (isSkipped) console.warn(`Skipping the fault tests: they need ${NEEDS}.`);

/** A framework that outlives its scheduler's connection, and whose tasks outlive their agent's. */
export const DURABLE = { checkpoint: true, failover_timeout: 3600 } satisfies Partial<FrameworkInfo>;
export const PARTITION_AWARE = { capabilities: [{ type: "PARTITION_AWARE" }] } as const;

/** A real task with one cpu that ends only when the test lets it, whatever signal but SIGKILL it gets. */
export interface HeldTask {
  /** Whether its first process is still its only run. */
  isRunning(): boolean;
  wasSignalled(): boolean;
  /** Resolves once all its processes are gone. */
  exit(status: number): Promise<void>;
}

class Scene extends ProxiedCluster {
  readonly #witness = new Witness(this.dir);

  /** Starts a master, an agent with 2 cpus, and a framework that runs "task" there and wants no more offers. */
  async startWithTask(framework: Partial<FrameworkInfo>, masterFlags: Flags = {}) {
    await this.startMaster(masterFlags);
    const agent = await this.startProxiedAgent();
    const scheduler = await this.subscribe(framework);
    const task = await this.runTask(scheduler, "task");
    await scheduler.call({ type: "SUPPRESS" });
    return { agent, scheduler, task };
  }

  /** The master sees the link break, and hears nothing more until the cable is healed. */
  async sever(agent: ProxiedAgent): Promise<void> {
    agent.cable.cut();
    agent.cable.reset();
    await waitFor("the master to miss the agent", async () => !(await this.isActive(agent)));
  }

  /** Launches it on the scheduler's next offer, and resolves once it runs. */
  async runTask(scheduler: TestScheduler, id: string, { graceSeconds = 3600 } = {}): Promise<HeldTask> {
    const witness = this.#witness;
    const [signalled, release] = [join(this.dir, `${id}.signalled`), join(this.dir, `${id}.release`)];
    const script = `until [ -s '${release}' ]; do sleep 0.1; done; exit $(cat '${release}')`;
    const command = `trap ": >'${signalled}'" TERM; ${witness.command(id, id, script)}`;
    const offer = await scheduler.nextOffer();
    const kill_policy = { grace_period: { nanoseconds: graceSeconds * 1e9 } };
    await scheduler.launch(offer, shellTask(offer, id, command, { kill_policy }));
    await scheduler.waitForUpdate(id, "TASK_RUNNING");
    const start = await waitFor(`${id} to start`, () => witness.startOf(id));
    return {
      isRunning: () =>
        witness.isRunning(start) && witness.starts().filter(({ taskId }) => taskId === id).length === 1,
      wasSignalled: () => existsSync(signalled),
      exit: async (status) => {
        writeFileSync(release, String(status));
        await waitFor(`the processes of ${id} to end`, () => !witness.liveTasks().has(id));
      },
    };
  }
}

export type { Scene };

/** Vitest's `test`, with a `scene` that is cleaned up afterwards and whose logs are shown on a failure. */
export const test = base.extend<{ scene: Scene }>({
  scene: async ({ onTestFailed }, use) => {
    const scene = new Scene();
    onTestFailed(() => console.error(scene.logs));
    await use(scene);
    await scene.close();
  },
});
