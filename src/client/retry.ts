import { setTimeout as sleep } from "node:timers/promises";
import { MasterError } from "./errors.js";

const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 15_000;

/** The pause doubles up to Mesos's advised limit, and is jittered to spread a crowd. */
export function pauseBeforeRetry(failures: number, signal?: AbortSignal): Promise<void> {
  const pauseMs = Math.min(FIRST_RETRY_MS * 2 ** failures, MAX_RETRY_MS);
  return sleep(pauseMs * (0.5 + Math.random() / 2), undefined, { signal });
}

/** Whether the same request may succeed later: no master answered, or none leads yet. */
export function mayPass(error: unknown): error is MasterError {
  return error instanceof MasterError && (error.status === undefined || error.status >= 500);
}
