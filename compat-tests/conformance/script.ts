/** Reads and writes the files in `cases/`. README.md has their form. */
import { readdirSync, readFileSync } from "node:fs";
import { parse } from "yaml";
import type { JsonObject } from "../replay/recording.js";

export type Side = "mesos" | "holdfast";

export interface Step {
  readonly text: string;
  /** What each master is to show for it. */
  lines: Record<Side, string[]>;
}

export interface Case {
  readonly title: string;
  /** The subject in docs/compatibility.md that gives the reason, if the masters differ. */
  differs?: string;
  given?: string;
  readonly steps: Step[];
}

/** Cases that share a master. */
export interface Section {
  readonly title: string;
  /** The master's flags, in YAML. */
  readonly preamble: string[];
  readonly cases: Case[];
}

export const CASES = new URL("cases/", import.meta.url);

/** Where other cases begin. */
const STARTS = "starts";

export function areaNames(): string[] {
  return readdirSync(CASES).map((file) => file.replace(/\.txt$/, ""));
}

export function readArea(name: string): Section[] {
  const sections: Section[] = [];
  for (const line of readFileSync(new URL(`${name}.txt`, CASES), "utf8").split("\n")) {
    const section = sections.at(-1);
    const current = section?.cases.at(-1);
    const [, keyword, rest = ""] = /^(##|#|differs|given) (.*)/.exec(line) ?? [];
    if (line.trim() === "") continue;
    if (keyword === "##") sections.push({ title: rest, preamble: [], cases: [] });
    else if (keyword === "#") section?.cases.push({ title: rest, steps: [] });
    else if (!current) section?.preamble.push(line);
    else if (keyword === "differs" || keyword === "given") current[keyword] = rest;
    else if (/^[ +-] /.test(line)) {
      const { lines } = current.steps.at(-1) ?? stepOf("");
      if (line[0] !== "+") lines.mesos.push(line.slice(2));
      if (line[0] !== "-") lines.holdfast.push(line.slice(2));
    } else current.steps.push(stepOf(line));
  }
  return sections;
}

export function stepOf(text: string): Step {
  return { text, lines: { mesos: [], holdfast: [] } };
}

export function flagsOf({ preamble }: Section): JsonObject {
  return parse(preamble.join("\n")) ?? {};
}

/** The steps that its `given` stands for. That is a case of its own section, or one of the common starts. */
export function givenSteps({ given }: Case, section: Section): Step[] {
  if (given === undefined) return [];
  const start = [section, ...readArea(STARTS)]
    .flatMap(({ cases }) => cases)
    .find(({ title }) => title === given);
  if (!start) throw new Error(`No case is called "${given}"`);
  return [...givenSteps(start, section), ...start.steps];
}

export function isDifferent({ lines }: Step): boolean {
  return lines.mesos.join("\n") !== lines.holdfast.join("\n");
}

export function formatArea(sections: readonly Section[]): string {
  const blocks = sections.flatMap(({ title, preamble, cases }) => [
    [`## ${title}`, ...preamble].join("\n"),
    ...cases.map(formatCase),
  ]);
  return `${blocks.join("\n\n")}\n`;
}

export function formatCase({ title, differs, given, steps }: Case): string {
  const head = [`# ${title}`, differs && `differs ${differs}`, given && `given ${given}`];
  return [...head.filter(Boolean), ...steps.flatMap(({ text, lines }) => [text, ...merged(lines)])].join(
    "\n",
  );
}

function merged(lines: Step["lines"]): string[] {
  const [mesos, holdfast] = [[...lines.mesos], [...lines.holdfast]];
  const result: string[] = [];
  while (mesos.length + holdfast.length > 0) {
    if (mesos[0] === holdfast[0]) {
      result.push(`  ${mesos.shift()}`);
      holdfast.shift();
    } else if (mesos[0] === undefined || holdfast.includes(mesos[0])) result.push(`+ ${holdfast.shift()}`);
    else result.push(`- ${mesos.shift()}`);
  }
  return result;
}
