/** Rebuilds the records from the registry. */

import type {
  StoredAgent,
  StoredFramework,
  StoredRecord,
  StoredTask,
  StoredTask_Queued,
} from "../../../wire/generated/registry.js";
import type { AgentId, FrameworkId } from "../../ids.js";
import { agentRecovered, assignRecoveredPids, isWrittenOff } from "../../model/agent.js";
import { openRecoveredClaims } from "../../model/claim.js";
import { executorRecovered } from "../../model/executor.js";
import { setIssuer } from "../../model/forgotten-agents.js";
import {
  completedFramework,
  frameworkRecovered,
  isRemoving,
  tombstoneRecovered,
} from "../../model/framework.js";
import { historyRecovered } from "../../model/history.js";
import { required } from "../../model/inconsistency.js";
import { setMachine } from "../../model/machine.js";
import { operationAdded } from "../../model/operation.js";
import type { Agent, Task, Tenancy } from "../../model/records.js";
import { setQuota, setWeight } from "../../model/role.js";
import type { State } from "../../model/state.js";
import { recoveryFinished } from "../../model/stored.js";
import { launchQueued, taskRecovered } from "../../model/task.js";
import { tenancyOf } from "../../model/tenancy.js";
import { quotaOf } from "../../validation/quota.js";
import { refreshAvailability } from "../agents/availability.js";
import { awaitRecovered, reachDormantDriver } from "../frameworks/connection.js";
import { restoreSettings } from "../frameworks/settings.js";

interface Queued {
  readonly task: Task;
  readonly queued: StoredTask_Queued;
}

/** Returns whether they are from a backup or an import. */
export function load(state: State, stored: Iterable<StoredRecord>, onProgress: () => void): boolean {
  const queued: Queued[] = [];
  const others = loadBulk(state, stored, queued, onProgress);
  assignRecoveredPids(state);
  for (const { machine, tombstone, task, executor, operation, quota, weight, issuer } of others) {
    onProgress();
    if (machine) setMachine(state, machine);
    if (quota) setQuota(state, quota.role, quotaOf(quota));
    if (weight) setWeight(state, required(weight.role, "a weight has no role"), weight.weight);
    if (issuer) setIssuer(state, issuer.master_id, issuer.forgotten_below);
    if (tombstone) tombstoneRecovered(state, tombstone);
    if (executor)
      executorRecovered(state, tenancyFor(state, executor.agent_id, executor.framework_id), executor);
    if (operation) operationAdded(state, agentInBooks(state, operation.agent_id?.value), operation);
    if (task)
      loadTask(
        state,
        tenancyFor(state, task.task.agent_id.value, task.task.framework_id.value),
        task,
        queued,
      );
  }
  for (const { tenancies } of state.agents.values()) {
    onProgress();
    for (const tenancy of tenancies.values()) openRecoveredClaims(state, tenancy);
  }
  const history = others.flatMap((record) => record.history ?? []);
  historyRecovered(
    state,
    history,
    (stored, removedMs) => completedFramework(state, stored, removedMs),
    onProgress,
  );
  const isFromBackup = others.some(({ restoration }) => restoration);
  // A backup's queued launches may have left long ago. Their agents are asked, as about those that did.
  if (!isFromBackup) requeue(state, queued);
  recoveryFinished(state, isFromBackup);
  return isFromBackup;
}

/**
 * Loads agents, frameworks and tasks, and returns the other records. In the order of the keys nearly every task
 * follows its agent and framework, so it is taken as it is read, and the registry is never in memory twice.
 */
function loadBulk(
  state: State,
  stored: Iterable<StoredRecord>,
  queued: Queued[],
  onProgress: () => void,
): StoredRecord[] {
  const frameworks: StoredFramework[] = [];
  const loadFrameworks = () => {
    frameworks.sort((a, b) => a.registered_ms - b.registered_ms);
    for (const framework of frameworks.splice(0)) loadFramework(state, framework);
  };
  const others: StoredRecord[] = [];
  let tenancy: Tenancy | undefined;
  for (const record of stored) {
    onProgress();
    const { agent, framework, task } = record;
    if (agent) loadAgent(state, agent);
    else if (framework) frameworks.push(framework);
    else if (task) {
      if (frameworks.length > 0) loadFrameworks();
      const { agent_id, framework_id } = task.task;
      if (tenancy?.agent.id !== agent_id.value || tenancy.framework.id !== framework_id.value)
        tenancy = tenancyIfKnown(state, agent_id.value, framework_id.value);
      if (tenancy) loadTask(state, tenancy, task, queued);
      else others.push(record);
    } else others.push(record);
  }
  loadFrameworks();
  return others;
}

function loadAgent(state: State, stored: StoredAgent): void {
  const agent = agentRecovered(state, stored);
  if (!isWrittenOff(agent)) refreshAvailability(state, agent);
}

function loadFramework(state: State, stored: StoredFramework): void {
  const framework = frameworkRecovered(state, stored);
  if (isRemoving(framework)) return;
  restoreSettings(state, framework);
  if (framework.pid === undefined) awaitRecovered(state, framework);
  else reachDormantDriver(state, framework, framework.pid);
}

function loadTask(state: State, tenancy: Tenancy, stored: StoredTask, queued: Queued[]): void {
  const task = taskRecovered(state, tenancy, stored);
  if (stored.queued) queued.push({ task, queued: stored.queued });
}

function requeue(state: State, entries: Queued[]): void {
  entries.sort(
    (a, b) => Number(a.queued.sequence) - Number(b.queued.sequence) || a.queued.position - b.queued.position,
  );
  let members = [];
  for (const [index, { task, queued }] of entries.entries()) {
    members.push({ task, info: queued.info });
    if (entries[index + 1]?.queued.sequence === queued.sequence) continue;
    const sequence = Number(queued.sequence);
    launchQueued(state, task.tenancy, { sequence, members, groupExecutor: queued.group_executor });
    state.ids.skipPast(sequence);
    members = [];
  }
}

function tenancyIfKnown(state: State, agentId: string, frameworkId: string): Tenancy | undefined {
  const isKnown = state.agents.get(agentId as AgentId) && state.frameworks.get(frameworkId as FrameworkId);
  return isKnown && tenancyFor(state, agentId, frameworkId);
}

function tenancyFor(state: State, agentId: string, frameworkId: string): Tenancy {
  const framework = state.frameworks.get(frameworkId as FrameworkId);
  const problem = `there is work of framework ${frameworkId}, but no record of that framework`;
  return tenancyOf(state, agentInBooks(state, agentId), required(framework, problem));
}

function agentInBooks(state: State, id: string | undefined): Agent {
  const agent = state.agents.get(id as AgentId);
  const problem = `there is work on agent ${id}, but that agent is unknown or written off`;
  return required(agent && !isWrittenOff(agent) ? agent : undefined, problem);
}
