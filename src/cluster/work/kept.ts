/** The forms in which a task's messages stay in memory. A million are kept, so each part is held only once. */
import { sharedList } from "../../resources/shared-lists.js";
import type { TaskStatus, Task as WireTask } from "../../wire/generated/mesos.js";
import { sameBytes } from "../collections.js";
import { copyOfStatus, copyOfTask } from "./copies.js";
import type { Tenancy } from "./tenancy.js";

/** A task's life has a handful of states. Only an executor that flaps between two can pass this. */
export const MAX_STATUSES = 32;

const NO_STATUSES: readonly TaskStatus[] = [];

export function keptDescription({ agent, framework }: Tenancy, role: string, task: WireTask): WireTask {
  const kept = copyOfTask(task);
  kept.agent_id = agent.wireId;
  kept.framework_id = framework.wireId;
  kept.resources = sharedList(task.resources, role) ?? task.resources;
  kept.statuses = kept.status_update_state = kept.status_update_uuid = undefined;
  // Two equal strings become one.
  if (kept.name === kept.task_id.value) kept.name = kept.task_id.value;
  return kept;
}

export function keptStatuses(
  task: WireTask,
  statuses: readonly TaskStatus[] | undefined,
): readonly TaskStatus[] {
  if (!statuses) return NO_STATUSES;
  const newest = statuses.length > MAX_STATUSES ? statuses.slice(-MAX_STATUSES) : statuses;
  return newest.map((status) => keptStatus(task, status));
}

export function keptStatus(task: WireTask, status: TaskStatus): TaskStatus {
  const kept = copyOfStatus(status);
  kept.task_id = sameOrOwn(task.task_id, kept.task_id);
  if (kept.agent_id) kept.agent_id = sameOrOwn(task.agent_id, kept.agent_id);
  // A command task's executor has the task's id.
  if (kept.executor_id) kept.executor_id = sameOrOwn(task.executor_id ?? task.task_id, kept.executor_id);
  // It can be large, and is for the scheduler alone.
  kept.data = undefined;
  return kept;
}

/** The update that is being delivered is nearly always the last one kept. */
export function keptUuid(statuses: readonly TaskStatus[], uuid: Uint8Array): Uint8Array {
  const last = statuses.at(-1)?.uuid;
  return last && sameBytes(last, uuid) ? last : uuid;
}

function sameOrOwn<Id extends { readonly value: string }>(known: Id, own: Id): Id {
  return known.value === own.value ? known : own;
}
