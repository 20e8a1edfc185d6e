import type { RoleView } from "../../../cluster/allocator/types.js";
import { quotaConfigOf, type RoleQuota } from "../../../cluster/roles/quota.js";
import type { RoleWeight } from "../../../cluster/roles/weights.js";
import type { Quantities } from "../../../resources/quantities.js";
import type { Resource, Role, WeightInfo } from "../../../wire/generated/mesos.js";
import type { QuotaStatus } from "../../../wire/generated/quota.js";

/** GET_ROLES shows only these, which are sure to be scalars. */
const WELL_KNOWN_SCALARS: ReadonlySet<string> = new Set(["cpus", "mem", "disk", "gpus"]);

export function roleMessage({ name, weight, frameworks, allocated, offered }: RoleView): Role {
  return {
    name,
    weight,
    frameworks: frameworks.map((value) => ({ value })),
    resources: scalarsOf(allocated.plus(offered)).filter((each) => WELL_KNOWN_SCALARS.has(each.name)),
  };
}

/** `infos` is the older form, which has no limits. */
export function quotaStatus(quotas: readonly RoleQuota[]): QuotaStatus {
  return {
    infos: quotas.map(({ role, guarantees }) => ({ role, guarantee: scalarsOf(guarantees) })),
    configs: quotas.map(quotaConfigOf),
  };
}

export function weightInfos(weights: readonly RoleWeight[]): WeightInfo[] {
  return weights.map(({ role, weight }) => ({ role, weight }));
}

function scalarsOf(quantities: Quantities): Resource[] {
  return Array.from(quantities.toMap(), ([name, scalar]) => ({ name, type: "SCALAR", scalar }));
}
