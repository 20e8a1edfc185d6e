import type { TaskRecord } from "../../wire/generated/checkpoint.js";
import type { DrainConfig, KillPolicy, TaskInfo, TaskStatus } from "../../wire/generated/mesos.js";
import { hasCapability } from "../../wire/meanings.js";

/** As in Mesos, the drain's limit is also the grace period of a task that has none of its own. */
export function drainKillPolicy(
  task: TaskInfo,
  { max_grace_period: limit }: DrainConfig,
): KillPolicy | undefined {
  const own = task.kill_policy?.grace_period;
  return limit && (!own || limit.nanoseconds < own.nanoseconds) ? { grace_period: limit } : undefined;
}

/**
 * What a drain changes in a task's status. A stock agent turns TASK_KILLING into TASK_GONE_BY_OPERATOR too,
 * which frees the task's resources while its processes still run.
 */
export function drainDetails({ drain, framework }: TaskRecord, { state }: TaskStatus): Partial<TaskStatus> {
  if (!drain || (state !== "TASK_KILLING" && state !== "TASK_KILLED")) return {};
  const isGone = state === "TASK_KILLED" && drain.mark_gone && hasCapability(framework, "PARTITION_AWARE");
  return { reason: "REASON_AGENT_DRAINING", state: isGone ? "TASK_GONE_BY_OPERATOR" : state };
}
