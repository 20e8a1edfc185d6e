/** Turns the flags that a Mesos master shows into those to start Holdfast with. */

import { readFlagFile, withoutFileScheme } from "../../flags/file.js";
import { parseFlags } from "../../flags/parse.js";
import { flagsOf } from "../../flags/table.js";
import { MASTER_FLAGS } from "../../master/flags.js";
import { describeError, errorCode } from "../../system/errors.js";
import type { Findings } from "./findings.js";

/** Mesos shows these whether or not they were given, or they are about its own files. */
const LEFT_OUT = ["help", "version", "work_dir", "webui_dir", "registry"];

/** Mesos shows these as it understood them, in protobuf's text format. */
const AS_TEXT = ["acls", "rate_limits", "firewall_rules"];

const UNREADABLE = ["ENOENT", "EACCES"];

/** Only those that Holdfast takes, and that are not at their defaults. */
export function carriedFlags(
  shown: Readonly<Record<string, string>>,
  findings: Findings,
): Map<string, string> {
  const carried = new Map<string, string>();
  for (const [name, text] of Object.entries(shown)) {
    const entry = flagsOf(MASTER_FLAGS).find((each) => each.name === name || each.alias === name);
    if (LEFT_OUT.includes(name) || entry?.kind === "ignored") continue;
    if (entry?.kind === "setting" && text === entry.default) continue;
    const value = asTyped(name, text);
    if (check(name, value, findings) && entry?.kind === "setting") carried.set(entry.name, value);
  }
  const inline = AS_TEXT.filter((name) => carried.has(name));
  if (inline.length > 0) {
    findings.unseen.push(
      `Mesos does not say which files --${inline.join(", --")} came from, so the command has their rules as Mesos understood them. To check and use a file, add -- --${inline[0]}=FILE.`,
    );
  }
  return carried;
}

/** Returns whether the flag can be given. */
export function check(name: string, value: string, findings: Findings): boolean {
  try {
    parseFlags(MASTER_FLAGS, [`--${name}=${value}`]);
    if (name === "whitelist" && value !== "*") readFlagFile(withoutFileScheme(value));
    return true;
  } catch (error) {
    const isElsewhere = [error, (error as Error).cause].some((each) =>
      UNREADABLE.includes(errorCode(each) ?? ""),
    );
    if (isElsewhere) findings.unseen.push(`The file of --${name}, ${value}, cannot be read from here.`);
    else findings.blockers.push(describeError(error));
    return isElsewhere;
  }
}

function asTyped(name: string, text: string): string {
  if (AS_TEXT.includes(name)) return JSON.stringify(fromTextFormat(text));
  if (name === "fair_sharing_excluded_resource_names") return text.replace(/[{} ]/g, "");
  return name === "zk" && text.startsWith("/") ? `file://${text}` : text;
}

/** It has a field on each line. Mesos's JSON takes one value for a list, so no schema is needed. */
function fromTextFormat(text: string): object {
  const root: Record<string, unknown> = {};
  const open = [root];
  for (const line of text.split("\n").map((each) => each.trim())) {
    const [, name, scalar] = /^(\w+)(?:: (.*)| \{)$/.exec(line) ?? [];
    const holder = open.at(-1) ?? root;
    if (line === "}") open.pop();
    if (name === undefined) continue;
    const value = scalar === undefined ? open[open.push({}) - 1] : scalarOf(scalar);
    holder[name] = name in holder ? [holder[name], value].flat() : value;
  }
  return root;
}

function scalarOf(text: string): unknown {
  if (!text.startsWith('"')) return /^[A-Z]/.test(text) ? text : JSON.parse(text);
  const escapes: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" };
  const bytes = text
    .slice(1, -1)
    .replace(/\\(?:(\d{3})|(.))/g, (_, octal, other) =>
      octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (escapes[other] ?? other),
    );
  return Buffer.from(bytes, "latin1").toString();
}
