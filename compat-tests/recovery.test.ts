import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect } from "vitest";
import { expectOffered, expectStopped, subscribeOnlooker, waitForRemovals } from "./chaos/expectations.js";
import { DURABLE, isSkipped, PARTITION_AWARE, test } from "./chaos/fixture.js";
import { waitFor } from "./support/wait.js";

describe.skipIf(isSkipped).concurrent("recovery", () => {
  test("a master with an empty registry adopts a running cluster, and no task restarts", async ({
    scene,
  }) => {
    await scene.startMaster();
    const agents = [await scene.startProxiedAgent()];
    const durable = await scene.subscribe(DURABLE);
    const first = await scene.runTask(durable, "first");
    agents.push(await scene.startProxiedAgent());
    const second = await scene.runTask(durable, "second");
    await durable.call({ type: "SUPPRESS" });
    const plain = await scene.subscribe({ checkpoint: false });
    const tasks = [first, second, await scene.runTask(plain, "third")];

    await scene.replaceMaster();

    const onlooker = await subscribeOnlooker(scene);
    for (const agent of agents) await waitFor("the agent to be adopted", () => scene.isActive(agent));
    const { frameworks } = await scene.master.state();
    const adopted = frameworks.flatMap(({ id, tasks }) => tasks.map((task) => [task.id, id, task.state]));
    expect(adopted.sort()).toEqual([
      ["first", durable.frameworkId, "TASK_RUNNING"],
      ["second", durable.frameworkId, "TASK_RUNNING"],
      ["third", plain.frameworkId, "TASK_RUNNING"],
    ]);
    await expectOffered(onlooker, 1);
    const returned = await scene.subscribe({ ...DURABLE, id: { value: durable.frameworkId } });
    expect(tasks.map((task) => task.isRunning() && !task.wasSignalled())).toEqual([true, true, true]);
    await first.exit(0);
    await returned.waitForUpdate("first", "TASK_FINISHED");
  });

  test("a master that was frozen holds that time against no agent", async ({ scene }) => {
    const patienceSeconds = 10;
    const master = await scene.startMaster({
      agent_ping_timeout: `${patienceSeconds / 2}secs`,
      max_agent_ping_timeouts: 2,
      agent_reregister_timeout: `${patienceSeconds}secs`,
    });
    const healthy = await scene.startProxiedAgent();
    const scheduler = await scene.subscribe({ ...DURABLE, ...PARTITION_AWARE });
    const task = await scene.runTask(scheduler, "task");
    // The freeze catches this one between a broken link and its return, with a deadline running.
    const returning = await scene.startProxiedAgent();
    await scene.sever(returning);
    const { pid } = master;
    if (pid === undefined) throw new Error("The master has exited");

    process.kill(pid, "SIGSTOP");
    await sleep((patienceSeconds + 1) * 1000);
    process.kill(pid, "SIGCONT");
    await master.state();
    returning.cable.heal();

    for (const agent of [returning, healthy])
      await waitFor("the agent's return", () => scene.isActive(agent));
    await task.exit(0);
    await scheduler.waitForUpdate("task", "TASK_FINISHED");
    expect(scheduler.events.filter(({ type }) => type === "FAILURE")).toEqual([]);
    expect(scheduler.updates.map(({ state }) => state)).not.toContain("TASK_UNREACHABLE");
  });

  test("an agent that is killed during a shutdown finishes it, unprompted", async ({ scene }) => {
    await scene.startMaster();
    const agent = await scene.startProxiedAgent();
    const doomed = await scene.subscribe(DURABLE);
    const task = await scene.runTask(doomed, "task", { graceSeconds: 3 });
    await doomed.call({ type: "TEARDOWN" });
    await waitFor("SIGTERM to reach the task", () => task.wasSignalled());

    agent.cable.cut();
    await agent.process.restart();

    await waitFor("SIGKILL to end the task", () => !task.isRunning());
    agent.cable.heal();
    await waitForRemovals(scene);
    expect((await scene.master.state()).completed_frameworks).toMatchObject([
      { id: doomed.frameworkId, completed_tasks: [{ id: "task", state: "TASK_KILLED" }] },
    ]);
  });

  test("an agent that is killed during a shutdown confirms it only once the task is gone", async ({
    scene,
  }) => {
    const { agent, scheduler: doomed, task } = await scene.startWithTask(DURABLE);
    await doomed.call({ type: "TEARDOWN" });
    await waitFor("SIGTERM to reach the task", () => task.wasSignalled());

    await agent.process.kill();
    await waitFor("the master to miss the agent", async () => !(await scene.isActive(agent)));
    const onlooker = await subscribeOnlooker(scene);
    await agent.process.start();

    await expectStopped(scene, onlooker, task);
    await waitForRemovals(scene);
  });

  test("a task that ends while its agent is dead is reported with its exit status", async ({ scene }) => {
    await scene.startMaster();
    const agent = await scene.startProxiedAgent();
    const scheduler = await scene.subscribe(DURABLE);
    const ending = await scene.runTask(scheduler, "ending");
    const lasting = await scene.runTask(await scene.subscribe(DURABLE), "lasting");

    await agent.process.kill();
    await ending.exit(7);
    await agent.process.start();

    const failed = await scheduler.waitForUpdate("ending", "TASK_FAILED");
    expect(failed).toMatchObject({ message: "Command exited with status 7", agent_id: { value: agent.id } });
    expect(lasting.isRunning()).toBe(true);
    expect(lasting.wasSignalled()).toBe(false);
  });
});
