import { Quantities } from "../../resources/quantities.js";
import type { FrameworkInfo_Capability_Type } from "../../wire/generated/mesos.js";
import type { FrameworkId } from "../ids.js";
import type { CompiledConstraints } from "./constraints.js";
import { Contender, Ranking } from "./ranking.js";
import type { FrameworkSettings, Quota } from "./types.js";

/** One framework in one role. It lives while the framework subscribes to the role or holds anything in it. */
export class Account extends Contender {
  /** Set while the framework subscribes to the role. */
  subscriber: Framework | undefined;
  /** The number of agents on which it has a claim or an offer. */
  holdings = 0;
  /** How often it has had its filters cleared. What it turned down before that no longer counts. */
  revivals = 0;

  constructor(
    readonly frameworkId: FrameworkId,
    readonly role: Role,
  ) {
    super(frameworkId);
  }
}

/** The frameworks directly in a role. Together they compete with the role's children, as one more child. */
export class Members extends Contender {
  readonly accounts = new Map<FrameworkId, Account>();
  readonly ranking = new Ranking<Account>();

  constructor(readonly role: Role) {
    super(`${role.name}/.`);
  }
}

/** A node of the role tree. Its usage includes that of the roles below it. */
export class Role extends Contender {
  readonly members: Members = new Members(this);
  readonly ranking = new Ranking<Role | Members>();
  /** The top-level role that this one is, or lies below. Quota is set there, and the whole subtree consumes it. */
  readonly top: Role;
  /** Stands for the roles below this one, which share its guarantees but are not bound by its limits. */
  readonly subroles: Pick<Role, "top"> = { top: this };
  quota: Quota | undefined;
  children = 0;
  /** All that counted agents have reserved for this very role, in thousandths of whatever it is. */
  reservedAmount = 0;

  constructor(
    name: string,
    readonly parent: Role | undefined,
  ) {
    super(name);
    this.top = parent?.top ?? this;
  }
}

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
