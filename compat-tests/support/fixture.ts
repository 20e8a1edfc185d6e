import { test as base } from "vitest";
import { TestCluster } from "./cluster.js";

/** Vitest's `test`, with a `cluster` that is cleaned up afterwards and whose logs are shown on a failure. */
export const test = base.extend<{ cluster: TestCluster }>({
  cluster: async ({ onTestFailed, task }, use) => {
    const cluster = new TestCluster();
    onTestFailed(() => console.error(`Logs of "${task.name}":\n${cluster.logs}`));
    await use(cluster);
    await cluster.close();
  },
});
