import {
  hasRefinedReservation,
  isDynamicallyReserved,
  isPersistentVolume,
  isReserved,
  isRevocable,
  reservationRole,
} from "../../resources/format.js";
import { Quantities } from "../../resources/quantities.js";
import { Resources } from "../../resources/resources.js";
import { fromThousandths, THOUSANDTHS_PER_UNIT, toThousandths } from "../../resources/scalars.js";
import { formatResource } from "../../resources/text.js";
import type { AgentInfo_Capability_Type, Resource } from "../../wire/generated/mesos.js";
import { validateId } from "./ids.js";
import { brief, firstProblem, firstRepeated, type Problem, quote } from "./problem.js";

type ResourceList = readonly Resource[] | undefined;

/** Applies a rule to each resource, empty ones included, and says which one breaks it. */
export function validateEach(field: string, list: ResourceList, rule: (each: Resource) => Problem): Problem {
  return firstProblem(list, (resource) => {
    const problem = rule(resource);
    return problem && `'${field}' has ${brief(formatResource(resource))}, but ${problem}`;
  });
}

/** What a task, an executor or an operation may not ask for, though each resource is well formed. */
export function validateUsable(field: string, list: ResourceList): Problem {
  return validateWholeGpus(field, list) ?? validateEach(field, list, usageProblem);
}

function validateWholeGpus(field: string, list: ResourceList): Problem {
  let gpus = 0;
  for (const { name, scalar } of list ?? [])
    if (name === "gpus" && scalar) gpus += toThousandths(scalar.value);
  if (gpus % THOUSANDTHS_PER_UNIT === 0) return undefined;
  return `'${field}' must have a whole number of gpus, not ${fromThousandths(gpus)}`;
}

function usageProblem(resource: Resource): Problem {
  if (isRevocable(resource) && (isPersistentVolume(resource) || isDynamicallyReserved(resource))) {
    return "volumes and dynamic reservations must be made of resources that are not revocable";
  }
  if (!resource.disk) return undefined;
  const { persistence, volume, source } = resource.disk;
  if (!persistence) {
    if (volume) return "'disk.volume' needs 'disk.persistence'";
    return source ? undefined : "its 'disk' is empty; leave it out";
  }
  if (!isReserved(resource)) return "a persistent volume needs reserved disk; reserve it first";
  if (!volume) return "a persistent volume needs 'disk.volume'";
  if (volume.host_path !== undefined) return "the agent places a volume; leave out 'disk.volume.host_path'";
  return validateId("disk.persistence.id", persistence.id);
}

/** Mesos overlooks empty resources here, and its agent aborts on a command task whose roles differ. */
export function validateAllocatedTo(field: string, list: ResourceList, role: string): Problem {
  return validateEach(field, list, ({ allocation_info }) =>
    allocation_info?.role === role
      ? undefined
      : `its 'allocation_info.role' must be ${quote(role)}; set it so, or leave out 'allocation_info'`,
  );
}

/** For a launch, Mesos relies on the offers to rule this out, and aborts on an empty refined resource. */
export function validateRefinementKnown(
  field: string,
  list: ResourceList,
  capabilities: ReadonlySet<AgentInfo_Capability_Type>,
): Problem {
  if (capabilities.has("RESERVATION_REFINEMENT")) return undefined;
  return validateEach(field, list, (resource) =>
    hasRefinedReservation(resource)
      ? needsAgentWith("RESERVATION_REFINEMENT", "a refined reservation")
      : undefined,
  );
}

export const needsAgentWith = (capability: AgentInfo_Capability_Type, what: string): string =>
  `${what} needs an agent with the ${capability} capability`;

/** A role's volumes are directories named after their ids. */
export function validateUniqueVolumeIds(list: readonly Resource[]): Problem {
  const idOf = (volume: Resource) => volume.disk?.persistence?.id ?? "";
  const repeated = firstRepeated(list.filter(isPersistentVolume), (v) => `${reservationRole(v)} ${idOf(v)}`);
  return (
    repeated &&
    `Two volumes of one role have the 'disk.persistence.id' ${quote(idOf(repeated))}; give each its own`
  );
}

/** Whether resources can be used together, under one executor. */
export function validateCombination(resources: Resources): Problem {
  const indivisible = resources.filterKinds((kind) => kind.indivisible);
  if (indivisible.isEmpty) return validateRevocability(resources);
  return validateUniqueVolumeIds(indivisible.toWire("post-refinement")) ?? validateRevocability(resources);
}

function validateRevocability(resources: Resources): Problem {
  const revocable = resources.revocable();
  if (revocable.isEmpty) return undefined;
  const firm = resources.nonRevocable().quantities();
  return firstProblem(revocable.quantities().entries(), ([name]) =>
    firm.has(name)
      ? `'resources' mix revocable and non-revocable ${quote(name)}; an executor and its tasks must use one sort`
      : undefined,
  );
}

/** Whether an executor and the tasks launched with it can each have their part. */
export function validateParts(parts: readonly Resources[]): Problem {
  const total = Resources.sum(parts);
  const counted = Quantities.of(parts.flatMap((part) => [...part.quantities().entries()]));
  // Adding up absorbs whatever two parts both name: a port, an item of a set, a shared volume.
  const [overlap] = counted.minus(total.quantities()).entries();
  if (!overlap) return validateCombination(total);
  return `The 'resources' of an executor and its tasks overlap in ${quote(overlap[0])}; give each its own`;
}

export function validateAvailable(needed: Resources, available: Resources): Problem {
  if (available.contains(needed)) return undefined;
  const missing = brief(needed.minus(available));
  return `'resources' exceed the offers by ${missing}; ask for no more than they have left: ${brief(available)}`;
}
