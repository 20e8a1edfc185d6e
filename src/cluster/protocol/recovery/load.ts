/**
 * Rebuilds the records from the registry. Tasks and executors, which are nearly all of it, are loaded as they come, and
 * replaced as a leader changes them. The rest waits for `finish`, whose cost therefore does not grow with the tasks.
 */

import type { StoredFramework, StoredRecord, StoredTask_Queued } from "../../../wire/generated/registry.js";
import { type AgentId, executorIdOf, type FrameworkId, taskIdOf } from "../../ids.js";
import {
  agentNamed,
  agentRecovered,
  agentUnloaded,
  assignRecoveredPids,
  isWrittenOff,
} from "../../model/agent.js";
import { executorRecovered, executorUnloaded } from "../../model/executor.js";
import { setIssuer } from "../../model/forgotten-agents.js";
import {
  completedFramework,
  frameworkNamed,
  frameworkRecovered,
  frameworkUnloaded,
  isRemoving,
  tombstoneRecovered,
} from "../../model/framework.js";
import { entryOf, historyRecovered } from "../../model/history.js";
import { InconsistentRegistryError, required } from "../../model/inconsistency.js";
import type { Steps } from "../../model/lane.js";
import { setMachine } from "../../model/machine.js";
import { operationAdded } from "../../model/operation.js";
import type { Agent, Framework, HistoryEntry, Task, Tenancy, Work } from "../../model/records.js";
import { setQuota, setWeight } from "../../model/role.js";
import type { State } from "../../model/state.js";
import { recoveryFinished, workAt } from "../../model/stored.js";
import { launchQueued, taskRecovered, taskUnloaded } from "../../model/task.js";
import { hasWork, tenancyEnded, tenancyOf } from "../../model/tenancy.js";
import { Turn } from "../../model/turn.js";
import { quotaOf } from "../../validation/quota.js";
import { refreshAvailability } from "../agents/availability.js";
import { awaitRecovered, reachDormantDriver } from "../frameworks/connection.js";
import { restoreSettings } from "../frameworks/settings.js";

/** Loading leaves notes for the end of a turn, which must not pile up in a standby. */
const MAX_TURN_LOAD = 1000;

export class Loader {
  private readonly others = new Map<string, StoredRecord>();
  private readonly history = new Map<string, HistoryEntry>();
  private readonly queued = new Map<Task, StoredTask_Queued>();
  /** A key that is long or odd is stored as its hash, which does not say whose it is. */
  private readonly byHash = new Map<string, Work>();

  /** @param onWork Told of each task and executor that comes or goes. */
  constructor(
    private readonly state: State,
    private readonly onWork: (work: Work) => void,
  ) {}

  /** In any order. Without a record, the key has been erased. */
  take(key: string, record: StoredRecord | undefined): void {
    const { state } = this;
    const work = record && this.loadWork(record);
    if (work) {
      this.onWork(work);
      if (!key.startsWith(work.kind)) this.byHash.set(key, work);
    } else if (record?.history) this.history.set(key, entryOf(record.history));
    else if (record) this.others.set(key, record);
    else if (!this.others.delete(key) && !this.history.delete(key)) this.eraseWork(key);
    if (state.turn.load > MAX_TURN_LOAD) state.turn = new Turn(0, state);
  }

  /** Returns whether the records are from a backup or an import. */
  *finish(): Steps<boolean> {
    const { state } = this;
    state.turn = new Turn(0, state);
    const records = [...this.others.values()];
    yield* loadOwners(state, records);
    yield* assignRecoveredPids(state);
    for (const { machine, tombstone, operation, quota, weight, issuer } of records) {
      if (machine) setMachine(state, machine);
      if (quota) setQuota(state, quota.role, quotaOf(quota));
      if (weight) setWeight(state, required(weight.role, "a weight has no role"), weight.weight);
      if (issuer) setIssuer(state, issuer.master_id, issuer.forgotten_below);
      if (tombstone) tombstoneRecovered(state, tombstone);
      if (operation) operationAdded(state, agentInBooks(state, operation.agent_id?.value), operation);
      yield;
    }
    yield* historyRecovered(state, [...this.history.values()], (stored, removedMs) =>
      completedFramework(state, stored, removedMs),
    );
    const isFromBackup = records.some(({ restoration }) => restoration);
    // A backup's queued launches may have left long ago. Their agents are asked, as about those that did.
    if (!isFromBackup) yield* requeue(state, [...this.queued]);
    recoveryFinished(state, isFromBackup);
    for (const map of [this.others, this.history, this.queued, this.byHash]) map.clear();
    return isFromBackup;
  }

  private loadWork({ task: stored, executor }: StoredRecord): Work | undefined {
    const { state } = this;
    if (executor) {
      const tenancy = tenancyFor(state, executor.agent_id, executor.framework_id);
      this.unload(tenancy.executors.get(executorIdOf(executor.info.executor_id)));
      return executorRecovered(state, tenancy, executor);
    }
    if (!stored) return undefined;
    const tenancy = tenancyFor(state, stored.task.agent_id.value, stored.task.framework_id.value);
    this.unload(tenancy.tasks.get(taskIdOf(stored.task.task_id)));
    const task = taskRecovered(state, tenancy, stored);
    if (stored.queued) this.queued.set(task, stored.queued);
    return task;
  }

  private eraseWork(key: string): void {
    const { state } = this;
    const work = this.byHash.get(key) ?? workAt(state, key);
    this.byHash.delete(key);
    this.unload(work);
    if (!work || work.tenancy.tasks.size + work.tenancy.executors.size > 0) return;
    const { agent, framework } = work.tenancy;
    tenancyEnded(work.tenancy);
    if (agent.tenancies.size === 0) agentUnloaded(state, agent);
    if (framework.tenancies.size === 0) frameworkUnloaded(state, framework);
  }

  private unload(work: Work | undefined): void {
    if (!work) return;
    if (work.kind === "executor") executorUnloaded(this.state, work);
    else {
      taskUnloaded(this.state, work);
      this.queued.delete(work);
    }
    this.onWork(work);
  }
}

function tenancyFor(state: State, agentId: string, frameworkId: string): Tenancy {
  const agent = state.agents.get(agentId as AgentId) ?? agentNamed(state, agentId as AgentId);
  const framework =
    state.frameworks.get(frameworkId as FrameworkId) ?? frameworkNamed(state, frameworkId as FrameworkId);
  return tenancyOf(state, agent, framework);
}

/** Agents and frameworks. Each that has work must have a record. */
function* loadOwners(state: State, records: readonly StoredRecord[]): Steps {
  const loaded = new Set<Agent | Framework>();
  for (const { agent: stored } of records) {
    const agent = stored && agentRecovered(state, stored);
    if (!agent || isWrittenOff(agent)) continue;
    refreshAvailability(state, agent);
    loaded.add(agent);
    yield;
  }
  const frameworks = records.flatMap(({ framework }) => framework ?? []);
  for (const stored of frameworks.sort((a, b) => a.registered_ms - b.registered_ms)) {
    loaded.add(loadFramework(state, stored));
    yield;
  }
  for (const agent of state.agents.values()) {
    for (const tenancy of agent.tenancies.values()) {
      const { id } = tenancy.framework;
      if (!loaded.has(agent)) throw noSuchAgent(agent.id);
      if (!loaded.has(tenancy.framework))
        throw new InconsistentRegistryError(
          `there is work of framework ${id}, but no record of that framework`,
        );
      if (!hasWork(tenancy)) state.turn.tenanciesToCheck.add(tenancy);
    }
    yield;
  }
}

function loadFramework(state: State, stored: StoredFramework): Framework {
  const framework = frameworkRecovered(state, stored);
  if (isRemoving(framework)) return framework;
  restoreSettings(state, framework);
  if (framework.pid === undefined) awaitRecovered(state, framework);
  else reachDormantDriver(state, framework, framework.pid);
  return framework;
}

function* requeue(state: State, entries: [Task, StoredTask_Queued][]): Steps {
  entries.sort(([, a], [, b]) => Number(a.sequence) - Number(b.sequence) || a.position - b.position);
  let members = [];
  for (const [index, [task, queued]] of entries.entries()) {
    members.push({ task, info: queued.info });
    if (entries[index + 1]?.[1].sequence === queued.sequence) continue;
    const sequence = Number(queued.sequence);
    launchQueued(state, task.tenancy, { sequence, members, groupExecutor: queued.group_executor });
    state.ids.skipPast(sequence);
    members = [];
    yield;
  }
}

function agentInBooks(state: State, id: string | undefined): Agent {
  const agent = state.agents.get(id as AgentId);
  if (!agent || isWrittenOff(agent)) throw noSuchAgent(id);
  return agent;
}

function noSuchAgent(id: string | undefined): Error {
  return new InconsistentRegistryError(
    `there is work on agent ${id}, but that agent is unknown or written off`,
  );
}
