/** Turns what a master says into the lines of a case. */
import { isList, isObject, type Json } from "../replay/recording.js";
import { FORMER, type Names } from "./names.js";
import { at, isResource, resourceText } from "./resource-text.js";

/** That they are there is shown, but not their values. */
const VOLATILE = /^(timestamp|.*_time(_seconds)?|.*uuid|port|build_.*|master_info|leader_info|message)$/;

/** Schedulers match on these. */
const EXACT_MESSAGES = ["Framework has been removed", "Framework failed over"];

const ORDERED = ["statuses", "reservations", "range", "windows", "machine_ids"];

/** Without what differs from run to run, and with the script's short forms. */
export function compact(value: Json, names: Names, key = "", isOrdered = false): Json {
  if (typeof value === "string") return names.within(value);
  if (isResource(value)) return names.within(resourceText(value));
  if (isList(value)) {
    const items = value
      .map((item) => compact(item, names, "", isOrdered))
      .filter((item) => !textOf(item).includes(FORMER));
    if (!isOrdered && !ORDERED.includes(key)) items.sort((a, b) => textOf(a).localeCompare(textOf(b), "en"));
    return value.length > 0 && value.every(isResource) ? items.join(";") : items;
  }
  if (!isObject(value)) return value;
  const entries = Object.entries(value)
    .map(([name, member]): [string, Json] => {
      const isVolatile = VOLATILE.test(name) && !isShownAnyway(name, member);
      return [names.within(name), isVolatile ? "…" : compact(member, names, name, isOrdered)];
    })
    .filter(([, member]) => !isList(member) || member.length > 0)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const [only] = entries;
  return entries.length === 1 && only?.[0] === "value" ? only[1] : Object.fromEntries(entries);
}

function isShownAnyway(name: string, member: Json): boolean {
  return name === "message" && (typeof member !== "string" || EXACT_MESSAGES.includes(member));
}

export function textOf(value: Json | undefined): string {
  if (value === undefined) return "none";
  if (isList(value)) return `[${value.map(textOf).join(", ")}]`;
  if (!isObject(value)) return value === "" ? '""' : String(value);
  return `{${Object.entries(value)
    .map(([key, member]) => `${key}: ${textOf(member)}`)
    .join(", ")}}`;
}

/** Follows a selector such as `frameworks[name=f1].tasks.{id,state}`, through any lists on the way. */
export function select(value: Json | undefined, selector: string): Json[] {
  if (value === undefined) return [];
  if (isList(value)) return value.flatMap((item) => select(item, selector));
  if (selector === "") return [value];
  if (selector.startsWith("{")) {
    const picks = (selector.slice(1, -1).match(/(?:\{[^}]*\}|[^,])+/g) ?? []).flatMap((path) => {
      const found = select(value, path);
      return found.length === 0 ? [] : [[path.replace(/\.\{.*/, ""), found.length === 1 ? found[0] : found]];
    });
    return [Object.fromEntries(picks)];
  }
  const [, key = "", test, wanted, rest = ""] = /^([^.[]+)(?:\[(.+?)=(.*?)\])?\.?(.*)$/.exec(selector) ?? [];
  if (key === "keys") return [Object.keys(Object(value)).join(" ")];
  const members = select(at(value, key), "");
  const passes = (member: Json) => !test || select(member, test).some((found) => textOf(found) === wanted);
  return select(members.filter(passes), rest);
}

/** One line for each thing that is found. */
export function selectedLines(value: Json, selectors: readonly string[]): string[] {
  return selectors.flatMap((selector) => {
    const label = selector
      .replace(/\.?\{.*/, "")
      .split(".")
      .at(-1);
    const found = select(value, selector);
    return (found.length > 0 ? found : [undefined]).map((each) =>
      `${label}: ${textOf(each)}`.replace(/^: /, ""),
    );
  });
}
