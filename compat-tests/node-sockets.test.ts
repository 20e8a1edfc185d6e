import { expect, onTestFinished, vi } from "vitest";
import { test } from "./support/fixture.js";
import { shellTask } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

test("a cluster runs on Node's public sockets alone, through a restart", async ({ cluster }) => {
  vi.stubEnv("HOLDFAST_NODE_SOCKETS", "1");
  // Reaching for a bare handle would now end the process.
  vi.stubEnv("NODE_OPTIONS", "--pending-deprecation --throw-deprecation");
  onTestFinished(() => void vi.unstubAllEnvs());
  const master = await cluster.startMaster();
  await cluster.startAgent();
  const scheduler = await cluster.subscribe({ checkpoint: true, failover_timeout: 3600 });
  const offer = await scheduler.nextOffer();
  await scheduler.launch(offer, shellTask(offer, "t1", "exec sleep 600"));
  await scheduler.waitForUpdate("t1", "TASK_RUNNING");

  await master.restart();
  await waitFor("the agent to return", async () => (await master.state()).slaves[0]?.active);
  expect((await master.state()).frameworks[0].tasks).toMatchObject([{ id: "t1", state: "TASK_RUNNING" }]);
});
