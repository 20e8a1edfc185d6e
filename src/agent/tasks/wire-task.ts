import type { TaskRecord } from "../../wire/generated/checkpoint.js";
import type { Task } from "../../wire/generated/mesos.js";

/** A task as inventories and the HTTP API show it. */
export function wireTaskOf({ framework, task, statuses, unacknowledged }: TaskRecord): Task {
  const latest = statuses?.at(-1);
  const beingDelivered = unacknowledged?.[0] ?? latest;
  const { name, task_id, agent_id, resources, labels, discovery, container, health_check, kill_policy } =
    task;
  return {
    ...{ name, task_id, agent_id, resources, labels, discovery, container, health_check, kill_policy },
    framework_id: framework.id ?? { value: "" },
    executor_id: task.executor?.executor_id,
    limits: task.limits,
    user: task.command?.user,
    state: latest?.state ?? "TASK_STAGING",
    statuses,
    status_update_state: beingDelivered?.state,
    status_update_uuid: beingDelivered?.uuid,
  };
}
