import { flatMapped } from "../../../collections/iterables.js";
import { Quantities } from "../../../resources/quantities.js";
import type { Sight } from "../../access/sight.js";
import type { RoleView } from "../../allocator/types.js";
import type { State } from "../../model/state.js";
import { type Family, gauge, resourceSample, sample } from "./family.js";

/** Each has up to some 15 metrics. Those with a quota come first, since alerts are set on them. */
const MAX_PUBLISHED_ROLES = 5000;

export function roleFamilies({ allocator }: State, sight: Sight): Family[] {
  const all = sight.roles(allocator.roles()).sort((a, b) => Number(hasQuota(b)) - Number(hasQuota(a)));
  const roles = all.slice(0, MAX_PUBLISHED_ROLES);
  const inUse = roles
    .filter(({ frameworks }) => frameworks.length > 0)
    .map((role) => ({ role: role.name, ...allocator.standingOf(role) }));
  const quota = (kind: string, help: string, quantitiesOf: (role: RoleView) => Quantities) =>
    gauge(
      `role_quota_${kind}`,
      help,
      flatMapped(roles, (role) =>
        Array.from(quantitiesOf(role).entries(), ([name, amount]) =>
          resourceSample(`allocator/mesos/quota/roles/${role.name}/resources/${name}/${kind}`, name, amount, {
            role: role.name,
          }),
        ),
      ),
    );
  return [
    gauge("unpublished_roles", "Roles beyond the number that get metrics of their own.", [
      sample("holdfast/unpublished_roles", all.length - roles.length),
    ]),
    gauge(
      "role_dominant_share",
      "The role's largest share of any resource, divided by its weight.",
      inUse.map(({ role, share }) =>
        sample(`allocator/mesos/roles/${role}/shares/dominant`, share, { role }),
      ),
    ),
    gauge(
      "role_offer_filters",
      "Filters that the role's frameworks have in force.",
      inUse.map(({ role, filterCount }) =>
        sample(`allocator/mesos/offer_filters/roles/${role}/active`, filterCount, { role }),
      ),
    ),
    quota("guarantee", "What the role is guaranteed.", (role) => role.quota.guarantees),
    quota("limit", "The most that the role may consume.", (role) => role.quota.limits),
    quota("consumed", "What counts against the role's quota.", (role) => role.consumedQuota),
    quota(
      "offered_or_allocated",
      "What the role has of each resource that it is guaranteed.",
      heldOfGuarantees,
    ),
  ];
}

function hasQuota({ quota }: RoleView): boolean {
  return !quota.guarantees.isEmpty || !quota.limits.isEmpty;
}

function heldOfGuarantees({ quota, held }: RoleView): Quantities {
  return Quantities.of(Array.from(quota.guarantees.entries(), ([name]) => [name, held.get(name)]));
}
