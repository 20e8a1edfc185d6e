/** Why an agent is not offered to a framework: the allocator's own verdict, and who or what is behind it. */
import { Resources } from "../../resources/resources.js";
import { ancestorsOf } from "../../resources/roles.js";
import { type Agent, isConnected, isDependable } from "../agents/agent.js";
import type { Obstacle } from "../allocator/types.js";
import { type Framework, isRemoving } from "../frameworks/framework.js";
import type { State } from "../state.js";
import { claimsOf } from "../work/claims.js";
import type { Offer } from "./offers.js";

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
    | "agent-not-whitelisted"
    | "agent-unsettled"
    | "full"
    | "held-by-removal"
    | "offered-elsewhere"
    | "quota-guarantee";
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
        return { reason: whyNotOfferable(agent) };
      case "claimed":
        return whoClaims(state, agent, framework, role);
      case "offered":
        return { reason: "offered-elsewhere", holders: offers.map(holderOf) };
      case "reserved":
        return { reason: "reserved", roles: reservingRoles(state.allocator.books(agent.id).free, role) };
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

function whyNotOfferable(agent: Agent): Finding["reason"] {
  if (!isConnected(agent)) return "agent-out-of-reach";
  if (agent.deactivated) return "agent-deactivated";
  return isDependable(agent) ? "agent-not-whitelisted" : "agent-unsettled";
}

/** Removals are to blame only if their end would make room. */
function whoClaims(state: State, agent: Agent, asker: Framework, role: string): Finding {
  const leaving = [...agent.tenancies.values()].filter(
    ({ framework, claimCount }) => claimCount > 0 && isRemoving(framework),
  );
  const held = Resources.sum(claimsOf(leaving, []).map(({ resources }) => resources));
  if (held.isEmpty || !state.allocator.wouldHaveRoom(agent.id, asker.id, role, held))
    return { reason: "full" };
  const holders = leaving.flatMap(({ framework }) =>
    framework.state.name === "REMOVING" ? { framework, sinceMs: framework.state.cause.began_ms } : [],
  );
  return { reason: "held-by-removal", holders };
}

function reservingRoles(free: Resources, role: string): string[] {
  return [...free.minus(free.allocatableTo(role)).reservations().keys()];
}
