/** Runs every call and read at its usual size and at ten times that. docs/performance.md has the method. */
import { parseArgs } from "node:util";
import { ProbedReads } from "../master/reads.js";
import { cpuMsOf } from "../master/usage.js";
import { CASES } from "./cases.js";
import { Rig } from "./rig.js";

/** Linux counts CPU time in steps of 10 ms, so a ratio to less than this says nothing. */
const LEAST_CPU_MS = 20;

const { only } = parseArgs({ options: { only: { type: "string", default: "" } } }).values;
const cases = CASES.filter(([name]) => new RegExp(only).test(name));

async function measure(scale: number): Promise<{ stallMs: number; cpuMs: number }[]> {
  const rig = new Rig(scale);
  try {
    await rig.start();
    return await ProbedReads.use(rig.port, async (probed) => {
      const results = [];
      for (const [name, prepare] of cases) {
        console.error(`${name}, at ${scale} times the usual size...`);
        const act = await prepare(rig);
        await rig.settle();
        const beforeMs = cpuMsOf(rig.cluster.master.pid);
        const stallMs = await probed.stallDuring(() => act().then(() => rig.settle()));
        results.push({ stallMs, cpuMs: cpuMsOf(rig.cluster.master.pid) - beforeMs });
      }
      return results;
    });
  } finally {
    await rig.cluster.close();
  }
}

const [usual, tenfold] = [await measure(1), await measure(10)];
console.log(
  "| Call or read | Longest turn, ms | At ten times | CPU, ms | At ten times | Growth |\n|---|---|---|---|---|---|",
);
for (const [index, [name]] of cases.entries()) {
  const [small, large] = [usual[index], tenfold[index]];
  if (!small || !large) continue;
  const figures = [small.stallMs, large.stallMs, small.cpuMs, large.cpuMs].map(Math.round);
  console.log(
    `| ${name} | ${figures.join(" | ")} | ${(large.cpuMs / Math.max(small.cpuMs, LEAST_CPU_MS)).toFixed(1)} |`,
  );
}
