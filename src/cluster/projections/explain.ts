/** Why an agent is not offered to a framework: the allocator's own verdict, and who or what is behind it. */

import { Resources } from "../../resources/resources.js";
import { ancestorsOf } from "../../resources/roles.js";
import type { Books, Obstacle } from "../allocator/types.js";
import { isConnected, isDependable } from "../model/agent.js";
import { claimsOf } from "../model/claim.js";
import { isHeldDown } from "../model/machine.js";
import { hasMostExecutors } from "../model/offer.js";
import type { Agent, Framework, Offer } from "../model/records.js";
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
  readonly holders?: readonly { readonly framework: Framework; readonly sinceMs: number }[];
  readonly roles?: readonly string[];
}

/** Returns a function that judges one agent, and that holds only until the cluster next changes. */
export function offerJudge(state: State, framework: Framework, role: string): (agent: Agent) => Finding {
  const topRole = [role, ...ancestorsOf(role)].find((name) => !name.includes("/")) ?? role;
  const owedRoles = state.allocator.rolesOwedQuota().filter((name) => name !== topRole);
  return (agent) => {
    const offers = [...agent.offers];
    const own = offers.filter((offer) => offer.framework === framework && offer.allocation.role === role);
    if (own.length > 0) return { reason: "has-offer", holders: own.map(holderOf) };
    const obstacle = state.allocator.explain(agent.id, framework.id, role);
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
      case "reserved":
        return (
          whoStandsBetween(state, agent, framework, role) ?? {
            reason: "reserved",
            roles: reservingRoles(state.allocator.books(agent.id), role),
          }
        );
      case "quota-limit":
        return { reason: "quota-limit", roles: [topRole] };
      case "quota-headroom":
        return { reason: "quota-guarantee", roles: owedRoles };
      case "filtered":
        return { reason: "filtered", untilMs: obstacle.untilMs };
      default:
        return obstacle as Finding;
    }
  };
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
    const held = Resources.sum(claimsOf(workIn([tenancy])).map(({ resources }) => resources));
    return isOfUse(held) ? { held, holder: { framework, sinceMs: framework.state.cause.began_ms } } : [];
  });
  if (removals.length === 0 || !makesRoom(Resources.sum(removals.map(({ held }) => held)))) return undefined;
  return { reason: "held-by-removal", holders: removals.map(({ holder }) => holder) };
}

function reservingRoles({ free, offered }: Books, role: string): string[] {
  const unclaimed = free.plus(offered);
  return [...unclaimed.minus(unclaimed.allocatableTo(role)).reservations().keys()];
}
