/** Plays seeded random sessions to a stock master and to Holdfast, and shrinks each difference to a few steps. */

import { Command } from "commander";
import { splitCommand } from "../../support/master.js";
import { Host } from "../host.js";
import { check, type Mismatch, record } from "../play.js";
import { formatCase, isDifferent, type Step, stepOf } from "../script.js";
import { randomSession } from "./sessions.js";

const PATIENCE_MS = 1000;
/** At first the masters are hurried. A difference counts only if it is still there when they are not. */
const [HURRIED, CAREFUL] = [0.25, 1.5];

const options = new Command("npm run differential --")
  .description("Compare a stock master with Holdfast on random sessions.")
  .requiredOption("--stock <command>", "a stock master")
  .option("--master <command>", "the master to check (default: Holdfast)")
  .option("--sessions <count>", "how many to play", "100")
  .option("--from <seed>", "the seed of the first", "1")
  .option("--at-once <count>", "how many to play side by side", "4")
  .parse()
  .opts<{ stock: string; master?: string; sessions: string; from: string; atOnce: string }>();

/** One master of each kind. */
class Pair {
  private readonly own = new Host({}, splitCommand(options.master));
  private readonly stock = new Host({}, splitCommand(options.stock));

  async mismatchIn(script: readonly string[], slowness: number): Promise<Mismatch | undefined> {
    this.own.slowness = this.stock.slowness = slowness;
    const steps = script.map(stepOf);
    await record(this.own, [], steps);
    for (const { lines } of steps) lines.mesos = lines.holdfast;
    return check(this.stock, steps, PATIENCE_MS);
  }

  /** Leaves out ever shorter stretches, for as long as the difference stays of its kind. */
  async shrink(script: readonly string[], mismatch: Mismatch): Promise<Step[]> {
    let shortest = script.slice(0, mismatch.index + 1);
    for (const size of [8, 4, 2, 1])
      for (let end = shortest.length - 1; end >= size; end -= size) {
        const shorter = shortest.toSpliced(end - size, size);
        const found = await this.mismatchIn(shorter, HURRIED);
        if (found && kindOf(found) === kindOf(mismatch)) shortest = shorter;
      }
    const steps = shortest.map(stepOf);
    this.own.slowness = this.stock.slowness = CAREFUL;
    await Promise.all([this.own, this.stock].map((host) => record(host, [], steps)));
    return steps;
  }

  async close(): Promise<void> {
    await Promise.all([this.own.close(), this.stock.close()]);
  }
}

/** The step's verb, and the words in the lines that differ. */
function kindOf({ step, expected, seen }: Mismatch): string {
  const only = (some: readonly string[], others: readonly string[]) =>
    new Set(
      some
        .filter((line) => !others.includes(line))
        .flatMap((line) => line.match(/\b[A-Z]\w+|offered|rescinded|died/g) ?? []),
    );
  return [step.text.split(" ")[1], "-", ...only(seen, expected), "+", ...only(expected, seen)].join(" ");
}

const seeds = Array.from(
  { length: Number(options.sessions) },
  (_, index) => Number(options.from) + index,
).values();
const seedsByKind = new Map<string, number[]>();
let stepCount = 0;

async function playSessions(pair: Pair): Promise<void> {
  for (const seed of seeds) {
    const script = randomSession(seed);
    stepCount += script.length;
    if (seed % 100 === 0) console.error(`At seed ${seed}`);
    const mismatch = (await pair.mismatchIn(script, HURRIED)) && (await pair.mismatchIn(script, CAREFUL));
    if (!mismatch) continue;
    const kind = kindOf(mismatch);
    if (seedsByKind.get(kind)?.push(seed)) continue;
    seedsByKind.set(kind, [seed]);
    const steps = await pair.shrink(script, mismatch);
    const note = steps.some(isDifferent) ? "" : ", which did not show again";
    console.log(`${formatCase({ title: `Seed ${seed}${note}: ${kind}`, steps })}\n`);
  }
}

await Promise.all(
  Array.from({ length: Number(options.atOnce) }, () => {
    const pair = new Pair();
    return playSessions(pair).finally(() => pair.close());
  }),
);
for (const [kind, found] of seedsByKind) console.log(`${kind}: seeds ${found.join(", ")}`);
console.log(
  `${options.sessions} sessions of ${stepCount} steps, of which ${[...seedsByKind.values()].flat().length} differ`,
);
process.exitCode = seedsByKind.size > 0 ? 1 : 0;
