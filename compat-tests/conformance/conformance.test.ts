import { readFileSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import { PATIENCE_MS } from "../support/wait.js";
import { Host } from "./host.js";
import { check, describeMismatch } from "./play.js";
import { areaNames, flagsOf, givenSteps, isDifferent, readArea } from "./script.js";

const AREAS = areaNames().map((name) => ({ name, sections: readArea(name) }));
const DOCS = readFileSync(new URL("../../docs/compatibility.md", import.meta.url), "utf8");

for (const { name, sections } of AREAS) {
  for (const section of sections) {
    describe.concurrent(`${name}: ${section.title}`, () => {
      const host = new Host(flagsOf(section));
      afterAll(() => host.close());
      for (const each of section.cases) {
        test.sequential(each.title, async () => {
          const mismatch = await check(host, [...givenSteps(each, section), ...each.steps], PATIENCE_MS / 3);
          expect(mismatch && describeMismatch(mismatch)).toBeUndefined();
        });
      }
    });
  }
}

test("a case fails if a line is changed, missing or added", async ({ onTestFinished }) => {
  const host = new Host({});
  onTestFinished(() => host.close());
  const [starts] = readArea("starts");
  const steps = givenSteps({ given: "running" }, starts);
  for (const alter of [
    (lines) => lines.map((line) => line.replace("3", "2")),
    (lines) => lines.slice(1),
    (lines) => [...lines, "more"],
  ]) {
    const { text, lines } = steps.at(-1);
    const altered = { text, lines: { mesos: alter(lines.mesos), holdfast: alter(lines.holdfast) } };
    expect(await check(host, steps.with(-1, altered), 200)).toBeDefined();
  }
});

test("each difference has its reason in the docs, and their counts are right", () => {
  for (const { name, sections } of AREAS) {
    const cases = sections.flatMap((section) => section.cases);
    for (const { title, differs, steps } of cases) {
      expect(steps.some(isDifferent), title).toBe(differs !== undefined);
      expect(steps.flatMap(({ lines }) => [...lines.mesos, ...lines.holdfast]).join(), title).not.toMatch(
        /^$|cannot be played/,
      );
      if (differs) expect(DOCS, title).toContain(`\n| ${differs} |`);
    }
    const different = cases.filter(({ differs }) => differs).length;
    if (name !== "starts") expect(DOCS).toContain(`| \`${name}\` | ${cases.length} | ${different} |`);
  }
});
