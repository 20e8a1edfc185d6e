import { Quantities } from "../../resources/quantities.js";
import type { Resources } from "../../resources/resources.js";
import { ancestorsOf } from "../../resources/roles.js";
import type { AgentId, FrameworkId } from "../ids.js";
import { Pool } from "./pool.js";
import { DEFAULT_WEIGHT, Ranking } from "./ranking.js";
import { Account, Members, Role } from "./role.js";
import type { AllocatorOptions, Quota, RoleView } from "./types.js";
import { type Hold, type Sign, Usage } from "./usage.js";

const NO_QUOTA: Quota = { guarantees: Quantities.EMPTY, limits: Quantities.EMPTY };

/** The roles, what each holds, and the order in which they are served. A role exists while anything refers to it. */
export class RoleTree {
  readonly pool: Pool;
  /** What all roles hold together. */
  readonly usage = new Usage();
  private readonly roles = new Map<string, Role>();
  private readonly ranking = new Ranking<Role | Members>();

  /** @param onQuotaUse Told when a role that has a quota comes to hold more or less. */
  constructor(
    private readonly options: Pick<AllocatorOptions, "fairSharingExcluded" | "roleLots" | "frameworkLots">,
    private readonly onQuotaUse: (role: Role) => void,
  ) {
    this.pool = new Pool(options.fairSharingExcluded);
  }

  findAccount(frameworkId: FrameworkId, roleName: string): Account | undefined {
    return this.roles.get(roleName)?.members.accounts.get(frameworkId);
  }

  openAccount(frameworkId: FrameworkId, roleName: string): Account {
    const known = this.findAccount(frameworkId, roleName);
    if (known) return known;
    const account = new Account(frameworkId, this.open(roleName));
    account.role.members.accounts.set(frameworkId, account);
    return account;
  }

  closeAccountIfUnused(account: Account): void {
    if (account.subscriber || account.holdings > 0) return;
    account.role.members.accounts.delete(account.frameworkId);
    this.prune(account.role);
  }

  /** Changes a role's weight or quota. */
  configure(roleName: string, change: (role: Role) => void): void {
    const role = this.open(roleName);
    change(role);
    this.rankingOver(role).changed(role);
    this.prune(role);
  }

  setWantsOffers(account: Account, wantsOffers: boolean): void {
    const { members } = account.role;
    members.ranking.setMember(account, wantsOffers);
    account.role.ranking.setMember(members, !members.ranking.isEmpty);
    for (let role: Role | undefined = account.role; role; role = role.parent) {
      this.rankingOver(role).setMember(role, !role.ranking.isEmpty);
    }
  }

  charge(account: Account, agentId: AgentId, hold: Hold, resources: Resources, sign: Sign): void {
    const { members, top } = account.role;
    account.usage.charge(agentId, hold, resources, sign);
    members.ranking.changed(account);
    members.usage.charge(agentId, hold, resources, sign);
    account.role.ranking.changed(members);
    for (let role: Role | undefined = account.role; role; role = role.parent) {
      role.usage.charge(agentId, hold, resources, sign);
      this.rankingOver(role).changed(role);
    }
    this.usage.charge(agentId, hold, resources, sign);
    if (top.quota) this.onQuotaUse(top);
  }

  /** Charges a new offer, which also counts when equal shares are ordered. */
  chargeOffer(account: Account, agentId: AgentId, resources: Resources): void {
    account.offersMade++;
    account.role.members.offersMade++;
    for (let role: Role | undefined = account.role; role; role = role.parent) role.offersMade++;
    this.charge(account, agentId, "offered", resources, 1);
  }

  /** Adds an agent's total to the pool and to the roles it has reservations for, or takes it out. */
  countTotal(total: Resources, sign: Sign): void {
    this.pool.add(total, sign);
    for (const [roleName, reserved] of total.reservations()) {
      const owner = this.open(roleName);
      reserved.forEachQuantity((_kind, thousandths) => {
        owner.reservedAmount += sign * thousandths;
      });
      for (let role: Role | undefined = owner; role; role = role.parent) role.usage.reserve(reserved, sign);
      if (owner.top.quota) this.onQuotaUse(owner.top);
      this.prune(owner);
    }
  }

  /** Visits the roles in which a framework wants offers, most deserving first, until `visit` returns false. */
  visitInOrder(includeTop: (top: Role) => boolean, visit: (role: Role) => boolean): void {
    const { roleLots } = this.options;
    const descend = (node: Role | Members): boolean =>
      node instanceof Members ? visit(node.role) : node.ranking.inOrder(this.pool, roleLots).every(descend);
    for (const top of this.ranking.inOrder(this.pool, roleLots)) {
      if (top instanceof Role && includeTop(top) && !descend(top)) return;
    }
  }

  /** The frameworks that want offers in this very role, most deserving first. */
  accountsInOrder({ members }: Role): readonly Account[] {
    return members.ranking.inOrder(this.pool, this.options.frameworkLots);
  }

  view(name: string): RoleView {
    return viewOf(this.roles.get(name) ?? new Role(name, undefined));
  }

  views(): RoleView[] {
    return [...this.roles.values()].sort((a, b) => (a.name < b.name ? -1 : 1)).map(viewOf);
  }

  private rankingOver(role: Role): Ranking<Role | Members> {
    return role.parent?.ranking ?? this.ranking;
  }

  private open(name: string): Role {
    const known = this.roles.get(name);
    if (known) return known;
    const parent = ancestorsOf(name).reduceRight<Role | undefined>(
      (above, ancestor) => this.roles.get(ancestor) ?? this.add(ancestor, above),
      undefined,
    );
    return this.add(name, parent);
  }

  private add(name: string, parent: Role | undefined): Role {
    const role = new Role(name, parent);
    if (parent) parent.children++;
    this.roles.set(name, role);
    return role;
  }

  private prune(leaf: Role): void {
    for (let role: Role | undefined = leaf; role && isUnused(role); role = role.parent) {
      this.roles.delete(role.name);
      if (role.parent) role.parent.children--;
    }
  }
}

function isUnused({ members, children, reservedAmount, quota, weight }: Role): boolean {
  return members.accounts.size + children + reservedAmount === 0 && !quota && weight === DEFAULT_WEIGHT;
}

function viewOf({ name, weight, quota, members, usage }: Role): RoleView {
  return {
    name,
    weight,
    quota: quota ?? NO_QUOTA,
    frameworks: [...members.accounts.keys()],
    allocated: usage.quantities((row) => row.claimed),
    offered: usage.quantities((row) => row.offered),
    reserved: usage.quantities((row) => row.reserved),
    consumedQuota: usage.quantities((row) => row.commonClaimed + row.reserved),
    held: usage.quantities((row) => (row.scalar ? row.claimed + row.offered : 0)),
  };
}
