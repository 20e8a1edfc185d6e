import { randomUUID } from "node:crypto";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { runChaos } from "./run.js";
import { canWitness, NEEDS } from "./witness.js";

/** Well within the life of the tasks that must outlast the run. */
const MAX_MINUTES = 60;
const MAX_KILLS = 1000;

function upTo(most: number): (text: string) => number {
  return (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  };
}

const program = new Command("npm run chaos --")
  .description(
    "Partitions and kills a busy cluster of real processes on loopback, and checks it from outside.",
  )
  .option("--kills <count>", "how many times to kill -9 the master or an agent", upTo(MAX_KILLS), 50)
  .option("--minutes <count>", "make no more faults after this long", upTo(MAX_MINUTES), 15)
  .option("--seed <text>", "repeat the faults of an earlier run")
  .parse();
const options = program.opts<{ kills: number; minutes: number; seed?: string }>();
const { kills, minutes, seed = randomUUID().slice(0, 8) } = options;
if (!canWitness()) program.error(`The chaos run needs ${NEEDS}.`);

// Tasks outlive their agents, so a signal must not skip the clean-up.
const stopping = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stopping.abort());
setTimeout(() => stopping.abort(), minutes * 60_000).unref();

const seconds = () => (performance.now() / 1000).toFixed(1);
console.log(`Seed ${seed}`);
const report = await runChaos({
  seed,
  kills,
  signal: stopping.signal,
  onFault: (description) => console.log(`${seconds().padStart(7)} s  ${description}`),
});

const figures = [
  ...[...report.faults].sort(),
  ["tasks started", report.tasksStarted],
  ["teardowns acknowledged", report.teardownsAcknowledged],
  ["violations", report.violations.length],
];
console.log(`\nSeed ${seed}: ${report.kills} of ${kills} kills in ${seconds()} s`);
for (const [name, count] of figures) console.log(`${String(count).padStart(7)}  ${name}`);
if (report.violations.length > 0) {
  const logFile = join(mkdtempSync(join(tmpdir(), "holdfast-chaos-")), "logs.txt");
  writeFileSync(logFile, report.logs);
  console.log(`\n${report.violations.join("\n")}\n\nThe logs are in ${logFile}`);
}
process.exitCode = report.violations.length === 0 && report.kills === kills ? 0 : 1;
