import { expect, it } from "vitest";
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
  const compiled = compileConstraints({ role_constraints: new Map([["web", web]]) }, { maxProgramSize: 100 });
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
