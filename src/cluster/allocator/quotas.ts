import type { Kind } from "../../resources/kind.js";
import type { Quantities } from "../../resources/quantities.js";
import type { Resources } from "../../resources/resources.js";
import { fromThousandths } from "../../resources/scalars.js";
import { addTo } from "./pool.js";
import { Role } from "./role.js";
import type { RoleTree } from "./role-tree.js";
import type { Quota } from "./types.js";
import { isCommon, isScalar } from "./usage.js";

/** A top-level role that has a quota, its `subroles`, or undefined for all other roles. */
export type QuotaScope = Role | Role["subroles"] | undefined;

export function scopeOf(role: Role): QuotaScope {
  if (!role.top.quota) return undefined;
  return role.parent ? role.top.subroles : role;
}

const isRationed = (kind: Kind): boolean => isCommon(kind) && isScalar(kind);

/** Says why a role cannot have this quota, if it cannot. */
export function validateQuota(role: string, { guarantees, limits }: Quota): string | undefined {
  if (role.includes("/")) return `Quota cannot be set on '${role}'; set it on the top-level role above it`;
  for (const [name, guarantee] of guarantees.entries()) {
    if (limits.has(name) && guarantee > limits.get(name)) {
      return `The guarantee of ${fromThousandths(guarantee)} ${name} for '${role}' is above its limit of ${fromThousandths(limits.get(name))}`;
    }
  }
  return undefined;
}

/**
 * How much quota lets each role be offered, in thousandths.
 *
 * A role may always have the unmet part of its guarantee. Beyond that it draws on the surplus: what is
 * unused in the cluster, less the headroom that all unmet guarantees need. Its limit caps the two.
 * As in Mesos, the roles below it use up its limit, and are not held to it.
 */
export class Quotas {
  /** For every role with a quota, the unmet parts of its guarantees. */
  private readonly unmet = new Map<Role, Map<string, number>>();
  private readonly headroom = new Map<string, number>();
  private readonly spent = new Set<Role>();

  constructor(
    private readonly tree: RoleTree,
    private readonly minAllocatable: readonly Quantities[],
  ) {}

  get anyUnmet(): boolean {
    return this.headroom.size > 0;
  }

  owedRoles(): Role[] {
    return [...this.unmet].filter(([, amounts]) => amounts.size > 0).map(([role]) => role);
  }

  /** To be called when a top-level role's quota, or what it holds, has changed. */
  update(role: Role): void {
    for (const [name, amount] of this.unmet.get(role) ?? []) addTo(this.headroom, name, -amount);
    const unmet = new Map<string, number>();
    for (const [name, guarantee] of role.quota?.guarantees.entries() ?? []) {
      const amount = guarantee - role.usage.towardQuota(name);
      if (amount <= 0) continue;
      unmet.set(name, amount);
      addTo(this.headroom, name, amount);
    }
    if (role.quota) this.unmet.set(role, unmet);
    else this.unmet.delete(role);

    const isOutOfReach = (minimum: Quantities) => this.limitRulesOut(role, minimum);
    if (this.minAllocatable.length > 0 && this.minAllocatable.every(isOutOfReach)) this.spent.add(role);
    else this.spent.delete(role);
  }

  /** Whether the role's limits leave no room for even the cluster's smallest offer of unreserved resources. */
  isSpent(top: Role): boolean {
    return this.spent.has(top);
  }

  /** Whether any of `resources` would bring the role nearer to its guarantees. */
  helpsGuarantee(role: Role, resources: Resources): boolean {
    const unmet = this.unmet.get(role.top);
    if (!unmet?.size) return false;
    return !resources.filterKinds((kind) => isRationed(kind) && unmet.has(kind.name)).isEmpty;
  }

  room(scope: QuotaScope, name: string): number {
    const guaranteed = (scope && this.unmet.get(scope.top)?.get(name)) ?? 0;
    return Math.min(this.roomUnderLimit(scope, name), guaranteed + this.surplus(name));
  }

  roomUnderLimit(scope: QuotaScope, name: string): number {
    if (!(scope instanceof Role) || !scope.quota?.limits.has(name)) return Number.POSITIVE_INFINITY;
    return Math.max(0, scope.quota.limits.get(name) - scope.usage.towardQuota(name));
  }

  /** Whether quota has any say in what the scope is offered. */
  rations(scope: QuotaScope): boolean {
    return scope !== undefined || this.anyUnmet;
  }

  private limitRulesOut(role: Role, minimum: Quantities): boolean {
    for (const [name, amount] of minimum.entries()) {
      // Limits bind scalars only, and the pool lists nothing else.
      if (this.roomUnderLimit(role, name) < amount && this.tree.pool.common(name) > 0) return true;
    }
    return false;
  }

  private surplus(name: string): number {
    const headroom = this.headroom.get(name);
    if (headroom === undefined) return Number.POSITIVE_INFINITY;
    return Math.max(0, this.tree.pool.common(name) - this.tree.usage.heldInCommon(name) - headroom);
  }
}

/** Cuts `resources` down to the room for each name. Reservations, revocable resources and ports are not rationed. */
export function ration(
  resources: Resources,
  roomFor: (name: string) => number,
  onCut?: (name: string, room: number) => void,
): Resources {
  const rationed = resources.filterKinds(isRationed);
  let cut = false;
  rationed.forEachQuantity(({ name }) => {
    const room = roomFor(name);
    if (rationed.quantityOf(name) <= room) return;
    cut = true;
    onCut?.(name, room);
  });
  return cut ? resources.minus(rationed).plus(rationed.shrinkTo(roomFor)) : resources;
}
