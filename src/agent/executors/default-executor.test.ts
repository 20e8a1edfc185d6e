import { existsSync } from "node:fs";
import { describe, expect, it } from "vitest";
import * as internal from "../../wire/generated/internal.js";
import { announce, createRegisteredFixture, isRunning, WAIT } from "../testing/fixture.js";
import { shellTask } from "../testing/scripted-master.js";

const waiting = (id: string, ending = "") => shellTask(id, `${announce()}; ${WAIT}; ${ending}`);

describe("a task group", () => {
  it("stops when one task is killed, and its executor ends with its last group", async () => {
    const { master, pidOf, release } = await createRegisteredFixture();
    master.launchGroup([waiting("a"), waiting("b")]);
    master.launchGroup([waiting("c"), shellTask("brief", "true")]);
    const pid = await pidOf("pod/b");
    await master.update("brief", "TASK_FINISHED");
    master.kill("a");
    expect((await master.update("b", "TASK_KILLED")).status).toMatchObject({
      executor_id: { value: "pod" },
      container_status: { container_id: { parent: {} } },
    });
    expect(isRunning(pid)).toBe(false);
    expect((await master.inventory()).executor_infos).toMatchObject([{ framework_id: { value: "f" } }]);
    expect(master.all(internal.ExitedExecutorMessage)).toEqual([]);
    await release("pod/c");
    await master.update("c", "TASK_FINISHED");
    expect(await master.nth(internal.ExitedExecutorMessage)).toMatchObject({ status: 0 });
  });

  it("starts no task unless all can start", async () => {
    const { master, sandbox, workDir } = await createRegisteredFixture();
    const command = { value: "true", uris: [{ value: `${workDir}/absent` }] };
    master.launchGroup([shellTask("a", "touch ran"), shellTask("b", "", { command })]);
    await master.nth(internal.ExitedExecutorMessage);
    expect([master.states("a"), master.states("b")]).toEqual([["TASK_KILLED"], ["TASK_FAILED"]]);
    expect([existsSync(sandbox("pod/a")), existsSync(`${sandbox("pod/a")}/ran`)]).toEqual([true, false]);
  });

  it("stops when one task failed while the agent was away", async () => {
    const { master, agent, pidOf, release, startRegistered } = await createRegisteredFixture();
    master.launchGroup([waiting("a", "exit 2"), waiting("b")]);
    await pidOf("pod/b");
    await agent.stop({ killTasks: false });
    await release("pod/a");
    await startRegistered();
    expect((await master.update("a", "TASK_FAILED")).status.message).toBe("Command exited with status 2");
    expect((await master.update("b", "TASK_KILLED")).status.message).toContain("Task a of the same group");
    await master.nth(internal.ExitedExecutorMessage);
  });

  it("stops when its executor is shut down", async () => {
    const { master, pidOf } = await createRegisteredFixture();
    master.launchGroup([waiting("a")]);
    const pid = await pidOf("pod/a");
    master.send(internal.ShutdownExecutorMessage, {
      framework_id: { value: "f" },
      executor_id: { value: "pod" },
    });
    await master.nth(internal.ExitedExecutorMessage);
    expect(isRunning(pid)).toBe(false);
    await master.update("a", "TASK_KILLED");
  });
});
