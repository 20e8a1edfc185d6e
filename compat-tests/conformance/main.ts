import { writeFileSync } from "node:fs";
import { Command } from "commander";
import { splitCommand } from "../support/master.js";
import { Host } from "./host.js";
import { check, describeMismatch, record } from "./play.js";
import {
  areaNames,
  CASES,
  flagsOf,
  formatArea,
  formatCase,
  givenSteps,
  isDifferent,
  readArea,
  type Section,
} from "./script.js";

const PATIENCE_MS = 3000;
const SECTIONS_AT_ONCE = 4;

const program = new Command("npm run conformance --")
  .description("Play the conformance cases to a master.")
  .argument("[area...]", "files in cases/, without their ending (default: all)")
  .option("--master <command>", "the master to check (default: Holdfast)")
  .option("--record <command>", "a stock master. Rewrite the cases' lines from what it and --master do")
  .option("--only <regex>", "only the cases whose title, or whose section's, matches", "")
  .option("--slowness <factor>", "wait this many times as long for a master to be quiet", "1")
  .parse();
const options = program.opts<{ master?: string; record?: string; only: string; slowness: string }>();
const isChosen = (...titles: string[]) => titles.some((title) => new RegExp(options.only).test(title));

async function playSection(area: string, section: Section): Promise<void> {
  const hostOf = (command?: string) =>
    new Host(flagsOf(section), splitCommand(command), Number(options.slowness));
  const [own, stock] = [hostOf(options.master), hostOf(options.record)];
  try {
    for (const each of section.cases.filter(({ title }) => isChosen(title, section.title))) {
      const given = givenSteps(each, section);
      let problem: string | undefined;
      if (options.record) {
        await Promise.all([own, stock].map((host) => record(host, given, each.steps)));
        if (each.steps.some(isDifferent) !== !!each.differs) problem = formatCase(each);
      } else {
        const mismatch = await check(own, [...given, ...each.steps], PATIENCE_MS);
        problem = mismatch && `# ${each.title}\n${describeMismatch(mismatch)}`;
      }
      played++;
      if (problem === undefined) continue;
      console.log(`${area}: ${problem}\n`);
      failed++;
    }
  } finally {
    await Promise.all([own.close(), stock.close()]);
  }
}

let [played, failed] = [0, 0];
const areas = (program.args.length > 0 ? program.args : areaNames()).map((name) => ({
  name,
  sections: readArea(name),
}));
const queue = areas
  .flatMap(({ name, sections }) => sections.map((section) => () => playSection(name, section)))
  .values();
await Promise.all(
  Array.from({ length: SECTIONS_AT_ONCE }, async () => {
    for (const play of queue) await play();
  }),
);
if (options.record)
  for (const { name, sections } of areas) writeFileSync(new URL(`${name}.txt`, CASES), formatArea(sections));
console.log(
  `${played} cases, of which ${failed} ${options.record ? "differ from their 'differs' line" : "failed"}`,
);
process.exitCode = failed > 0 ? 1 : 0;
