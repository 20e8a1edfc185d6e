/** Keeps an agent's offers in line with its state and its resources. */

import type { Resources } from "../../../resources/resources.js";
import { isActive, isDependable, isRegistered, totalChanged } from "../../model/agent.js";
import { isHeldDown } from "../../model/machine.js";
import { isOfferable } from "../../model/offer.js";
import type { Agent } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { askAgainAbout } from "../maintenance/inverse-offers.js";
import { rescindOffers } from "../offers/rescind.js";

export function refreshAvailability(state: State, agent: Agent): void {
  const dependable = isDependable(agent);
  if (!dependable || agent.deactivated || isHeldDown(state, agent)) rescindOffers(state, agent.offers);
  if (!isActive(agent)) askAgainAbout(state, agent);
  state.turn.agentsToCheck.add(agent);
  state.allocator.setAgentOfferable(agent.id, isOfferable(state, agent));
  state.allocator.setAgentCounted(agent.id, isRegistered(agent));
  if (dependable) for (const tenancy of agent.tenancies.values()) state.turn.tenanciesToCheck.add(tenancy);
}

export function setTotal(state: State, agent: Agent, total: Resources): void {
  totalChanged(state, agent, total);
  rescindUnbackedOffers(state, agent);
}

/** After the agent turns out to have less, or to run more, than its offers assumed. */
export function rescindUnbackedOffers(state: State, agent: Agent): void {
  if (agent.offers.size === 0) return;
  const { total, claimed, offered, overcommitted } = state.allocator.books(agent.id);
  const backed = !overcommitted && total.minus(claimed.nonShared()).contains(offered.withSingleCopies());
  if (!backed) rescindOffers(state, agent.offers);
}

/** As in Mesos, an agent that leaves the whitelist keeps its tasks, and the offers that are already made. */
export function setWhitelist(state: State, hostnames: ReadonlySet<string>): void {
  state.whitelist = hostnames;
  for (const agent of state.agents.inState("CONNECTED"))
    state.allocator.setAgentOfferable(agent.id, isOfferable(state, agent));
}
