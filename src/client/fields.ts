import { closest } from "../flags/suggest.js";

/** An id as a report gives it, or as a message does. */
export type Id = string | { readonly value: string };

/** A query in which each id can have either form. */
export type WithIds<Query> = {
  readonly [Name in keyof Query]: string extends Query[Name] ? Query[Name] | Id : Query[Name];
};

/** Gives the value to use, or throws a `TypeError` that begins with `path`. */
type Check<T = unknown> = (given: unknown, path: string) => T;

/** One for each field, so the compiler asks for a check when a field is added. */
export type Checks<T> = Readonly<Record<keyof T, Check | { readonly required: Check }>>;

/** It names only the type of what was given, which may be a secret. */
export function mustBe(path: string, expected: string, given: unknown): TypeError {
  return new TypeError(`${path} must be ${expected}, but is ${typeOf(given)}.`);
}

function typeOf(given: unknown): string {
  if (given === undefined || given === null || Number.isNaN(given)) return String(given);
  const name = Object.prototype.toString.call(given).slice("[object ".length, -1);
  return `${/^[AEIO]/.test(name) ? "an" : "a"} ${name}`;
}

/** Not a list, a Map or a Promise, each of which would pass for an object with no fields. */
export function isRecord(given: unknown): given is Readonly<Record<string, unknown>> {
  return Object.prototype.toString.call(given) === "[object Object]";
}

export function unknownField(path: string, name: string, known: readonly string[]): TypeError {
  const plain = (word: string) => word.toLowerCase().replaceAll("_", "").replace("slave", "agent");
  const byPlainName = new Map(known.map((each) => [plain(each), each]));
  const meant = byPlainName.get(closest(plain(name), byPlainName.keys()) ?? "");
  const cure = meant ? `Did you mean '${meant}'?` : `It has ${known.join(", ") || "none"}.`;
  return new TypeError(`${path} has no field '${name}'. ${cure}`);
}

function checkThat<T>(expected: string, isRight: (given: unknown) => given is T): Check<T> {
  return (given, path) => {
    if (!isRight(given)) throw mustBe(path, expected, given);
    return given;
  };
}

export const string = checkThat("a string", (given) => typeof given === "string");
export const boolean = checkThat("true or false", (given) => typeof given === "boolean");
export const number = checkThat("a number", (given): given is number => Number.isFinite(given));
export const callback = checkThat("a function", (given) => typeof given === "function");
export const signal = checkThat("an AbortSignal", (given) => given instanceof AbortSignal);
export const record = checkThat("an object", isRecord);

/** A string, or an id that holds one. */
export const text: Check<string> = (given, path) =>
  string(isRecord(given) && Object.keys(given).join() === "value" ? given.value : given, path);

export function oneOf(...words: readonly string[]): Check<string> {
  return (given, path) => {
    const word = string(given, path);
    if (!words.includes(word)) throw new TypeError(`${path} must be ${words.join(" or ")}, not '${word}'.`);
    return word;
  };
}

/** A copy with each id as a string. A field that is undefined counts as unset, and is left out. */
export function checked<T extends object>(given: T, path: string, checks: Checks<NoInfer<T>>): T {
  const fields = record(given, path);
  const stray = Object.keys(fields).find((name) => !Object.hasOwn(checks, name));
  if (stray !== undefined) throw unknownField(path, stray, Object.keys(checks));
  const copy: Record<string, unknown> = {};
  for (const [name, check] of Object.entries<Checks<T>[keyof T]>(checks)) {
    if (typeof check === "object") copy[name] = check.required(fields[name], `${path}.${name}`);
    else if (fields[name] !== undefined) copy[name] = check(fields[name], `${path}.${name}`);
  }
  return copy as T;
}

/** A checked query, as the parameters of a URL or a form. */
export function formOf(fields: object): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return String(new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)])));
}
