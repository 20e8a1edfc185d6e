import { Resources } from "../../resources/resources.js";
import { fromThousandths } from "../../resources/scalars.js";
import type { ExecutorInfo, Task, TaskGroupInfo, TaskInfo } from "../../wire/generated/mesos.js";
import { sharesCgroups } from "./container.js";
import { validateExecutor, validateFit } from "./executor.js";
import { executorDifference } from "./executor-difference.js";
import type { LaunchContext } from "./launch-context.js";
import { firstProblem, firstRepeated, type Problem, quote } from "./problem.js";
import { validateTaskFields } from "./task.js";

/** The least that Mesos lets a group's executor have. Any amount of disk will do. */
const EXECUTOR_MINIMUMS = [
  ["cpus", 0.01],
  ["mem", 32],
  ["disk", 0.001],
] as const;

/** A prepared LAUNCH_GROUP, which starts as a whole or not at all. */
export function validateTaskGroup(
  group: TaskGroupInfo,
  executor: ExecutorInfo,
  context: LaunchContext,
): Problem {
  const { tasks = [] } = group;
  // An agent ignores an empty group, so nothing would ever free the executor's resources.
  if (tasks.length === 0) return "'task_group.tasks' must have at least one task";
  // Mesos lets this through, and its master then aborts on the second task.
  const repeated = firstRepeated(tasks, (task) => task.task_id.value);
  if (repeated)
    return `Two tasks of the group have the 'task_id' ${quote(repeated.task_id.value)}; give each its own`;

  const parts: Resources[] = [];
  for (const task of tasks) {
    const resources = Resources.fromWire(task.resources);
    const problem = validateTaskFields(task, resources, context) ?? validateMember(task, executor);
    if (problem) return `Task ${quote(task.task_id.value)} of the group is invalid: ${problem}`;
    parts.push(resources);
  }
  return (
    validateExecutor(executor, context) ??
    validateGroupExecutor(executor) ??
    validateFit(executor, parts, context) ??
    validateSameCgroups(tasks, context.taskOfExecutor(executor.executor_id.value))
  );
}

function validateMember(task: TaskInfo, executor: ExecutorInfo): Problem {
  const { container, health_check } = task;
  if (container?.type === "DOCKER") return "'container.type' must be MESOS in a task group";
  if (container?.network_infos?.length && health_check && health_check.type !== "COMMAND") {
    return "'health_check.type' must be COMMAND for a task that has its own 'container.network_infos'";
  }
  if (task.limits?.size && sharesCgroups(container)) {
    return "'limits' need cgroups of the task's own; set 'container.linux_info.share_cgroups' to false";
  }
  const field = task.executor && executorDifference(task.executor, executor);
  return field && `'executor.${field}' differs from that of the group's executor; leave out 'executor'`;
}

function validateGroupExecutor({ type, container, resources }: ExecutorInfo): Problem {
  if (type !== "DEFAULT" && type !== "CUSTOM") return "'executor.type' must be DEFAULT or CUSTOM";
  if (container?.type === "DOCKER") return "'executor.container.type' must be MESOS for a task group";
  const scalars = Resources.fromWire(resources).scalars();
  return firstProblem(EXECUTOR_MINIMUMS, ([name, least]) => {
    const amount = fromThousandths(scalars.quantityOf(name));
    return amount >= least
      ? undefined
      : `'executor.resources' must have at least ${least} ${name}, not ${amount}`;
  });
}

function validateSameCgroups(tasks: readonly TaskInfo[], running: Task | undefined): Problem {
  const all = running ? [...tasks, running] : tasks;
  return new Set(all.map((task) => sharesCgroups(task.container))).size > 1
    ? "'container.linux_info.share_cgroups' must be the same for all tasks of an executor, running ones included"
    : undefined;
}
