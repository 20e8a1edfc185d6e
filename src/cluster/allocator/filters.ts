import type { Resources } from "../../resources/resources.js";
import type { Agent } from "./agent.js";
import { type Deadline, DeadlineHeap } from "./deadline-heap.js";
import type { Framework } from "./framework.js";
import type { Account } from "./role.js";

/** A filter holds for one role of a framework, or for the framework in every role. */
type Owner = Account | Framework;

interface Filter extends Deadline {
  readonly owner: Owner;
  readonly agent: Agent;
  readonly refused: Resources;
}

/**
 * Filters that do not cover one another, such as those for different ports, could otherwise gather for as
 * long as they last. Forgetting the oldest costs at most one unwanted offer.
 */
export const MAX_FILTERS_PER_OWNER_AND_AGENT = 16;

const NO_FILTERS: readonly Filter[] = [];

/** What frameworks have declined, and until when. A filter stops any offer that holds nothing but what it refused. */
export class Filters {
  private readonly byAgent = new Map<Agent, Map<Owner, readonly Filter[]>>();
  private readonly agentsByOwner = new Map<Owner, Set<Agent>>();
  private readonly countByOwner = new WeakMap<Owner, number>();
  private readonly deadlines = new DeadlineHeap<Filter>();

  /** @param onLifted Told of each agent on which a filter expires or is cleared. */
  constructor(private readonly onLifted: (agent: Agent) => void) {}

  get size(): number {
    return this.deadlines.size;
  }

  get nextExpiryMs(): number | undefined {
    return this.deadlines.earliest?.untilMs;
  }

  countOf(owner: Owner): number {
    return this.countByOwner.get(owner) ?? 0;
  }

  add(owner: Owner, agent: Agent, refused: Resources, untilMs: number): void {
    const existing = this.listOf(owner, agent);
    if (existing.some((old) => old.untilMs >= untilMs && old.refused.contains(refused))) return;
    const needed = existing.filter((old) => old.untilMs > untilMs || !refused.contains(old.refused));
    const filter: Filter = { owner, agent, refused, untilMs, heapIndex: -1 };
    this.deadlines.add(filter);
    this.replace(owner, agent, [...needed, filter].slice(-MAX_FILTERS_PER_OWNER_AND_AGENT));
  }

  /** When the last of the owner's filters that stop this offer expires; 0 if none does. */
  stopsUntilMs(owner: Owner, agent: Agent, offer: Resources): number {
    let untilMs = 0;
    for (const filter of this.listOf(owner, agent)) {
      if (filter.untilMs > untilMs && filter.refused.contains(offer)) untilMs = filter.untilMs;
    }
    return untilMs;
  }

  expire(nowMs: number, most: number): void {
    for (let left = most; left > 0; left--) {
      const due = this.deadlines.earliest;
      if (!due || due.untilMs > nowMs) return;
      const others = this.listOf(due.owner, due.agent).filter((filter) => filter !== due);
      this.replace(due.owner, due.agent, others);
      this.onLifted(due.agent);
    }
  }

  clearOwner(owner: Owner): void {
    for (const agent of this.agentsByOwner.get(owner) ?? []) {
      this.replace(owner, agent, NO_FILTERS);
      this.onLifted(agent);
    }
  }

  clearAgent(agent: Agent): void {
    for (const owner of this.byAgent.get(agent)?.keys() ?? []) this.replace(owner, agent, NO_FILTERS);
  }

  private listOf(owner: Owner, agent: Agent): readonly Filter[] {
    return this.byAgent.get(agent)?.get(owner) ?? NO_FILTERS;
  }

  /** Makes `filters` all that the owner has on the agent, and keeps the indexes in step. */
  private replace(owner: Owner, agent: Agent, filters: readonly Filter[]): void {
    for (const old of this.listOf(owner, agent)) if (!filters.includes(old)) this.deadlines.remove(old);
    this.countByOwner.set(owner, this.countOf(owner) + filters.length - this.listOf(owner, agent).length);

    const owners = this.byAgent.get(agent) ?? new Map<Owner, readonly Filter[]>();
    const agents = this.agentsByOwner.get(owner) ?? new Set<Agent>();
    if (filters.length > 0) {
      this.byAgent.set(agent, owners.set(owner, filters));
      this.agentsByOwner.set(owner, agents.add(agent));
      return;
    }
    owners.delete(owner);
    agents.delete(agent);
    if (owners.size === 0) this.byAgent.delete(agent);
    if (agents.size === 0) this.agentsByOwner.delete(owner);
  }
}
