/** Processes that an earlier agent started here and no checkpoint tells of, as after the work directory was removed. */

import { realpathSync, statSync } from "node:fs";
import { addTo } from "../../collections/sets.js";
import type { Logger } from "../../log/logger.js";
import { FatalError, fatal, unlessItFails } from "../../system/errors.js";
import { type Checkpoints, checkpointDirectoryOf } from "../checkpoint/store.js";
import { workDirOf } from "../tasks/sandbox.js";
import { Supervisor } from "./supervisor.js";
import type { ProcessSource } from "./table.js";
import type { ProcessWatcher } from "./watcher.js";

/** When its oldest process started, by the id of each run. */
export type UnrecordedRuns = ReadonlyMap<string, number>;

/** No wrapper is known, and no exit status is wanted. */
const NO_WRAPPER = { pid: -1, boot_id: "", launched_at_ms: 0 };

/**
 * A run is this agent's if its sandbox is, or was, in this work directory. The evidence is what a live process
 * itself bears, so a reused pid misleads nothing. The caller holds the directory, and has not yet opened its store.
 */
export function findUnrecordedRuns(
  workDir: string,
  { executors, tasks }: Checkpoints,
  processes: ProcessSource,
): UnrecordedRuns {
  const recorded = new Set([...executors, ...tasks].map(({ run }) => run?.id));
  const runs = new Map<string, number>();
  const runsByHome = new Map<string, Set<string>>();
  try {
    const isHere = testForWorkDir(workDir, processes);
    for (const { pid, start, runId } of processes.list(0)) {
      if (runId === undefined || recorded.has(runId)) continue;
      const homes = processes.sandboxesOf(pid).flatMap((sandbox) => workDirOf(sandbox, runId) ?? []);
      if (!homes.some((home) => isHere(home, pid))) continue;
      runs.set(runId, Math.min(start, runs.get(runId) ?? start));
      for (const home of homes) if (!isHere(home, pid)) addTo(runsByHome, home, runId);
    }
    // The directory was moved. An agent that runs in its new place has taken its tasks over.
    for (const [home, runIds] of runsByHome) {
      if (processes.holderOf(checkpointDirectoryOf(home)) !== undefined)
        for (const runId of runIds) runs.delete(runId);
    }
    if (runs.size > 0) refuseIfStillInUse(workDir, processes);
  } catch (error) {
    throw error instanceof FatalError
      ? error
      : fatal("Cannot look for the processes of earlier tasks", error);
  }
  return runs;
}

/** Resolves when all their processes are gone. */
export async function endUnrecordedRuns(
  runs: UnrecordedRuns,
  graceMs: number,
  watcher: ProcessWatcher,
  log: Logger,
): Promise<void> {
  if (runs.size === 0) return;
  log.warn({ runs: runs.size }, "Stopping earlier tasks that have no checkpoint, before registering");
  const end = ([id, process_start]: [string, number]) =>
    new Promise<void>((onGone) => {
      const run = { ...NO_WRAPPER, id, process_start };
      new Supervisor({ run, exitFile: "", leftoverGraceMs: graceMs, watcher, log, onAlive() {}, onGone });
    });
  await Promise.all(Array.from(runs, end));
}

/** An agent in a container can have another directory under the same path, so a path counts only if it leads nowhere. */
function testForWorkDir(workDir: string, processes: ProcessSource) {
  const own = statSync(workDir, { bigint: true });
  const names = [workDir, realpathSync(workDir)];
  return (path: string, pid: number): boolean => {
    const seen = unlessItFails(() => statSync(processes.rootOf(pid) + path, { bigint: true }));
    return seen?.nlink ? seen.dev === own.dev && seen.ino === own.ino : names.includes(path);
  };
}

/** The lock went with the directory, so it has not kept this agent out. */
function refuseIfStillInUse(workDir: string, processes: ProcessSource): void {
  const holder = processes.holderOf(checkpointDirectoryOf(realpathSync(workDir)));
  if (holder === undefined) return;
  throw new FatalError(
    `The work directory ${workDir} was removed while process ${holder} runs tasks in it. Stop that agent, or use another --work_dir.`,
  );
}
