import type { Quantities } from "../../../resources/quantities.js";
import { Resources } from "../../../resources/resources.js";
import type { Allocation, Quota } from "../types.js";

export interface ModelAgent {
  total: Resources;
  offerable: boolean;
  counted: boolean;
}

export interface ModelFramework {
  readonly roles: readonly string[];
  readonly suppressed: Set<string>;
  /** Whether it understands shared and revocable resources. */
  readonly modern: boolean;
  readonly minimums: readonly Quantities[] | undefined;
  readonly shunnedAgent: string | undefined;
  active: boolean;
}

/** `role` is undefined for a filter that holds in all of the framework's roles. */
export type ModelFilter = Omit<Allocation, "role"> & { role: string | undefined; untilMs: number };

const isWithin = (role: string, ancestor: string) => `${role}/`.startsWith(`${ancestor}/`);
const sumOf = (allocations: readonly Allocation[]) =>
  Resources.sum(allocations.map(({ resources }) => resources));
const commonOf = (resources: Resources) => resources.unreserved().nonRevocable().scalars();

/** The allocator's rules, worked out from scratch for every question, with nothing cached or indexed. */
export class Model {
  readonly agents = new Map<string, ModelAgent>();
  readonly frameworks = new Map<string, ModelFramework>();
  readonly quotas = new Map<string, Quota>();
  offers: Allocation[] = [];
  claims: Allocation[] = [];
  filters: ModelFilter[] = [];

  constructor(private readonly minimums: readonly Quantities[]) {}

  heldOn(agentId: string, allocations = [...this.claims, ...this.offers]): Resources {
    return sumOf(allocations.filter((each) => each.agentId === agentId)).withSingleCopies();
  }

  isOvercommitted(agentId: string): boolean {
    let left = this.agents.get(agentId)?.total ?? Resources.EMPTY;
    for (const { resources } of [...this.claims, ...this.offers].filter((each) => each.agentId === agentId)) {
      if (!left.contains(resources)) return true;
      left = left.minus(resources.nonShared());
    }
    return false;
  }

  /** What the subtree of `role`, or the whole cluster, holds on counted agents. */
  heldIn(role: string | undefined): Resources {
    const within = [...this.claims, ...this.offers].filter((each) => !role || isWithin(each.role, role));
    return Resources.sum(this.countedAgents().map(([id]) => this.heldOn(id, within).scalars().nonShared()));
  }

  /** All that the framework may be offered of the agent right now, which may be nothing. */
  offerable(agentId: string, frameworkId: string, role: string, nowMs: number): Resources {
    const agent = this.agents.get(agentId);
    const framework = this.frameworks.get(frameworkId);
    if (!agent?.offerable || !agent.counted || this.isOvercommitted(agentId)) return Resources.EMPTY;
    if (!framework?.active || !framework.roles.includes(role)) return Resources.EMPTY;
    if (framework.suppressed.has(role) || framework.shunnedAgent === agentId) return Resources.EMPTY;

    const available = agent.total.minus(this.heldOn(agentId).nonShared()).allocatableTo(role);
    const usable = framework.modern ? available : available.nonShared().nonRevocable();
    const common = commonOf(usable);
    const offer = usable.minus(common).plus(common.shrinkTo((name) => this.room(role, name)));

    const minimums = framework.minimums ?? this.minimums;
    const isEnough =
      minimums.length === 0 || minimums.some((minimum) => offer.quantities().contains(minimum));
    const isMine = (each: Allocation | ModelFilter) =>
      each.agentId === agentId && each.frameworkId === frameworkId && (each.role ?? role) === role;
    const isNews = !sumOf(this.offers.filter(isMine)).shared().contains(offer);
    const isFiltered = this.filters.some(
      (filter) => isMine(filter) && filter.untilMs > nowMs && filter.resources.contains(offer),
    );
    return isEnough && isNews && !isFiltered ? offer : Resources.EMPTY;
  }

  private countedAgents(): [string, ModelAgent][] {
    return [...this.agents].filter(([, { counted }]) => counted);
  }

  private consumed(role: string, name: string): number {
    const reserved = this.countedAgents()
      .flatMap(([, { total }]) => [...total.reservations()])
      .filter(([owner]) => isWithin(owner, role))
      .reduce((sum, [, resources]) => sum + resources.quantityOf(name), 0);
    return reserved + commonOf(this.heldIn(role)).quantityOf(name);
  }

  private room(role: string, name: string): number {
    let headroom = 0;
    let guaranteed = 0;
    let underLimit = Number.POSITIVE_INFINITY;
    for (const [owner, { guarantees, limits }] of this.quotas) {
      const consumed = this.consumed(owner, name);
      const unmet = Math.max(0, guarantees.get(name) - consumed);
      headroom += unmet;
      if (!isWithin(role, owner)) continue;
      guaranteed = unmet;
      if (role === owner && limits.has(name)) underLimit = Math.max(0, limits.get(name) - consumed);
    }
    if (headroom === 0) return underLimit;
    const total = commonOf(Resources.sum(this.countedAgents().map(([, agent]) => agent.total)));
    const unused = total.quantityOf(name) - commonOf(this.heldIn(undefined)).quantityOf(name);
    return Math.min(underLimit, guaranteed + Math.max(0, unused - headroom));
  }
}
