/**
 * Clones of the messages that the master handles most. Naming each field is several times faster than a spread
 * or `Object.assign`, and gives all clones one hidden class, whichever fields their senders set.
 */

import type { ContainerStatus, TaskStatus, Task as WireTask } from "../../wire/generated/mesos.js";
import { type AnyMessage, UNKNOWN_FIELDS } from "../../wire/schema.js";

/** No field is optional, so one that is added to the schema fails to compile here. */
type Clone<Message> = { -readonly [Field in keyof Required<Message>]: Message[Field] };

export function cloneTask(task: WireTask): Clone<WireTask> {
  return withUnknownFieldsOf(task, {
    name: task.name,
    task_id: task.task_id,
    framework_id: task.framework_id,
    executor_id: task.executor_id,
    agent_id: task.agent_id,
    state: task.state,
    resources: task.resources,
    statuses: task.statuses,
    status_update_state: task.status_update_state,
    status_update_uuid: task.status_update_uuid,
    labels: task.labels,
    discovery: task.discovery,
    container: task.container,
    user: task.user,
    health_check: task.health_check,
    kill_policy: task.kill_policy,
    limits: task.limits,
  });
}

export function cloneStatus(status: TaskStatus): Clone<TaskStatus> {
  return withUnknownFieldsOf(status, {
    task_id: status.task_id,
    state: status.state,
    data: status.data,
    message: status.message,
    agent_id: status.agent_id,
    timestamp: status.timestamp,
    executor_id: status.executor_id,
    healthy: status.healthy,
    source: status.source,
    reason: status.reason,
    uuid: status.uuid,
    labels: status.labels,
    container_status: status.container_status,
    unreachable_time: status.unreachable_time,
    check_status: status.check_status,
    limitation: status.limitation,
  });
}

export function cloneContainerStatus(status: ContainerStatus): Clone<ContainerStatus> {
  return withUnknownFieldsOf(status, {
    network_infos: status.network_infos,
    cgroup_info: status.cgroup_info,
    executor_pid: status.executor_pid,
    container_id: status.container_id,
  });
}

function withUnknownFieldsOf<Message extends object>(
  original: Message,
  copy: Clone<Message>,
): Clone<Message> {
  const unknown = (original as AnyMessage)[UNKNOWN_FIELDS];
  return unknown ? Object.assign(copy, { [UNKNOWN_FIELDS]: unknown }) : copy;
}
