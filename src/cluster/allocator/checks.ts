import { hasRefinedReservation } from "../../resources/format.js";
import type { Quantities } from "../../resources/quantities.js";
import { Resources } from "../../resources/resources.js";
import type { Agent } from "./agent.js";
import type { Filters } from "./filters.js";
import { type Quotas, ration, scopeOf } from "./quotas.js";
import type { Account, Framework, Role } from "./role.js";
import type { AllocatorOptions, Obstacle, Portions } from "./types.js";

/** Too little is left to be worth an offer. Working out why is left to `explain`. */
const TOO_LITTLE = { reason: "too-little" } as const;

type Verdict = { readonly reason?: undefined; readonly offer: Resources } | Obstacle | typeof TOO_LITTLE;

/** The rules for what a framework may be offered. Making offers and explaining their absence both go through here. */
export class Checks {
  /** Frameworks that set a minimum of their own, and so may want what is too little for the others. */
  readonly ownMinimums = new Set<Framework>();

  constructor(
    private readonly options: AllocatorOptions,
    private readonly filters: Filters,
    private readonly quotas: Quotas,
  ) {}

  agentObstacle(agent: Agent): Obstacle | undefined {
    if (!agent.offerable || !agent.counted) return { reason: "agent-not-offerable" };
    return agent.books.overcommitted ? { reason: "agent-overcommitted" } : undefined;
  }

  /** False if `resources` are too little for every framework. */
  mayBeEnough(resources: Resources): boolean {
    return meetsMinimum(resources, this.ownMinimums.size > 0 ? [] : this.options.minAllocatable);
  }

  /** What quota and reservations leave of the agent for the role. */
  portionFor(agent: Agent, role: Role, onCut?: (name: string, room: number) => void): Resources {
    const allocatable = agent.available.allocatableTo(role.name);
    const scope = scopeOf(role);
    if (!this.quotas.rations(scope)) return allocatable;
    return ration(allocatable, (name) => this.quotas.room(scope, name), onCut);
  }

  /** What the framework is to be offered out of its role's `portion` of the agent, or why nothing. */
  judge(agent: Agent, account: Account, framework: Framework, portion: Resources): Verdict {
    const mismatch = this.mismatch(agent, framework, account.role.name);
    if (mismatch) return mismatch;
    const offer = usableBy(framework, portion);
    if (!this.isWorthOffering(agent, account, framework, offer)) return TOO_LITTLE;
    const untilMs = Math.max(
      this.filters.stopsUntilMs(account, agent, offer),
      this.filters.stopsUntilMs(framework, agent, offer),
    );
    return untilMs > 0 ? { reason: "filtered", untilMs } : { offer };
  }

  /** Why the framework cannot be offered this agent in this role; undefined if it can. Changes nothing. */
  explain(agent: Agent, framework: Framework | undefined, role: string): Obstacle | undefined {
    const account = framework?.accounts.get(role);
    if (!framework || !account) return { reason: "not-subscribed" };
    if (!framework.wantsOffers(role)) return { reason: framework.active ? "suppressed" : "inactive" };
    const verdict =
      this.agentObstacle(agent) ??
      this.judge(agent, account, framework, this.portionFor(agent, account.role));
    if (verdict.reason === undefined) return undefined;
    return verdict.reason === "too-little" ? this.explainShortage(agent, account, framework) : verdict;
  }

  /** For a framework that wants offers or not, and whatever it has declined. */
  appraise(agent: Agent, framework: Framework | undefined, role: string): Obstacle | Portions {
    const account = framework?.accounts.get(role);
    if (!framework || !account) return { reason: "not-subscribed" };
    const obstacle = this.agentObstacle(agent) ?? this.mismatch(agent, framework, role);
    if (obstacle) return obstacle;
    const own = agent.offeredTo(account);
    const available = agent.available.allocatableTo(role);
    const usable = usableBy(framework, available);
    const underLimit = ration(usable, (name) => this.quotas.roomUnderLimit(scopeOf(account.role), name));
    const granted = usableBy(framework, this.portionFor(agent, account.role));
    return {
      available: own.plus(available),
      usable: own.plus(usable),
      underLimit: own.plus(underLimit),
      granted: own.plus(granted),
    };
  }

  /** Whether the claims, less those that have `ended`, leave the framework's minimum in a part of the agent. */
  hasRoom(
    { books }: Agent,
    framework: Framework,
    role: string,
    ended = Resources.EMPTY,
    part = (all: Resources) => all,
  ): boolean {
    const unclaimed = books.total.minus(books.claimed.minus(ended).nonShared());
    return meetsMinimum(part(unclaimed), this.minimumsOf(framework, role));
  }

  /** Narrows the agent's resources step by step, and blames the step after which too little is left. */
  private explainShortage(agent: Agent, account: Account, framework: Framework): Obstacle {
    const { role } = account;
    if (!meetsMinimum(agent.books.total, this.minimumsOf(framework, role.name)))
      return { reason: "agent-too-small" };
    if (!this.hasRoom(agent, framework, role.name)) return { reason: "claimed" };

    const isEnough = (resources: Resources) => this.isWorthOffering(agent, account, framework, resources);
    if (!isEnough(agent.available)) return { reason: "offered" };
    const allocatable = agent.available.allocatableTo(role.name);
    if (!isEnough(allocatable)) return { reason: "reserved" };
    const usable = usableBy(framework, allocatable);
    if (!isEnough(usable)) return { reason: "framework-lacks-capability" };
    const underLimit = ration(usable, (name) => this.quotas.roomUnderLimit(scopeOf(role), name));
    return { reason: isEnough(underLimit) ? "quota-headroom" : "quota-limit" };
  }

  /** What rules the agent out, whatever it has free. */
  private mismatch(
    agent: Agent,
    { capabilities, constraints }: Framework,
    role: string,
  ): Obstacle | undefined {
    const { info, total, capabilities: agentCan } = agent.settings;
    if (
      (capabilities.has("MULTI_ROLE") && !agentCan.has("MULTI_ROLE")) ||
      (!agentCan.has("HIERARCHICAL_ROLE") && role.includes("/"))
    ) {
      return { reason: "agent-lacks-capability" };
    }
    if (
      this.options.filterGpuResources &&
      !capabilities.has("GPU_RESOURCES") &&
      total.quantityOf("gpus") > 0
    ) {
      return { reason: "gpu-agent" };
    }
    const region = info.domain?.fault_domain?.region.name;
    const isRemote = region !== undefined && region !== this.options.domain?.fault_domain?.region.name;
    if (isRemote && !capabilities.has("REGION_AWARE")) return { reason: "remote-region" };
    return constraints && !constraints.admits(role, info) ? { reason: "constraints" } : undefined;
  }

  private isWorthOffering(agent: Agent, account: Account, framework: Framework, offer: Resources): boolean {
    if (!meetsMinimum(offer, this.minimumsOf(framework, account.role.name))) return false;
    // Shared volumes never run out, so on their own they go only to those that have no offer of them.
    return !offer.nonShared().isEmpty || !agent.offeredTo(account).contains(offer);
  }

  private minimumsOf(framework: Framework, role: string): readonly Quantities[] {
    return framework.minAllocatable.get(role) ?? this.options.minAllocatable;
  }
}

function meetsMinimum(resources: Resources, minimums: readonly Quantities[]): boolean {
  if (resources.isEmpty) return false;
  return minimums.length === 0 || minimums.some((minimum) => holdsAtLeast(resources, minimum));
}

function holdsAtLeast(resources: Resources, minimum: Quantities): boolean {
  for (const [name, amount] of minimum.entries()) if (resources.quantityOf(name) < amount) return false;
  return true;
}

/** Leaves out what the framework has not said it understands. */
function usableBy({ capabilities }: Framework, resources: Resources): Resources {
  return resources.filterKinds(
    (kind) =>
      (!kind.shared || capabilities.has("SHARED_RESOURCES")) &&
      (!kind.revocable || capabilities.has("REVOCABLE_RESOURCES")) &&
      (!hasRefinedReservation(kind.template) || capabilities.has("RESERVATION_REFINEMENT")),
  );
}
