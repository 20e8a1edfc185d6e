/** The forms in which a task's messages stay in memory. A million are kept, so each part is held only once. */
import { amended } from "../../resources/amended.js";
import { sharedList } from "../../resources/shared-lists.js";
import type { TaskStatus, Task as WireTask } from "../../wire/generated/mesos.js";
import { sameBytes } from "../collections.js";
import type { Tenancy } from "./tenancy.js";

/** A task's life has a handful of states. Only an executor that flaps between two can pass this. */
export const MAX_STATUSES = 32;

const NO_STATUSES: readonly TaskStatus[] = [];

export function keptDescription({ agent, framework }: Tenancy, role: string, task: WireTask): WireTask {
  return amended(task, {
    agent_id: agent.wireId,
    framework_id: framework.wireId,
    resources: sharedList(task.resources, role) ?? task.resources,
    statuses: undefined,
    status_update_state: undefined,
    status_update_uuid: undefined,
  });
}

export function keptStatuses(
  task: WireTask,
  statuses: readonly TaskStatus[] | undefined,
): readonly TaskStatus[] {
  return statuses?.slice(-MAX_STATUSES).map((status) => keptStatus(task, status)) ?? NO_STATUSES;
}

export function keptStatus(task: WireTask, status: TaskStatus): TaskStatus {
  const kept = { ...status, task_id: sameOrOwn(task.task_id, status.task_id) };
  if (kept.agent_id) kept.agent_id = sameOrOwn(task.agent_id, kept.agent_id);
  // A command task's executor has the task's id.
  if (kept.executor_id) kept.executor_id = sameOrOwn(task.executor_id ?? task.task_id, kept.executor_id);
  // It can be large, and is for the scheduler alone.
  if (kept.data) kept.data = undefined;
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
