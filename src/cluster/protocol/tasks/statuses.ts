/** Statuses that the master makes itself. */

import { amended } from "../../../resources/amended.js";
import type { TaskState, TaskStatus, TaskStatus_Reason } from "../../../wire/generated/mesos.js";
import type { Task } from "../../model/records.js";
import type { State } from "../../model/state.js";

/** What the master has to say about a task. */
export interface Verdict {
  readonly state: TaskState;
  readonly reason: TaskStatus_Reason;
  readonly message: string;
}

export const KILLED_DURING_LAUNCH: Verdict = {
  state: "TASK_KILLED",
  reason: "REASON_TASK_KILLED_DURING_LAUNCH",
  message: "The task was killed before its launch left the master",
};

/** A status from the master about a task that it may have no record of. It has no UUID, and is sent once. */
export function statusAbout(
  state: State,
  { task_id, agent_id }: Pick<TaskStatus, "task_id" | "agent_id">,
  { state: taskState, reason, message }: Verdict,
): TaskStatus {
  const timestamp = state.nowMs / 1000;
  return { task_id, agent_id, state: taskState, reason, message, source: "SOURCE_MASTER", timestamp };
}

export function masterStatus(state: State, { description }: Task, verdict: Verdict): TaskStatus {
  const status = statusAbout(state, description, verdict);
  return description.executor_id ? amended(status, { executor_id: description.executor_id }) : status;
}

/** The same, with what the agent last said of the task's health and container. */
export function detailedStatus(state: State, task: Task, verdict: Verdict): TaskStatus {
  const { statuses } = task;
  const last = statuses.at(-1);
  return amended(masterStatus(state, task, verdict), {
    healthy: last?.healthy,
    check_status: last?.check_status,
    container_status: statuses.findLast((status) => status.container_status)?.container_status,
  });
}
