import { describeError, errorCode, FatalError, fatal } from "../system/errors.js";
import { isOpenToOthers, readFlagFile, withoutFileScheme } from "./file.js";
import { fromArguments, fromEnvironment, type Given, quote } from "./sources.js";
import type { ConfigOf, Environment, FlagTable, Setting, Unsupported } from "./table.js";
import type { ValueType } from "./values.js";

export interface ParsedFlags<Config> {
  readonly config: Config;
  /** A line for each flag that was accepted but has no effect, or needs attention, for the log. */
  readonly notices: readonly string[];
}

/** Reads flags as Mesos does; an argument wins over a variable. Throws a `FatalError` that names the cure. */
export function parseFlags<Table extends FlagTable>(
  table: Table,
  args: readonly string[],
  env: Environment = {},
): ParsedFlags<ConfigOf<Table>> {
  const typed = fromArguments(table, args);
  const given = new Map([...typed, ...fromEnvironment(table, env, typed)]);

  const notices: string[] = [];
  for (const [entry, value] of given) {
    if (entry.kind === "ignored") notices.push(`${value.origin} has no effect: ${entry.reason}.`);
    if (entry.kind === "refused" && !isHarmless(entry, value.text)) throw refusal(value.origin, entry.reason);
  }

  const values: Record<string, unknown> = {};
  const flags: Record<string, string> = {};
  for (const [key, entry] of Object.entries(table.settings)) {
    const isUnset = entry.mayBeEmpty && given.get(entry)?.text === "";
    const source = (isUnset ? undefined : given.get(entry)) ?? defaultOf(entry);
    const loaded =
      source &&
      (entry.type.files === "secret" ? loadSecret(entry.type, source, notices) : load(entry.type, source));
    values[key] = loaded?.value;
    if (loaded) flags[entry.name] = entry.type.isSwitch ? String(loaded.value) : loaded.text;
  }
  return { config: { ...values, ...table.readVariables?.(env, notices), flags } as ConfigOf<Table>, notices };
}

function defaultOf(entry: Setting<unknown>): Given | undefined {
  if (entry.required)
    throw new FatalError(`--${entry.name}=${entry.type.placeholder} is required. ${entry.help}`);
  return entry.default === undefined ? undefined : { origin: `--${entry.name}`, text: entry.default };
}

function load<T>(type: ValueType<T>, given: Given): { value: T; text: string } {
  const { value, text } = loadOne(type, given);
  if (!given.earlier || !type.merge) return { value, text };
  return { value: type.merge(load(type, given.earlier).value, value), text };
}

function loadOne<T>(type: ValueType<T>, given: Given): { value: T; text: string } {
  const file = fileNamedBy(type, given.text);
  let text = given.text;
  try {
    if (file !== undefined) text = readFlagFile(file);
  } catch (error) {
    throw fatal(`${given.origin} cannot be read from ${JSON.stringify(file)}`, error);
  }
  const whole = text;
  if (file !== undefined) text = text.trim();
  const shown = type.redact?.(text) ?? text;
  try {
    // JSON keeps its blank lines, so that an error's line number is the editor's.
    return { value: type.parse(type.files === "also-bare-paths" ? whole : text), text: shown };
  } catch (error) {
    const place = file === undefined ? "" : ` (from ${JSON.stringify(file)})`;
    const cause = describeError(error).replace(/\s+/g, " ");
    throw new FatalError(`${given.origin} cannot be ${quote(shown)}${place}: ${cause}`, { cause: error });
  }
}

/** The text that stands for a secret value is its file's path. */
function loadSecret<T>(type: ValueType<T>, given: Given, notices: string[]): { value: T; text: string } {
  const file = withoutFileScheme(given.text);
  let text: string;
  try {
    text = readFlagFile(file);
  } catch (error) {
    // What does not look like a path may be the secret itself.
    if (/[\s{:]/.test(file) && errorCode(error)) {
      throw new FatalError(`${given.origin} must be the path of a readable file (${errorCode(error)}).`);
    }
    throw fatal(`${given.origin} cannot be read from ${JSON.stringify(file)}`, error);
  }
  if (isOpenToOthers(file)) {
    notices.push(
      `${given.origin} names ${JSON.stringify(file)}, which is open to every user. Run chmod o-rwx on it.`,
    );
  }
  try {
    return { value: type.parse(text), text: given.text };
  } catch (error) {
    throw fatal(`${given.origin} cannot use ${JSON.stringify(file)}`, error);
  }
}

function fileNamedBy(type: ValueType<unknown>, text: string): string | undefined {
  if (type.files === "never") return undefined;
  if (text.startsWith("file://")) return text.slice("file://".length);
  return type.files === "also-bare-paths" && text.startsWith("/") ? text : undefined;
}

function isHarmless(entry: Unsupported, text: string): boolean {
  if (!entry.isSwitch) return entry.harmless?.includes(text) ?? false;
  const spelled = text === "0" ? "false" : text === "1" ? "true" : text;
  return (entry.harmless ?? ["false"]).includes(spelled);
}

/** Never shows the value: it may be a credential. */
function refusal(origin: string, reason: string): FatalError {
  return new FatalError(`${origin} is not supported: ${reason}. Remove it to start without it.`);
}
