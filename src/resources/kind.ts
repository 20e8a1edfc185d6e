import type { Labels, Resource, Resource_DiskInfo } from "../wire/generated/mesos.js";
import { isPersistentVolume, isRevocable, isShared, reservationsOf, withReservations } from "./format.js";
import { toThousandths } from "./scalars.js";

/** All that tells one resource from another, apart from how much there is. Amounts of one kind add up. */
export interface Kind {
  /** Equal exactly when the kinds are the same. */
  readonly key: string;
  readonly name: string;
  /** The role it is reserved for. */
  readonly role: string | undefined;
  readonly shared: boolean;
  readonly revocable: boolean;
  /** Volumes and whole disks cannot be split or merged: their size is part of the kind, and copies are counted. */
  readonly indivisible: boolean;
  /** In the post-refinement format, with no allocation, and with a value only if it is indivisible. */
  readonly template: Resource;
}

/** Clusters use a handful of resource names; the bound only stops made-up ones from filling memory. */
const MAX_PLAIN_KINDS = 256;

/** Nearly every task asks for plain cpus, mem and disk, and they can all point at the same kinds. */
const plainKinds = new Map<string, Kind>();

export function kindOf(resource: Resource): Kind {
  const { name, type } = resource;
  const isPlain =
    reservationsOf(resource).length === 0 && !resource.disk && !resource.revocable && !resource.provider_id;
  if (!isPlain) return describe(resource);

  const known = plainKinds.get(name);
  if (known?.template.type === type) return known;
  if (plainKinds.size >= MAX_PLAIN_KINDS) plainKinds.clear();
  const kind = describe({ name, type });
  plainKinds.set(name, kind);
  return kind;
}

function describe(resource: Resource): Kind {
  const reservations = reservationsOf(resource);
  const { allocation_info: _allocation, ...valued } = withReservations(resource, reservations);
  const { scalar, ranges: _ranges, set: _set, ...unvalued } = valued;
  const indivisible = scalar !== undefined && isIndivisible(resource);
  const key = JSON.stringify([
    resource.name,
    resource.type,
    reservations.map(({ type, role, principal, labels }) => [type, role, principal, labelsKey(labels)]),
    resource.disk && diskIdentity(resource.disk),
    indivisible && toThousandths(scalar.value),
    resource.provider_id?.value,
    isRevocable(resource),
    isShared(resource),
  ]);
  return {
    key,
    name: resource.name,
    role: reservations.at(-1)?.role,
    shared: isShared(resource),
    revocable: isRevocable(resource),
    indivisible,
    template: indivisible ? valued : unvalued,
  };
}

function isIndivisible(resource: Resource): boolean {
  const source = resource.disk?.source;
  if (isPersistentVolume(resource) || source?.type === "MOUNT" || source?.type === "BLOCK") return true;
  // A RAW disk with no id is a storage pool, which can be carved up.
  return source?.type === "RAW" && source.id !== undefined;
}

/** Leaves out `volume`, which says how one task mounts the disk, not which disk it is. */
function diskIdentity({ persistence, source }: Resource_DiskInfo): unknown[] {
  if (!source) return [persistence?.id];
  const { type, path, mount, vendor, id, profile, metadata } = source;
  const roots = [path && [path.root], mount && [mount.root]];
  return [persistence?.id, type, roots, vendor, id, profile, labelsKey(metadata)];
}

/** Equal for the same labels in any order. */
export function labelsKey(labels: Labels | undefined): string | undefined {
  if (!labels) return undefined;
  const pairs = (labels.labels ?? []).map(({ key, value }) => JSON.stringify([key, value ?? ""]));
  return pairs.sort().join();
}
