/** The forms in which a task's messages stay in memory. There can be a million, so each part is held only once. */

import { sameBytes } from "../../collections/sets.js";
import { sharedList } from "../../resources/shared-lists.js";
import {
  type ContainerStatus,
  NetworkInfo,
  type TaskStatus,
  type Task as WireTask,
} from "../../wire/generated/mesos.js";
import { equals } from "../../wire/protobuf.js";
import { cloneContainerStatus, cloneStatus, cloneTask } from "./clones.js";
import type { Agent, Task, Tenancy } from "./records.js";
import { writable } from "./writable.js";

/** A task's life has a handful of states. Only an executor that flaps between two can pass this. */
const MAX_STATUSES = 32;

const NO_STATUSES: readonly TaskStatus[] = [];

export function compactDescription({ agent, framework }: Tenancy, role: string, task: WireTask): WireTask {
  const compact = cloneTask(task);
  compact.agent_id = agent.wireId;
  compact.framework_id = framework.wireId;
  compact.resources = sharedList(task.resources, role) ?? task.resources;
  compact.statuses = compact.status_update_state = compact.status_update_uuid = undefined;
  // Two equal strings become one.
  if (compact.name === compact.task_id.value) compact.name = compact.task_id.value;
  return compact;
}

export function compactStatuses(
  agent: Agent,
  task: WireTask,
  statuses: readonly TaskStatus[] | undefined,
): readonly TaskStatus[] {
  if (!statuses) return NO_STATUSES;
  const newest = statuses.length > MAX_STATUSES ? statuses.slice(-MAX_STATUSES) : statuses;
  return newest.map((status) => compactStatus(agent, task, status));
}

/** Health checks repeat a state many times, so only the newest status of each run stays. */
export function statusesWith({ statuses, tenancy, description }: Task, status: TaskStatus): TaskStatus[] {
  const compact = compactStatus(tenancy.agent, description, status);
  if (statuses.at(-1)?.state === status.state) return statuses.with(-1, compact);
  const all = statuses.toSpliced(statuses.length, 0, compact);
  return all.length > MAX_STATUSES ? all.slice(1) : all;
}

function compactStatus(agent: Agent, task: WireTask, status: TaskStatus): TaskStatus {
  const compact = cloneStatus(status);
  compact.task_id = sameOrOwn(task.task_id, compact.task_id);
  compact.agent_id &&= sameOrOwn(task.agent_id, compact.agent_id);
  // A command task's executor has the task's id.
  compact.executor_id &&= sameOrOwn(task.executor_id ?? task.task_id, compact.executor_id);
  compact.container_status &&= compactContainer(agent, compact.container_status);
  // It can be large, and is for the scheduler alone.
  compact.data = undefined;
  return compact;
}

/** All the containers on an agent's own network report the same addresses. */
function compactContainer(agent: Agent, status: ContainerStatus): ContainerStatus {
  const networks = status.network_infos;
  if (networks?.length !== 1) return status;
  const [network, last] = [networks[0], agent.lastNetworks?.[0]];
  if (!network || !last || !equals(NetworkInfo, network, last)) {
    writable(agent).lastNetworks = networks;
    return status;
  }
  const compact = cloneContainerStatus(status);
  compact.network_infos = agent.lastNetworks;
  return compact;
}

/** The update that is being delivered is nearly always known already. */
export function compactUuid({ statuses, delivering }: Task, uuid: Uint8Array): Uint8Array {
  if (delivering && sameBytes(delivering.uuid, uuid)) return delivering.uuid;
  const last = statuses.at(-1)?.uuid;
  return last && sameBytes(last, uuid) ? last : uuid;
}

function sameOrOwn<Id extends { readonly value: string }>(known: Id, own: Id): Id {
  return known.value === own.value ? known : own;
}
