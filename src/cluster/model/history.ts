/**
 * What is over: ended runs of tasks, how each removal was confirmed, removed frameworks, and operators' changes. It is
 * stored for people to read, and no decision depends on it.
 */

import { History } from "../../collections/history.js";
import { getOrAdd } from "../../collections/sets.js";
import type {
  StoredFramework,
  StoredHistory,
  StoredHistory_Change,
  StoredHistory_Run,
} from "../../wire/generated/registry.js";
import type { FrameworkId } from "../ids.js";
import { sizeOf } from "../validation/size.js";
import type { Confirmation } from "./evidence.js";
import type { Steps } from "./lane.js";
import type { Framework, HistoryEntry, Past, Tenancy } from "./records.js";
import type { State } from "./state.js";
import { erase, store, writable } from "./writable.js";

/** For all frameworks together. Past it, the one that has the most loses its oldest. */
const MAX_HISTORY_SIZE = 64 * 2 ** 20;
/** About what the registry spends on a field, besides its text. */
const BYTES_PER_FIELD = 8;
const MAX_ERASED_PER_TURN = 1000;

type Fields = Omit<StoredHistory, "serial">;

/** The time in microseconds, made to rise even if the clock does not. */
export function nextSerial({ history, nowMs }: State): number {
  writable(history).lastSerial = Math.max(history.lastSerial + 1, Math.floor(nowMs * 1000));
  return history.lastSerial;
}

export function serialSeen({ history }: State, serial: number): void {
  writable(history).lastSerial = Math.max(history.lastSerial, serial);
}

export function newPast({ config }: State): Past {
  const limit = config.maxCompletedTasksPerFramework;
  return {
    runs: new History(limit),
    unlisted: new History(limit),
    releases: new History(Number.POSITIVE_INFINITY),
    removal: undefined,
    size: 0,
  };
}

export function entryOf<Record extends StoredHistory>(record: Record) {
  return { kind: "history", record, size: sizeOf(record, MAX_HISTORY_SIZE, BYTES_PER_FIELD) } as const;
}

function recorded<Own extends Fields>(state: State, fields: Own) {
  const entry = entryOf({ serial: nextSerial(state), ...fields });
  store(state, entry);
  return entry;
}

export function runRecorded(state: State, framework: Framework, run: StoredHistory_Run): void {
  // The rest of a long ACCEPT can be refused after the removal has finished, when the framework's history is closed.
  if (framework.state.name !== "REMOVED") addRun(state, framework.past, recorded(state, { run }));
}

function addRun(state: State, past: Past, entry: HistoryEntry<"run">): void {
  const { refused, returned } = entry.record.run;
  keep(state, past, entry, writable(past)[refused || returned ? "unlisted" : "runs"].add(entry));
}

/** Takes these runs out of the history, and returns them. */
export function runsTaken(state: State, { past }: Framework, isChosen: (run: StoredHistory_Run) => boolean) {
  const taken = writable(past).runs.take(({ record }) => isChosen(record.run));
  for (const entry of taken) forget(state, past, entry);
  return taken.map(({ record }) => record.run);
}

export function releaseRecorded(
  state: State,
  { agent, framework }: Tenancy,
  confirmation: Confirmation,
): void {
  const { hostname } = agent.profile.info;
  const release = { framework_id: framework.id, agent_id: agent.id, hostname, confirmation };
  addRelease(state, framework.past, recorded(state, { release }));
}

function addRelease(state: State, past: Past, entry: HistoryEntry<"release">): void {
  keep(state, past, entry, writable(past).releases.add(entry));
}

export function removalRecorded(state: State, framework: Framework, stored: StoredFramework): void {
  addCompleted(state, framework, recorded(state, { framework: stored }));
}

function addCompleted(state: State, framework: Framework, entry: HistoryEntry<"framework">): void {
  writable(framework.past).removal = entry;
  const oldest = writable(state.frameworks).completed.add(framework);
  keep(state, framework.past, entry, undefined);
  if (oldest) forgetAll(state, oldest.past);
}

/** The framework's removal is reopened. Returns what it was, if the history still has that. */
export function completedTaken(state: State, id: FrameworkId): Framework | undefined {
  const earlier = state.frameworks.completed.findLast((framework) => framework.id === id);
  if (!earlier?.past.removal) return undefined;
  writable(state.frameworks).completed.take((framework) => framework === earlier);
  forget(state, earlier.past, earlier.past.removal);
  writable(earlier.past).removal = undefined;
  return earlier;
}

export function changeRecorded(state: State, change: StoredHistory_Change): void {
  addChange(state, recorded(state, { change }));
}

function addChange(state: State, entry: HistoryEntry<"change">): void {
  const oldest = writable(state.history).changes.add(entry);
  if (oldest) expire(state, oldest);
}

function keep(state: State, past: Past, entry: HistoryEntry, displaced: HistoryEntry | undefined): void {
  writable(past).size += entry.size;
  writable(state.history).size += entry.size;
  if (displaced) forget(state, past, displaced);
}

function forget(state: State, past: Past, entry: HistoryEntry): void {
  writable(past).size -= entry.size;
  writable(state.history).size -= entry.size;
  expire(state, entry);
}

function forgetAll(state: State, past: Past): void {
  const { runs, unlisted, releases, removal } = past;
  for (const list of [runs, unlisted, releases, removal ? [removal] : []])
    for (const entry of list) forget(state, past, entry);
}

function expire({ turn, history }: State, entry: HistoryEntry): void {
  // One that is of this turn has not been written.
  if (!writable(turn).changed.delete(entry)) (history.expired as HistoryEntry[]).push(entry);
}

/** At the end of each turn. */
export function historyTrimmed(state: State): void {
  const { history, frameworks } = state;
  while (history.size > MAX_HISTORY_SIZE) {
    const largest = [...frameworks.values(), ...frameworks.completed].reduce((a, b) =>
      b.past.size > a.past.size ? b : a,
    );
    const past = writable(largest.past);
    const serialOf = ({ oldest }: History<HistoryEntry>) => oldest?.record.serial ?? Number.MAX_VALUE;
    const list = [past.runs, past.unlisted, past.releases].reduce((a, b) =>
      serialOf(b) < serialOf(a) ? b : a,
    );
    const oldest = list.takeOldest();
    if (oldest) forget(state, past, oldest);
    else {
      writable(frameworks).completed.take((framework) => framework === largest);
      forgetAll(state, past);
    }
  }
  for (const entry of (history.expired as HistoryEntry[]).splice(-MAX_ERASED_PER_TURN)) erase(state, entry);
}

/**
 * After the frameworks have been loaded. What belongs to none, or is past a limit that has been lowered, expires.
 * @param completedOf Makes a REMOVED framework, which is in no table.
 */
export function* historyRecovered(
  state: State,
  entries: HistoryEntry[],
  completedOf: (stored: StoredFramework, removedMs: number) => Framework,
): Steps {
  const unclaimed = new Map<string, HistoryEntry[]>();
  const claim = ({ id, past }: Framework) => {
    for (const entry of unclaimed.get(id) ?? []) {
      if (entry.record.run) addRun(state, past, entry as HistoryEntry<"run">);
      else addRelease(state, past, entry as HistoryEntry<"release">);
    }
    unclaimed.delete(id);
  };
  for (const entry of entries.sort((a, b) => a.record.serial - b.record.serial)) {
    yield;
    const { serial, run, release, change, framework: stored } = entry.record;
    const owner = run?.task.framework_id.value ?? release?.framework_id;
    serialSeen(state, serial);
    if (owner !== undefined) getOrAdd(unclaimed, owner, () => []).push(entry);
    else if (change) addChange(state, entry as HistoryEntry<"change">);
    else if (stored) {
      const framework = completedOf(stored, serial / 1000);
      claim(framework);
      addCompleted(state, framework, entry as HistoryEntry<"framework">);
    }
  }
  for (const framework of state.frameworks.values()) claim(framework);
  for (const entry of [...unclaimed.values()].flat()) expire(state, entry);
}
