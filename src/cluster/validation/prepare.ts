import { amended } from "../../resources/amended.js";
import { convertResource, convertResources } from "../../resources/format.js";
import { sharedList } from "../../resources/shared-lists.js";
import { validateResources } from "../../resources/validate.js";
import type {
  ExecutorInfo,
  FrameworkID,
  HealthCheck,
  Offer_Operation,
  Offer_Operation_LaunchGroup,
  Offer_Operation_Type,
  Resource,
  TaskInfo,
} from "../../wire/generated/mesos.js";
import { firstProblem, missingFor, type Problem } from "./problem.js";
import { validateSize } from "./size.js";

/** For those that are done whole or not at all, and so in one turn. Pods and reservations have a handful. */
const MAX_OPERATION_SIZE = 256;
const MAX_RESOURCES_OF_A_LAUNCH = 2048;

export interface PrepareContext {
  /** The role of the offers. An operator has none. */
  readonly role: string | undefined;
  readonly frameworkId: FrameworkID | undefined;
}

/** The operation as the master keeps it, or why it is malformed. The other rules expect this form. */
export function prepareOperation(
  operation: Offer_Operation,
  { role, frameworkId }: PrepareContext,
): Offer_Operation | string {
  const { type = "UNKNOWN" } = operation;
  if (type === "UNKNOWN")
    return "An operation's 'type' must be set to a known one, such as LAUNCH or RESERVE";
  if (operation.id && (type === "LAUNCH" || type === "LAUNCH_GROUP")) {
    return `A ${type} operation takes no 'id'; leave it out, and follow its tasks' status updates`;
  }
  if (lengthOf(operation) > MAX_OPERATION_SIZE)
    return `A ${type} operation may have at most ${MAX_OPERATION_SIZE} tasks or resources; split it into several`;
  const counts = tasksOf(operation).map(resourceCount);
  const ofGroup = operation.launch_group?.executor.resources?.length ?? 0;
  const mostAtOnce = counts.reduce(
    (most, count) => (type === "LAUNCH" ? Math.max(most, count) : most + count),
    ofGroup,
  );
  if (mostAtOnce > MAX_RESOURCES_OF_A_LAUNCH)
    return `A task or a group may list at most ${MAX_RESOURCES_OF_A_LAUNCH} 'resources'; put all its ports in one`;
  const tooLarge = firstProblem<unknown>(type === "LAUNCH" ? tasksOf(operation) : [operation], (each) =>
    validateSize(type === "LAUNCH" ? "A task" : `The ${type} operation`, each),
  );
  if (tooLarge) return tooLarge;
  const upgrader = new Upgrader(role);
  const body = prepareBody(operation, type, upgrader, frameworkId);
  if (!body) return missingFor(type, type.toLowerCase());
  return upgrader.problem ?? { ...operation, ...body };
}

function lengthOf(operation: Offer_Operation): number {
  const lists = [operation.launch_group?.task_group.tasks, ...resourceListsOf(operation)];
  return Math.max(...lists.map((list) => list?.length ?? 0));
}

function resourceListsOf({ reserve, unreserve, create, destroy }: Offer_Operation) {
  return [reserve?.resources, reserve?.source, unreserve?.resources, create?.volumes, destroy?.volumes];
}

export function resourcesNamedBy(operation: Offer_Operation): Resource[] {
  const { grow_volume, shrink_volume, create_disk, destroy_disk } = operation;
  const singles = [grow_volume?.volume, shrink_volume?.volume, create_disk?.source, destroy_disk?.source];
  return [...resourceListsOf(operation), ...singles].flatMap((named) => named ?? []);
}

function resourceCount({ resources, executor }: TaskInfo): number {
  return (resources?.length ?? 0) + (executor?.resources?.length ?? 0);
}

export function tasksOf(operation: Offer_Operation): readonly TaskInfo[] {
  if (operation.type === "LAUNCH") return operation.launch?.task_infos ?? [];
  if (operation.type === "LAUNCH_GROUP") return operation.launch_group?.task_group.tasks ?? [];
  return [];
}

/** An executor that an agent reports, in the form that `prepareOperation` gives. */
export function upgradeExecutor(executor: ExecutorInfo, role: string | undefined): ExecutorInfo {
  return new Upgrader(role).holder("executor.resources", executor);
}

/** For an agent without RESERVATION_REFINEMENT. */
export function downgradeTask(task: TaskInfo): TaskInfo {
  return downgrade(task.executor ? { ...task, executor: downgrade(task.executor) } : task);
}

interface Holder {
  readonly resources?: readonly Resource[] | undefined;
}

/** For an agent without RESERVATION_REFINEMENT. */
export function downgrade<T extends Holder>(holder: T): T {
  if (!holder.resources) return holder;
  return { ...holder, resources: convertResources(holder.resources, "pre-refinement") };
}

/** Puts resources into the post-refinement format, allocates them, and notes the first invalid one. */
class Upgrader {
  problem: Problem;
  /** One for all the resources, which their tasks keep. */
  private readonly allocated: Pick<Resource, "allocation_info">;

  constructor(private readonly role: string | undefined) {
    this.allocated = { allocation_info: { role } };
  }

  one(field: string, resource: Resource, allocate = true): Resource {
    if (!this.problem) {
      const problem = validateResources([resource]);
      this.problem = problem && `In '${field}': ${problem}`;
    }
    const upgraded = convertResource(resource, "post-refinement");
    if (!allocate || this.role === undefined || upgraded.allocation_info) return upgraded;
    return amended(upgraded, this.allocated);
  }

  all(field: string, list: readonly Resource[] | undefined): readonly Resource[] | undefined {
    const shared = this.role === undefined ? undefined : sharedList(list, this.role);
    return shared ?? list?.map((resource) => this.one(field, resource));
  }

  holder<T extends Holder>(field: string, holder: T): T {
    return holder.resources ? { ...holder, resources: this.all(field, holder.resources) } : holder;
  }

  task(task: TaskInfo): TaskInfo {
    const upgraded = this.holder("resources", task);
    if (!task.executor) return upgraded;
    return { ...upgraded, executor: this.holder("executor.resources", task.executor) };
  }
}

/** The one member that the type selects, or undefined if it is not set. */
function prepareBody(
  operation: Offer_Operation,
  type: Exclude<Offer_Operation_Type, "UNKNOWN">,
  upgrader: Upgrader,
  frameworkId: FrameworkID | undefined,
): Offer_Operation | undefined {
  const { launch, launch_group, reserve, unreserve, create, destroy } = operation;
  const { grow_volume: grow, shrink_volume: shrink, create_disk, destroy_disk } = operation;
  switch (type) {
    case "LAUNCH": {
      const tasks = launch?.task_infos?.map((task) => withOldDefaults(upgrader.task(task), frameworkId));
      return launch && { launch: { ...launch, task_infos: tasks } };
    }
    case "LAUNCH_GROUP":
      return launch_group && { launch_group: prepareGroup(launch_group, upgrader) };
    case "RESERVE": {
      if (!reserve) return undefined;
      const source = reserve.source?.map((resource) => upgrader.one("reserve.source", resource, false));
      return { reserve: { ...upgrader.holder("reserve.resources", reserve), source } };
    }
    case "UNRESERVE":
      return unreserve && { unreserve: upgrader.holder("unreserve.resources", unreserve) };
    case "CREATE":
      return create && { create: { ...create, volumes: upgrader.all("create.volumes", create.volumes) } };
    case "DESTROY":
      return (
        destroy && { destroy: { ...destroy, volumes: upgrader.all("destroy.volumes", destroy.volumes) } }
      );
    case "GROW_VOLUME": {
      if (!grow) return undefined;
      const volume = upgrader.one("grow_volume.volume", grow.volume);
      return {
        grow_volume: { ...grow, volume, addition: upgrader.one("grow_volume.addition", grow.addition) },
      };
    }
    case "SHRINK_VOLUME":
      return (
        shrink && {
          shrink_volume: { ...shrink, volume: upgrader.one("shrink_volume.volume", shrink.volume) },
        }
      );
    case "CREATE_DISK": {
      const source = create_disk && upgrader.one("create_disk.source", create_disk.source);
      return source && { create_disk: { ...create_disk, source } };
    }
    case "DESTROY_DISK": {
      const source = destroy_disk && upgrader.one("destroy_disk.source", destroy_disk.source);
      return source && { destroy_disk: { ...destroy_disk, source } };
    }
  }
}

/** A stock agent aborts on a task of a group that does not carry the group's executor. */
function prepareGroup(launch: Offer_Operation_LaunchGroup, upgrader: Upgrader): Offer_Operation_LaunchGroup {
  const executor = upgrader.holder("launch_group.executor.resources", launch.executor);
  const tasks = launch.task_group.tasks?.map((task) =>
    task.executor ? upgrader.task(task) : amended(upgrader.task(task), { executor }),
  );
  return { ...launch, executor, task_group: { ...launch.task_group, tasks } };
}

/** Fills in what old frameworks leave out. Task groups are newer than these fields, and get no such help. */
function withOldDefaults(task: TaskInfo, frameworkId: FrameworkID | undefined): TaskInfo {
  const { executor, health_check } = task;
  let filled = task;
  if (executor && !executor.framework_id && frameworkId) {
    filled = { ...filled, executor: amended(executor, { framework_id: frameworkId }) };
  }
  if (health_check && !health_check.type)
    filled = { ...filled, health_check: withInferredType(health_check) };
  return filled;
}

function withInferredType(check: HealthCheck): HealthCheck {
  if (check.command && !check.http) return amended(check, { type: "COMMAND" });
  if (check.http && !check.command) return amended(check, { type: "HTTP" });
  return check;
}
