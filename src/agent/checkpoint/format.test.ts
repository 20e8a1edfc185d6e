import { cp, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { AgentRecord } from "../../wire/generated/checkpoint.js";
import { readExit } from "../process/wrapper.js";
import { decodeCheckpoint } from "./format.js";
import { CheckpointStore, exitFileOf, readCheckpoints } from "./store.js";

/** Written by an agent of format 1. Every later version must open it as it is. */
const FORMAT_1 = new URL("../testing/format-1/", import.meta.url);

async function copyOfFormat1(): Promise<string> {
  const workDir = await mkdtemp(join(tmpdir(), "holdfast-format-"));
  onTestFinished(() => rm(workDir, { recursive: true }));
  await cp(FORMAT_1, join(workDir, "checkpoints"), { recursive: true });
  return workDir;
}

describe("checkpoints", () => {
  it("of format 1 open, and are found again under the same names", async () => {
    const workDir = await copyOfFormat1();
    const { agent, tasks } = await readCheckpoints(workDir);
    expect(agent).toMatchObject({
      boot_id: "boot",
      info: { id: { value: "agent-1" }, hostname: "agent.test" },
    });
    expect(tasks).toMatchObject([
      {
        framework: { id: { value: "f" }, checkpoint: true },
        task: { task_id: { value: "t" }, command: { value: "sleep 600" } },
        statuses: [{ state: "TASK_STARTING" }, { state: "TASK_RUNNING" }],
        unacknowledged: [{ state: "TASK_RUNNING" }],
        run: { id: "run-1", pid: 4242, boot_id: "boot", process_start: 1000, launched_at_ms: 1.7e12 },
        stop: { cause: "FRAMEWORK_SHUTDOWN", began_at_ms: 1.8e12, grace_ms: 5000 },
        framework_shutting_down: true,
      },
    ]);
    expect(readExit(exitFileOf(workDir, "run-1"))).toEqual({ kind: "exited", status: 143, atTicks: 1234 });

    const store = new CheckpointStore(workDir, ({ message }) => expect.unreachable(message));
    for (const record of tasks) store.deleteTask(record);
    await store.close();
    await writeFile(join(workDir, "checkpoints", "agent.draft"), "half");
    await readCheckpoints(workDir);
    expect(await readdir(join(workDir, "checkpoints"))).toEqual(["agent"]);
  });

  it("of a newer format are refused", () => {
    const content = Buffer.from("holdfast-checkpoint 3 anything\n");
    expect(() => decodeCheckpoint(AgentRecord, content, "x")).toThrow(
      "has format 3, and this Holdfast reads up to 2",
    );
  });

  it("are refused when cut short anywhere, or with any byte changed", async () => {
    const intact = await readFile(new URL("agent", FORMAT_1));
    for (let index = 0; index < intact.length; index++) {
      const changed = Buffer.from(intact.map((byte, at) => (at === index ? byte ^ 1 : byte)));
      for (const content of [intact.subarray(0, index), changed]) {
        expect(() => decodeCheckpoint(AgentRecord, content, "x"), `byte ${index}`).toThrow(
          /^The checkpoint x /,
        );
      }
    }
  });
});
