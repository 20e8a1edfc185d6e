import { existsSync, readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { ShutdownFrameworkAckMessage } from "../wire/generated/holdfast.js";
import * as internal from "../wire/generated/internal.js";
import {
  announce,
  createRegisteredFixture,
  hasProgram,
  isRunning,
  PATIENT,
  STUBBORN,
  WAIT,
} from "./testing/fixture.js";
import { AGENT_ID, framework, graceOf, type ScriptedMaster, shellTask } from "./testing/scripted-master.js";

const HAS_SETSID = hasProgram("setsid", "util-linux");

/** Shell text for a child that ignores SIGTERM. */
const child = (name: string) => `sh -c 'trap "" TERM; ${announce(name)}; ${WAIT}'`;

/** Each child hides from all but one of the ways to find it. */
const ESCAPEES = {
  session: `(env -i ${child("session")} >/dev/null 2>&1 &)`,
  marked: `(setsid ${child("marked")} >/dev/null 2>&1 &)`,
  writer: `(setsid env -i ${child("writer")} &)`,
};

/** Records which of `pids` still ran at the very moment the first message that `matches` arrived. */
function survivorsAt(
  master: ScriptedMaster,
  pids: number[],
  matches: (name: string) => boolean,
): Promise<number[]> {
  return new Promise((resolve) => {
    master.observe = ({ name }) => matches(name) && resolve(pids.filter(isRunning));
  });
}

describe("a kill", () => {
  it("sends SIGTERM, and lets the task clean up", async () => {
    const { master, read, pidOf } = await createRegisteredFixture();
    master.launch(
      shellTask("t", `trap 'sleep 0.2 && echo tidy; exit 0' TERM; ${announce()}; ${WAIT}`, PATIENT),
    );
    await pidOf("t");
    master.kill("t");
    await master.update("t", "TASK_KILLED");
    expect(await read("t", "stdout")).toBe("tidy\n");
    expect(master.states("t")).not.toContain("TASK_KILLING");
  });

  it("reaches every child with SIGTERM, even of a task that is busy forking", async () => {
    const { master, pidOf } = await createRegisteredFixture();
    const forking = `${announce()}; i=0; while [ $((i += 1)) -le 200 ]; do sleep 600 & sleep 0.002; done; wait`;
    master.launch(shellTask("t", forking, PATIENT));
    await pidOf("t");
    master.kill("t");
    const { status } = await master.update("t", "TASK_KILLED");
    expect(status.message).toBe("Command terminated with signal Terminated");
  });

  it("waits out the grace period as TASK_KILLING, until a later kill shortens it", async () => {
    const { master, read, pidOf } = await createRegisteredFixture();
    master.launch(
      shellTask("t", STUBBORN, PATIENT),
      framework("f", { capabilities: [{ type: "TASK_KILLING_STATE" }] }),
    );
    const pid = await pidOf("t");
    master.kill("t");
    await read("t", "termed");
    await master.update("t", "TASK_KILLING");
    expect(isRunning(pid)).toBe(true);
    master.kill("t", graceOf(0));
    expect((await master.update("t", "TASK_KILLED")).status.message).toBe(
      "Command terminated with signal Killed",
    );
    expect(await read("t", "stderr")).not.toContain("Killed");
  });

  it.runIf(HAS_SETSID)(
    "ends children that left the session, lost their parent or cleared their environment",
    async () => {
      const { master, pidOf } = await createRegisteredFixture();
      const descendant = `setsid env -i ${child("descendant")} >/dev/null 2>&1 &`;
      master.launch(shellTask("t", `${Object.values(ESCAPEES).join("; ")}; ${descendant} ${WAIT}`));
      master.launch(shellTask("bystander", STUBBORN));
      const pids = await Promise.all(
        [...Object.keys(ESCAPEES), "descendant"].map((name) => pidOf("t", name)),
      );
      const bystander = await pidOf("bystander");
      const survivors = survivorsAt(master, pids, () => master.states("t").includes("TASK_KILLED"));
      master.kill("t", graceOf(0.2));
      expect(await survivors).toEqual([]);
      expect(isRunning(bystander)).toBe(true);
    },
  );

  it("that follows its launch at once starts nothing that outlives the update", async () => {
    const { master, sandbox } = await createRegisteredFixture();
    const ids = Array.from({ length: 20 }, (_, index) => `t${index}`);
    for (const id of ids) master.launch(shellTask(id, WAIT));
    for (const id of ids) master.kill(id);
    const ends = await Promise.all(ids.map((id) => master.update(id, "TASK_KILLED")));
    const wrappers = ends.flatMap(({ status }) => status.container_status?.executor_pid ?? []);
    expect(wrappers.filter(isRunning)).toEqual([]);
    expect(ends.at(-1)?.status.reason).toBe("REASON_TASK_KILLED_DURING_LAUNCH");
    expect(existsSync(sandbox("t19"))).toBe(false);
  });

  it("of an unknown task is answered as lost only if its framework is here", async () => {
    const { master } = await createRegisteredFixture();
    master.launch(shellTask("t", WAIT));
    master.kill("elsewhere", undefined, "another");
    master.kill("unknown");
    expect((await master.update("unknown", "TASK_LOST")).status.source).toBe("SOURCE_AGENT");
    expect(master.updates("elsewhere")).toEqual([]);
  });
});

describe("a command that exits by itself", () => {
  it.runIf(HAS_SETSID)(
    "keeps its result, which is reported only when what it left behind is gone",
    async () => {
      const { master, pidOf, read, release } = await createRegisteredFixture();
      const leftover = `(setsid sh -c "${STUBBORN.replace("$$", "\\$\\$")}" &)`;
      master.launch(shellTask("t", `${leftover}; until [ -e pid ]; do sleep 0.05; done`, PATIENT));
      const pid = await pidOf("t");
      await read("t", "termed");
      master.kill("t");
      expect((await master.inventory()).tasks).toMatchObject([{ state: "TASK_RUNNING" }]);
      const survivors = survivorsAt(master, [pid], () => master.states("t").includes("TASK_FINISHED"));
      await release("t");
      expect(await survivors).toEqual([]);
    },
  );
});

describe("a framework's shutdown", () => {
  it("is confirmed only when every process is gone, after terminal updates that skip the queue", async () => {
    const { master, pidOf, read, release } = await createRegisteredFixture();
    master.acknowledgesUpdates = false;
    master.launch(shellTask("slow", STUBBORN, PATIENT));
    master.launch(shellTask("quick", STUBBORN));
    master.launch(shellTask("other", STUBBORN), framework("g"));
    const pids = [await pidOf("slow"), await pidOf("quick")];
    const other = await pidOf("other", "pid", "g");
    const survivors = survivorsAt(master, pids, (name) => name === ShutdownFrameworkAckMessage.name);

    master.shutDownFramework();
    expect((await master.update("quick", "TASK_KILLED")).status.reason).toBe("REASON_FRAMEWORK_REMOVED");
    await read("slow", "termed");
    master.shutDownFramework();
    master.launch(shellTask("late", WAIT));
    expect((await master.inventory()).frameworks?.map(({ name }) => name)).toEqual(["f", "g"]);
    expect(master.states("late")).toEqual(["TASK_KILLED"]);
    expect(master.all(ShutdownFrameworkAckMessage)).toEqual([]);

    await release("slow");
    expect(await survivors).toEqual([]);
    expect(master.states("slow")).toEqual(["TASK_STARTING", "TASK_KILLED"]);
    expect((await master.inventory()).frameworks?.map(({ name }) => name)).toEqual(["g"]);
    expect(isRunning(other)).toBe(true);
  });

  it("is confirmed at each request, also for a framework that was never here", async () => {
    const { master } = await createRegisteredFixture();
    master.shutDownFramework();
    master.shutDownFramework();
    await master.ping();
    const confirmation = { agent_id: AGENT_ID, framework_id: { value: "f" } };
    expect(master.all(ShutdownFrameworkAckMessage)).toEqual([confirmation, confirmation]);
  });

  it("that ends while the master is away is reported and confirmed on its return", async () => {
    const { master, pidOf, read, release } = await createRegisteredFixture();
    master.launch(shellTask("t", STUBBORN, PATIENT));
    const pid = await pidOf("t");
    master.shutDownFramework();
    await read("t", "termed");
    master.acceptsAgents = false;
    await master.ping(false);
    await release("t");
    await expect
      .poll(() => master.all(internal.ReregisterSlaveMessage).at(-1)?.tasks?.[0]?.state)
      .toBe("TASK_KILLED");
    master.acceptsAgents = true;
    await master.ping(false);
    await master.nth(ShutdownFrameworkAckMessage);
    expect(master.states("t")).toContain("TASK_KILLED");
    expect(isRunning(pid)).toBe(false);
  });
});

describe("the agent", () => {
  it("leaves the cluster only after its tasks are gone, and forgets its id", async () => {
    const { master, agent, pidOf, workDir } = await createRegisteredFixture();
    master.launch(shellTask("t", STUBBORN));
    const survivors = survivorsAt(
      master,
      [await pidOf("t")],
      (name) => name === internal.UnregisterSlaveMessage.name,
    );
    await agent.leave();
    expect(await survivors).toEqual([]);
    expect((await master.update("t", "TASK_LOST")).status.reason).toBe("REASON_AGENT_REMOVED");
    await agent.done;
    expect(readdirSync(`${workDir}/checkpoints`).filter((name) => !name.endsWith(".exit"))).toEqual([]);
  });

  it("stops everything when the master shuts it down, and comes back as a new agent", async () => {
    const { master, agent, pidOf, startRegistered } = await createRegisteredFixture();
    master.launch(shellTask("t", STUBBORN));
    const pid = await pidOf("t");
    master.send(internal.ShutdownMessage, { message: "Agent has been\nmarked gone" });
    await expect(agent.done).rejects.toThrow("The master shut this agent down: Agent has been marked gone.");
    expect(isRunning(pid)).toBe(false);
    master.received.length = 0;
    await startRegistered();
    expect((await master.nth(internal.RegisterSlaveMessage)).slave.id).toBeUndefined();
  });

  it("when stopped leaves only checkpointed tasks running, and none if told to kill them", async () => {
    const { master, agent, pidOf } = await createRegisteredFixture();
    master.launch(shellTask("kept", STUBBORN, PATIENT));
    master.launch(shellTask("plain", STUBBORN, PATIENT), framework("g", { checkpoint: false }));
    const pids = [await pidOf("kept"), await pidOf("plain", "pid", "g")];
    await agent.stop({ killTasks: false });
    expect(pids.map(isRunning)).toEqual([true, false]);
    await agent.stop({ killTasks: true });
    expect(pids.map(isRunning)).toEqual([false, false]);
  });
});
