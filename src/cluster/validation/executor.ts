import { Resources } from "../../resources/resources.js";
import type { ExecutorInfo } from "../../wire/generated/mesos.js";
import { publicExecutorInfo } from "../secrets.js";
import { validateCommand } from "./command.js";
import { validateContainer } from "./container.js";
import { allocationRoleOf, executorDifference } from "./executor-difference.js";
import { validateId } from "./ids.js";
import type { LaunchContext } from "./launch-context.js";
import { missingFor, type Problem, quote, validateNotNegative } from "./problem.js";
import {
  validateAllocatedTo,
  validateAvailable,
  validateParts,
  validateRefinementKnown,
  validateUsable,
} from "./resource-use.js";

/** The rules for the executor of a task and of a task group alike. */
export function validateExecutor(executor: ExecutorInfo, context: LaunchContext): Problem {
  const running = context.executor(executor.executor_id.value);
  // A running executor stays with its role, even when its next task comes from another role's offer.
  const role = (running && allocationRoleOf(executor)) ?? context.role;
  return (
    validateType(executor) ??
    validateId("executor.executor_id", executor.executor_id.value) ??
    validateNotNegative("executor.shutdown_grace_period", executor.shutdown_grace_period?.nanoseconds) ??
    validateCommand("executor.command", executor.command) ??
    validateContainer("executor.container", executor.container) ??
    validateOwnCgroups(executor) ??
    validateOwner(executor, context) ??
    validateUsable("executor.resources", executor.resources) ??
    validateAllocatedTo("executor.resources", executor.resources, role) ??
    validateRefinementKnown("executor.resources", executor.resources, context.agentCapabilities) ??
    (running ? validateUnchanged(executor, running, context) : validateIdFree(executor, context))
  );
}

/** Whether the tasks fit beside their executor, and into the offers. A running executor needs nothing more. */
export function validateFit(
  executor: ExecutorInfo,
  tasks: readonly Resources[],
  context: LaunchContext,
): Problem {
  const parts = [...tasks, Resources.fromWire(executor.resources)];
  const needed = Resources.sum(context.executor(executor.executor_id.value) ? tasks : parts);
  return validateParts(parts) ?? validateAvailable(needed, context.available);
}

function validateType({ type, command, container }: ExecutorInfo): Problem {
  if (type === "CUSTOM" && !command) return missingFor(type, "executor.command");
  if (type !== "DEFAULT") return undefined;
  if (command) return "The agent supplies a DEFAULT executor's command; leave out 'executor.command'";
  if (container && container.type !== "MESOS")
    return "'executor.container.type' must be MESOS for a DEFAULT executor";
  return (
    container?.mesos?.image &&
    "A DEFAULT executor has no 'executor.container.mesos.image'; give it to the tasks"
  );
}

function validateOwnCgroups({ container }: ExecutorInfo): Problem {
  return container?.linux_info?.share_cgroups
    ? "An executor has cgroups of its own; leave out 'executor.container.linux_info.share_cgroups'"
    : undefined;
}

function validateOwner({ framework_id }: ExecutorInfo, { frameworkId }: LaunchContext): Problem {
  if (framework_id?.value === frameworkId) return undefined;
  return `'executor.framework_id' must be set to this framework's id, ${quote(frameworkId)}`;
}

function validateUnchanged(executor: ExecutorInfo, running: ExecutorInfo, context: LaunchContext): Problem {
  const isPartial = context.isKnownInPart(running.executor_id.value);
  const field = executorDifference(isPartial ? publicExecutorInfo(executor) : executor, running);
  return (
    field &&
    `'executor.${field}' differs from that of the running executor ${quote(running.executor_id.value)}; describe it as before, or use another 'executor_id'`
  );
}

/** Mesos lets this through, and the agent then shuts down the command task to make room for the executor. */
function validateIdFree({ executor_id: { value: id } }: ExecutorInfo, context: LaunchContext): Problem {
  if (!context.hasCommandTask(id)) return undefined;
  return `'executor.executor_id' ${quote(id)} is the id of a command task on this agent; use another`;
}
