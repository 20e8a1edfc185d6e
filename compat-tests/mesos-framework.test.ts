import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect } from "vitest";
import { test } from "./support/fixture.js";
import { PATIENCE_MS } from "./support/wait.js";

const CLIENT = fileURLToPath(new URL("clients/mesos-framework.mjs", import.meta.url));

test("the npm client mesos-framework, unmodified, runs a task", async ({ cluster }) => {
  const master = await cluster.startMaster();
  await cluster.startAgent();
  const result = join(cluster.dir, "result");

  // The client sets HOST from the offer's url.
  const args = [CLIENT, String(master.port), `echo "hello from $HOST" > '${result}'`];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    cwd: cluster.dir,
    timeout: PATIENCE_MS,
  });

  expect(stdout).toMatch(/TASK_RUNNING\nTASK_FINISHED\n$/);
  expect(await readFile(result, "utf8")).toBe("hello from 127.0.0.1\n");
});
