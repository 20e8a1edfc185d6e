import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, it, onTestFinished } from "vitest";
import { hasProgram } from "../testing/fixture.js";
import { ProcFileSystem, PsCommand, RUN_VARIABLE } from "./table.js";

describe.each([
  ["/proc", new ProcFileSystem(), process.platform === "linux"],
  ["ps", new PsCommand(), hasProgram("ps", "procps")],
])("the processes listed through %s", (_name, source, isAvailable) => {
  it.runIf(isAvailable)("have their parent, session and mark, and include no zombie", async () => {
    // The shell becomes a sleep, which never collects the child that it inherits.
    const child = spawn("/bin/sh", ["-c", "sleep 0.2 & echo $!; exec sleep 600"], {
      detached: true,
      env: { PATH: process.env.PATH, [RUN_VARIABLE]: "some-run" },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    const zombie = Number((await once(child.stdout, "data"))[0]);
    const pid = child.pid ?? 0;
    const find = (wanted: number) => source.list(0).find((entry) => entry.pid === wanted);

    await expect.poll(() => find(zombie)).toBeUndefined();
    expect(process.kill(zombie, 0)).toBe(true);
    expect(find(pid)).toEqual({
      pid,
      parent: process.pid,
      session: pid,
      start: source.startOf(pid),
      runId: "some-run",
    });
    expect(source.startOf(pid)).toBeGreaterThan(0);
  });
});
