import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { Program } from "../src/cli/testing/program.js";
import { test } from "./support/fixture.js";
import { waitFor } from "./support/wait.js";

const EXAMPLE = fileURLToPath(new URL("../examples/batch.mjs", import.meta.url));

test("the example framework runs each command once, through a kill -9 of the master", async ({ cluster }) => {
  const master = await cluster.startMaster();
  await cluster.startAgent();
  const [runs, go] = [join(cluster.dir, "runs"), join(cluster.dir, "go")];
  const slow = `echo slow >> ${runs}; until [ -e ${go} ]; do sleep 0.1; done`;
  const example = new Program([process.execPath, EXAMPLE, "exit 3", slow], {
    env: { MESOS_MASTER: master.address },
  });
  await example.says(/TASK_FAILED exit 3/);
  await waitFor("the slow command to start", () => existsSync(runs));

  await master.restart();
  writeFileSync(go, "");

  expect(await example.result).toEqual({
    status: 1,
    stdout: `TASK_FAILED exit 3\nTASK_FINISHED ${slow}\n`,
    stderr: "",
  });
  expect(readFileSync(runs, "utf8")).toBe("slow\n");
  await waitFor("its removal", async () => (await master.state()).frameworks.length === 0);
});
