import { setTimeout as sleep } from "node:timers/promises";
import { isRefusal, MasterError } from "./errors.js";
import type { LeaderWatch } from "./leader.js";

const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 15_000;

/** The pause doubles up to Mesos's advised limit, and is jittered to spread a crowd. */
function pauseBeforeRetry(failures: number, signal: AbortSignal): Promise<void> {
  const pauseMs = Math.min(FIRST_RETRY_MS * 2 ** failures, MAX_RETRY_MS);
  return sleep(pauseMs * (0.5 + Math.random() / 2), undefined, { signal });
}

/** Whether the same request may succeed later: no master answered, or none leads yet. */
export function mayPass(error: unknown): error is MasterError {
  return error instanceof MasterError && (error.status === undefined || error.status >= 500);
}

/** Tries until it succeeds, is refused or has `ended`. An election cuts an attempt short, and the pauses begin anew. */
export async function retryAtLeader<T>(
  leader: LeaderWatch,
  ended: AbortSignal,
  attempt: (url: URL, signal: AbortSignal, deposed: AbortSignal) => Promise<T>,
): Promise<T> {
  for (let failures = 0; ; failures++) {
    const { url, deposed } = leader;
    const signal = AbortSignal.any([ended, deposed]);
    try {
      await pauseBeforeRetry(failures, signal);
      return await attempt(url, signal, deposed);
    } catch (error) {
      // A stock master listens before it has set up its routes.
      const isStarting = isRefusal(error, 404);
      if (ended.aborted || !(deposed.aborted || isStarting || mayPass(error))) throw error;
      if (deposed.aborted) failures = -1;
    }
  }
}
