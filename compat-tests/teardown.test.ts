import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import type { TaskInfo } from "../src/wire/generated/mesos.js";
import type { TestCluster } from "./support/cluster.js";
import { test } from "./support/fixture.js";
import { offered, shellTask, type TestScheduler } from "./support/scheduler.js";
import type { StockAgent } from "./support/stock-agent.js";
import { waitFor } from "./support/wait.js";

const TASK = "stubborn";
const AN_HOUR = { nanoseconds: 3600e9 };

/** An agent with 2 cpus, on which a task with 1 cpu will not stop until the test lets it. */
interface StubbornAgent {
  readonly command: string;
  /** Resolves once the task is ready to defy a shutdown. */
  started(): Promise<unknown>;
  /** Resolves once the master has had a chance to take the task for stopped. */
  defied(frameworkId: string): Promise<unknown>;
  /** Resolves once the task is gone. */
  letTaskStop(frameworkId: string): Promise<unknown>;
}

async function bundledAgent(cluster: TestCluster): Promise<StubbornAgent> {
  await cluster.startAgent();
  const [pid, signalled, stop] = ["pid", "signalled", "stop"].map((name) => join(cluster.dir, name)) as [
    string,
    string,
    string,
  ];
  return {
    command: `trap "touch '${signalled}'" TERM; echo $$ > '${pid}'; until [ -e '${stop}' ]; do sleep 0.1; done`,
    started: () => waitFor("the task's trap", () => existsSync(pid)),
    defied: () => waitFor("SIGTERM to reach the task", () => existsSync(signalled)),
    letTaskStop: () => {
      const isRunning = () => isAlive(Number(readFileSync(pid, "utf8")));
      expect(isRunning()).toBe(true);
      writeFileSync(stop, "");
      return waitFor("the task's process to end", () => !isRunning());
    },
  };
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function stockAgent(apiStatus: StockAgent["apiStatus"], timesAsked: (agent: StockAgent) => number) {
  return async (cluster: TestCluster): Promise<StubbornAgent> => {
    const agent = await cluster.startStockAgent({ apiStatus });
    return {
      command: "pretend",
      started: async () => undefined,
      defied: async (frameworkId) => {
        await waitFor("the shutdown to reach the agent", () => agent.isShuttingDown(frameworkId));
        // A master that asks again has read the first answer, and has not taken it for a confirmation.
        const before = timesAsked(agent);
        await waitFor("the master to ask again", () => timesAsked(agent) >= Math.max(2, before + 1));
      },
      letTaskStop: async (frameworkId) => agent.endTask(frameworkId, TASK),
    };
  };
}

const AGENTS = [
  { name: "the bundled agent", confirmation: "acknowledgement", start: bundledAgent },
  {
    name: "a stock agent that answers GET_FRAMEWORKS",
    confirmation: "asking",
    start: stockAgent(200, (agent) => agent.apiRequests),
  },
  {
    name: "a stock agent that answers 401, so that only its inventory can tell",
    confirmation: "asking",
    start: stockAgent(401, (agent) => agent.reregistrations),
  },
];

describe.concurrent.each(AGENTS)(
  "tearing down a task that will not stop, on $name",
  ({ confirmation, start }) => {
    async function tearDown(cluster: TestCluster) {
      await cluster.startMaster();
      const agent = await start(cluster);
      const doomed = await cluster.subscribe({ name: "doomed", checkpoint: true });
      const offer = await doomed.nextOffer();
      const task: TaskInfo = shellTask(offer, TASK, agent.command, {
        kill_policy: { grace_period: AN_HOUR },
      });
      await doomed.launch(offer, task);
      await doomed.waitForUpdate(TASK, "TASK_RUNNING");
      await agent.started();
      await doomed.call({ type: "TEARDOWN" });
      await doomed.waitForStreamEnd();
      await expectRemoving(cluster, doomed.frameworkId);
      return { agent, id: doomed.frameworkId };
    }

    async function expectRemoving(cluster: TestCluster, id: string): Promise<void> {
      const tasks = [{ id: TASK, state: "TASK_RUNNING" }];
      const { frameworks } = await cluster.master.state();
      expect(frameworks.find((framework) => framework.id === id)).toMatchObject({ state: "REMOVING", tasks });
      expect(await cluster.master.removals()).toMatchObject([
        { framework_id: id, name: "doomed", agents: [{ hostname: "agent-1", confirmation, tasks }] },
      ]);
      await expectRefused(cluster, id);
    }

    async function expectRefused(cluster: TestCluster, id: string): Promise<void> {
      const returning = await cluster.subscribe({ name: "doomed", checkpoint: true, id: { value: id } });
      await returning.waitForStreamEnd();
      expect(returning.events).toEqual([{ type: "ERROR", error: { message: "Framework has been removed" } }]);
    }

    /** The waiting framework keeps every offer, so its offers add up to all that was ever free. */
    async function expectHeldUntilConfirmed(cluster: TestCluster, agent: StubbornAgent, id: string) {
      const waiting = await cluster.subscribe({ name: "waiting" });
      await waiting.nextOffer();
      await agent.defied(id);
      await expectRemoving(cluster, id);
      expect(offered(waiting.offers, "cpus")).toBe(1);

      await agent.letTaskStop(id);

      await expectRemoved(cluster, waiting, id);
    }

    async function expectRemoved(cluster: TestCluster, waiting: TestScheduler, id: string): Promise<void> {
      await waitFor("the offer of the task's cpu", () => offered(waiting.offers, "cpus") >= 2);
      // The offer must not run ahead of the removal's end, so these are not waited for.
      expect(await cluster.master.removals()).toEqual([]);
      const { frameworks, completed_frameworks } = await cluster.master.state();
      expect(frameworks.map((framework) => framework.id)).toEqual([waiting.frameworkId]);
      expect(completed_frameworks).toMatchObject([
        { id, completed_tasks: [{ id: TASK, state: "TASK_KILLED" }] },
      ]);
      await expectRefused(cluster, id);
      expect(offered(waiting.offers, "cpus")).toBe(2);
      expect(waiting.events.filter(({ type }) => type === "RESCIND")).toEqual([]);
    }

    test("its resources are offered only once the agent confirms", async ({ cluster }) => {
      const { agent, id } = await tearDown(cluster);

      await expectHeldUntilConfirmed(cluster, agent, id);
    });

    test("they are still held after a kill -9 of the master", async ({ cluster }) => {
      const { agent, id } = await tearDown(cluster);

      await cluster.master.restart();

      await expectRemoving(cluster, id);
      await expectHeldUntilConfirmed(cluster, agent, id);
    });

    test("the removal finishes if the task stops while the master is dead", async ({ cluster }) => {
      const { agent, id } = await tearDown(cluster);
      await agent.defied(id);

      await cluster.master.kill();
      await agent.letTaskStop(id);
      await cluster.master.start();

      await expectRemoved(cluster, await cluster.subscribe({ name: "waiting" }), id);
    });
  },
);
