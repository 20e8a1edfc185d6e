import { isList, isObject, type Json, type JsonObject } from "./recording.js";
import type { Variables } from "./variables.js";

/** Keys that must be there, with any value. */
const SKIPPED_VALUES =
  /^(timestamp|.+_time|version|build_.+|flags|port|ip|ip_address|master_info|leader_info)$/;

/** Build data that only a master built from a git checkout has. */
const GIT_KEYS = ["git_sha", "git_branch", "git_tag"];

/** Schedulers match on these. Any other `message` may be worded differently. */
const EXACT_MESSAGES: ReadonlySet<string> = new Set(["Framework has been removed", "Framework failed over"]);

const ORDERED_LISTS: ReadonlySet<string> = new Set(["statuses", "reservations", "range"]);

type Path = readonly (string | number)[];

export class Difference {
  constructor(
    readonly path: Path,
    readonly recorded: Json | undefined,
    readonly actual: Json | undefined,
  ) {}

  toString(): string {
    const path = this.path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");
    const show = (value: Json | undefined) => JSON.stringify(value) ?? "nothing";
    return `difference at ${path.slice(1)}\n  recorded: ${show(this.recorded)}\n  actual:   ${show(this.actual)}`;
  }
}

interface Context {
  readonly variables: Variables;
  readonly allowsAddedKeys: boolean;
  readonly path?: Path;
}

/** The variables as they are bound after the match, or the first difference. */
export function compare(
  recorded: Json | undefined,
  actual: Json | undefined,
  context: Context,
): Variables | Difference {
  if (isObject(recorded) && isObject(actual)) return compareObjects(recorded, actual, context);
  if (isList(recorded) || isList(actual)) {
    const [recordedList = [], actualList = []] = [recorded, actual];
    if (isList(recordedList) && isList(actualList) && recordedList.length === actualList.length) {
      return compareLists(recordedList, actualList, context);
    }
  } else if (typeof recorded === "string" && typeof actual === "string") {
    const variables = context.variables.match(recorded, actual);
    if (variables) return variables;
  } else if (recorded === actual) return context.variables;
  const translated = recorded === undefined ? undefined : context.variables.translate(recorded);
  return new Difference(context.path ?? [], translated, actual);
}

function below(context: Context, step: string | number, variables: Variables): Context {
  return { ...context, variables, path: [...(context.path ?? []), step] };
}

function compareObjects(recorded: JsonObject, actual: JsonObject, context: Context): Variables | Difference {
  const keys = new Set([...Object.keys(recorded), ...(context.allowsAddedKeys ? [] : Object.keys(actual))]);
  if (context.path?.at(-1) === "agent_info") keys.delete("checkpoint");
  for (const key of GIT_KEYS) keys.delete(key);
  let { variables } = context;
  for (const key of keys) {
    if (key in recorded && key in actual && isSkipped(key, recorded[key])) continue;
    const outcome = compare(recorded[key], actual[key], below(context, key, variables));
    if (outcome instanceof Difference) return outcome;
    variables = outcome;
  }
  return variables;
}

function isSkipped(key: string, recorded: Json | undefined): boolean {
  if (key === "message") return typeof recorded === "string" && !EXACT_MESSAGES.has(recorded);
  return SKIPPED_VALUES.test(key);
}

/** Pairs each recorded item with an actual one, going back on a pairing whose bindings fail a later item. */
function compareLists(
  recorded: readonly Json[],
  unpaired: readonly Json[],
  context: Context,
): Variables | Difference {
  if (unpaired.length === 0) return context.variables;
  const index = recorded.length - unpaired.length;
  const candidates = ORDERED_LISTS.has(String(context.path?.at(-1))) ? unpaired.slice(0, 1) : unpaired;
  const misses: Difference[] = [];
  let laterMiss: Difference | undefined;
  for (const [position, candidate] of candidates.entries()) {
    const variables = compare(recorded[index], candidate, below(context, index, context.variables));
    if (variables instanceof Difference) {
      misses.push(variables);
      continue;
    }
    const outcome = compareLists(recorded, unpaired.toSpliced(position, 1), { ...context, variables });
    if (!(outcome instanceof Difference)) return outcome;
    laterMiss ??= outcome;
  }
  // The candidate that matched furthest in is the likeliest counterpart.
  return laterMiss ?? misses.reduce((best, miss) => (miss.path.length > best.path.length ? miss : best));
}
