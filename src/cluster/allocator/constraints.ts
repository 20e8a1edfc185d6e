import { RE2JS } from "re2js";
import type { AgentInfo } from "../../wire/generated/mesos.js";
import type {
  AttributeConstraint,
  AttributeConstraint_Predicate,
  AttributeConstraint_Selector,
  OfferConstraints,
} from "../../wire/generated/scheduler.js";
import { brief, type Problem } from "../validation/problem.js";
import { compilationCost } from "./regex-cost.js";

/** A framework's offer constraints, ready to be tried on agents. */
export interface CompiledConstraints {
  admits(role: string, agent: AgentInfo): boolean;
}

/** Compiling comes before the size check, so the text is bounded too; this is ample for any allowed program. */
const MAX_REGEX_LENGTH = 4096;

/** In instructions. One regex compiles in some milliseconds, and a call may have thousands of ordinary ones. */
const MAX_REGEX_COST = 10_000;
const MAX_TOTAL_COST = 250_000;
const COST_OF_ANY_REGEX = 20;

/** An attribute that is there but is not text. It passes every test of text, so the framework can judge it. */
const NOT_TEXT = Symbol("not text");

type Selected = string | typeof NOT_TEXT | undefined;
type Selector = (agent: AgentInfo) => Selected;
type Predicate = (value: Selected) => boolean;
type AgentTest = (agent: AgentInfo) => boolean;

/**
 * An agent is admitted for a role if it passes every constraint of any one group. Returns what is wrong, if anything.
 * @param maxProgramSize The most instructions that one regular expression may compile to.
 */
export function compileConstraints(
  constraints: OfferConstraints,
  maxProgramSize: number,
): CompiledConstraints | string {
  const regexes = new Regexes(maxProgramSize);
  const groupsByRole = new Map<string, AgentTest[][]>();
  for (const [role, { groups = [] }] of constraints.role_constraints ?? []) {
    const place = `The offer constraints of role '${role}'`;
    if (groups.length === 0) return `${place} have no 'groups'; add one, or leave the role out`;
    const compiled: AgentTest[][] = [];
    for (const { attribute_constraints = [] } of groups) {
      const tests = compileGroup(attribute_constraints, regexes);
      if (typeof tests === "string") return `${place} are invalid: ${tests}`;
      compiled.push(tests);
    }
    groupsByRole.set(role, compiled);
  }
  return {
    admits: (role, agent) => groupsByRole.get(role)?.some((all) => all.every((test) => test(agent))) ?? true,
  };
}

function compileGroup(group: readonly AttributeConstraint[], regexes: Regexes): AgentTest[] | string {
  if (group.length === 0) return "every group needs at least one of 'attribute_constraints'";
  const tests: AgentTest[] = [];
  for (const { selector, predicate } of group) {
    const select = compileSelector(selector);
    if (!select)
      return "'selector' needs 'attribute_name', or a 'pseudoattribute_type' of HOSTNAME, REGION or ZONE";
    const passes = compilePredicate(predicate, regexes);
    if (typeof passes === "string") return passes;
    tests.push((agent) => passes(select(agent)));
  }
  return tests;
}

function compileSelector(selector: AttributeConstraint_Selector): Selector | undefined {
  if (selector.attribute_name !== undefined) {
    return (agent) => {
      const attribute = agent.attributes?.find(({ name }) => name === selector.attribute_name);
      if (!attribute) return undefined;
      return attribute.type === "TEXT" ? (attribute.text?.value ?? "") : NOT_TEXT;
    };
  }
  switch (selector.pseudoattribute_type) {
    case "HOSTNAME":
      return (agent) => agent.hostname;
    case "REGION":
      return (agent) => agent.domain?.fault_domain?.region.name;
    case "ZONE":
      return (agent) => agent.domain?.fault_domain?.zone.name;
    default:
      return undefined;
  }
}

function compilePredicate(predicate: AttributeConstraint_Predicate, regexes: Regexes): Predicate | string {
  const { exists, not_exists, text_equals, text_not_equals, text_matches, text_not_matches } = predicate;
  if (exists) return (value) => value !== undefined;
  if (not_exists) return (value) => value === undefined;
  if (text_equals) return (value) => value === NOT_TEXT || value === text_equals.value;
  if (text_not_equals) return (value) => value !== text_not_equals.value;

  const pattern = text_matches ?? text_not_matches;
  if (!pattern) return "'predicate' is empty; set one of its fields, such as 'exists' or 'text_equals'";
  const regex = regexes.compile(pattern.regex);
  if (typeof regex === "string") return regex;
  const wanted = text_matches !== undefined;
  return (value) => value === NOT_TEXT || (value !== undefined && regex.testExact(value)) === wanted;
}

/** Compiles each pattern of one call once, and stops when they have cost too much. */
class Regexes {
  private readonly compiled = new Map<string, RE2JS>();
  private totalCost = 0;

  constructor(private readonly maxProgramSize: number) {}

  compile(pattern: string): RE2JS | string {
    const regex =
      this.compiled.get(pattern) ?? this.checkCost(pattern) ?? compileRegex(pattern, this.maxProgramSize);
    if (typeof regex !== "string") this.compiled.set(pattern, regex);
    return regex;
  }

  private checkCost(pattern: string): Problem {
    if (pattern.length > MAX_REGEX_LENGTH) return `a 'regex' is longer than ${MAX_REGEX_LENGTH} characters`;
    const cost = compilationCost(pattern);
    if (!(cost <= MAX_REGEX_COST + this.maxProgramSize)) {
      return `the regex '${brief(pattern)}' would take too long to compile; use fewer counted repeats and Unicode classes`;
    }
    this.totalCost += cost + COST_OF_ANY_REGEX;
    return this.totalCost > MAX_TOTAL_COST
      ? "their regexes together would take too long to compile; use fewer"
      : undefined;
  }
}

function compileRegex(pattern: string, maxProgramSize: number): RE2JS | string {
  try {
    const regex = RE2JS.compile(pattern);
    const size = regex.programSize();
    if (size <= maxProgramSize) return regex;
    return `the regex '${brief(pattern)}' compiles to ${size} instructions, and the limit is ${maxProgramSize}; simplify it`;
  } catch (error) {
    return `'${brief(pattern)}' is not RE2 syntax: ${error instanceof Error ? error.message : String(error)}`;
  }
}
