import type { Resources } from "../../resources/resources.js";
import { fromThousandths } from "../../resources/scalars.js";
import { resourcesIn } from "../../resources/shared-lists.js";
import type { ExecutorInfo, TaskInfo } from "../../wire/generated/mesos.js";
import { validateCheck, validateHealthCheck } from "./checks.js";
import { validateCommand } from "./command.js";
import { sharesCgroups, validateContainer } from "./container.js";
import { validateExecutor, validateFit } from "./executor.js";
import { validateId } from "./ids.js";
import type { LaunchContext } from "./launch-context.js";
import { firstProblem, type Problem, quote, validateNotNegative } from "./problem.js";
import {
  needsAgentWith,
  validateAllocatedTo,
  validateAvailable,
  validateCombination,
  validateEach,
  validateRefinementKnown,
  validateUsable,
} from "./resource-use.js";

/** One task of a prepared LAUNCH. */
export function validateTask(task: TaskInfo, context: LaunchContext): Problem {
  const resources = resourcesIn(task.resources);
  const problem = validateTaskFields(task, resources, context);
  if (problem) return problem;
  if (!task.executor === !task.command) return "A task must have exactly one of 'command' and 'executor'";
  if (!sharesCgroups(task.container)) {
    return "'container.linux_info.share_cgroups' may be false only in a task group; leave it out, or use LAUNCH_GROUP";
  }
  if (!task.executor) return validateAvailable(resources, context.available);
  return validateCustomExecutor(task.executor, context) ?? validateFit(task.executor, [resources], context);
}

/** The rules that hold for a task whether or not it is in a group. `resources` are the task's own. */
export function validateTaskFields(task: TaskInfo, resources: Resources, context: LaunchContext): Problem {
  return (
    validateIds(task, context) ??
    validateNotNegative("kill_policy.grace_period", task.kill_policy?.grace_period?.nanoseconds) ??
    validateNotNegative("max_completion_time", task.max_completion_time?.nanoseconds) ??
    validateCheck(task.check) ??
    validateHealthCheck(task.health_check) ??
    (task.resources?.length
      ? undefined
      : "'resources' is empty; a task must use something from the offers") ??
    validateUsable("resources", task.resources) ??
    validateAllocatedTo("resources", task.resources, context.role) ??
    validateRefinementKnown("resources", task.resources, context.agentCapabilities) ??
    validateCombination(resources) ??
    validateCommand("command", task.command) ??
    validateContainer("container", task.container) ??
    validateLimits(task, resources, context)
  );
}

function validateIds({ task_id, agent_id }: TaskInfo, context: LaunchContext): Problem {
  const problem = validateId("task_id", task_id.value);
  if (problem) return problem;
  if (context.isTaskIdInUse(task_id.value)) {
    return `'task_id' ${quote(task_id.value)} belongs to a task that may still be running; use another`;
  }
  if (agent_id.value === context.agentId) return undefined;
  return `'agent_id' must be that of the offers, ${quote(context.agentId)}, not ${quote(agent_id.value)}`;
}

function validateLimits({ limits }: TaskInfo, resources: Resources, context: LaunchContext): Problem {
  if (!limits?.size) return undefined;
  if (!context.agentCapabilities.has("TASK_RESOURCE_LIMITS")) {
    return needsAgentWith("TASK_RESOURCE_LIMITS", "A task with 'limits'");
  }
  return firstProblem(limits, ([name, { value: limit }]) => {
    if (name !== "cpus" && name !== "mem") return `'limits' may have only cpus and mem, not ${quote(name)}`;
    const request = fromThousandths(resources.scalars().quantityOf(name));
    if (request === 0) return `'limits' has ${name}, so 'resources' must ask for some too`;
    // Memory is compared in whole megabytes. NaN fails here, though Mesos hands it on to the agent.
    const least = name === "mem" ? Math.floor(request) : request;
    return limit >= least
      ? undefined
      : `'limits' must allow the ${request} ${name} in 'resources', not just ${limit}`;
  });
}

function validateCustomExecutor(executor: ExecutorInfo, context: LaunchContext): Problem {
  if (executor.type && executor.type !== "CUSTOM") {
    return "'executor.type' must be CUSTOM in a LAUNCH; use LAUNCH_GROUP for the DEFAULT executor";
  }
  if (!executor.command) return "'executor.command' must be set to the command that starts the executor";
  return (
    validateExecutor(executor, context) ??
    validateEach("executor.resources", executor.resources, ({ shared, scalar }) =>
      shared && scalar?.value ? "only a task may use a shared volume; move it to the task" : undefined,
    )
  );
}
