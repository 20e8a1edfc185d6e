import type { Offer_Operation, Resource } from "../wire/generated/mesos.js";
import { isDynamicallyReserved, isPersistentVolume, reservationsOf, withReservations } from "./format.js";
import { Resources } from "./resources.js";
import { fromThousandths, toThousandths } from "./scalars.js";
import { formatResource } from "./text.js";

/** One step of an operation: `consumed` turns into `converted`. */
export interface Conversion {
  readonly consumed: Resources;
  readonly converted: Resources;
}

/**
 * The steps of an operation whose outcome is known in advance, in order. Launches convert nothing, and
 * only the agent knows what CREATE_DISK and DESTROY_DISK will give, so those have none.
 */
export function conversionOf(operation: Offer_Operation): Conversion[] {
  switch (operation.type) {
    case "RESERVE": {
      const { resources = [], source = [] } = operation.reserve ?? {};
      if (resources.length === 0) return [];
      return [step(source.length > 0 ? source : resources.map(withoutLastReservation), resources)];
    }
    case "UNRESERVE":
      return (operation.unreserve?.resources ?? []).map((each) =>
        step([each], [withoutLastReservation(each)]),
      );
    case "CREATE":
      return (operation.create?.volumes ?? []).map((volume) => step([diskUnder(volume)], [volume]));
    case "DESTROY":
      return (operation.destroy?.volumes ?? []).map((volume) => step([volume], [diskUnder(volume)]));
    case "GROW_VOLUME": {
      if (!operation.grow_volume) return [];
      const { volume, addition } = operation.grow_volume;
      return [step([volume, addition], [resized(volume, addition.scalar?.value ?? 0)])];
    }
    case "SHRINK_VOLUME": {
      if (!operation.shrink_volume) return [];
      const { volume, subtract } = operation.shrink_volume;
      return [step([volume], [resized(volume, -subtract.value), { ...diskUnder(volume), scalar: subtract }])];
    }
    default:
      return [];
  }
}

/** What an operation other than a launch needs from its offer. */
export function consumedBy(operation: Offer_Operation): Resources {
  const { type, create_disk, destroy_disk } = operation;
  if (type === "CREATE_DISK" && create_disk) return Resources.fromWire([create_disk.source]);
  if (type === "DESTROY_DISK" && destroy_disk) return Resources.fromWire([destroy_disk.source]);
  return Resources.sum(conversionOf(operation).map(({ consumed }) => consumed));
}

/** What `resources` become under the operation, or why it cannot be applied to them. */
export function applyOperation(resources: Resources, operation: Offer_Operation): Resources | string {
  const { type = "UNKNOWN" } = operation;
  const conversions = conversionOf(operation);
  if (conversions.length === 0) return `${type} names no resources that can be converted`;

  let result = resources;
  for (const { consumed, converted } of conversions) {
    if (!hardwareOf(consumed).equals(hardwareOf(converted))) {
      return `${type} cannot turn ${consumed} into ${converted}: they are not the same resources`;
    }
    if (!result.contains(consumed)) return `${type} needs ${consumed}, but there is only ${result}`;
    result = result.minus(consumed);
    const volumes = consumed.shared();
    if (!volumes.intersect(result).isEmpty) return `${type} must wait until nothing else holds ${volumes}`;
    result = result.plus(converted);
  }
  return result;
}

/** Whether an agent must remember the resource itself: resource providers keep their own. */
export function needsCheckpointing(resource: Resource): boolean {
  return !resource.provider_id && (isDynamicallyReserved(resource) || isPersistentVolume(resource));
}

/** An agent's declared resources with its stored reservations and volumes applied, or why they do not fit. */
export function applyCheckpointed(
  agentResources: Resources,
  checkpointed: readonly Resource[] | undefined,
): Resources | string {
  let total = agentResources;
  for (const resource of checkpointed ?? []) {
    if (!needsCheckpointing(resource)) {
      return `the checkpointed ${formatResource(resource)} is neither a dynamic reservation nor a volume of the agent's own`;
    }
    const declared = reservationsOf(resource).filter(({ type }) => type === "STATIC");
    const { consumed, converted } = step([withReservations(diskUnder(resource), declared)], [resource]);
    if (!total.contains(consumed)) {
      return `the checkpointed ${converted} needs ${consumed}, but the agent has only ${total}`;
    }
    total = total.minus(consumed).plus(converted);
  }
  return total;
}

function step(consumed: readonly Resource[], converted: readonly Resource[]): Conversion {
  return { consumed: Resources.fromWire(consumed), converted: Resources.fromWire(converted) };
}

function withoutLastReservation(resource: Resource): Resource {
  return withReservations(resource, reservationsOf(resource).slice(0, -1));
}

/** The disk space that a volume is made from. Anything else is returned as it is. */
function diskUnder(volume: Resource): Resource {
  const { disk, shared: _shared, ...rest } = volume;
  return disk?.source ? { ...rest, disk: { source: disk.source } } : rest;
}

function resized(volume: Resource, change: number): Resource {
  const thousandths = toThousandths(volume.scalar?.value ?? 0) + toThousandths(change);
  return { ...volume, scalar: { value: fromThousandths(thousandths) } };
}

/** What is left without reservations and volumes. No conversion may change it. */
function hardwareOf(resources: Resources): Resources {
  const list = resources.toWire("post-refinement");
  return Resources.fromWire(list.map((resource) => withReservations(diskUnder(resource), [])));
}
