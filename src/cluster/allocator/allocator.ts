import type { Resources } from "../../resources/resources.js";
import { summarizeAttributes } from "../../resources/summary.js";
import type { AgentId, FrameworkId } from "../ids.js";
import { Agent } from "./agent.js";
import { Checks } from "./checks.js";
import { Dealer } from "./dealer.js";
import { Filters } from "./filters.js";
import { Quotas, validateQuota } from "./quotas.js";
import { Reminders } from "./reminders.js";
import { type Account, Framework, type Role } from "./role.js";
import { RoleTree } from "./role-tree.js";
import type {
  AgentSettings,
  Allocation,
  AllocatorOptions,
  Books,
  FrameworkSettings,
  Obstacle,
  Portions,
  Quota,
  RoleView,
} from "./types.js";
import type { Hold } from "./usage.js";
import { earlierOf, Worklist } from "./worklist.js";

/** Keeps one call to `allocate`, and the sending of its offers, to some milliseconds. */
const DEFAULT_AGENTS_PER_CALL = 256;

/** Ends a call sooner when each agent has to be tried on hundreds of roles or frameworks. */
const MAX_CHECKS_PER_CALL = 4000;

/** Expiring a filter costs far less than examining an agent. */
const EXPIRIES_PER_AGENT = 16;

/**
 * Keeps the books of every agent, and decides who is offered what: weighted hierarchical DRF, with quota.
 *
 * Every method but `allocate` only records a change, at a cost that follows the size of the change.
 * Calls that name an unknown agent or framework do nothing, unless their comment says otherwise.
 */
export class Allocator {
  private readonly agents = new Map<AgentId, Agent>();
  private readonly frameworks = new Map<FrameworkId, Framework>();
  private readonly tree: RoleTree;
  private readonly quotas: Quotas;
  private readonly worklist: Worklist;
  private readonly filters: Filters;
  private readonly reminders: Reminders;
  private readonly checks: Checks;

  constructor(private readonly options: AllocatorOptions) {
    this.tree = new RoleTree(options, (role) => this.quotaUseChanged(role));
    this.quotas = new Quotas(this.tree, options.minAllocatable);
    this.worklist = new Worklist(this.quotas, options.allocationIntervalMs);
    this.reminders = new Reminders(options.allocationIntervalMs, (agent) =>
      this.worklist.agentChanged(agent),
    );
    this.filters = new Filters(
      (agent) => this.reminders.isWaiting(agent) || this.worklist.agentChanged(agent),
    );
    this.checks = new Checks(options, this.filters, this.quotas);
  }

  /** Adds a framework, inactive, or updates it. A role that stops being suppressed loses its filters. */
  setFramework(id: FrameworkId, settings: FrameworkSettings): void {
    const framework = this.frameworks.get(id) ?? new Framework();
    this.frameworks.set(id, framework);
    framework.setTerms(settings);
    this.trackOwnMinimum(framework);

    const roles = new Set(settings.roles);
    for (const [role, account] of framework.accounts)
      if (!roles.has(role)) this.unsubscribe(framework, account);
    for (const role of roles) {
      const account = this.tree.openAccount(id, role);
      account.subscriber = framework;
      framework.accounts.set(role, account);
      if (settings.suppressedRoles.has(role)) framework.suppressedRoles.add(role);
      else if (framework.suppressedRoles.delete(role)) this.clearFilters(framework, account);
      this.updateDemand(framework, account);
    }
  }

  /** Going inactive clears its filters. */
  setFrameworkActive(id: FrameworkId, active: boolean): void {
    const framework = this.frameworks.get(id);
    if (!framework || framework.active === active) return;
    framework.active = active;
    for (const account of framework.accounts.values()) {
      if (!active) this.clearFilters(framework, account);
      this.updateDemand(framework, account);
    }
  }

  /** It gets no more offers. What it holds stays charged to it and its roles until that is released. */
  removeFramework(id: FrameworkId): void {
    const framework = this.frameworks.get(id);
    if (!framework) return;
    for (const account of framework.accounts.values()) this.unsubscribe(framework, account);
    this.filters.clearOwner(framework);
    this.checks.ownMinimums.delete(framework);
    this.frameworks.delete(id);
  }

  /** No roles means all of its roles. */
  suppress(id: FrameworkId, roles: Iterable<string>): void {
    const framework = this.frameworks.get(id);
    if (!framework) return;
    for (const account of framework.accountsIn(roles)) {
      framework.suppressedRoles.add(account.role.name);
      this.updateDemand(framework, account);
    }
  }

  /** Ends the suppression of these roles and clears their filters. No roles means all of its roles. */
  revive(id: FrameworkId, roles: Iterable<string>): void {
    const framework = this.frameworks.get(id);
    if (!framework) return;
    for (const account of framework.accountsIn(roles)) {
      this.clearFilters(framework, account);
      if (framework.suppressedRoles.delete(account.role.name)) this.updateDemand(framework, account);
    }
  }

  suppressedRoles(id: FrameworkId): ReadonlySet<string> {
    return new Set(this.frameworks.get(id)?.suppressedRoles);
  }

  /** Adds an agent, counted but not offerable, or updates it. New attributes clear the filters on it. */
  setAgent(id: AgentId, settings: AgentSettings): void {
    const agent = this.agents.get(id);
    if (!agent) {
      this.agents.set(id, new Agent(id, settings));
      this.tree.countTotal(settings.total, 1);
      return;
    }
    const before = agent.settings;
    agent.settings = settings;
    if (agent.counted && !before.total.equals(settings.total)) {
      this.tree.countTotal(settings.total.minus(before.total), 1);
      this.tree.countTotal(before.total.minus(settings.total), -1);
    }
    if (
      before.info.attributes !== settings.info.attributes &&
      attributesOf(before) !== attributesOf(settings)
    ) {
      this.filters.clearAgent(agent);
    }
    this.worklist.agentChanged(agent);
  }

  setAgentOfferable(id: AgentId, offerable: boolean): void {
    const agent = this.agents.get(id);
    if (!agent || agent.offerable === offerable) return;
    agent.offerable = offerable;
    this.worklist.agentChanged(agent);
  }

  /** An agent that is not counted keeps its books, but is not offered and adds to no pool, share or quota. */
  setAgentCounted(id: AgentId, counted: boolean): void {
    const agent = this.agents.get(id);
    if (!agent || agent.counted === counted) return;
    agent.counted = counted;
    const sign = counted ? 1 : -1;
    this.tree.countTotal(agent.settings.total, sign);
    for (const [account, hold, resources] of agent.holds())
      this.tree.charge(account, id, hold, resources, sign);
    if (counted) this.worklist.agentChanged(agent);
    else this.worklist.spare.setMember(agent, false);
  }

  /** Anything still held on it goes with it. */
  removeAgent(id: AgentId): void {
    const agent = this.agents.get(id);
    if (!agent) return;
    for (const [account, hold, resources] of agent.holds()) this.takeBack(agent, account, hold, resources);
    this.setAgentCounted(id, false);
    this.filters.clearAgent(agent);
    this.agents.delete(id);
  }

  /**
   * The framework need not be known, and the resources need not be free. The agent must be known:
   * this throws rather than lose a claim.
   */
  claim({ agentId, frameworkId, role, resources }: Allocation): void {
    const agent = this.knownAgent(agentId);
    if (resources.isEmpty) return;
    const account = this.tree.openAccount(frameworkId, role);
    agent.addClaim(account, resources);
    if (agent.counted) this.tree.charge(account, agentId, "claimed", resources, 1);
  }

  /** Frees nothing unless that framework claims all of it in that role, so it cannot free what another holds. */
  release(allocation: Allocation): void {
    this.giveBack("claimed", allocation);
  }

  /** The whole offer comes back. Claim what was accepted before the next call to `allocate`. */
  returnOffer(allocation: Allocation): void {
    this.giveBack("offered", allocation);
  }

  /** Books part of an offer that has just come back as offered again. */
  offerAgain({ agentId, frameworkId, role, resources }: Allocation): void {
    if (resources.isEmpty) return;
    const agent = this.knownAgent(agentId);
    const account = this.tree.openAccount(frameworkId, role);
    agent.addOffer(account, resources, agent.round);
    if (agent.counted) this.tree.charge(account, agentId, "offered", resources, 1);
  }

  /**
   * Keeps the unused part of a returned offer from that role of the framework for `refuseMs`, and from all
   * of its roles for at least the allocation interval, so that a zero filter cannot spin.
   * @param isWhole Whether nothing of the offer was used.
   */
  decline(
    { agentId, frameworkId, role, resources }: Allocation,
    nowMs: number,
    refuseMs: number,
    isWhole = true,
  ): void {
    const agent = this.agents.get(agentId);
    const framework = this.frameworks.get(frameworkId);
    const account = framework?.accounts.get(role);
    if (!agent || !framework || !account || resources.isEmpty) return;

    const intervalMs = this.options.allocationIntervalMs;
    this.filters.add(account, agent, resources, nowMs + Math.max(refuseMs || 0, intervalMs));
    if (framework.accounts.size > 1) this.filters.add(framework, agent, resources, nowMs + intervalMs);
    agent.round = (agent.round ?? new Set()).add(account);
    if (isWhole)
      agent.turnedDown = (agent.turnedDown ?? new WeakMap()).set(account, {
        resources,
        revivals: account.revivals,
      });
    this.worklist.agentChanged(agent);
  }

  /** Makes offers from up to `maxAgents` agents and books them: at most one for each agent, framework and role. */
  allocate(nowMs: number, maxAgents: number = DEFAULT_AGENTS_PER_CALL): Allocation[] {
    this.reminders.renew(nowMs);
    this.filters.expire(nowMs, maxAgents * EXPIRIES_PER_AGENT);
    const dealer = new Dealer(this.tree, this.quotas, this.checks, this.worklist, this.reminders);
    const examine = (agent: Agent) => dealer.examine(agent);
    for (let left = maxAgents; left > 0 && dealer.checksMade < MAX_CHECKS_PER_CALL; left--) {
      if (!this.worklist.step(nowMs, examine)) break;
    }
    return dealer.allocations();
  }

  /** When `allocate` should next be called: a time that has passed if work is waiting, undefined if none is foreseen. */
  nextWakeMs(): number | undefined {
    return earlierOf(earlierOf(this.worklist.dueMs(), this.reminders.dueMs), this.filters.nextExpiryMs);
  }

  /** Throws if the agent is unknown. */
  books(agentId: AgentId): Books {
    return this.knownAgent(agentId).books;
  }

  /** What keeps the agent from the framework in that role, or undefined if only the wait for its turn does. */
  explain(agentId: AgentId, frameworkId: FrameworkId, role: string): Obstacle | undefined {
    const agent = this.agents.get(agentId);
    if (!agent) return { reason: "agent-not-offerable" };
    return this.checks.explain(agent, this.frameworks.get(frameworkId), role);
  }

  appraise(agentId: AgentId, frameworkId: FrameworkId, role: string): Obstacle | Portions {
    return this.checks.appraise(this.knownAgent(agentId), this.frameworks.get(frameworkId), role);
  }

  /** Whether the framework's minimum would be met, by what the role may have of the agent, if these claims ended. */
  wouldHaveRoom(agentId: AgentId, frameworkId: FrameworkId, role: string, ended: Resources): boolean {
    const framework = this.frameworks.get(frameworkId);
    const usable = (resources: Resources) => resources.allocatableTo(role);
    return !!framework && this.checks.hasRoom(this.knownAgent(agentId), framework, role, ended, usable);
  }

  /** The roles whose guarantees are not met, and for which resources are therefore kept back. */
  rolesOwedQuota(): string[] {
    return this.quotas.owedRoles().map(({ name }) => name);
  }

  /** The weight must be above 0. */
  setWeight(roleName: string, weight: number): void {
    this.tree.configure(roleName, (role) => {
      role.weight = weight;
    });
  }

  /** An empty quota removes the role's quota. Returns why, and changes nothing, if the role cannot have it. */
  setQuota(roleName: string, quota: Quota): string | undefined {
    const problem = validateQuota(roleName, quota);
    if (problem) return problem;
    this.tree.configure(roleName, (role) => {
      role.quota = quota.guarantees.isEmpty && quota.limits.isEmpty ? undefined : quota;
      this.quotas.update(role);
      this.worklist.quotaWaits.forget(role);
      this.worklist.quotaWaits.forget(role.subroles);
    });
    this.worklist.demandChanged();
    return undefined;
  }

  /** Every role that has a framework, a claim, a reservation, a weight or a quota, and those above it, by name. */
  roles(): RoleView[] {
    return this.tree.views();
  }

  /** A role that nothing refers to is shown as empty. */
  role(name: string): RoleView {
    return this.tree.view(name);
  }

  /** The weighted dominant share of a role, and the number of filters that its frameworks have in it. */
  standingOf({ name, frameworks }: RoleView): { share: number; filterCount: number } {
    const accounts = frameworks.flatMap((id) => this.tree.findAccount(id, name) ?? []);
    const role = accounts[0]?.role;
    return {
      share: role ? this.tree.pool.dominantShareOf(role.members.usage) / role.weight : 0,
      filterCount: accounts.reduce((sum, account) => sum + this.filters.countOf(account), 0),
    };
  }

  /** The number of filters in force. */
  get filterCount(): number {
    return this.filters.size;
  }

  private knownAgent(id: AgentId): Agent {
    const agent = this.agents.get(id);
    if (!agent) throw new Error(`The allocator does not know agent ${id}; call setAgent first`);
    return agent;
  }

  private giveBack(hold: Hold, allocation: Allocation): void {
    const { agentId, frameworkId, role, resources } = allocation;
    if (resources.isEmpty) return;
    const agent = this.agents.get(agentId);
    const account = this.tree.findAccount(frameworkId, role);
    if (!agent || !account || !this.takeBack(agent, account, hold, resources))
      this.options.onUnaccounted(allocation);
  }

  private takeBack(agent: Agent, account: Account, hold: Hold, resources: Resources): boolean {
    if (!agent.remove(account, hold, resources)) return false;
    if (agent.counted) this.tree.charge(account, agent.id, hold, resources, -1);
    this.tree.closeAccountIfUnused(account);
    this.worklist.agentChanged(agent);
    return true;
  }

  private unsubscribe(framework: Framework, account: Account): void {
    framework.accounts.delete(account.role.name);
    framework.suppressedRoles.delete(account.role.name);
    account.subscriber = undefined;
    account.revivals++;
    this.filters.clearOwner(account);
    this.updateDemand(framework, account);
    this.tree.closeAccountIfUnused(account);
  }

  private clearFilters(framework: Framework, account: Account): void {
    this.filters.clearOwner(account);
    this.filters.clearOwner(framework);
    account.revivals++;
    // An agent that waits to remind someone has no filter of this account's, or is not told that it is lifted.
    if (this.reminders.dueMs !== undefined) this.worklist.demandChanged();
  }

  private updateDemand(framework: Framework, account: Account): void {
    const wantsOffers = framework.wantsOffers(account.role.name);
    this.tree.setWantsOffers(account, wantsOffers);
    if (wantsOffers) this.worklist.demandChanged();
  }

  private trackOwnMinimum(framework: Framework): void {
    const { ownMinimums } = this.checks;
    if (framework.minAllocatable.size === 0) {
      ownMinimums.delete(framework);
      return;
    }
    // Until now, agents with less than the cluster's minimum were not kept as spare.
    if (ownMinimums.size === 0) for (const agent of this.agents.values()) this.worklist.agentChanged(agent);
    ownMinimums.add(framework);
  }

  private quotaUseChanged(role: Role): void {
    const wasSpent = this.quotas.isSpent(role);
    this.quotas.update(role);
    this.worklist.quotaWaits.useChanged(role, wasSpent);
  }
}

const attributesOf = ({ info }: AgentSettings): string =>
  JSON.stringify(summarizeAttributes(info.attributes));
