/** Records as they go where strangers can read them. What is left out comes back with each agent's inventory. */

import { withoutCheckOutput } from "../log/check-output.js";
import {
  ContainerInfo,
  type ExecutorInfo,
  type ResourceProviderInfo,
  type Task,
  type TaskStatus,
} from "../wire/generated/mesos.js";
import type { StoredAgent, StoredExecutor, StoredRecord, StoredTask } from "../wire/generated/registry.js";
import { equals } from "../wire/protobuf.js";

/** Most records hold none, and are given back as the same object. */
export function withoutSecrets(record: StoredRecord): StoredRecord {
  const { task, executor, operation, agent, history } = record;
  if (history?.run && (history.run.task.container || history.run.task.health_check))
    return { history: { ...history, run: { ...history.run, task: publicDescription(history.run.task) } } };
  if (task && (task.queued || task.task.container || task.task.health_check))
    return { task: publicTask(task) };
  if (executor) return { executor: publicExecutor(executor) };
  if (operation?.info.launch ?? operation?.info.launch_group)
    return {
      operation: { ...operation, info: { ...operation.info, launch: undefined, launch_group: undefined } },
    };
  return agent?.providers ? { agent: publicAgent(agent) } : record;
}

/** A queued launch passes for one that was sent and got lost. Its agent is asked, and reports it dropped. */
function publicTask(stored: StoredTask): StoredTask {
  return { ...stored, queued: undefined, task: publicDescription(stored.task) };
}

function publicDescription(task: Task): Task {
  const container = task.container && publicContainer(task.container);
  return { ...task, container, health_check: undefined, statuses: task.statuses?.map(publicStatus) };
}

/** The bundled agent quotes what a failed health check printed. That part does not come back. */
function publicStatus(status: TaskStatus): TaskStatus {
  return status.message ? { ...status, message: withoutCheckOutput(status.message) } : status;
}

/** Whether an agent shows a part of a task that `withoutSecrets` may have taken from the master's description. */
export function isWithheldFrom(known: Task, { container, health_check }: Task): boolean {
  if (health_check && !known.health_check) return true;
  return !!container && !!known.container && !equals(ContainerInfo, container, known.container);
}

function publicExecutor(stored: StoredExecutor): StoredExecutor {
  const { command, container, data } = stored.info;
  const is_partial = stored.is_partial || !!(command ?? container ?? data);
  return { ...stored, info: publicExecutorInfo(stored.info), sent: true, is_partial };
}

export function publicExecutorInfo(info: ExecutorInfo): ExecutorInfo {
  const container = info.container && publicContainer(info.container);
  return { ...info, container, command: undefined, data: undefined };
}

/** All that the rules for a further launch look at. */
function publicContainer({ type, linux_info }: ContainerInfo): ContainerInfo {
  return { type, linux_info };
}

function publicAgent(stored: StoredAgent): StoredAgent {
  const providers = stored.providers?.map((each) => ({ ...each, info: publicProvider(each.info) }));
  return { ...stored, providers };
}

function publicProvider(info: ResourceProviderInfo): ResourceProviderInfo {
  const { storage } = info;
  return {
    ...info,
    storage: storage && { ...storage, plugin: { ...storage.plugin, containers: undefined } },
  };
}
