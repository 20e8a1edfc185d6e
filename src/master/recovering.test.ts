import { expect, it, onTestFinished } from "vitest";
import { Recovery } from "../cluster/index.js";
import { openRegistry } from "../registry/lmdb-registry.js";
import { scratchDirectory } from "../system/testing/scratch.js";
import { parseMasterFlags } from "./flags.js";
import { createMasterInfo } from "./master-info.js";
import { Recovering } from "./recovering.js";

it("lets the event loop turn while it reads, and says how far it is", async () => {
  const local = await openRegistry(scratchDirectory());
  onTestFinished(() => local.close());
  const roles = Array.from({ length: 20_000 }, (_, index) => `role-${index}`);
  await local.commit(
    roles.map((role) => ({ key: `weight/${role}`, record: { weight: { role, weight: 2 } } })),
  );
  const recovery = new Recovery(
    parseMasterFlags(["--work_dir=unused"]).config,
    createMasterInfo("127.0.0.1", 0, "", undefined),
  );
  const recovering = new Recovering();
  const seen = new Set();
  const look = () => {
    seen.add(recovering.progress?.replace(/read [\d,]+/, "read N"));
    if (recovering.done) setImmediate(look);
  };
  const done = recovering.holding(async () => {
    await recovering.read(recovery, local);
    await recovering.finish(recovery);
  });
  look();
  await done;
  expect([...seen].filter(Boolean)).toEqual(["read N of 20,000 records", "setting up agents and frameworks"]);
  expect([recovering.progress, recovery.state.weights.size]).toEqual([undefined, roles.length]);
});
