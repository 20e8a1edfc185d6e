/** What the log says of tasks. Whoever writes it bounds its rate. */

import { endLine, healthLine } from "../../log/tasks.js";
import type { TaskStatus } from "../../wire/generated/mesos.js";
import { isTerminal } from "../../wire/meanings.js";
import { isClaimed } from "./claim.js";
import type { Task } from "./records.js";
import type { State } from "./state.js";

const CAUSE_FOLLOWS = "Task ended: its agent gives the cause once the earlier updates are acknowledged";

export function logTask(
  { turn }: State,
  { id, description, tenancy: { agent, framework } }: Task,
  message: string,
  status?: Pick<TaskStatus, "state" | "reason">,
): void {
  turn.logTask(message, {
    task: id,
    taskName: description.name,
    state: status?.state,
    reason: status?.reason,
    framework: framework.id,
    name: framework.info.name,
    agent: agent.id,
    hostname: agent.profile.info.hostname,
    principal: turn.principal,
  });
}

/** Tells what is new in an agent's word. It repeats each update, and its latest state can be ahead of the update. */
export function logReport(
  state: State,
  task: Task,
  before: TaskStatus | undefined,
  wasClaimed: boolean,
): void {
  const status = task.statuses.at(-1);
  if (status && isTerminal(status.state) && !isClaimed(task)) {
    // One that finished has no cause to wait for, so it was logged as its claim ended.
    const isNews = wasClaimed || (before?.state !== status.state && status.state !== "TASK_FINISHED");
    if (isNews) logTask(state, task, endLine(status), status);
    return;
  }
  if (status?.healthy !== undefined && status.healthy !== before?.healthy)
    logTask(state, task, healthLine(status));
  if (wasClaimed && !isClaimed(task)) {
    const end = { state: task.state };
    logTask(state, task, task.state === "TASK_FINISHED" ? endLine(end) : CAUSE_FOLLOWS, end);
  }
}
