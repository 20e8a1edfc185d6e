/** What has become of a task. */

import { formatState, shortened } from "../format.js";
import type { TaskEvent, TaskRow } from "../shapes.js";

/** `Failed: Command exited with status 1` */
export function describeStatus({ state, message, reason, healthy }: Omit<TaskEvent, "at">): string {
  const name = formatState(state).replace(/^./, (first) => first.toUpperCase());
  const health = healthy === undefined ? "" : healthy ? ", healthy" : ", unhealthy";
  return `${name}${health}${message ? `: ${shortened(message, 1000)}` : ""}${reason ? ` (${formatState(reason)})` : ""}`;
}

export function killWarning({ executor_id }: TaskRow): string {
  const group = executor_id === undefined ? "" : " If it is one of a task group, the others are killed too.";
  return `Its framework is told, and may start another.${group}`;
}

/** What is worth knowing of a task besides its state. */
export function marksOf({ state, live, healthy, stopping, refused }: TaskRow): string[] {
  const marks = {
    HEALTHY: live && healthy === true,
    UNHEALTHY: healthy === false,
    STOPPING: stopping && state !== "TASK_KILLING",
    REFUSED: refused,
  };
  return Object.entries(marks).flatMap(([mark, applies]) => (applies ? mark : []));
}

/** Why it ended or is unhealthy. Nothing if all is well. */
export function causeOf({ live, state, healthy, history }: TaskRow): string | undefined {
  const isWell = live ? healthy !== false : state === "TASK_FINISHED";
  const last = isWell ? undefined : history.findLast((event) => event.state === state);
  const reason = last?.reason && formatState(last.reason);
  // The message of a kill tells only how the process ended.
  return last?.message && reason && state === "TASK_KILLED"
    ? `${last.message} (${reason})`
    : last?.message || reason;
}
