import { describe, expect } from "vitest";
import * as v0 from "../src/wire/generated/internal.js";
import type { FrameworkInfo, TaskInfo } from "../src/wire/generated/mesos.js";
import { Call } from "../src/wire/generated/scheduler-v0.js";
import type { TestCluster } from "./support/cluster.js";
import { ScriptedDriver } from "./support/driver.js";
import { test } from "./support/fixture.js";
import { offered, scalar, shellTask } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

const INFO: FrameworkInfo = { user: "me", name: "old", checkpoint: true, failover_timeout: 3600 };
const FOR_AN_HOUR = { refuse_seconds: 3600 };
const executor_id = { value: "server" };
const IN_EXECUTOR = { command: undefined, executor: { executor_id, command: { value: "serve" } } };
const data = Uint8Array.of(0, 255);

/** A registered driver whose task t1 is running. The rest of the agent is refused for an hour. */
async function running(cluster: TestCluster, fields: Partial<TaskInfo> = {}) {
  await cluster.startMaster();
  const agent = await cluster.startStockAgent();
  const driver = await ScriptedDriver.start(cluster);
  await driver.send(v0.RegisterFrameworkMessage, { framework: INFO });
  const { framework_id } = await driver.next(v0.FrameworkRegisteredMessage);
  const offer = await driver.nextOffer();
  const tasks = [shellTask(offer, "t1", "work", fields)];
  await driver.send(v0.LaunchTasksMessage, {
    framework_id,
    offer_ids: [offer.id],
    tasks,
    filters: FOR_AN_HOUR,
  });
  await driver.nextUpdate("t1", "TASK_RUNNING");
  return { agent, driver, framework_id, framework: { ...INFO, id: framework_id } };
}

function waitForState({ master }: TestCluster, state: string) {
  return waitFor(state, async () => (await master.state()).frameworks[0]?.state === state);
}

describe("a v0 driver", () => {
  test("can send each of the older per-call messages", async ({ cluster }) => {
    const { agent, driver, framework_id } = await running(cluster);
    const task_id = { value: "t1" };

    await driver.send(v0.ResourceRequestMessage, {
      framework_id,
      requests: [{ resources: [scalar("cpus", 1)] }],
    });
    await driver.send(v0.ReviveOffersMessage, { framework_id });
    const declined = await driver.nextOffer();
    await driver.send(v0.LaunchTasksMessage, {
      framework_id,
      offer_ids: [declined.id],
      filters: { refuse_seconds: 0 },
    });
    expect(offered([await driver.nextOffer()], "cpus")).toBe(1);

    const statuses = [
      { task_id: { value: "unheard-of" }, state: "TASK_RUNNING", agent_id: agent.id },
    ] as const;
    await driver.send(v0.ReconcileTasksMessage, { framework_id, statuses });
    const { update, pid } = await driver.nextUpdate("unheard-of", "TASK_LOST");
    expect([update.status.reason, update.slave_id, update.uuid, pid]).toEqual([
      "REASON_RECONCILIATION",
      agent.id,
      undefined,
      undefined,
    ]);

    const kill = { framework_id, task_id, kill_policy: { grace_period: { nanoseconds: 5 } } };
    await driver.send(v0.KillTaskMessage, kill);
    expect(await waitFor("the kill", () => agent.messages(v0.KillTaskMessage)[0])).toEqual(kill);
    agent.endTask(framework_id.value, "t1");
    const { uuid = data } = (await driver.nextUpdate("t1", "TASK_KILLED")).update;
    await waitFor("the acknowledgement", () =>
      agent
        .messages(v0.StatusUpdateAcknowledgementMessage)
        .some((each) => Buffer.compare(each.uuid, uuid) === 0),
    );

    await driver.send(v0.UnregisterFrameworkMessage, { framework_id });
    await waitFor("the removal", async () => (await cluster.master.state()).completed_frameworks[0]);
    await driver.send(v0.ReregisterFrameworkMessage, {
      framework: { ...INFO, id: framework_id },
      failover: true,
    });
    expect(await driver.next(v0.FrameworkErrorMessage)).toEqual({ message: "Framework has been removed" });
  });

  test("talks with its executor, and hears of its exit and of a lost agent", async ({ cluster }) => {
    const { agent, driver, framework_id } = await running(cluster, IN_EXECUTOR);
    const ids = { slave_id: agent.id, framework_id, executor_id };

    await driver.send(v0.FrameworkToExecutorMessage, { ...ids, data });
    await driver.send(Call, { type: "MESSAGE", framework_id, message: { ...ids, data } });
    await driver.send(Call, { type: "SHUTDOWN", framework_id, shutdown: ids });
    await waitFor("the shutdown", () => agent.messages(v0.ShutdownExecutorMessage)[0]);
    expect(agent.messages(v0.FrameworkToExecutorMessage)).toEqual([
      { ...ids, data },
      { ...ids, data },
    ]);

    agent.send(v0.ExecutorToFrameworkMessage, { ...ids, data });
    expect(await driver.next(v0.ExecutorToFrameworkMessage)).toEqual({ ...ids, data });
    agent.send(v0.ExitedExecutorMessage, { ...ids, status: 9 });
    expect(await driver.next(v0.ExitedExecutorMessage)).toEqual({ ...ids, status: 9 });
    agent.send(v0.UnregisterSlaveMessage, { slave_id: agent.id });
    expect(await driver.next(v0.LostSlaveMessage)).toEqual({ slave_id: agent.id });
  });

  test("re-registers, deactivates, and gives way only to a driver that fails over", async ({ cluster }) => {
    const { agent, driver, framework_id, framework } = await running(cluster);
    await driver.send(v0.RegisterFrameworkMessage, { framework });
    expect((await driver.next(v0.FrameworkErrorMessage)).message).toContain("Re-register");
    await driver.send(v0.ReregisterFrameworkMessage, { framework: INFO, failover: false });
    expect((await driver.next(v0.FrameworkErrorMessage)).message).toContain("Register instead");

    await driver.send(v0.ReviveOffersMessage, { framework_id });
    const first = await driver.nextOffer();
    await driver.send(v0.ReregisterFrameworkMessage, { framework, failover: false });
    expect(await driver.next(v0.FrameworkReregisteredMessage)).toMatchObject({ framework_id });
    expect(await driver.next(v0.RescindResourceOfferMessage)).toEqual({ offer_id: first.id });

    const second = await driver.nextOffer();
    await driver.send(v0.DeactivateFrameworkMessage, { framework_id });
    expect(await driver.next(v0.RescindResourceOfferMessage)).toEqual({ offer_id: second.id });
    await waitForState(cluster, "INACTIVE");

    const successor = await ScriptedDriver.start(cluster);
    await successor.send(v0.UnregisterFrameworkMessage, { framework_id });
    await successor.send(v0.ReregisterFrameworkMessage, { framework, failover: false });
    expect(await successor.next(v0.FrameworkErrorMessage)).toEqual({ message: "Framework failed over" });
    await successor.send(v0.ReregisterFrameworkMessage, { framework, failover: true });
    expect(await successor.next(v0.FrameworkRegisteredMessage)).toMatchObject({ framework_id });
    expect(await driver.next(v0.FrameworkErrorMessage)).toEqual({ message: "Framework failed over" });
    expect(offered([await successor.nextOffer()], "cpus")).toBe(1);
    await waitFor("the agent to learn the new pid", () =>
      agent.messages(v0.UpdateFrameworkMessage).some(({ pid }) => pid === successor.endpoint.pid),
    );

    await cluster.subscribe(framework);
    expect(await successor.next(v0.FrameworkErrorMessage)).toEqual({ message: "Framework failed over" });
  });

  test("is disconnected when its link breaks, and gets its updates once it re-registers", async ({
    cluster,
  }) => {
    const { agent, driver, framework_id, framework } = await running(cluster);
    await driver.endpoint.close();
    await waitForState(cluster, "DISCONNECTED");
    agent.endTask(framework_id.value, "t1", "TASK_FINISHED");

    await driver.endpoint.listen();
    await driver.send(v0.ReviveOffersMessage, { framework_id });
    expect(await driver.next(v0.FrameworkErrorMessage)).toEqual({ message: "Framework disconnected" });
    await driver.send(v0.ReregisterFrameworkMessage, { framework, failover: false });
    await driver.next(v0.FrameworkReregisteredMessage);
    await driver.nextUpdate("t1", "TASK_FINISHED");
    await waitForState(cluster, "ACTIVE");
  });

  test("that never notices a restart of the master still hears everything, and carries on", async ({
    cluster,
  }) => {
    const { agent, driver, framework_id } = await running(cluster, IN_EXECUTOR);
    // A late acknowledgement would be the call that wakes the framework.
    await waitFor(
      "both acknowledgements",
      () =>
        new Set(agent.messages(v0.StatusUpdateAcknowledgementMessage).map(({ uuid }) => String(uuid)))
          .size === 2,
    );
    await cluster.master.kill();
    await cluster.master.start();
    await waitFor("the agent's return", () => agent.reregistrations > 0);

    const message = { slave_id: agent.id, framework_id, executor_id, data };
    agent.send(v0.ExecutorToFrameworkMessage, message);
    expect(await driver.next(v0.ExecutorToFrameworkMessage)).toEqual(message);
    agent.endTask(framework_id.value, "t1", "TASK_FINISHED");
    await driver.nextUpdate("t1", "TASK_FINISHED");

    const offer = await driver.nextOffer();
    const tasks = [shellTask(offer, "t2", "work")];
    await driver.send(v0.LaunchTasksMessage, { framework_id, offer_ids: [offer.id], tasks, filters: {} });
    await driver.nextUpdate("t2", "TASK_RUNNING");
  });

  test("that only waits for offers gets them after a restart of the master", async ({ cluster }) => {
    await cluster.startMaster();
    const driver = await ScriptedDriver.start(cluster);
    await driver.send(v0.RegisterFrameworkMessage, { framework: INFO });
    const { framework_id } = await driver.next(v0.FrameworkRegisteredMessage);
    await cluster.master.restart();
    await cluster.startStockAgent();

    const offer = await driver.nextOffer();
    const tasks = [shellTask(offer, "t1", "work")];
    await driver.send(v0.LaunchTasksMessage, { framework_id, offer_ids: [offer.id], tasks, filters: {} });
    await driver.nextUpdate("t1", "TASK_RUNNING");
  });
});
