import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { Operator } from "../src/client/index.js";
import {
  expectHeldUntilExit,
  expectRefused,
  expectStopped,
  statesSince,
  subscribeOnlooker,
  waitForRemovals,
} from "./chaos/expectations.js";
import { DURABLE, isSkipped, PARTITION_AWARE, type Scene, test } from "./chaos/fixture.js";
import { waitFor } from "./support/wait.js";

/** This timeout runs only once a link has broken, so a slow machine cannot trip it. Pings keep their 75 s. */
const GIVES_UP_SOON = { agent_reregister_timeout: "1secs" };

describe.skipIf(isSkipped).concurrent("an agent that is cut off", () => {
  test("stops a framework that was torn down before a restart of the master (MESOS-1719)", async ({
    scene,
  }) => {
    const { agent, scheduler: doomed, task } = await scene.startWithTask(DURABLE);
    await scene.sever(agent);

    await doomed.call({ type: "TEARDOWN" });
    await scene.master.restart();

    expect(await scene.master.removals()).toMatchObject([
      { framework_id: doomed.frameworkId, agents: [{ agent_id: agent.id, tasks: [{ id: "task" }] }] },
    ]);
    await expectRefused(scene, doomed.frameworkId);
    expect(task.wasSignalled()).toBe(false);
    const onlooker = await subscribeOnlooker(scene);
    agent.cable.heal();
    await expectStopped(scene, onlooker, task);
    await waitForRemovals(scene);
    await expectRefused(scene, doomed.frameworkId);
  });

  test("keeps the resources of a task that was reported lost when the link reset (MESOS-7911)", async ({
    scene,
  }) => {
    const { agent, scheduler, task } = await scene.startWithTask({ checkpoint: false });

    await scene.sever(agent);
    const lost = await scheduler.waitForUpdate("task", "TASK_LOST");
    const onlooker = await subscribeOnlooker(scene);
    agent.cable.heal();

    expect(lost.reason).toBe("REASON_AGENT_DISCONNECTED");
    await expectHeldUntilExit(scene, onlooker, task);
    expect(task.wasSignalled()).toBe(false);
  });

  test.for(["toMaster", "toAgent"] as const)(
    "only in the direction %s is unreachable, and returns with its task",
    async (direction, { scene }) => {
      // The master grows impatient only once the task runs, so that a slow machine cannot lose the launch.
      const maxMisses = join(scene.dir, "max-misses");
      writeFileSync(maxMisses, "100");
      await scene.startMaster({
        agent_ping_timeout: "1secs",
        max_agent_ping_timeouts: `file://${maxMisses}`,
      });
      const agent = await scene.startProxiedAgent();
      const framework = { ...DURABLE, ...PARTITION_AWARE };
      const launcher = await scene.subscribe(framework);
      const task = await scene.runTask(launcher, "task");
      writeFileSync(maxMisses, "3");
      await scene.master.restart();
      const scheduler = await scene.subscribe({ ...framework, id: { value: launcher.frameworkId } });
      await waitFor("the agent to return", () => scene.isActive(agent));

      agent.cable.cut(direction);
      await scheduler.waitForUpdate("task", "TASK_UNREACHABLE");
      agent.cable.heal();

      await waitFor("the task's return", () =>
        statesSince(scheduler, "TASK_UNREACHABLE").includes("TASK_RUNNING"),
      );
      expect(task.isRunning()).toBe(true);
      expect(task.wasSignalled()).toBe(false);
    },
  );

  test("is orphaned, and on its return stops the task that was written off", async ({ scene }) => {
    const { agent, scheduler, task } = await scene.startWithTask(
      { ...DURABLE, ...PARTITION_AWARE },
      { ...GIVES_UP_SOON, agent_orphan_timeout: "1secs" },
    );

    await scene.sever(agent);
    await scheduler.waitForUpdate("task", "TASK_GONE_BY_OPERATOR");
    const onlooker = await subscribeOnlooker(scene);
    agent.cable.heal();

    await waitFor("SIGTERM to reach the task", () => task.wasSignalled());
    await scheduler.call({ type: "RECONCILE", reconcile: { tasks: [{ task_id: { value: "task" } }] } });
    await waitFor("the answer", () => scheduler.updates.at(-1)?.reason === "REASON_RECONCILIATION");
    await expectHeldUntilExit(scene, onlooker, task);
    expect(statesSince(scheduler, "TASK_GONE_BY_OPERATOR")).toEqual(["TASK_GONE_BY_OPERATOR"]);
  });

  async function loseTask(scene: Scene, lost_task_policy: string) {
    const { agent, scheduler, task } = await scene.startWithTask(DURABLE, {
      ...GIVES_UP_SOON,
      lost_task_policy,
    });
    await scene.sever(agent);
    await scheduler.waitForUpdate("task", "TASK_LOST");
    const onlooker = await subscribeOnlooker(scene);
    agent.cable.heal();
    return { scheduler, task, onlooker };
  }

  test("has its lost task stopped under --lost_task_policy=kill", async ({ scene }) => {
    const { scheduler, task, onlooker } = await loseTask(scene, "kill");

    await expectStopped(scene, onlooker, task);
    expect(statesSince(scheduler, "TASK_LOST")).toEqual(["TASK_LOST"]);
  });

  test("has its lost task taken back under --lost_task_policy=keep", async ({ scene }) => {
    const { scheduler, task, onlooker } = await loseTask(scene, "keep");

    await expectHeldUntilExit(scene, onlooker, task);
    await scheduler.waitForUpdate("task", "TASK_FINISHED");
    expect(task.wasSignalled()).toBe(false);
  });

  test("and marked gone holds up no removal, and is shut down on its return", async ({ scene }) => {
    await scene.startMaster();
    const agent = await scene.startProxiedAgent();
    const scheduler = await scene.subscribe({ ...DURABLE, ...PARTITION_AWARE });
    const kept = await scene.runTask(scheduler, "kept");
    const doomed = await scene.subscribe(DURABLE);
    const tasks = [kept, await scene.runTask(doomed, "doomed")];
    await scene.sever(agent);
    await doomed.call({ type: "TEARDOWN" });
    expect(await scene.master.removals()).toHaveLength(1);

    await new Operator({ master: scene.master.address }).call({
      type: "MARK_AGENT_GONE",
      mark_agent_gone: { agent_id: { value: agent.id } },
    });

    await scheduler.waitForUpdate("kept", "TASK_GONE_BY_OPERATOR");
    expect(await scene.master.removals()).toEqual([]);
    await scene.master.restart();
    agent.cable.heal();
    await waitFor("SIGTERM to reach both tasks", () => tasks.every((task) => task.wasSignalled()));
    await Promise.all(tasks.map((task) => task.exit(0)));
    await waitFor("the agent to exit", () => agent.process.pid === undefined);
    expect(agent.process.log).toContain("Agent has been marked gone");
    expect((await scene.master.state()).slaves).toEqual([]);
  });
});
