import { MESOS_RESOURCES, type RoleView } from "../../../cluster/index.js";
import type { Resource, Role } from "../../../wire/generated/mesos.js";
import type { QuotaConfig, QuotaStatus } from "../../../wire/generated/quota.js";

export function roleMessage({ name, weight, frameworks, allocated, offered }: RoleView): Role {
  return {
    name,
    weight,
    frameworks: frameworks.map((value) => ({ value })),
    // GET_ROLES shows only these, which are sure to be scalars.
    resources: scalarsOf(allocated.plus(offered).toMap()).filter((each) =>
      MESOS_RESOURCES.includes(each.name),
    ),
  };
}

/** `infos` is the older form, which has no limits. */
export function quotaStatus(configs: readonly QuotaConfig[]): QuotaStatus {
  return {
    infos: configs.map(({ role, guarantees }) => ({ role, guarantee: scalarsOf(guarantees) })),
    configs,
  };
}

function scalarsOf(amounts: QuotaConfig["guarantees"]): Resource[] {
  return Array.from(amounts ?? [], ([name, scalar]) => ({ name, type: "SCALAR", scalar }));
}
