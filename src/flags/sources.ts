import { FatalError } from "../system/errors.js";
import { closest } from "./suggest.js";
import { type Environment, type Flag, type FlagTable, flagsOf, isSwitch } from "./table.js";

/** One flag's text, and where the user put it: `--work_dir` or `MESOS_WORK_DIR`. */
export interface Given {
  readonly origin: string;
  readonly text: string;
  /** The use before this one, of a flag that may be repeated. */
  readonly earlier?: Given;
}

/** Enough of a value to recognise it, and short enough to keep an error on one line. */
const MAX_QUOTED_CHARS = 80;

/** Leaves out the password of a URL, which may have been given anywhere by mistake. */
export function quote(given: string): string {
  const value = given.replace(/:\/\/[^/:@]*:.*@/s, "://");
  return JSON.stringify(value.length > MAX_QUOTED_CHARS ? `${value.slice(0, MAX_QUOTED_CHARS)}...` : value);
}

function byName(table: FlagTable): ReadonlyMap<string, Flag> {
  const names = new Map<string, Flag>();
  for (const entry of flagsOf(table)) {
    names.set(entry.name, entry);
    if (entry.alias !== undefined) names.set(entry.alias, entry);
  }
  return names;
}

function lookUp(names: ReadonlyMap<string, Flag>, name: string): Flag {
  const entry = names.get(name);
  if (entry !== undefined) return entry;
  const suggestion = closest(name, names.keys());
  const cure = suggestion === undefined ? "See --help." : `Did you mean --${suggestion}?`;
  throw new FatalError(`Unknown flag ${quote(`--${name}`)}. ${cure}`);
}

function add(given: Map<Flag, Given>, entry: Flag, value: Given): void {
  const earlier = given.get(entry);
  if (earlier !== undefined && !(entry.kind === "setting" && entry.type.merge)) {
    const both = earlier.origin === value.origin ? "" : ` (as ${earlier.origin} and ${value.origin})`;
    throw new FatalError(`--${entry.name} is given twice${both}. Keep one.`);
  }
  given.set(entry, { ...value, earlier });
}

export function fromArguments(table: FlagTable, args: readonly string[]): Map<Flag, Given> {
  const names = byName(table);
  const given = new Map<Flag, Given>();
  const queue = args.map((argument) => argument.trim());
  for (let argument = queue.shift(); argument !== undefined; argument = queue.shift()) {
    // An unset shell variable in a start script leaves an empty argument, which Mesos skips.
    if (argument === "" || argument === "--") continue;
    const [, negation, spelling, inline] = /^--(no-)?([^=]+)(?:=(.*))?$/is.exec(argument) ?? [];
    if (spelling === undefined) {
      throw new FatalError(
        `Unexpected argument ${quote(argument)}. Flags look like --name=value; see --help.`,
      );
    }
    const name = spelling.toLowerCase().replaceAll("-", "_");
    const entry = lookUp(names, name);
    const origin = `--${negation ? "no-" : ""}${name}`;
    if (negation && !isSwitch(entry))
      throw new FatalError(`--${name} takes a value, so it has no --no- form.`);
    if (negation && inline) throw new FatalError(`${origin} takes no value.`);
    const text = isSwitch(entry) ? inline || String(!negation) : (inline ?? takeValue(queue, origin));
    add(given, entry, { origin, text });
  }
  return given;
}

/** Parts a command's operands from its flags and their values. Whatever follows `--` is an operand. */
export function splitOperands(
  table: FlagTable,
  args: readonly string[],
): { operands: string[]; rest: string[] } {
  const names = byName(table);
  const [operands, rest]: [string[], string[]] = [[], []];
  const queue = [...args];
  for (let argument = queue.shift(); argument !== undefined; argument = queue.shift()) {
    if (argument === "--") operands.push(...queue.splice(0));
    else if (!argument.startsWith("-")) operands.push(argument);
    else {
      const entry = names.get(argument.slice(2).toLowerCase().replaceAll("-", "_"));
      rest.push(argument, ...(entry && !isSwitch(entry) ? queue.splice(0, 1) : []));
    }
  }
  return { operands, rest };
}

function takeValue(queue: string[], origin: string): string {
  const next = queue.shift();
  if (next === undefined || next.startsWith("--")) {
    throw new FatalError(`${origin} needs a value, as in ${origin}=VALUE.`);
  }
  return next;
}

/** Variables for flags not in `overridden`. Unknown ones are skipped: other Mesos programs share the prefix. */
export function fromEnvironment(
  table: FlagTable,
  env: Environment,
  overridden: ReadonlyMap<Flag, Given>,
): Map<Flag, Given> {
  const names = byName(table);
  const prefix = table.variablePrefix ?? "MESOS_";
  const given = new Map<Flag, Given>();
  for (const [origin, text] of Object.entries(env)) {
    if (prefix === false || text === undefined || !origin.startsWith(prefix)) continue;
    const entry = names.get(origin.slice(prefix.length).toLowerCase());
    if (entry === undefined || overridden.has(entry)) continue;
    add(given, entry, { origin, text: isSwitch(entry) ? text || "true" : text });
  }
  for (const entry of Object.values(table.settings)) {
    const origin = entry.variables?.find((variable) => env[variable]);
    if (origin !== undefined && !overridden.has(entry) && !given.has(entry)) {
      given.set(entry, { origin, text: env[origin] ?? "" });
    }
  }
  return given;
}
