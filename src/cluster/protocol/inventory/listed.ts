/** What follows from an inventory's having a task or an executor. All of it gets a claim. */

import { amended } from "../../../resources/amended.js";
import type { Task as WireTask } from "../../../wire/generated/mesos.js";
import { isTerminal, stateFor } from "../../../wire/meanings.js";
import { isUuid } from "../../../wire/uuid.js";
import { frameworkIdOf, taskIdOf } from "../../ids.js";
import { acknowledgedEndOf } from "../../model/acknowledgements.js";
import { workUnaccounted } from "../../model/agent.js";
import { isClaimed } from "../../model/claim.js";
import { executorAdded, executorListed, executorOf } from "../../model/executor.js";
import type { Agent, AgentState, Task, Tenancy } from "../../model/records.js";
import { runsReturned } from "../../model/runs.js";
import type { State } from "../../model/state.js";
import { isWrittenOffThere } from "../../model/stop-lists.js";
import { isCondemned, taskAdded, taskListed, taskReportedLost } from "../../model/task.js";
import { rescindUnbackedOffers } from "../agents/availability.js";
import { drainedState, mustNotHearOfMarkGone } from "../agents/quirks.js";
import { writeOffVerdict } from "../agents/write-off.js";
import { tellStatus } from "../frameworks/tell.js";
import { repeatAcknowledgement } from "../tasks/acknowledgements.js";
import { sentTask } from "../tasks/outbox.js";
import { detailedStatus, masterStatus } from "../tasks/statuses.js";
import type { ListedFramework } from "./reading.js";

/** What the agent was to the master before this inventory. */
export type Before = AgentState["name"] | "UNKNOWN";

/** Returns the tasks that the inventory has confirmed. */
export function takeListed(state: State, tenancy: Tenancy, listed: ListedFramework, before: Before): Task[] {
  const { agent, framework } = tenancy;
  const writtenOff = agent.writtenOff.get(framework.id);
  for (const [id, { info, role }] of listed.executors) {
    const executor = tenancy.executors.get(id) ?? executorAdded(state, tenancy, role, info);
    executorListed(state, executor, info, role, writtenOff?.executors.has(id) ?? false);
  }
  if (writtenOff) runsReturned(state, tenancy, listed.tasks);
  const confirmed = [];
  for (const { task, role } of listed.tasks.values())
    if (!wasAcknowledged(state, agent, task))
      confirmed.push(takeListedTask(state, tenancy, task, role, before));
  return confirmed;
}

/** An ended task whose acknowledgement was lost, or crossed the inventory. A new task may have its id. */
function wasAcknowledged(state: State, agent: Agent, task: WireTask): boolean {
  // An agent that has restarted does not say which update it is delivering. If the new task was written off, this is
  // the only chance to condemn it.
  const mayBeOldEnd =
    isTerminal(task.state) && !isWrittenOffThere(agent, frameworkIdOf(task.framework_id), task.task_id);
  const uuid =
    task.status_update_uuid ?? (mayBeOldEnd ? acknowledgedEndOf(agent, task)?.message.uuid : undefined);
  return !!uuid && isUuid(uuid) && repeatAcknowledgement(state, agent, uuid);
}

function takeListedTask(
  state: State,
  tenancy: Tenancy,
  listed: WireTask,
  role: string,
  before: Before,
): Task {
  const { agent, framework } = tenancy;
  const known = sentTask(state, tenancy, taskIdOf(listed.task_id));
  const task = known ?? taskAdded(state, tenancy, role, listed);
  const wasClaimed = isClaimed(task);
  const isNews = known ? known.loss !== undefined : wasClaimed || before === "UNKNOWN";
  const writeOff = isWrittenOffThere(agent, framework.id, listed.task_id)
    ? masterStatus(
        state,
        task,
        writeOffVerdict(tenancy, before === "LEFT" ? "LEFT" : "ORPHANED", WRITTEN_OFF),
      )
    : undefined;
  taskListed(state, task, withDrainedStates(tenancy, listed), role, writeOff);

  if (!wasClaimed && isClaimed(task)) rescindUnbackedOffers(state, agent);
  if (!known && isClaimed(task) && !isCondemned(task)) giveUpEarlierUses(state, task);
  if (isNews && !isCondemned(task)) announceReturn(state, task);
  if (namesUnlistedExecutor(task)) workUnaccounted(agent, framework.id);
  return task;
}

const WRITTEN_OFF = "The task's agent was written off";

function withDrainedStates({ agent, framework }: Tenancy, listed: WireTask): WireTask {
  if (!mustNotHearOfMarkGone(agent)) return listed;
  const { state, status_update_state: delivering } = listed;
  return amended(listed, {
    state: drainedState(agent, framework, state),
    status_update_state: delivering && drainedState(agent, framework, delivering),
  });
}

/**
 * A backup can have a task on one agent whose id the framework has since used on another. A framework does that only
 * once it has given the first task up, so it need not hear of that loss again.
 */
function giveUpEarlierUses(state: State, { id, tenancy: { framework } }: Task): void {
  for (const task of framework.tasks.get(id) ?? []) {
    if (task.loss || !isClaimed(task) || task.tenancy.agent.state.name !== "RECOVERED") continue;
    const status = masterStatus(state, task, {
      state: stateFor(framework.info, "TASK_UNREACHABLE"),
      reason: "REASON_RECONCILIATION",
      message: "The task's agent has not returned, and its id is in use on another",
    });
    taskReportedLost(state, task, status);
  }
}

function announceReturn(state: State, task: Task): void {
  const message = "The task's agent has re-registered";
  const status = detailedStatus(state, task, {
    state: task.state,
    reason: "REASON_AGENT_REREGISTERED",
    message,
  });
  tellStatus(state, task.tenancy.framework, status);
}

/** The agent is still starting an executor that the master has no record of, and has not said how big it is. */
function namesUnlistedExecutor(task: Task): boolean {
  const executorId = task.description.executor_id?.value;
  return (
    task.state === "TASK_STAGING" && executorId !== undefined && executorId !== task.id && !executorOf(task)
  );
}
