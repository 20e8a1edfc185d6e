import { Resources } from "../../resources/resources.js";
import { summarizeAttributes, summarizeResources } from "../../resources/summary.js";
import { HOLDFAST_VERSION, MESOS_VERSION } from "../../version.js";
import type { TaskRecord } from "../../wire/generated/checkpoint.js";
import type { AgentInfo, Resource } from "../../wire/generated/mesos.js";
import type { AgentConfig } from "../flags.js";
import { CAPABILITIES } from "../protocol.js";
import type { FrameworkView, Inventory } from "../tasks/frameworks.js";
import { sandboxOf } from "../tasks/sandbox.js";
import { hasCapability } from "../tasks/statuses.js";
import { wireTaskOf } from "../tasks/wire-task.js";

/** What the HTTP endpoints may see of the agent. */
export interface AgentView {
  readonly config: AgentConfig;
  readonly ownPid: string;
  info(): AgentInfo;
  inventory(): Inventory;
}

export const VERSION = { version: MESOS_VERSION, holdfast_version: HOLDFAST_VERSION };

const summarize = (resources: readonly Resource[] | undefined) =>
  summarizeResources(Resources.fromWire(resources));

/** `/state`, in Mesos's shape, where each command task has an executor of its own id. */
export function stateOf({ config, ownPid, info, inventory }: AgentView) {
  const { id, hostname, resources, attributes } = info();
  const { frameworks, completedFrameworks } = inventory();
  return {
    ...VERSION,
    id: id?.value ?? "",
    pid: ownPid,
    hostname,
    capabilities: CAPABILITIES,
    resources: summarize(resources),
    attributes: summarizeAttributes(attributes),
    master_hostname: config.master.host,
    // The variables for tasks may hold secrets.
    flags: { ...config.flags, executor_environment_variables: undefined },
    frameworks: frameworks.map((framework) => frameworkState(config.workDir, framework)),
    completed_frameworks: completedFrameworks.map((framework) => frameworkState(config.workDir, framework)),
  };
}

function frameworkState(workDir: string, { info, held, completed }: FrameworkView) {
  return {
    id: info.id?.value,
    name: info.name,
    user: info.user,
    failover_timeout: info.failover_timeout ?? 0,
    checkpoint: info.checkpoint ?? false,
    hostname: info.hostname ?? "",
    principal: info.principal,
    ...(hasCapability(info, "MULTI_ROLE") ? { roles: info.roles ?? [] } : { role: info.role ?? "*" }),
    executors: held.flatMap((record) => executorState(workDir, record, "tasks")),
    completed_executors: completed.flatMap((record) => executorState(workDir, record, "completed_tasks")),
  };
}

/** Nothing for a task that never got as far as a sandbox. */
function executorState(workDir: string, record: TaskRecord, list: "tasks" | "completed_tasks") {
  const { run, task } = record;
  if (run === undefined) return [];
  return {
    id: task.task_id.value,
    name: `Command Executor (Task: ${task.task_id.value})`,
    source: task.task_id.value,
    container: run.id,
    directory: sandboxOf(workDir, record, run.id),
    resources: summarize(task.resources),
    tasks: [],
    queued_tasks: [],
    completed_tasks: [],
    [list]: [taskState(record)],
  };
}

function taskState(record: TaskRecord) {
  const task = wireTaskOf(record);
  return {
    id: task.task_id.value,
    name: task.name,
    framework_id: task.framework_id.value,
    executor_id: task.executor_id?.value ?? "",
    slave_id: task.agent_id.value,
    state: task.state,
    resources: summarize(task.resources),
    role: task.resources?.[0]?.allocation_info?.role,
    user: task.user,
    labels: task.labels?.labels,
    statuses: (task.statuses ?? []).map(({ state, timestamp, container_status }) => ({
      state,
      timestamp,
      container_status,
    })),
  };
}
