/** What `holdfast export` carries from Holdfast to Mesos, and the file in which that outlasts it. */

import { readFile } from "node:fs/promises";
import { Operator } from "../client/operator.js";
import type { Credential } from "../flags/credentials.js";
import { EVERY_ROW } from "../reports/shapes.js";
import { replaceFile } from "../system/disk.js";
import { errorCode, fatal } from "../system/errors.js";
import { Call } from "../wire/generated/master.js";
import { fromJsonValue, parseJson, stringifyJson, toJsonValue } from "../wire/json.js";
import { type Setting, type Settings, settingsOf } from "./settings.js";
import { survey } from "./survey.js";

const FORMAT = 1;

export interface Saved {
  readonly savedAt: string;
  readonly settings: Settings;
  /** The names of those that Mesos has taken. They are never made again, since they may have been undone on purpose. */
  readonly applied: Set<string>;
  /** The pids of the agents that were connected, by id. */
  readonly agents: Readonly<Record<string, string>>;
  /** The ids of frameworks whose removal began while the command waited. */
  readonly removing: readonly string[];
  /** The names of v0 frameworks, by id. */
  readonly drivers: Readonly<Record<string, string>>;
}

export async function takeFromHoldfast(master: string, credential: Credential | undefined): Promise<Saved> {
  const savedAt = new Date().toISOString();
  const found = await survey(master, credential);
  const { rows } = await new Operator({ master, credential }).agents({ limit: EVERY_ROW });
  // The report has no drain's terms, so an agent that is away is only deactivated.
  const others = rows.map(({ id, state, service }) => ({
    id,
    deactivated: service !== undefined,
    isGone: state === "GONE",
  }));
  const connected = new Set(rows.filter(({ state }) => state === "CONNECTED").map(({ id }) => id));
  const agents = (found.agents.agents ?? []).map(
    ({ agent_info, pid = "" }) => [agent_info.id?.value ?? "", pid] as const,
  );
  const frameworks = (found.frameworks.frameworks ?? []).map(
    ({ framework_info: { id, name } }) => [id?.value ?? "", name] as const,
  );
  return {
    savedAt,
    settings: settingsOf(found, others),
    applied: new Set(),
    agents: Object.fromEntries(agents.filter(([id]) => connected.has(id))),
    removing: [...found.removingIds],
    drivers: Object.fromEntries(frameworks.filter(([id]) => found.driverPids.has(id))),
  };
}

export async function writeSaved(file: string, saved: Saved): Promise<void> {
  const settings = Array.from(saved.settings, ([name, call]) => [name, toJsonValue(Call, call)]);
  const text = stringifyJson({
    holdfast_export_format: FORMAT,
    ...saved,
    settings,
    applied: [...saved.applied],
  });
  await replaceFile(file, `${text}\n`).catch((error: unknown) => {
    throw fatal(`Cannot write ${file}`, error);
  });
}

/** Nothing if there is no such file. */
export async function readSaved(file: string): Promise<Saved | undefined> {
  type Stored = Omit<Saved, "settings" | "applied"> & {
    holdfast_export_format: number;
    settings: [string, unknown][];
    applied: string[];
  };
  try {
    const { holdfast_export_format, settings, applied, ...rest } = parseJson(
      await readFile(file, "utf8"),
    ) as Stored;
    if (holdfast_export_format !== FORMAT)
      throw new Error("this release of holdfast export did not write it");
    const calls = settings.map(([name, call]) => [name, fromJsonValue(Call, call) as Setting] as const);
    return { ...rest, settings: new Map(calls), applied: new Set(applied) };
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    throw fatal(`Cannot use ${file}`, error);
  }
}
