import { Resources } from "../../resources/resources.js";
import { summarizeAttributes, summarizeResources } from "../../resources/summary.js";
import { HOLDFAST_VERSION, MESOS_VERSION } from "../../version.js";
import type { ExecutorRecord, TaskRecord } from "../../wire/generated/checkpoint.js";
import type { Resource } from "../../wire/generated/mesos.js";
import { hasCapability } from "../../wire/meanings.js";
import type { AgentContext } from "../context.js";
import type { MasterLink } from "../master-link.js";
import { CAPABILITIES } from "../protocol.js";
import type { Frameworks, FrameworkView } from "../tasks/frameworks.js";
import { placeOfExecutor, placeOfTask } from "../tasks/job.js";
import { sandboxOf } from "../tasks/sandbox.js";
import { wireTaskOf } from "../tasks/wire-task.js";

/** What the HTTP endpoints may see of the agent. */
export interface AgentView extends AgentContext {
  readonly master: Pick<MasterLink, "current">;
  readonly frameworks: Pick<Frameworks, "inventory" | "customExecutor">;
}

export const VERSION = { version: MESOS_VERSION, holdfast_version: HOLDFAST_VERSION };

const summarize = (resources: readonly Resource[] | undefined) =>
  summarizeResources(Resources.fromWire(resources));

/** `/state`, in Mesos's shape, where each command task has an executor of its own id. */
export function stateOf(agent: AgentView) {
  const { config, ownPid, info, master } = agent;
  const { id, hostname, resources, attributes } = info();
  const { frameworks, completedFrameworks } = agent.frameworks.inventory();
  return {
    ...VERSION,
    id: id?.value ?? "",
    pid: ownPid,
    hostname,
    capabilities: CAPABILITIES,
    resources: summarize(resources),
    attributes: summarizeAttributes(attributes),
    master_hostname: master.current?.hostname,
    // The variables for tasks may hold secrets.
    flags: { ...config.flags, executor_environment_variables: undefined },
    frameworks: frameworks.map((framework) => frameworkState(config.workDir, framework)),
    completed_frameworks: completedFrameworks.map((framework) => frameworkState(config.workDir, framework)),
  };
}

function frameworkState(workDir: string, { info, executors, held, completed }: FrameworkView) {
  const ofRun = (runId: string) => (record: TaskRecord) => record.executor_run_id === runId;
  const withTasks = (executor: ExecutorRecord) => ({
    ...executorState(workDir, executor),
    tasks: held.filter(ofRun(executor.run_id)).map(taskState),
    completed_tasks: completed.filter(ofRun(executor.run_id)).map(taskState),
  });
  return {
    id: info.id?.value,
    name: info.name,
    user: info.user,
    failover_timeout: info.failover_timeout ?? 0,
    checkpoint: info.checkpoint ?? false,
    hostname: info.hostname ?? "",
    principal: info.principal,
    ...(hasCapability(info, "MULTI_ROLE") ? { roles: info.roles ?? [] } : { role: info.role ?? "*" }),
    executors: [
      ...executors.map(withTasks),
      ...held.flatMap((record) => commandExecutorState(workDir, record, "tasks")),
    ],
    completed_executors: [
      ...pastExecutors([...completed, ...held], executors).map(withTasks),
      ...completed.flatMap((record) => commandExecutorState(workDir, record, "completed_tasks")),
    ],
  };
}

/** Executors that have ended are remembered through their tasks. */
function pastExecutors(tasks: readonly TaskRecord[], live: readonly ExecutorRecord[]): ExecutorRecord[] {
  const past = new Map<string, ExecutorRecord>();
  for (const { framework, task, executor_run_id: run_id } of tasks) {
    if (run_id && task.executor)
      past.set(run_id, { framework, info: task.executor, agent_id: task.agent_id, run_id });
  }
  for (const { run_id } of live) past.delete(run_id);
  return [...past.values()];
}

function executorState(workDir: string, record: ExecutorRecord) {
  const { executor_id, name = "", source = "", type, resources } = record.info;
  return {
    ...{ id: executor_id.value, name, source, type },
    container: record.run_id,
    directory: sandboxOf(workDir, placeOfExecutor(record)),
    resources: summarize(resources),
    queued_tasks: [],
  };
}

/** Nothing for a task that has a real executor, or that never got as far as a sandbox. */
function commandExecutorState(workDir: string, record: TaskRecord, list: "tasks" | "completed_tasks") {
  const { run, task, executor_run_id } = record;
  if (run === undefined || executor_run_id !== undefined) return [];
  return {
    id: task.task_id.value,
    name: `Command Executor (Task: ${task.task_id.value})`,
    source: task.task_id.value,
    container: run.id,
    directory: sandboxOf(workDir, placeOfTask(record, run.id)),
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
    statuses: (task.statuses ?? []).map(({ state, timestamp, healthy, container_status }) => ({
      healthy,
      state,
      timestamp,
      container_status,
    })),
  };
}
