/** Launches wait in their tenancy's outbox until its window has room, and until then can be taken back. */

import { some } from "../../../collections/sets.js";
import type { ResourceVersionUUID } from "../../../wire/generated/internal.js";
import { NO_PID } from "../../../wire/libprocess/pid.js";
import { stateFor } from "../../../wire/meanings.js";
import { fixed } from "../../../wire/protobuf.js";
import type { ToAgent } from "../../agent-protocol.js";
import type { ExecutorId, TaskId } from "../../ids.js";
import { isDependable, isListening } from "../../model/agent.js";
import { executorEnded, executorOf, executorSent, isSent } from "../../model/executor.js";
import { isRemoving } from "../../model/framework.js";
import type { Agent, Framework, Launch, Task, Tenancy } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { launchSent, taskEnded } from "../../model/task.js";
import { addToOutbox, hasQueuedLaunch, takeFromOutbox } from "../../model/tenancy.js";
import { downgrade, downgradeTask } from "../../validation/prepare.js";
import { ping, send, sendWhenListening } from "../agents/link.js";
import { mayHaveOldSettings, pingBeforeIdReuse } from "../agents/quirks.js";
import { sendSettings } from "../frameworks/settings.js";
import { tellStatus } from "../frameworks/tell.js";
import { masterStatus, type Verdict } from "./statuses.js";

/** A task can be silent for minutes while its image is pulled, and must not hold up the next for that long. */
const SLOT_TIMEOUT_MS = 1000;

/** Launches are bounded by the agent's resources. This bounds the messages that wait behind them. */
const MAX_OUTBOX_FOR_MESSAGES = 10_000;

/** Sends a message to an executor, but never ahead of its launch. False if there is no room for it to wait. */
export function sendAfterLaunch(
  state: State,
  agent: Agent,
  framework: Framework,
  executorId: ExecutorId,
  message: ToAgent,
): boolean {
  const tenancy = agent.tenancies.get(framework.id);
  if (!tenancy || !some(tenancy.outbox, (entry) => entry.executorId === executorId)) {
    sendWhenListening(state, agent, message);
  } else if (tenancy.outbox.size >= MAX_OUTBOX_FOR_MESSAGES) return false;
  else addToOutbox(tenancy, { kind: "message", executorId, message });
  return true;
}

export function cancelLaunches(state: State, tenancy: Tenancy, verdict: Verdict): void {
  // It is emptied first, so that no cancellation has to search the rest.
  const entries = [...tenancy.outbox];
  for (const entry of entries) takeFromOutbox(tenancy, entry);
  for (const entry of entries) if (entry.kind === "launch") cancelLaunch(state, tenancy, entry, verdict);
}

/** Takes back a launch that has not left, the whole group if it is one, and tells the framework. */
export function cancelLaunch(state: State, tenancy: Tenancy, launch: Launch, verdict: Verdict): void {
  takeFromOutbox(tenancy, launch);
  for (const { task } of launch.members) {
    const status = masterStatus(state, task, verdict);
    tellStatus(state, tenancy.framework, status);
    taskEnded(state, task, status, "launch never left");
  }
  const executor = tenancy.executors.get(launch.executorId);
  if (executor?.stage === "queued" && !hasQueuedLaunch(tenancy, executor.id))
    executorEnded(state, executor, "launch never left");
}

/** The task with this id that the agent can be speaking of. A queued one cannot be it, and cannot now be sent. */
export function sentTask(state: State, tenancy: Tenancy, id: TaskId): Task | undefined {
  const task = tenancy.tasks.get(id);
  if (task?.progress.stage !== "queued") return task;
  cancelLaunch(state, tenancy, task.progress.launch, {
    state: "TASK_ERROR",
    reason: "REASON_TASK_INVALID",
    message: `The agent still has an earlier task with the id '${id}'. Launch with a new 'task_id'`,
  });
  return undefined;
}

/** Sends from the front of the outbox for as long as the window has room. */
export function sendLaunches(state: State, tenancy: Tenancy): void {
  const { agent, outbox } = tenancy;
  const { unanswered } = tenancy.contact;
  if (outbox.size === 0 || !isListening(agent) || !isDependable(agent)) return;
  // These wait in the backlog to be cancelled.
  if (isRemoving(tenancy.framework)) return;
  for (const [sequence, freeAtMs] of unanswered) if (freeAtMs <= state.nowMs) unanswered.delete(sequence);

  for (const entry of outbox) {
    if (entry.kind === "message") send(state, agent, entry.message);
    else if (state.allocator.books(agent.id).overcommitted) dropForLackOfRoom(state, tenancy, entry);
    else if (awaitsInventory(tenancy, entry) || entry.members.some(({ task }) => awaitsPong(state, task)))
      return;
    else if (unanswered.size < state.config.agentLaunchWindow) sendLaunch(state, tenancy, entry);
    else {
      awaitSlot(state, tenancy);
      return;
    }
    takeFromOutbox(tenancy, entry);
  }
}

/** While the launch waited, the agent turned out to have less, or to run more, than its offer assumed. */
function dropForLackOfRoom(state: State, tenancy: Tenancy, launch: Launch): void {
  cancelLaunch(state, tenancy, launch, {
    state: stateFor(tenancy.framework.info, "TASK_DROPPED"),
    reason: "REASON_INVALID_OFFERS",
    message: "The agent no longer has room for the task",
  });
}

/** An agent drops a launch that is wrong about whether its executor runs. */
function awaitsInventory({ executors }: Tenancy, { executorId }: Launch): boolean {
  const executor = executors.get(executorId);
  return executor?.stage === "missing" && executor.ambiguousExit !== undefined;
}

function awaitsPong(state: State, task: Task): boolean {
  const { agent } = task.tenancy;
  const awaited = pingBeforeIdReuse(task);
  if (awaited !== undefined && agent.contact.lastPing < awaited) ping(state, agent);
  return awaited !== undefined;
}

function awaitSlot(state: State, tenancy: Tenancy): void {
  const { contact } = tenancy;
  const [freeAtMs = state.nowMs] = contact.unanswered.values();
  contact.windowTimer ??= state.timers.at(freeAtMs, () => {
    contact.windowTimer = undefined;
    state.turn.tenanciesToCheck.add(tenancy);
  });
}

function sendLaunch(state: State, tenancy: Tenancy, launch: Launch): void {
  const first = launch.members[0]?.task;
  const executor = first && executorOf(first);
  // Decided only now: the executor may have started or exited while the launch waited.
  const launchExecutor = !isSent(executor);
  if (executor && launchExecutor) executorSent(state, executor);
  if (mayHaveOldSettings(state, tenancy)) sendSettings(state, tenancy.agent, tenancy.framework);
  tenancy.contact.hasLaunched = true;
  launchSent(state, tenancy, launch);
  tenancy.contact.unanswered.set(launch.sequence, state.nowMs + SLOT_TIMEOUT_MS);
  for (const message of launchMessages(tenancy, launch, launchExecutor)) send(state, tenancy.agent, message);
}

function launchMessages({ agent, framework }: Tenancy, launch: Launch, launch_executor: boolean): ToAgent[] {
  const refines = agent.profile.capabilities.has("RESERVATION_REFINEMENT");
  const tasks = launch.members.map((member) => (refines ? member.info : downgradeTask(member.info)));
  const info = fixed(framework.info);
  const resource_version_uuids = resourceVersions(agent);
  if (!launch.groupExecutor) {
    return tasks.map((task) => ({
      name: "runTask",
      body: { framework: info, resource_version_uuids, launch_executor, pid: framework.pid ?? NO_PID, task },
    }));
  }
  const executor = refines ? launch.groupExecutor : downgrade(launch.groupExecutor);
  const body = { framework: info, resource_version_uuids, launch_executor, executor, task_group: { tasks } };
  return [{ name: "runTaskGroup", body }];
}

function resourceVersions({ resourceVersion, providers }: Agent): ResourceVersionUUID[] {
  const versions: ResourceVersionUUID[] = resourceVersion ? [{ uuid: resourceVersion }] : [];
  if (providers.size === 0) return versions;
  for (const [value, provider] of providers) {
    versions.push({ resource_provider_id: { value }, uuid: provider.resourceVersion });
  }
  return versions;
}
