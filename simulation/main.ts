import { Command, InvalidArgumentError } from "commander";
import { shortenIds } from "./describe.js";
import { Reach } from "./reach.js";
import { runSeed } from "./run.js";

const PROGRESS_EVERY = 10_000;

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Give a whole number below a billion.");
  return Number(text);
}

async function replay(seed: number): Promise<boolean> {
  const violation = await runSeed(seed, { transcript: console.log });
  console.log(violation ? `FAILED ${shortenIds(violation.message)}` : "passed");
  return !violation;
}

async function sweep(from: number, seeds: number): Promise<boolean> {
  const reach = new Reach();
  let failed = 0;
  for (let done = 1; done <= seeds; done++) {
    const seed = from + done - 1;
    const violation = await runSeed(seed, { reach });
    if (violation) {
      failed++;
      console.log(`seed ${seed} FAILED ${shortenIds(violation.message)}`);
    }
    if (done % PROGRESS_EVERY === 0) console.log(`${done} of ${seeds} seeds run, ${failed} failed`);
  }
  const cpuSeconds = process.cpuUsage().user / 1e6;
  console.log(
    `Reached:\n${reach}\n${seeds} seeds from ${from}: ${failed} failed (${cpuSeconds.toFixed(1)} s of CPU)`,
  );
  if (failed > 0) console.log("Replay one with: npm run simulate -- --seed SEED");
  return failed === 0;
}

const { seed, seeds, from } = new Command("npm run simulate --")
  .description("Runs the master's core against model agents and schedulers, under faults.")
  .option("--seeds <count>", "how many seeds to run", wholeNumber, 1000)
  .option("--from <seed>", "the first seed", wholeNumber, 1)
  .option("--seed <seed>", "replay one seed, and print its transcript", wholeNumber)
  .parse()
  .opts<{ seed?: number; seeds: number; from: number }>();

process.exitCode = (await (seed === undefined ? sweep(from, seeds) : replay(seed))) ? 0 : 1;
