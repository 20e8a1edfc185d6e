import { describe, expect, it } from "vitest";
import { DrainSlaveMessage } from "../wire/generated/internal.js";
import {
  createFixture,
  createRegisteredFixture,
  isRunning,
  PATIENT,
  STUBBORN,
  WAIT,
} from "./testing/fixture.js";
import { framework, graceOf, shellTask } from "./testing/scripted-master.js";

const AWARE = framework("f", { capabilities: [{ type: "PARTITION_AWARE" }, { type: "TASK_KILLING_STATE" }] });
const reason = "REASON_AGENT_DRAINING";

describe("a drain", () => {
  it("kills tasks and groups within max_grace_period, and says why", async () => {
    const { master, pidOf } = await createRegisteredFixture();
    master.launch(shellTask("t", STUBBORN, PATIENT));
    master.launchGroup([shellTask("a", STUBBORN, PATIENT), shellTask("b", WAIT)]);
    const pids = [await pidOf("t"), await pidOf("pod/a")];

    master.send(DrainSlaveMessage, { config: { max_grace_period: graceOf(0.1).grace_period } });

    for (const id of ["t", "a", "b"])
      expect((await master.update(id, "TASK_KILLED")).status.reason).toBe(reason);
    expect(pids.filter(isRunning)).toEqual([]);
  });

  it("goes on after kill -9, drops launches until it is done, and calls a task gone only when it is", async () => {
    const { master, pidOf, read, release, spawnRegistered, startRegistered } = await createFixture();
    const crash = await spawnRegistered();
    master.launch(shellTask("t", STUBBORN, PATIENT), AWARE);
    const pid = await pidOf("t");
    master.send(DrainSlaveMessage, { config: { mark_gone: true } });
    await read("t", "termed");
    await crash();

    await startRegistered();
    // As Mesos does after each re-registration.
    master.send(DrainSlaveMessage, { config: { mark_gone: true } });
    master.launch(shellTask("early", "true"), AWARE);
    expect((await master.update("early", "TASK_DROPPED")).status.reason).toBe(reason);
    expect((await master.update("t", "TASK_KILLING")).status.reason).toBe(reason);
    expect(isRunning(pid)).toBe(true);

    await release("t");
    expect((await master.update("t", "TASK_GONE_BY_OPERATOR")).status.reason).toBe(reason);
    master.launch(shellTask("late", "true"), AWARE);
    await master.update("late", "TASK_FINISHED");
  });
});
