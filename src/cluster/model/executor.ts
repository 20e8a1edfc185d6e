/** The life of an executor: queued → starting ⇄ running ⇄ missing, until it ends or a queued launch needs it again. */

import { some } from "../../collections/sets.js";
import { ExecutorInfo } from "../../wire/generated/mesos.js";
import type { StoredExecutor } from "../../wire/generated/registry.js";
import { equals } from "../../wire/protobuf.js";
import { executorIdOf } from "../ids.js";
import { claimUnloaded, correctClaim, endClaim, isClaimed, openClaim } from "./claim.js";
import type { Evidence } from "./evidence.js";
import type { Executor, ExecutorStage, Task, Tenancy } from "./records.js";
import type { State } from "./state.js";
import { allocationIn } from "./tenancy.js";
import { erase, store, writable } from "./writable.js";

export function executorAdded(state: State, tenancy: Tenancy, role: string, info: ExecutorInfo): Executor {
  const executor: Executor = {
    kind: "executor",
    id: executorIdOf(info.executor_id),
    tenancy,
    allocation: allocationIn(tenancy, role, info.resources),
    endedBy: undefined,
    info,
    isPartial: false,
    stage: "queued",
    ambiguousExit: undefined,
    isCondemned: false,
  };
  writable(tenancy).executors.set(executor.id, executor);
  openClaim(state, executor);
  return store(state, executor);
}

export function executorRecovered(state: State, tenancy: Tenancy, stored: StoredExecutor): Executor {
  const executor = writable(executorAdded(state, tenancy, stored.role, stored.info));
  executor.stage = stored.sent ? "running" : "queued";
  executor.isPartial = stored.is_partial ?? false;
  executor.isCondemned = stored.condemned ?? false;
  return executor;
}

export function executorUnloaded(state: State, executor: Executor): void {
  claimUnloaded(state, executor);
  writable(executor.tenancy).executors.delete(executor.id);
}

/** The registry is from a backup, so its launch may have left long ago. */
export function executorRestored(state: State, executor: Executor): void {
  store(state, executor).stage = "running";
  writable(executor).isCondemned = false;
}

export function executorSent(state: State, executor: Executor): void {
  store(state, executor).stage = "starting";
  writable(executor).ambiguousExit = undefined;
}

/**
 * One of its tasks has had an update. If the executor sent it, the executor has started. If the agent ended the task
 * in its place, the reason may be that the executor never did.
 */
export function executorInferred(executor: Executor, task: Task, isFromExecutor: boolean): void {
  if (isFromExecutor && executor.stage === "starting") writable(executor).stage = "running";
  if (!isFromExecutor && !isClaimed(task) && executor.stage === "running")
    writable(executor).stage = "starting";
}

/** An inventory has it. */
export function executorListed(
  state: State,
  executor: Executor,
  info: ExecutorInfo,
  role: string,
  wasWrittenOff: boolean,
): void {
  const isAsStored =
    executor.stage !== "queued" &&
    !executor.isPartial &&
    (executor.isCondemned || !wasWrittenOff) &&
    role === executor.allocation.role &&
    equals(ExecutorInfo, info, executor.info);
  writable(executor).stage = "running";
  writable(executor).ambiguousExit = undefined;
  if (isAsStored) return;
  correctClaim(state, executor, allocationIn(executor.tenancy, role, info.resources));
  const record = store(state, executor);
  record.info = info;
  record.isPartial = false;
  record.isCondemned ||= wasWrittenOff;
}

export function executorMissed(executor: Executor, status = executor.ambiguousExit): void {
  writable(executor).stage = "missing";
  writable(executor).ambiguousExit = status;
}

export function executorCondemned(state: State, executor: Executor): void {
  store(state, executor).isCondemned = true;
}

/** It has exited, but a launch in the outbox will start it again on the same resources. */
export function executorRequeued(state: State, executor: Executor): void {
  store(state, executor).stage = "queued";
  writable(executor).isCondemned = false;
}

export function executorEnded(state: State, executor: Executor, evidence: Evidence): void {
  endClaim(state, executor, evidence);
  writable(executor.tenancy).executors.delete(executor.id);
  erase(state, executor);
}

export function executorOf({ tenancy, description }: Task): Executor | undefined {
  return description.executor_id && tenancy.executors.get(executorIdOf(description.executor_id));
}

export function isSent(
  executor: Executor | undefined,
): executor is Executor & { stage: Exclude<ExecutorStage, "queued"> } {
  return executor !== undefined && executor.stage !== "queued";
}

export function mayNotBeRunning({ stage }: Executor): boolean {
  return stage === "starting" || stage === "missing";
}

/** An inventory leaves out an executor that is still being started, so it proves nothing while this holds. */
export function hasSentTask(executor: Executor): boolean {
  return some(
    executor.tenancy.tasks.values(),
    (task) => isClaimed(task) && task.progress.stage !== "queued" && executorOf(task) === executor,
  );
}
