import { Quantities } from "../../resources/quantities.js";
import type { FrameworkInfo_Capability_Type } from "../../wire/generated/mesos.js";
import type { CompiledConstraints } from "./constraints.js";
import type { Account } from "./role.js";
import type { FrameworkSettings } from "./types.js";

/** What the allocator knows of a framework that may be sent offers. */
export class Framework {
  active = false;
  /** By the roles that it subscribes to. */
  readonly accounts = new Map<string, Account>();
  readonly suppressedRoles = new Set<string>();
  capabilities: ReadonlySet<FrameworkInfo_Capability_Type | undefined> = new Set();
  constraints: CompiledConstraints | undefined;
  /** By role, where it sets its own in place of the cluster's. */
  minAllocatable: ReadonlyMap<string, readonly Quantities[]> = new Map();

  /** Takes over the settings that decide which resources suit it. */
  setTerms({ info, constraints }: FrameworkSettings): void {
    this.capabilities = new Set(info.capabilities?.map(({ type }) => type));
    this.constraints = constraints;
    const minAllocatable = new Map<string, Quantities[]>();
    for (const [role, { min_allocatable_resources: own }] of info.offer_filters ?? []) {
      if (own)
        minAllocatable.set(role, own.quantities?.map((each) => Quantities.fromMap(each.quantities)) ?? []);
    }
    this.minAllocatable = minAllocatable;
  }

  wantsOffers(role: string): boolean {
    return this.active && this.accounts.has(role) && !this.suppressedRoles.has(role);
  }

  /** The accounts for those of `roles` that it subscribes to. No roles means all of them. */
  accountsIn(roles: Iterable<string>): Account[] {
    const named = [...roles];
    if (named.length === 0) return [...this.accounts.values()];
    return named.flatMap((role) => this.accounts.get(role) ?? []);
  }
}
