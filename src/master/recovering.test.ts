import { rmSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { expect, it, onTestFinished, vi } from "vitest";
import { Recovery } from "../cluster/index.js";
import { openRegistry } from "../registry/lmdb-registry.js";
import { scratchDirectory } from "../system/testing/scratch.js";
import { parseMasterFlags } from "./flags.js";
import { startMaster } from "./master.js";
import { createMasterInfo } from "./master-info.js";
import { Recovering } from "./recovering.js";

const COUNT = 20_000;

async function withWeights(workDir) {
  const local = await openRegistry(workDir);
  const roles = Array.from({ length: COUNT }, (_, index) => `role-${index}`);
  await local.commit(
    roles.map((role) => ({ key: `weight/${role}`, record: { weight: { role, weight: 2 } } })),
  );
  return local;
}

it("lets the event loop turn while it reads, and says how far it is", async () => {
  const local = await withWeights(scratchDirectory());
  onTestFinished(() => local.close());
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
  expect([recovering.progress, recovery.state.weights.size]).toEqual([undefined, COUNT]);
});

it("says that a registry was removed during its recovery, and not that it is corrupt", async () => {
  const workDir = scratchDirectory();
  await (await withWeights(workDir)).close();
  // Slow enough that it is still reading when the loss is noticed.
  vi.spyOn(Recovery.prototype, "take")
    .mockImplementation(() => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2))
    .mockImplementationOnce(() => rmSync(join(workDir, "registry/data.mdb")));
  const { config } = parseMasterFlags([`--work_dir=${workDir}`, "--ip=127.0.0.1", "--port=0"]);
  await expect(startMaster(config, pino({ enabled: false }))).rejects.toThrow(
    "It is saved there again, whole",
  );
});
