import { amended } from "../../../resources/amended.js";
import type { TaskID, TaskState, TaskStatus } from "../../../wire/generated/mesos.js";
import type { Call_Reconcile_Task } from "../../../wire/generated/scheduler.js";
import { stateFor, timeInfo } from "../../../wire/meanings.js";
import { agentIdOf, taskIdOf } from "../../ids.js";
import type { Outcome } from "../../inputs.js";
import { isClaimed } from "../../model/claim.js";
import { mayYetBeSeen } from "../../model/framework.js";
import type { Steps } from "../../model/lane.js";
import type { Agent, Framework, Task } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { isWrittenOffThere } from "../../model/stop-lists.js";
import { isCondemned } from "../../model/task.js";
import { tellStatus } from "../frameworks/tell.js";
import { answerInTurn, mustYield } from "../lanes.js";
import { detailedStatus, statusAbout } from "./statuses.js";

const reason = "REASON_RECONCILIATION";

/** Answers for the tasks named, or with none named, for every task that the framework can count on. */
export function reconcile(
  state: State,
  framework: Framework,
  asked: readonly Call_Reconcile_Task[],
): Steps<Outcome> {
  const answers = asked.length === 0 ? answerForAll(state, framework) : answerEach(state, framework, asked);
  const idsOf = ({ task_id, agent_id }: Call_Reconcile_Task) => [task_id.value, agent_id?.value];
  return answerInTurn(state, framework, "tasks", asked, idsOf, answers);
}

function* answerForAll(state: State, framework: Framework): Steps {
  // Tasks that are launched meanwhile come last, and must not keep it going.
  let left = framework.tasks.size;
  for (const withId of framework.tasks.values()) {
    for (const task of withId) if (!task.loss) tellStatus(state, framework, latestStatus(state, task));
    if (--left === 0) return;
    if (mustYield(state, framework.contact.answers)) yield;
  }
}

function* answerEach(state: State, framework: Framework, asked: readonly Call_Reconcile_Task[]): Steps {
  for (const question of asked) {
    answerFor(state, framework, question);
    if (mustYield(state, framework.contact.answers)) yield;
  }
}

export function answerFor(
  state: State,
  framework: Framework,
  { task_id, agent_id }: Call_Reconcile_Task,
): void {
  const answer = (status: TaskStatus | undefined) => status && tellStatus(state, framework, status);
  const withId = framework.tasks.get(taskIdOf(task_id)) ?? [];
  const named = agent_id && withId.find(({ tenancy }) => tenancy.agent.id === agent_id.value);
  const agent = agent_id && state.agents.get(agentIdOf(agent_id));
  // As in Mesos, a live task is reported even if the question names the wrong agent.
  const live = named ? [named] : agent && isWrittenOffThere(agent, framework.id, task_id) ? [] : withId;
  const reportable = live.filter((task) => !task.loss);
  const condemned = live.find((task) => isCondemned(task) && (task === named || !agent_id));

  if (reportable.length > 0) for (const task of reportable) answer(latestStatus(state, task));
  else if (condemned) answer(repeatLoss(state, condemned));
  else if (named && (!isClaimed(named) || agent?.state.name !== "UNREACHABLE"))
    answer(repeatLoss(state, named));
  else if (agent_id) answer(statusByAgent(state, framework, { task_id, agent_id }, agent));
  else {
    const orphanedOn = orphanWith(state, framework, task_id);
    // Until every agent is back after a restart, one of them may yet list the task.
    if (orphanedOn || state.agents.inState("RECOVERED").size === 0)
      answer(statusByAgent(state, framework, { task_id, agent_id: orphanedOn?.wireId }, orphanedOn));
  }
}

/** The state being delivered, not a later one, so that the answer never runs ahead of the updates. */
function latestStatus(state: State, task: Task): TaskStatus {
  const taskState = task.delivering?.state ?? task.state;
  return detailedStatus(state, task, {
    state: taskState,
    reason,
    message: "This is the task's latest state",
  });
}

function repeatLoss(state: State, { loss, description }: Task): TaskStatus | undefined {
  const message = "Nothing has changed since the master last reported this task";
  return loss && statusAbout(state, description, { state: loss.status.state, reason, message });
}

/** What can be said of a task from the state of its agent alone. */
function statusByAgent(
  state: State,
  framework: Framework,
  subject: Call_Reconcile_Task,
  agent: Agent | undefined,
): TaskStatus | undefined {
  const say = (taskState: TaskState, message: string) =>
    statusAbout(state, subject, { state: taskState, reason, message });
  if (mayYetBeSeen(state, framework, agent)) return undefined;
  switch (agent?.state.name) {
    case "RECOVERED":
      return undefined;
    case "CONNECTED":
    case "DISCONNECTED":
      return say(stateFor(framework.info, "TASK_GONE"), "The agent has no such task");
    case "UNREACHABLE":
      return amended(say(stateFor(framework.info, "TASK_UNREACHABLE"), "The task's agent is unreachable"), {
        unreachable_time: timeInfo(agent.state.sinceMs),
      });
    case "ORPHANED":
    case "GONE":
      return say(stateFor(framework.info, "TASK_GONE_BY_OPERATOR"), "The task's agent has been written off");
    case "LEFT":
    case undefined:
      return say(stateFor(framework.info, "TASK_UNKNOWN"), "The master knows no such task");
  }
}

/** Looking at this many agents costs about as much as an effect. */
const ORPHANS_PER_EFFORT = 200;

function orphanWith({ agents, turn }: State, framework: Framework, taskId: TaskID): Agent | undefined {
  const orphans = [...agents.inState("ORPHANED")];
  turn.effort += orphans.length / ORPHANS_PER_EFFORT;
  return orphans.findLast((agent) => isWrittenOffThere(agent, framework.id, taskId));
}
