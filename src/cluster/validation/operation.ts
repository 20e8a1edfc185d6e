import { Resources } from "../../resources/resources.js";
import type { Offer_Operation, Resource, ResourceProviderID } from "../../wire/generated/mesos.js";
import { validateCreateDisk, validateDestroyDisk } from "./disks.js";
import type { OperationContext } from "./operation-context.js";
import type { Problem } from "./problem.js";
import { validateReserve, validateUnreserve } from "./reservations.js";
import { needsAgentWith, validateAllocatedTo, validateEach, validateUsable } from "./resource-use.js";
import { validateCreate, validateDestroy, validateGrow, validateShrink } from "./volumes.js";

/** An operation seen alike whatever its type. */
interface Subject {
  /** The field that holds `resources`. */
  readonly field: string;
  readonly resources: readonly Resource[] | undefined;
  /** The rules of this type alone. */
  validate(context: OperationContext): Problem;
}

/** A prepared operation other than a launch. Whether the offers hold its resources is for `applyOperation`. */
export function validateOperation(operation: Offer_Operation, context: OperationContext): Problem {
  const subject = subjectOf(operation);
  if (!subject)
    return "'type' must name an operation on reservations, volumes or disks, and its field must be set";
  const { field, resources = [] } = subject;
  return (
    validateFeedback(operation, context) ??
    validateOneProvider(field, resources) ??
    validateAllocation(field, resources, context.role) ??
    validateUsable(field, resources) ??
    subject.validate(context)
  );
}

/** The resource provider that carries an operation out; undefined if the agent does so itself. */
export function providerOf(operation: Offer_Operation): ResourceProviderID | undefined {
  return subjectOf(operation)?.resources?.[0]?.provider_id;
}

function subjectOf(operation: Offer_Operation): Subject | undefined {
  const { reserve, unreserve, create, destroy, grow_volume, shrink_volume, create_disk, destroy_disk } =
    operation;
  switch (operation.type) {
    case "RESERVE":
      return reserve && subject("reserve.resources", reserve.resources, reserve, validateReserve);
    case "UNRESERVE":
      return unreserve && subject("unreserve.resources", unreserve.resources, unreserve, validateUnreserve);
    case "CREATE":
      return create && subject("create.volumes", create.volumes, create, validateCreate);
    case "DESTROY":
      return destroy && subject("destroy.volumes", destroy.volumes, destroy, validateDestroy);
    case "GROW_VOLUME":
      return grow_volume && subject("grow_volume.volume", [grow_volume.volume], grow_volume, validateGrow);
    case "SHRINK_VOLUME":
      return (
        shrink_volume &&
        subject("shrink_volume.volume", [shrink_volume.volume], shrink_volume, validateShrink)
      );
    case "CREATE_DISK":
      return (
        create_disk && subject("create_disk.source", [create_disk.source], create_disk, validateCreateDisk)
      );
    case "DESTROY_DISK":
      return (
        destroy_disk &&
        subject("destroy_disk.source", [destroy_disk.source], destroy_disk, validateDestroyDisk)
      );
    default:
      return undefined;
  }
}

function subject<Body>(
  field: string,
  resources: Subject["resources"],
  body: Body,
  validate: (body: Body, context: OperationContext) => Problem,
): Subject {
  return { field, resources, validate: (context) => validate(body, context) };
}

/** An operation with an id asks the agent to report on it. */
function validateFeedback(operation: Offer_Operation, { agentCapabilities }: OperationContext): Problem {
  if (!operation.id) return undefined;
  if (!agentCapabilities.has("RESOURCE_PROVIDER"))
    return needsAgentWith("RESOURCE_PROVIDER", "An operation's 'id'");
  if (providerOf(operation) || agentCapabilities.has("AGENT_OPERATION_FEEDBACK")) return undefined;
  return needsAgentWith("AGENT_OPERATION_FEEDBACK", "An operation's 'id'");
}

function validateOneProvider(field: string, resources: readonly Resource[]): Problem {
  const [first] = resources;
  if (!first) return `'${field}' must have at least one resource`;
  if (resources.some(({ provider_id }) => provider_id?.value !== first.provider_id?.value)) {
    return `'${field}' must all have the same 'provider_id', or none; use one operation for each provider`;
  }
  // Any offer holds nothing, so this could name a provider that does not exist, which aborts Mesos.
  return first.provider_id && Resources.fromWire(resources).isEmpty
    ? `'${field}' must have more than 0 of a provider's resources`
    : undefined;
}

function validateAllocation(
  field: string,
  resources: readonly Resource[],
  role: string | undefined,
): Problem {
  if (role !== undefined) return validateAllocatedTo(field, resources, role);
  return validateEach(
    field,
    resources,
    ({ allocation_info }) =>
      allocation_info && "an operator acts on unallocated resources; leave out 'allocation_info'",
  );
}
