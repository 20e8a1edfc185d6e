import { existsSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { ShutdownFrameworkAckMessage } from "../../wire/generated/holdfast.js";
import * as internal from "../../wire/generated/internal.js";
import type { ExecutorInfo, TaskInfo } from "../../wire/generated/mesos.js";
import { MediaType } from "../../wire/media.js";
import { announce, createFixture, createRegisteredFixture, isRunning, WAIT } from "../testing/fixture.js";
import { PlayedExecutor, statusOf } from "../testing/played-executor.js";
import { AGENT_ID, framework, graceOf, shellTask } from "../testing/scripted-master.js";

const IDS = { framework_id: { value: "f" }, executor_id: { value: "e" } };
const AN_HOUR = graceOf(3600).grace_period;

function executor(fields: Partial<ExecutorInfo> = {}, ending = ""): ExecutorInfo {
  const value = `env > env.new; mv env.new env; ${announce()}; ${WAIT}; ${ending}`;
  return { ...IDS, command: { value }, ...fields };
}

const taskOf = (id: string, info = executor()): TaskInfo =>
  shellTask(id, "", { command: undefined, executor: info });

type Fixture = Awaited<ReturnType<typeof createFixture>>;

/** Finds the agent as an executor does, from its environment. */
async function play({ read }: Fixture, mediaType?: MediaType): Promise<PlayedExecutor> {
  return new PlayedExecutor(/^MESOS_AGENT_ENDPOINT=(.*)/m.exec(await read("e", "env"))?.[1] ?? "", mediaType);
}

async function withRunningTask(
  fixture: Fixture,
  info = executor(),
  owner = framework(),
): Promise<PlayedExecutor> {
  fixture.master.launch(taskOf("t", info), owner);
  const played = await (await play(fixture)).subscribe();
  await played.event("LAUNCH");
  await played.update(statusOf("t", "TASK_RUNNING"));
  await fixture.master.update("t", "TASK_RUNNING");
  await fixture.master.ping();
  return played;
}

describe("a custom executor", () => {
  it.each([MediaType.json, MediaType.protobuf])(
    "gets tasks, kills and messages, and answers, in %s",
    async (type) => {
      const fixture = await createRegisteredFixture();
      const { master, read, agent } = fixture;
      master.launch(taskOf("t"));
      master.launchGroup([shellTask("a", "true"), shellTask("b", "true")], executor());
      const played = await (await play(fixture, type)).subscribe();
      expect((await read("e", "env")).split("\n")).toEqual(
        expect.arrayContaining([
          "MESOS_EXECUTOR_ID=e",
          "MESOS_CHECKPOINT=1",
          "MESOS_RECOVERY_TIMEOUT=900secs",
        ]),
      );
      expect(played.events[0]?.subscribed).toMatchObject({
        executor_info: IDS,
        agent_info: { id: AGENT_ID },
      });
      expect((await played.event("LAUNCH")).launch?.task.name).toBe("t");
      expect((await played.event("LAUNCH_GROUP")).launch_group?.task_group.tasks).toMatchObject([
        { name: "a" },
        { name: "b" },
      ]);

      const running = { ...statusOf("t", "TASK_RUNNING"), data: Uint8Array.of(0, 255) };
      expect(await played.update(running)).toBe(202);
      expect((await played.event("ACKNOWLEDGED")).acknowledged?.uuid).toEqual(running.uuid);
      expect((await master.update("t", "TASK_RUNNING")).status).toMatchObject({
        ...running,
        executor_id: IDS.executor_id,
      });
      expect(await master.inventory()).toMatchObject({ executor_infos: [IDS], tasks: { length: 3 } });
      expect(await (await fetch(`http://127.0.0.1:${agent.port}/state`)).json()).toMatchObject({
        frameworks: [{ executors: [{ id: "e", tasks: { length: 3 } }] }],
      });

      const message = { ...IDS, slave_id: AGENT_ID, data: Uint8Array.of(7) };
      master.send(internal.FrameworkToExecutorMessage, message, "scheduler-1@127.0.0.1:1");
      expect((await played.event("MESSAGE")).message?.data).toEqual(message.data);
      await played.post({ type: "MESSAGE", message });
      expect(await master.nth(internal.ExecutorToFrameworkMessage)).toEqual(message);
      master.kill("t", graceOf(9));
      expect((await played.event("KILL")).kill).toEqual({ task_id: { value: "t" }, kill_policy: graceOf(9) });
    },
  );

  it("is refused bad calls, and cannot speak for another's task", async () => {
    const fixture = await createRegisteredFixture();
    fixture.master.launch(shellTask("other", WAIT));
    fixture.master.launch(taskOf("t"));
    const played = await play(fixture);
    const good = statusOf("t", "TASK_RUNNING");
    expect(await played.update(good)).toBe(403);
    await played.subscribe();
    for (const wrong of [
      { uuid: Uint8Array.of(1) },
      { source: undefined },
      { state: "TASK_STAGING" } as const,
    ]) {
      expect(await played.update({ ...good, ...wrong })).toBe(400);
    }
    expect((await played.post({ type: "MESSAGE" })).status).toBe(400);
    expect(
      (await played.post({ type: "SUBSCRIBE", subscribe: {}, executor_id: { value: "x" } })).status,
    ).toBe(400);
    expect((await played.post({ type: "HEARTBEAT" })).status).toBe(202);
    await played.update(statusOf("other", "TASK_FINISHED"));
    await fixture.master.ping();
    expect(fixture.master.states("other")).not.toContain("TASK_FINISHED");
  });

  it("has exited, and its tasks have failed, only when all its processes are gone", async () => {
    const fixture = await createRegisteredFixture();
    const { master, release, pidOf } = fixture;
    await withRunningTask(fixture, executor({}, "sleep 600 & echo $! > child; exit 3"));
    await release("e");
    expect(await master.nth(internal.ExitedExecutorMessage)).toMatchObject({ ...IDS, status: 3 << 8 });
    expect(isRunning(await pidOf("e", "child"))).toBe(false);
    expect((await master.update("t", "TASK_FAILED")).status.reason).toBe("REASON_EXECUTOR_TERMINATED");
    expect((await master.inventory()).executor_infos).toBeUndefined();
  });

  it("is asked to shut down, and killed after its grace period", async () => {
    const fixture = await createRegisteredFixture();
    const played = await withRunningTask(fixture);
    fixture.master.send(internal.ShutdownExecutorMessage, IDS);
    fixture.master.launch(taskOf("late"));
    await played.event("SHUTDOWN");
    await fixture.master.nth(internal.ExitedExecutorMessage);
    expect(isRunning(await fixture.pidOf("e"))).toBe(false);
    expect(["t", "late"].map((id) => fixture.master.states(id).at(-1))).toEqual(["TASK_FAILED", "TASK_LOST"]);
  });

  it("holds up its framework's shutdown, even with no task left", async () => {
    const fixture = await createRegisteredFixture();
    const { master, release } = fixture;
    const played = await withRunningTask(fixture, executor({ shutdown_grace_period: AN_HOUR }));
    master.shutDownFramework();
    await played.event("SHUTDOWN");
    await played.update(statusOf("t", "TASK_KILLED"));
    await master.update("t", "TASK_KILLED");
    await master.ping();
    expect(master.all(ShutdownFrameworkAckMessage)).toEqual([]);
    await release("e");
    await master.nth(ShutdownFrameworkAckMessage);
    expect(master.all(internal.ExitedExecutorMessage)).toMatchObject([{ status: 0 }]);
  });

  it("is started only if the master expects that", async () => {
    const fixture = await createRegisteredFixture();
    const { master, sandbox } = fixture;
    const launch = (id: string, launch_executor: boolean) =>
      master.send(internal.RunTaskMessage, { framework: framework(), task: taskOf(id), launch_executor });
    launch("none", false);
    await master.update("none", "TASK_LOST");
    expect(existsSync(sandbox("e"))).toBe(false);
    const played = await withRunningTask(fixture);
    launch("second", true);
    await master.update("second", "TASK_LOST");
    await played.event("SHUTDOWN");
    await master.update("t", "TASK_FAILED");
    await master.ping();
    expect(master.all(internal.ExitedExecutorMessage)).toHaveLength(1);
  });

  it("is shut down if its only task was killed before it subscribed", async () => {
    const fixture = await createRegisteredFixture();
    fixture.master.launch(taskOf("t"));
    const played = await play(fixture);
    fixture.master.kill("t");
    expect((await fixture.master.update("t", "TASK_KILLED")).status.reason).toBe(
      "REASON_TASK_KILLED_DURING_LAUNCH",
    );
    await (await played.subscribe()).event("SHUTDOWN");
    expect(played.events.map(({ type }) => type)).toEqual(["SUBSCRIBED", "SHUTDOWN"]);
  });

  it("fails if it does not subscribe in time", async () => {
    const { master } = await createRegisteredFixture({ executor_registration_timeout: "50ms" });
    master.launch(taskOf("t"));
    expect((await master.update("t", "TASK_FAILED")).status.reason).toBe(
      "REASON_EXECUTOR_REGISTRATION_TIMEOUT",
    );
    await master.nth(internal.ExitedExecutorMessage);
  });

  it("fails at once if it speaks the v0 protocol", async () => {
    const { master, pidOf } = await createRegisteredFixture();
    master.launch(taskOf("t"));
    await pidOf("e");
    master.send(internal.RegisterExecutorMessage, IDS, "executor(1)@127.0.0.1:1");
    expect((await master.update("t", "TASK_FAILED")).status.message).toMatch(/v0.*Use a stock mesos-agent/);
  });
});

describe("a custom executor of a restarted agent", () => {
  it("subscribes again after kill -9, and nothing is lost or doubled", async () => {
    const fixture = await createFixture();
    const { master } = fixture;
    const crash = await fixture.spawnRegistered();
    const before = await withRunningTask(fixture);
    const stored = statusOf("t", "TASK_KILLING");
    for (const id of ["received", "lost"]) master.launch(taskOf(id));
    master.kill("t");
    await before.event("KILL");
    await before.update(stored);
    await master.update("t", "TASK_KILLING");
    await master.ping();
    await crash();

    master.received.length = 0;
    await fixture.startRegistered({ executor_reregistration_timeout: "1hrs" });
    master.launch(taskOf("new"));
    await master.ping();
    const after = await (await play(fixture)).subscribe({
      unacknowledged_tasks: [taskOf("received")],
      unacknowledged_updates: [{ status: stored }],
    });
    expect((await master.update("lost", "TASK_LOST")).status.reason).toBe("REASON_AGENT_RESTARTED");
    expect((await after.event("LAUNCH")).launch?.task.name).toBe("new");
    expect(after.events.map(({ type }) => type)).toEqual(["SUBSCRIBED", "ACKNOWLEDGED", "KILL", "LAUNCH"]);
    expect([master.states("t"), master.states("received")]).toEqual([[], []]);
    await after.subscribe({ unacknowledged_updates: [{ status: statusOf("t", "TASK_KILLED") }] });
    await master.update("t", "TASK_KILLED");
  });

  it("is killed if it stays away", async () => {
    const fixture = await createRegisteredFixture();
    await withRunningTask(fixture);
    await fixture.agent.stop({ killTasks: false });
    expect(isRunning(await fixture.pidOf("e"))).toBe(true);
    await fixture.startRegistered({ executor_reregistration_timeout: "50ms" });
    expect((await fixture.master.update("t", "TASK_LOST")).status.reason).toBe(
      "REASON_EXECUTOR_REREGISTRATION_TIMEOUT",
    );
    expect(isRunning(await fixture.pidOf("e"))).toBe(false);
  });

  it("is reported with its exit status if it ended meanwhile", async () => {
    const fixture = await createRegisteredFixture();
    await withRunningTask(fixture, executor({}, "exit 5"));
    await fixture.agent.stop({ killTasks: false });
    await fixture.release("e");
    await fixture.startRegistered({ executor_reregistration_timeout: "1hrs" });
    expect((await fixture.master.nth(internal.ExitedExecutorMessage)).status).toBe(5 << 8);
  });

  it("does not outlive the agent if its framework does not checkpoint", async () => {
    const fixture = await createRegisteredFixture();
    await withRunningTask(fixture, executor(), framework("f", { checkpoint: false }));
    await fixture.agent.stop({ killTasks: false });
    expect(isRunning(await fixture.pidOf("e"))).toBe(false);
  });
});
