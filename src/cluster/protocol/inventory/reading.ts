import { amended } from "../../../resources/amended.js";
import { convertResources } from "../../../resources/format.js";
import { DEFAULT_ROLE } from "../../../resources/roles.js";
import { sharedList } from "../../../resources/shared-lists.js";
import type { ReregisterSlaveMessage } from "../../../wire/generated/internal.js";
import type {
  ExecutorInfo,
  FrameworkInfo,
  Resource,
  Task as WireTask,
} from "../../../wire/generated/mesos.js";
import { isTerminal } from "../../../wire/meanings.js";
import {
  type ExecutorId,
  executorIdOf,
  type FrameworkId,
  frameworkIdOf,
  type TaskId,
  taskIdOf,
} from "../../ids.js";
import { cloneTask } from "../../model/clones.js";
import type { State } from "../../model/state.js";
import { rolesOf } from "../../validation/framework.js";
import { upgradeExecutor } from "../../validation/prepare.js";

/** What an agent's inventory says of one framework. */
export interface ListedFramework {
  readonly info: FrameworkInfo;
  readonly tasks: Map<TaskId, { readonly task: WireTask; readonly role: string }>;
  readonly executors: Map<ExecutorId, { readonly info: ExecutorInfo; readonly role: string }>;
}

/** All that an agent says that it has, when it re-registers. */
export interface Inventory {
  readonly frameworks: ReadonlyMap<FrameworkId, ListedFramework>;
  /** For display only. The states in here can be stale, so they are no sign of live work. */
  readonly history: Iterable<WireTask>;
}

/**
 * Sorts an inventory by framework, or says why it makes no sense. What it lists is not held to the rules for
 * new launches: it is running whether or not today's master would have started it.
 */
export function readInventory(state: State, message: ReregisterSlaveMessage): Inventory | string {
  const frameworks = new Map<FrameworkId, ListedFramework>();
  for (const info of message.frameworks ?? []) {
    if (!info.id?.value) return "its inventory lists a framework without an id";
    frameworks.set(frameworkIdOf(info.id), { info, tasks: new Map(), executors: new Map() });
  }
  const entryFor = (id: FrameworkId): ListedFramework | undefined => {
    const listed = frameworks.get(id);
    if (listed) return listed;
    const info = (state.frameworks.get(id) ?? state.tombstones.get(id))?.info;
    if (info) frameworks.set(id, { info, tasks: new Map(), executors: new Map() });
    return frameworks.get(id);
  };

  for (const task of message.tasks ?? []) {
    const entry = entryFor(frameworkIdOf(task.framework_id));
    if (!entry) return `its inventory lists the task ${task.task_id.value} without its framework`;
    const id = taskIdOf(task.task_id);
    if (entry.tasks.has(id) && isTerminal(task.state)) continue;
    const role = roleOf(task.resources, entry.info);
    entry.tasks.set(id, { task: upgradeTask(task, role, message), role });
  }
  for (const info of message.executor_infos ?? []) {
    const entry = info.framework_id && entryFor(frameworkIdOf(info.framework_id));
    if (!entry) return `its inventory lists the executor ${info.executor_id.value} without its framework`;
    const role = roleOf(info.resources, entry.info);
    entry.executors.set(executorIdOf(info.executor_id), { info: upgradeExecutor(info, role), role });
  }

  return { frameworks, history: historyIn(message) };
}

function* historyIn(message: ReregisterSlaveMessage): Iterable<WireTask> {
  for (const { framework_info, tasks = [] } of message.completed_frameworks ?? [])
    for (const task of tasks)
      if (isTerminal(task.state)) yield upgradeTask(task, roleOf(task.resources, framework_info), message);
}

export function hasLiveWork({ tasks, executors }: ListedFramework): boolean {
  return executors.size > 0 || [...tasks.values()].some(({ task }) => !isTerminal(task.state));
}

/** Agents from before multi-role frameworks leave the allocation's role out. */
function roleOf(resources: readonly Resource[] | undefined, framework: FrameworkInfo): string {
  return resources?.[0]?.allocation_info?.role ?? rolesOf(framework)[0] ?? DEFAULT_ROLE;
}

function upgradeTask(task: WireTask, role: string, { slave }: ReregisterSlaveMessage): WireTask {
  const upgraded = cloneTask(task);
  upgraded.agent_id = slave.id ?? task.agent_id;
  upgraded.resources =
    sharedList(task.resources, role) ??
    convertResources(task.resources ?? [], "post-refinement").map((resource) =>
      resource.allocation_info ? resource : amended(resource, { allocation_info: { role } }),
    );
  return upgraded;
}
