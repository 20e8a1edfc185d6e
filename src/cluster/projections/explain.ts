/** Why an agent is not offered to a framework: the allocator's own verdict, and who or what is behind it. */

import { Quantities } from "../../resources/quantities.js";
import { Resources } from "../../resources/resources.js";
import { ancestorsOf } from "../../resources/roles.js";
import type { Books, Obstacle } from "../allocator/types.js";
import { isConnected, isDependable } from "../model/agent.js";
import { claimsOf } from "../model/claim.js";
import { isHeldDown } from "../model/machine.js";
import { hasMostExecutors } from "../model/offer.js";
import type { Agent, Framework, Offer, Tenancy } from "../model/records.js";
import type { State } from "../model/state.js";
import { workIn } from "../model/tenancy.js";

type Renamed =
  "not-subscribed" | "inactive" | "agent-not-offerable" | "claimed" | "offered" | "quota-headroom";

export interface Finding {
  readonly reason:
    | Exclude<Obstacle["reason"], Renamed>
    | "not-connected"
    | "has-offer"
    /** Nothing is in the way but its turn. */
    | "eligible"
    | "agent-out-of-reach"
    | "agent-deactivated"
    | "agent-held"
    | "agent-not-whitelisted"
    | "agent-executor-limit"
    | "agent-unsettled"
    | "full"
    | "held-by-removal"
    | "offered-elsewhere"
    | "quota-guarantee"
    /** What stands in for a cause that the reader may not see. */
    | "hidden";
  readonly untilMs?: number;
  /** Set if it is only this that is short. */
  readonly resource?: string;
  readonly holders?: readonly Holder[];
  readonly roles?: readonly string[];
}

interface Holder {
  readonly framework: Framework;
  readonly sinceMs?: number;
  /** Thousandths of the resource that is short. */
  readonly amount?: number;
}

/** Nearly every task needs both, so an offer that lacks either is of no use. These are Mesos's own minimums. */
const USUAL_NEEDS = Quantities.parse("cpus:0.01;mem:32");

/** With any of these, the agent has something for the framework. */
const ROOMY: ReadonlySet<Finding["reason"]> = new Set(["has-offer", "eligible", "filtered"]);

/**
 * Returns a function that judges one agent, and that holds only until the cluster next changes.
 * @param needs What must fit. Without them, whatever is worth an offer and has both cpus and memory.
 */
export function offerJudge(
  state: State,
  framework: Framework,
  role: string,
  needs?: Quantities,
): (agent: Agent) => Finding {
  const topRole = [role, ...ancestorsOf(role)].find((name) => !name.includes("/")) ?? role;
  const owedRoles = state.allocator.rolesOwedQuota().filter((name) => name !== topRole);

  const findingFor = (agent: Agent, obstacle: Obstacle | undefined): Finding => {
    switch (obstacle?.reason) {
      case undefined:
        return { reason: "eligible" };
      case "not-subscribed":
      case "inactive":
        return { reason: "not-connected" };
      case "agent-not-offerable":
        return { reason: whyNotOfferable(state, agent) };
      case "claimed":
        return whoStandsBetween(state, agent, framework, role) ?? { reason: "full" };
      case "offered":
      case "reserved": {
        const { free, offered } = state.allocator.books(agent.id);
        return whoStandsBetween(state, agent, framework, role) ?? reservedFrom(role, free.plus(offered));
      }
      case "quota-limit":
        return { reason: "quota-limit", roles: [topRole] };
      case "quota-headroom":
        return { reason: "quota-guarantee", roles: owedRoles };
      default:
        return obstacle as Finding;
    }
  };

  const shortfall = (agent: Agent): Finding | undefined => {
    const portions = state.allocator.appraise(agent.id, framework.id, role);
    if (portions.reason) return findingFor(agent, portions);
    const books = state.allocator.books(agent.id);
    const lacks = [...(needs ?? USUAL_NEEDS).entries()].filter(
      ([name, amount]) => portions.granted.quantityOf(name) < amount,
    );
    const isTooSmall = ([name, amount]: [string, number]) => books.total.quantityOf(name) < amount;
    // An agent that is too small stays so, whatever else is in the way.
    const [resource, amount = 0] =
      (needs ? (lacks.find(isTooSmall) ?? lacks[0]) : lacks.find((lack) => !isTooSmall(lack))) ?? [];
    if (resource === undefined) return undefined;
    const isShort = (resources: Resources) => resources.quantityOf(resource) < amount;
    if (isShort(books.total)) return { reason: "agent-too-small", resource };
    if (isShort(portions.available))
      return { resource, ...whoHas(agent, books, framework, role, resource, amount) };
    if (isShort(portions.usable)) return { reason: "framework-lacks-capability", resource };
    return {
      resource,
      ...findingFor(agent, { reason: isShort(portions.underLimit) ? "quota-limit" : "quota-headroom" }),
    };
  };

  return (agent) => {
    const own = [...agent.offers].filter(
      (offer) => offer.framework === framework && offer.allocation.role === role,
    );
    const finding: Finding =
      own.length > 0
        ? { reason: "has-offer", holders: own.map(holderOf) }
        : findingFor(agent, state.allocator.explain(agent.id, framework.id, role));
    return ((needs || ROOMY.has(finding.reason)) && shortfall(agent)) || finding;
  };
}

/** Why too little of one resource is left for the role, on an agent that is large enough. */
function whoHas(
  agent: Agent,
  books: Books,
  seeker: Framework,
  role: string,
  name: string,
  needed: number,
): Finding {
  const amountIn = (resources: Resources) => resources.allocatableTo(role).quantityOf(name);
  if (amountIn(books.total) < needed) {
    const ofName = books.total.filterKinds((kind) => kind.name === name);
    return reservedFrom(role, ofName);
  }
  const unclaimed = amountIn(books.total) - amountIn(books.claimed);
  if (unclaimed >= needed) {
    const others = [...agent.offers].filter(
      ({ framework, allocation }) => framework !== seeker || allocation.role !== role,
    );
    return {
      reason: "offered-elsewhere",
      holders: others.filter(({ allocation }) => amountIn(allocation.resources) > 0).map(holderOf),
    };
  }
  const holders = Array.from(agent.tenancies.values(), (tenancy) => {
    const { framework } = tenancy;
    const sinceMs = framework.state.name === "REMOVING" ? framework.state.cause.began_ms : undefined;
    return { framework, sinceMs, amount: amountIn(heldIn(tenancy)) };
  }).filter(({ amount }) => amount > 0);
  const removals = holders.filter(({ sinceMs }) => sinceMs !== undefined);
  const afterRemovals = removals.reduce((sum, { amount }) => sum + amount, unclaimed);
  return afterRemovals >= needed
    ? { reason: "held-by-removal", holders: removals }
    : { reason: "full", holders };
}

function heldIn(tenancy: Tenancy): Resources {
  return Resources.sum(claimsOf(workIn([tenancy])).map(({ resources }) => resources));
}

function holderOf({ framework, madeMs }: Offer) {
  return { framework, sinceMs: madeMs };
}

function whyNotOfferable(state: State, agent: Agent): Finding["reason"] {
  if (!isConnected(agent)) return "agent-out-of-reach";
  if (agent.isHeldGone || agent.drain?.held || isHeldDown(state, agent)) return "agent-held";
  if (agent.deactivated) return "agent-deactivated";
  if (hasMostExecutors(state, agent)) return "agent-executor-limit";
  return isDependable(agent) ? "agent-not-whitelisted" : "agent-unsettled";
}

/** Offers and removals are to blame only if their end would make room for this role. */
function whoStandsBetween(state: State, agent: Agent, seeker: Framework, role: string): Finding | undefined {
  const isOfUse = (resources: Resources) => !resources.allocatableTo(role).isEmpty;
  const makesRoom = (ended: Resources) => state.allocator.wouldHaveRoom(agent.id, seeker.id, role, ended);
  const offers = [...agent.offers].filter(({ allocation }) => isOfUse(allocation.resources));
  if (offers.length > 0 && makesRoom(Resources.EMPTY))
    return { reason: "offered-elsewhere", holders: offers.map(holderOf) };

  const removals = [...agent.tenancies.values()].flatMap((tenancy) => {
    const { framework } = tenancy;
    if (framework.state.name !== "REMOVING") return [];
    const held = heldIn(tenancy);
    return isOfUse(held) ? { held, holder: { framework, sinceMs: framework.state.cause.began_ms } } : [];
  });
  if (removals.length === 0 || !makesRoom(Resources.sum(removals.map(({ held }) => held)))) return undefined;
  return { reason: "held-by-removal", holders: removals.map(({ holder }) => holder) };
}

/** Names the roles whose reservations keep some of these resources from `role`. */
function reservedFrom(role: string, resources: Resources): Finding {
  const kept = resources.minus(resources.allocatableTo(role));
  return { reason: "reserved", roles: [...kept.reservations().keys()] };
}
