/**
 * An agent's two lists of ids whose work is to be stopped: `writtenOff` as soon as it turns up, and `heldKills` only if
 * an operator says so. An id leaves them before new work can take it.
 */

import type { TaskID } from "../../wire/generated/mesos.js";
import type { StoredAgent } from "../../wire/generated/registry.js";
import { type ExecutorId, type FrameworkId, type TaskId, taskIdOf } from "../ids.js";
import { isClaimed } from "./claim.js";
import { isSent } from "./executor.js";
import type { Agent, Launch, Tenancy, WorkIds } from "./records.js";
import type { State } from "./state.js";
import { store, writable } from "./writable.js";

function merged(
  earlier: WorkIds | undefined,
  taskIds: Iterable<TaskId>,
  executorIds: Iterable<ExecutorId>,
): WorkIds {
  return {
    tasks: new Set([...(earlier?.tasks ?? []), ...taskIds]),
    executors: new Set([...(earlier?.executors ?? []), ...executorIds]),
  };
}

export function stopListsRecovered(agent: Agent, { written_off = [], held_kills = [] }: StoredAgent): void {
  for (const { framework_id, task_ids = [], executor_ids = [], launch_in_flight } of written_off)
    workWrittenOff(
      agent,
      framework_id as FrameworkId,
      task_ids as TaskId[],
      executor_ids as ExecutorId[],
      !!launch_in_flight,
    );
  for (const { framework_id, task_ids = [], executor_ids = [] } of held_kills)
    killsHeld(agent, framework_id as FrameworkId, task_ids as TaskId[], executor_ids as ExecutorId[]);
}

/** @param isInFlight Whether a launch or an operation may reach the agent after the inventory with which it returns. */
export function workWrittenOff(
  agent: Agent,
  frameworkId: FrameworkId,
  taskIds: Iterable<TaskId>,
  executorIds: Iterable<ExecutorId>,
  isInFlight: boolean,
): void {
  const earlier = agent.writtenOff.get(frameworkId);
  const nextPing = isInFlight ? agent.contact.nextPing : earlier?.nextPing;
  writable(agent).writtenOff.set(frameworkId, { ...merged(earlier, taskIds, executorIds), nextPing });
}

/** From now on the launch's ids mean its own work. */
export function writtenOffIdsReused(state: State, { agent, framework }: Tenancy, launch: Launch): void {
  const ids = agent.writtenOff.get(framework.id);
  if (!ids) return;
  if (writable(ids).executors.delete(launch.executorId)) store(state, agent);
  for (const { task } of launch.members) if (writable(ids).tasks.delete(task.id)) store(state, agent);
}

export function forgetWrittenOff(state: State, agent: Agent, frameworkIds: Iterable<FrameworkId>): void {
  for (const id of frameworkIds) store(state, agent).writtenOff.delete(id);
}

export function isWrittenOffThere(agent: Agent, frameworkId: FrameworkId, taskId: TaskID): boolean {
  return agent.writtenOff.get(frameworkId)?.tasks.has(taskIdOf(taskId)) ?? false;
}

export function killsHeld(
  agent: Agent,
  frameworkId: FrameworkId,
  taskIds: Iterable<TaskId>,
  executorIds: Iterable<ExecutorId>,
): void {
  const ids = merged(agent.heldKills.get(frameworkId), taskIds, executorIds);
  if (ids.tasks.size + ids.executors.size > 0) writable(agent).heldKills.set(frameworkId, ids);
}

export function forgetHeldKills(state: State, agent: Agent, frameworkIds: Iterable<FrameworkId>): void {
  for (const id of frameworkIds) store(state, agent).heldKills.delete(id);
}

/** For an agent whose inventory is current. */
export function forgetEndedHeldKills(state: State, agent: Agent): void {
  for (const [frameworkId, ids] of agent.heldKills) {
    const { tasks, executors } = writable(ids);
    const tenancy = agent.tenancies.get(frameworkId);
    const before = tasks.size + executors.size;
    for (const id of tasks) {
      const task = tenancy?.tasks.get(id);
      if (!task || !isClaimed(task)) tasks.delete(id);
    }
    for (const id of executors) if (!isSent(tenancy?.executors.get(id))) executors.delete(id);
    if (tasks.size + executors.size < before) store(state, agent);
    if (tasks.size + executors.size === 0) writable(agent).heldKills.delete(frameworkId);
  }
}
