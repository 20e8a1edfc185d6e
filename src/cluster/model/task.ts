/**
 * The life of a task. Three things change independently:
 *
 *   progress   queued → sent → seen ⇄ asked         how far the launch has got
 *   state      TASK_STAGING → … → a terminal one    the claim is held until it is terminal
 *   loss       none ⇄ reported → condemned          what the master has said in the agent's place
 *
 * A task is retired, and its id is free, once its last update is acknowledged or nobody is left to do that.
 */

import { sameBytes } from "../../collections/sets.js";
import { endLine, LAUNCH_LINE, withCause } from "../../log/tasks.js";
import type { KillPolicy, TaskState, TaskStatus, Task as WireTask } from "../../wire/generated/mesos.js";
import type { StoredTask } from "../../wire/generated/registry.js";
import { hasCapability, isTerminal } from "../../wire/meanings.js";
import { isUuid } from "../../wire/uuid.js";
import { type ExecutorId, taskIdOf } from "../ids.js";
import { isWithheldFrom } from "../secrets.js";
import { acknowledgedIdReused } from "./acknowledgements.js";
import { claimUnloaded, correctClaim, endClaim, isClaimed, openClaim } from "./claim.js";
import { cloneTask } from "./clones.js";
import { compactDescription, compactStatuses, compactUuid, statusesWith } from "./compact.js";
import type { Evidence } from "./evidence.js";
import { nextSerial, serialSeen } from "./history.js";
import type { Launch, Progress, Task, Tenancy, Work } from "./records.js";
import { runEnded } from "./runs.js";
import { isLossPlanned } from "./service.js";
import type { State } from "./state.js";
import { writtenOffIdsReused } from "./stop-lists.js";
import { logReport, logTask } from "./task-log.js";
import { addToOutbox, allocationIn } from "./tenancy.js";
import { erase, store, writable } from "./writable.js";

const SEEN: Progress = { stage: "seen" };

/** From a launch, an inventory or the end of a task that was not known. It has a claim unless it has ended. */
export function taskAdded(state: State, tenancy: Tenancy, role: string, reported: WireTask): Task {
  const task = newTask(tenancy, role, reported, nextSerial(state));
  if (isClaimed(task)) openClaim(state, task);
  store(state, task);
  state.audience?.taskAdded(task);
  return task;
}

export function taskRecovered(state: State, tenancy: Tenancy, stored: StoredTask): Task {
  const { status_update_state: delivered, status_update_uuid: uuid } = stored.task;
  const task = writable(newTask(tenancy, stored.role, stored.task, stored.run ?? 0));
  serialSeen(state, task.run);
  task.endedMs = stored.ended_ms;
  if (delivered && uuid) task.delivering = { state: delivered, uuid, listed: false };
  // The last master's launch may yet reach the agent, after it has taken its inventory for this one.
  if (task.state === "TASK_STAGING")
    task.progress = { stage: "asked", nextPing: tenancy.agent.contact.nextPing };
  task.loss = stored.told && { status: stored.told, isCondemned: stored.condemned ?? false };
  task.kill = stored.kill && { policy: stored.kill.policy };
  if (isClaimed(task)) openClaim(state, task);
  return task;
}

function newTask(tenancy: Tenancy, role: string, reported: WireTask, run: number): Task {
  const description = compactDescription(tenancy, role, reported);
  const task: Task = {
    kind: "task",
    id: taskIdOf(reported.task_id),
    tenancy,
    allocation: allocationIn(tenancy, role, description.resources),
    endedBy: isTerminal(reported.state) ? "agent reported the end" : undefined,
    run,
    endedMs: undefined,
    description,
    state: reported.state,
    statuses: compactStatuses(tenancy.agent, description, reported.statuses),
    delivering: undefined,
    progress: SEEN,
    loss: undefined,
    kill: undefined,
  };
  writable(tenancy).tasks.set(task.id, task);
  const { tasks } = writable(tenancy.framework);
  tasks.set(task.id, tasks.get(task.id)?.concat(task) ?? [task]);
  return task;
}

/** The registry is from a backup, so what it says of kills and losses may be long out of date. */
export function taskRestored(state: State, task: Task): void {
  // One that is staging may be stored as queued.
  if (task.kill || task.loss || task.state === "TASK_STAGING") store(state, task);
  writable(task).kill = writable(task).loss = undefined;
}

/** The tasks hold their claims already. Their launch leaves at the end of the turn at the earliest. */
export function launchQueued(
  state: State,
  tenancy: Tenancy,
  { sequence, members, groupExecutor }: Omit<Launch, "kind" | "executorId">,
): void {
  const first = members[0]?.info;
  const executorId = (first?.executor?.executor_id ?? first?.task_id)?.value as ExecutorId;
  const launch: Launch = { kind: "launch", sequence, members, groupExecutor, executorId };
  for (const { task } of members) {
    writable(task).progress = { stage: "queued", launch };
    logTask(state, task, LAUNCH_LINE);
  }
  addToOutbox(tenancy, launch);
  state.turn.tenanciesToCheck.add(tenancy);
}

export function launchSent(state: State, tenancy: Tenancy, launch: Launch): void {
  const { agent } = tenancy;
  writtenOffIdsReused(state, tenancy, launch);
  for (const { task } of launch.members) {
    acknowledgedIdReused(state, task);
    store(state, task).progress = {
      stage: "sent",
      sequence: launch.sequence,
      nextPing: agent.contact.nextPing,
    };
  }
}

/** A status update. `latest` is the agent's newest state of the task, which it leaves out if it never started it. */
export function taskReported(
  state: State,
  task: Task,
  status: TaskStatus,
  uuid: Uint8Array,
  latest: TaskState | undefined,
): void {
  const announce = state.audience?.watchTask(task);
  const [before, wasClaimed] = [task.statuses.at(-1), isClaimed(task)];
  markSeen(state, task);
  store(state, task).statuses = statusesWith(task, status);
  writable(task).delivering = { state: status.state, uuid, listed: latest !== undefined };
  // Without `latest`, an older update that is only now delivered says nothing of the present.
  if (isClaimed(task) || (latest && !isTerminal(latest))) takeState(state, task, latest ?? status.state);
  // A stock agent stops repeating the end of a task that it never started once it has no other task of the framework.
  const { undelivered } = writable(task.tenancy.framework);
  if (latest === undefined && isTerminal(status.state) && !isClaimed(task)) undelivered.add(task);
  else undelivered.delete(task);
  endLoss(state, task);
  logReport(state, task, before, wasClaimed);
  announce?.(status);
}

/** An inventory has it. `writeOff` is what its framework was told, if it was written off with its agent. */
export function taskListed(
  state: State,
  task: Task,
  listed: WireTask,
  role: string,
  writeOff: TaskStatus | undefined,
): void {
  const { tenancy, delivering } = task;
  const { status_update_state: deliveringState, status_update_uuid: uuid } = listed;
  const announce = state.audience?.watchTask(task);
  const [before, wasClaimed] = [task.statuses.at(-1), isClaimed(task)];
  const allocation = allocationIn(tenancy, role, listed.resources);
  const sameHolding = role === task.allocation.role && allocation.resources.equals(task.allocation.resources);
  const sameDelivery =
    !deliveringState || (deliveringState === delivering?.state && sameBytes(uuid, delivering.uuid));
  const sameState = task.state === listed.state;
  // A backup may have an earlier use of the id.
  const mayBeAnother =
    tenancy.framework.predatesRegistry || ownExecutorOf(listed) !== ownExecutorOf(task.description);
  const isRedescribed = !sameHolding || mayBeAnother || isWithheldFrom(task.description, listed);
  // Most tasks are as the master left them, and need not all be written again when every agent returns.
  const record =
    isRedescribed || !sameDelivery || !sameState || task.loss ? store(state, task) : writable(task);

  if (!sameHolding) correctClaim(state, task, allocation);
  if (isRedescribed) record.description = compactDescription(tenancy, role, listed);
  markSeen(state, task);
  if (!sameState && listed.statuses?.length) {
    // Those after the one that is being delivered have yet to come as updates, and would then be there twice.
    const last = listed.statuses.findLastIndex((status) => status.state === deliveringState);
    const delivered = last < 0 ? listed.statuses : listed.statuses.slice(0, last + 1);
    record.statuses = compactStatuses(tenancy.agent, task.description, delivered);
  }
  if (deliveringState && uuid && isUuid(uuid))
    record.delivering = { state: deliveringState, uuid: compactUuid(task, uuid), listed: true };
  // An agent that has restarted lists no delivery, and what the master remembers may be long acknowledged.
  else if (!sameState) record.delivering = undefined;
  takeState(state, task, listed.state);
  writable(tenancy.framework).undelivered.delete(task);
  if (writeOff && !isCondemned(task)) {
    store(state, task).loss = { status: writeOff, isCondemned: true };
    logReturn(state, task);
  }
  endLoss(state, task);
  logReport(state, task, before, wasClaimed);
  announce?.();
}

/** A command task's has the task's id, and is not always named. */
function ownExecutorOf({ executor_id, task_id }: WireTask): string {
  return (executor_id ?? task_id).value;
}

/** An inventory left it out. That proves nothing, since its launch may have crossed the inventory. */
export function taskUnlisted(task: Task): void {
  writable(task).progress = {
    stage: "asked",
    nextPing: "nextPing" in task.progress ? task.progress.nextPing : 0,
  };
}

/** The agent has spoken of the task, which frees its launch's slot in the window. */
function markSeen(state: State, task: Task): void {
  const { progress, tenancy } = task;
  writable(task).progress = SEEN;
  const hadSlot = progress.stage === "sent" && tenancy.contact.unanswered.delete(progress.sequence);
  if (hadSlot && tenancy.outbox.size > 0) state.turn.tenanciesToCheck.add(tenancy);
}

function takeState(state: State, task: Task, reported: TaskState): void {
  const last = isTerminal(reported) ? task.statuses.at(-1) : undefined;
  countEnd(state, task, last?.state === reported ? last : { state: reported });
  writable(task).state = reported;
  if (isTerminal(reported)) release(state, task, "agent reported the end");
  else if (!isClaimed(task)) {
    writable(task).endedMs = undefined;
    openClaim(state, task);
  }
}

/** To be called before the task changes. */
export function countEnd(
  state: State,
  task: Task,
  ending: Pick<TaskStatus, "state" | "source" | "reason">,
): void {
  const isPlanned = ending.state === "TASK_LOST" && isLossPlanned(state, task.tenancy.agent);
  state.counters.countTaskEnd(task, ending, isPlanned);
}

function release(state: State, task: Task, evidence: Evidence): void {
  if (isClaimed(task)) writable(task).endedMs = state.nowMs;
  endClaim(state, task, evidence);
}

/** The master tells the framework that the task is out of reach. Its claim stays. */
export function taskReportedLost(state: State, task: Task, status: TaskStatus): void {
  store(state, task).loss = { status, isCondemned: false };
  if (!isClaimed(task)) return;
  logTask(state, task, withCause("Task is out of reach", status.message), status);
  state.audience?.taskUpdated(task, status);
}

/**
 * A lost task is heard of again, so --lost_task_policy takes it back or condemns it. It is condemned even if it has
 * ended since, because the agent may yet deliver older updates that say that it runs.
 */
function endLoss(state: State, task: Task): void {
  const { loss } = task;
  if (!loss || loss.isCondemned) return;
  writable(task).loss = isUnwantedOnReturn(state, task) ? { ...loss, isCondemned: true } : undefined;
  logReturn(state, task);
}

function logReturn(state: State, task: Task): void {
  if (isClaimed(task))
    logTask(state, task, task.loss ? "Task is back, and is to be killed: it was given up" : "Task is back");
}

export function killRequested(state: State, task: Task, policy: KillPolicy | undefined): void {
  store(state, task).kill = { policy, turn: state.turn.number };
}

/** The agent may no longer have this ended task's last update, so the master delivers it. Returns the UUID for that. */
export function deliveryTakenOver(state: State, task: Task): Uint8Array {
  const { delivering } = task;
  const uuid = delivering && isTerminal(delivering.state) ? delivering.uuid : state.ids.uuid();
  store(state, task).delivering = { state: task.state, uuid, listed: false };
  if (isCondemned(task)) return uuid;
  writable(task).loss = undefined;
  writable(task.tenancy.framework).undelivered.add(task);
  return uuid;
}

/** For a task that has no terminal report of its own. */
export function taskEnded(state: State, task: Task, status: TaskStatus, evidence: Evidence): void {
  countEnd(state, task, status);
  logTask(state, task, endLine(status), status);
  writable(task).state = status.state;
  writable(task).statuses = statusesWith(task, status);
  release(state, task, evidence);
  state.audience?.taskUpdated(task, status);
  taskRetired(state, task);
}

/** Moves an ended task into its framework's history. */
export function taskRetired(state: State, task: Task): void {
  unlist(task);
  // A task that the master first heard of by its end has no resources, and nothing to show in the history.
  if (!task.allocation.resources.isEmpty) runEnded(state, task, reportedTask(task));
  erase(state, task);
  state.turn.tenanciesToCheck.add(task.tenancy);
}

export function taskUnloaded(state: State, task: Task): void {
  claimUnloaded(state, task);
  unlist(task);
}

function unlist(task: Task): void {
  const { id, tenancy } = task;
  const framework = writable(tenancy.framework);
  writable(tenancy).tasks.delete(id);
  const onOtherAgents = framework.tasks.get(id)?.filter((other) => other !== task);
  if (onOtherAgents?.length) framework.tasks.set(id, onOtherAgents);
  else framework.tasks.delete(id);
  framework.undelivered.delete(task);
}

export function isCondemned(work: Work): boolean {
  return work.kind === "task" ? !!work.loss?.isCondemned : work.isCondemned;
}

export function isUnwantedOnReturn({ config }: State, { loss, tenancy }: Task): boolean {
  // With this reason the master has only presumed the loss, from the id's being in use elsewhere.
  const wasTold = loss?.status.state === "TASK_LOST" && loss.status.reason !== "REASON_RECONCILIATION";
  const isFinal = wasTold && !hasCapability(tenancy.framework.info, "PARTITION_AWARE");
  return isFinal && config.lostTaskPolicy === "kill";
}

/** The task as its agent last reported it. */
export function reportedTask(task: Task): WireTask {
  const reported = cloneTask(task.description);
  reported.state = task.state;
  reported.statuses = task.statuses;
  reported.status_update_state = task.delivering?.state;
  reported.status_update_uuid = task.delivering?.uuid;
  return reported;
}
