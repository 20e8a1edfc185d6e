/** A restart with a million tasks in the registry. Mesos stores none, so there is nothing to compare. */
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { send } from "../../compat-tests/support/http.js";
import { Master } from "../../compat-tests/support/master.js";
import { reservePort } from "../../compat-tests/support/ports.js";
import { Rig as Core } from "../scale/rig.js";
import { Scenario } from "../scale/scenario.js";
import type { Figures } from "./figures.js";
import type { RunOptions } from "./rig.js";
import { peakMegabytesOf } from "./usage.js";

/** The first turns after recovery are its work too. */
const AFTERMATH_MS = 2000;

export async function runRestart({ command, agents = 50_000 }: RunOptions): Promise<Figures> {
  const [own, theirs] = [await reservePort(), await reservePort()];
  return Core.use(async (core) => {
    const scenario = new Scenario(
      core,
      { agents, frameworks: agents / 50, roles: agents / 100 },
      theirs.port,
    );
    await scenario.registerAgents();
    await scenario.fill();
    core.stop();
    gc?.();
    const master = new Master({ command, port: own.port, workDir: core.workDir, mayStandBy: true });
    try {
      const startMs = performance.now();
      await master.start();
      const firstHealthMs = performance.now() - startMs;
      let [healthMs, recoveredMs] = [0, Number.POSITIVE_INFINITY];
      while (performance.now() - startMs < recoveredMs + AFTERMATH_MS) {
        const askedMs = performance.now();
        const { text } = await send(master.port, { path: "/health" });
        healthMs = Math.max(healthMs, performance.now() - askedMs);
        if (text === "") recoveredMs = Math.min(recoveredMs, performance.now() - startMs);
        await sleep(5);
      }
      const peakMegabytes = peakMegabytesOf(master.pid);
      const overview = await master.get<{ tasks: Record<string, number> }>("/holdfast/overview");
      assert.equal(overview.tasks.TASK_RUNNING, scenario.tasks);
      return { firstHealthMs, recoveredMs, healthMs, peakMegabytes };
    } finally {
      await master.kill();
      for (const { release } of [own, theirs]) release();
    }
  });
}
