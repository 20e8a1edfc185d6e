import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ShutdownFrameworkAckMessage } from "../../wire/generated/holdfast.js";
import { createFixture, createRegisteredFixture, PATIENT, serve } from "../testing/fixture.js";
import { framework, shellTask } from "../testing/scripted-master.js";

const fetching = (id: string, uri: string, value = "touch ran") =>
  shellTask(id, "", { ...PATIENT, command: { value, uris: [{ value: uri, executable: true }] } });

/** A server whose downloads never end, and the number of them that are open. */
async function endlessDownloads() {
  let open = 0;
  const port = await serve((_request, response) => {
    open++;
    response.on("close", () => open--).write("x");
  });
  return { uri: `http://127.0.0.1:${port}/file`, open: () => open };
}

describe("a task with URIs", () => {
  it("runs what was fetched, or fails with the URI and the cause", async () => {
    const { master, read, workDir } = await createRegisteredFixture();
    const port = await serve((_request, response) => response.end("#!/bin/sh\necho fetched"));
    master.launch(fetching("t", `http://127.0.0.1:${port}/tool`, "./tool"));
    master.launch(fetching("absent", `${workDir}/absent`));
    await master.update("t", "TASK_FINISHED");
    expect(await read("t", "stdout")).toBe("fetched\n");
    expect((await master.update("absent", "TASK_FAILED")).status).toMatchObject({
      reason: "REASON_CONTAINER_LAUNCH_FAILED",
      message: expect.stringContaining(`${workDir}/absent failed: no such file`),
    });
  });

  it.runIf(process.getuid?.() === 0)("fetches with its user's rights", async () => {
    const { master, workDir } = await createRegisteredFixture();
    for (const [name, mode] of [
      ["private", 0o640],
      ["public", 0o644],
    ] as const) {
      writeFileSync(join(workDir, name), "", { mode });
      master.launch(
        fetching(name, join(workDir, name), `test -O ${name}`),
        framework("f", { user: "nobody" }),
      );
    }
    await master.update("public", "TASK_FINISHED");
    expect((await master.update("private", "TASK_FAILED")).status.message).toContain("permission denied");
  });

  it("can be killed or shut down during the fetch, which holds up no other task", async () => {
    const { master, sandbox } = await createRegisteredFixture();
    const { uri, open } = await endlessDownloads();
    master.launch(fetching("killed", uri));
    master.launch(fetching("removed", uri), framework("g"));
    master.launch(shellTask("other", "true"));
    await master.update("other", "TASK_FINISHED");
    await expect.poll(open).toBe(2);
    master.kill("killed");
    master.shutDownFramework("g");
    expect((await master.update("killed", "TASK_KILLED")).status.reason).toBe(
      "REASON_TASK_KILLED_DURING_LAUNCH",
    );
    await master.nth(ShutdownFrameworkAckMessage);
    await expect.poll(open).toBe(0);
    expect(existsSync(join(sandbox("killed"), "ran"))).toBe(false);
  });

  it("is dropped if the agent dies during the fetch", async () => {
    const { master, spawnRegistered, startRegistered } = await createFixture();
    const crash = await spawnRegistered();
    const { uri, open } = await endlessDownloads();
    master.launch(fetching("t", uri));
    await expect.poll(open).toBe(1);
    await crash();
    await expect.poll(open).toBe(0);
    await startRegistered();
    expect((await master.update("t", "TASK_LOST")).status.message).toContain("never started");
  });
});
