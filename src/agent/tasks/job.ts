import type { ExecutorRecord, TaskRecord } from "../../wire/generated/checkpoint.js";
import type { CommandInfo, ExecutorInfo, FrameworkInfo, Resource } from "../../wire/generated/mesos.js";
import type { Place } from "./sandbox.js";

/** A command to run in a sandbox of its own: a task's or a custom executor's. */
export interface Job {
  /** The run's id, which marks its processes. */
  readonly id: string;
  readonly place: Place;
  readonly framework: FrameworkInfo;
  readonly command: CommandInfo | undefined;
  /** The persistent volumes among them are linked into the sandbox. */
  readonly resources: readonly Resource[];
  readonly executor: ExecutorInfo | undefined;
}

export function placeOfTask({ framework, task, executor_run_id }: TaskRecord, runId: string): Place {
  const owners = { agentId: task.agent_id.value, frameworkId: framework.id?.value ?? "" };
  const taskId = task.task_id.value;
  if (executor_run_id === undefined) return { ...owners, executorId: taskId, runId };
  const executorId = task.executor?.executor_id.value ?? "";
  return { ...owners, executorId, runId: executor_run_id, nested: { taskId, runId } };
}

export function placeOfExecutor({ framework, info, agent_id, run_id }: ExecutorRecord): Place {
  return {
    agentId: agent_id.value,
    frameworkId: framework.id?.value ?? "",
    executorId: info.executor_id.value,
    runId: run_id,
  };
}

/** The tasks of a default executor all see its volumes. */
export function jobOfTask(record: TaskRecord, id: string): Job {
  const { command, executor, resources = [] } = record.task;
  return {
    ...{ id, command, executor },
    place: placeOfTask(record, id),
    framework: record.framework,
    resources: [...resources, ...(executor?.resources ?? [])],
  };
}

export function jobOfExecutor(record: ExecutorRecord): Job {
  const { framework, info, run_id } = record;
  return {
    id: run_id,
    place: placeOfExecutor(record),
    framework,
    command: info.command,
    resources: info.resources ?? [],
    executor: info,
  };
}
