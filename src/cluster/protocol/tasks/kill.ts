import type { KillPolicy } from "../../../wire/generated/mesos.js";
import type { Call_Kill } from "../../../wire/generated/scheduler.js";
import type { Sight } from "../../access/sight.js";
import { taskIdOf } from "../../ids.js";
import { ACCEPTED, type OperatorCommand, type Outcome, refuse } from "../../inputs.js";
import { isClaimed } from "../../model/claim.js";
import type { Framework, Task } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { isCondemned, killRequested } from "../../model/task.js";
import { logTask } from "../../model/task-log.js";
import { send } from "../agents/link.js";
import { drop } from "../drop.js";
import { cancelLaunch } from "./outbox.js";
import { answerFor } from "./reconciliation.js";
import { KILLED_DURING_LAUNCH } from "./statuses.js";

export function kill(state: State, framework: Framework, call: Call_Kill): void {
  const withId = framework.tasks.get(taskIdOf(call.task_id)) ?? [];
  const meant = withId.filter(({ tenancy }) => !call.agent_id || tenancy.agent.id === call.agent_id.value);
  if (meant.length === 0 && withId.some((task) => !task.loss)) {
    const fields = { framework: framework.id, task: call.task_id.value, agent: call.agent_id?.value };
    drop(state, "schedulerCall", "the task to kill is on another agent", fields);
    return;
  }
  // No agent will answer for a task that is unknown or out of reach, so the master does.
  if (meant.every((task) => task.loss)) answerFor(state, framework, call);
  for (const task of meant) {
    if (isClaimed(task) && !task.kill) logTask(state, task, "Task is to be killed: its scheduler asked");
    killTask(state, task, call.kill_policy);
  }
}

/** As if its framework had asked, which hears of the end from the agent like any other. */
export function killForOperator(
  state: State,
  { frameworkId, taskId, agentId, run }: Extract<OperatorCommand, { type: "killTask" }>,
  sight: Sight,
): Outcome {
  const withId = state.frameworks.get(frameworkId)?.tasks.get(taskId) ?? [];
  const [task, another] = withId.filter(
    (each) =>
      sight.work(each) &&
      isClaimed(each) &&
      (agentId === undefined || each.tenancy.agent.id === agentId) &&
      (run === undefined || each.run === run),
  );
  if (!task) {
    const where = agentId === undefined ? "" : ` on agent ${agentId}`;
    return refuse(
      "notFound",
      `Framework ${frameworkId} has no live task ${taskId}${where}. It may have ended.`,
    );
  }
  if (another) return refuse("conflict", `Task ${taskId} is live on several agents. Name one with agentId.`);
  // A grace period that the framework chose for its own kill stands.
  killTask(state, task, task.kill?.policy);
  return ACCEPTED;
}

/** Asks for a task to be stopped, now or when its agent returns. That frees nothing once it has been sent. */
export function killTask(state: State, task: Task, policy: KillPolicy | undefined): void {
  if (task.progress.stage === "queued") {
    cancelLaunch(state, task.tenancy, task.progress.launch, KILLED_DURING_LAUNCH);
    return;
  }
  if (!isClaimed(task)) return;
  // A later kill may shorten the grace period, or be a scheduler's retry, so only equal ones in one turn merge.
  const sameGrace = task.kill?.policy?.grace_period?.nanoseconds === policy?.grace_period?.nanoseconds;
  if (task.kill?.turn === state.turn.number && sameGrace) return;
  killRequested(state, task, policy);
  sendKill(state, task);
}

/** Sends the kill that a live task is owed, if any. */
export function sendKill(state: State, task: Task): void {
  if (!isClaimed(task) || (!task.kill && !isCondemned(task))) return;
  const { framework_id, task_id } = task.description;
  const body = { framework_id, task_id, kill_policy: task.kill?.policy };
  send(state, task.tenancy.agent, { name: "killTask", body });
}
