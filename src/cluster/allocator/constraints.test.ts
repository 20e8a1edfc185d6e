import { RE2JS } from "re2js";
import { expect, it, onTestFinished, vi } from "vitest";
import { parseAttributes } from "../../resources/parse.js";
import type { AgentInfo } from "../../wire/generated/mesos.js";
import type { AttributeConstraint, AttributeConstraint_Predicate } from "../../wire/generated/scheduler.js";
import { compileConstraints } from "./constraints.js";

const agent: AgentInfo = {
  hostname: "node-7",
  attributes: parseAttributes("rack:a1;rack:b1;level:2"),
  domain: { fault_domain: { region: { name: "eu" }, zone: { name: "eu-1" } } },
};

const on = (attribute_name: string, predicate: AttributeConstraint_Predicate): AttributeConstraint => ({
  selector: { attribute_name },
  predicate,
});

/** Whether the agent is admitted for `role` under these groups of the role "web", or what is wrong with them. */
function admits(groups: AttributeConstraint[][], role = "web"): boolean | string {
  const web = { groups: groups.map((attribute_constraints) => ({ attribute_constraints })) };
  const compiled = compileConstraints({ role_constraints: new Map([["web", web]]) }, 100);
  return typeof compiled === "string" ? compiled : compiled.admits(role, agent);
}

it.each<[AttributeConstraint_Predicate, boolean[]]>([
  [{ exists: {} }, [true, true, false]],
  [{ not_exists: {} }, [false, false, true]],
  [{ text_equals: { value: "a1" } }, [true, true, false]],
  [{ text_equals: { value: "b1" } }, [false, true, false]],
  [{ text_not_equals: { value: "a1" } }, [false, true, true]],
  [{ text_matches: { regex: "a\\d" } }, [true, true, false]],
  [{ text_matches: { regex: "a" } }, [false, true, false]],
  [{ text_not_matches: { regex: "a\\d" } }, [false, true, true]],
])("applies %j to text, a number and a missing attribute", (predicate, expected) => {
  expect(["rack", "level", "missing"].map((name) => admits([[on(name, predicate)]]))).toEqual(expected);
});

it.each([
  ["HOSTNAME", "node-7"],
  ["REGION", "eu"],
  ["ZONE", "eu-1"],
] as const)("selects %s", (pseudoattribute_type, value) => {
  expect(admits([[{ selector: { pseudoattribute_type }, predicate: { text_equals: { value } } }]])).toBe(
    true,
  );
});

it("needs all of any one group, and only for that role", () => {
  const [passing, failing] = [on("rack", { exists: {} }), on("missing", { exists: {} })];
  expect(admits([[passing, failing]])).toBe(false);
  expect(admits([[failing], [passing]])).toBe(true);
  expect(admits([[failing]], "other")).toBe(true);
});

it.each<[string, AttributeConstraint[][]]>([
  ["no 'groups'", []],
  ["'attribute_constraints'", [[]]],
  ["'selector' needs", [[{ selector: { pseudoattribute_type: "UNKNOWN" }, predicate: { exists: {} } }]]],
  ["'predicate' is empty", [[on("rack", {})]]],
  ["not RE2 syntax", [[on("rack", { text_matches: { regex: "(a)\\1" } })]]],
  ["the limit is 100", [[on("rack", { text_matches: { regex: "(a|b+){200}" } })]]],
  ["longer than", [[on("rack", { text_matches: { regex: "a".repeat(5000) } })]]],
])("refuses with: %s", (cause, groups) => {
  expect(admits(groups)).toContain(cause);
});

const matching = (regex: string) => [on("rack", { text_matches: { regex } })];

it.each([
  ["nested repeats", "((a{100}){100}){100}"],
  ["many repeats", "(a{0,1000})".repeat(300)],
  ["a long repeated group", `(?:${"ab".repeat(300)}){1000}`],
  ["a repeat behind flags", `(${"ab".repeat(300)})(?i){1000}`],
  ["a group with brackets in its classes", `(${"[)]".repeat(300)}\\)){1000}`],
  ["a count beyond any number", `a{${"9".repeat(400)}}`],
  ["many Unicode classes", "\\PL".repeat(1300)],
  ["wide ranges in either case", `(?i)${"[b-\\x{1E000}]".repeat(20)}`],
])("refuses %s without compiling", (_, regex) => {
  const compile = vi.spyOn(RE2JS, "compile");
  onTestFinished(() => compile.mockRestore());
  expect(admits([matching(regex)])).toContain("too long to compile");
  expect(compile).not.toHaveBeenCalled();
});

it("takes a long list of names, Unicode classes and repeats that compile to little", () => {
  const names = Array.from({ length: 100 }, (_, index) => `a${index}`).join("|");
  for (const regex of [names, "(?i)[\\pLа-я]\\d{1,20}", "a1|\\Q(x){99999}\\E"])
    expect(admits([matching(regex)])).toBe(true);
});

it("bounds the cost of one call's regexes together, and counts a repeated one once", () => {
  const groups = (suffix: (index: number) => string) =>
    Array.from({ length: 200 }, (_, index) => matching(`(?:${"a|".repeat(20)}a){50}${suffix(index)}`));
  expect(admits(groups(() => ""))).toBe(false);
  expect(admits(groups(String))).toContain("together");
});
