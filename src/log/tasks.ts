/** The words in which the master and the agent log what becomes of a task. The core uses them, so they are pure. */

import type { TaskState, TaskStatus } from "../wire/generated/mesos.js";

type News = Pick<TaskStatus, "state" | "healthy" | "message">;

/** Each headline has a limit of its own, so that no flood of ordinary ends hides a failure. */
const ENDS: Partial<Record<TaskState, string>> = {
  TASK_FINISHED: "Task finished",
  TASK_KILLED: "Task killed",
  TASK_FAILED: "Task failed",
  TASK_ERROR: "Task refused",
};

export const LAUNCH_LINE = "Task launched";

export function endLine({ state, healthy, message }: News): string {
  const isUnhealthy = state === "TASK_KILLED" && healthy === false;
  return withCause(isUnhealthy ? "Task killed as unhealthy" : (ENDS[state] ?? "Task lost"), message);
}

export function healthLine({ healthy, message }: News): string {
  return withCause(healthy ? "Task is healthy" : "Task is unhealthy", message);
}

export function withCause(headline: string, cause: string | undefined): string {
  return cause ? `${headline}: ${cause}` : headline;
}
