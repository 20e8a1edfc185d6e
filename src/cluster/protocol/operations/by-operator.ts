import { applyOperation, consumedBy } from "../../../resources/operations.js";
import type { Resources } from "../../../resources/resources.js";
import type { Offer_Operation } from "../../../wire/generated/mesos.js";
import type { AgentId } from "../../ids.js";
import { ACCEPTED, type Outcome, refuse } from "../../inputs.js";
import { isConnected, isDependable } from "../../model/agent.js";
import type { Agent } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { prepareOperation } from "../../validation/prepare.js";
import { namedAgent } from "../maintenance/drain.js";
import { rescindOffers } from "../offers/rescind.js";
import { checkRules, startOperation } from "./apply.js";

/** An operator's change to reservations or volumes. It can use whatever is not claimed. */
export function operate(
  state: State,
  agentId: AgentId,
  requested: Offer_Operation,
  principal: string | undefined,
): Outcome {
  const agent = namedAgent(state, agentId);
  if ("message" in agent) return agent;
  const operation = prepareOperation(requested, { role: undefined, frameworkId: undefined });
  if (typeof operation === "string") return refuse("invalid", operation);
  const requester = { framework: undefined, role: undefined, principal };
  const problem = checkRules(state, agent, operation, requester);
  if (problem !== undefined) return refuse("invalid", problem);

  if (!isDependable(agent)) {
    const why = isConnected(agent) ? "has yet to confirm what it has and runs" : `is ${agent.state.name}`;
    return refuse("conflict", `Agent ${agentId} ${why}. Try again when it is back in touch`);
  }
  const { total, claimed } = state.allocator.books(agentId);
  const result = applyOperation(total.minus(claimed), operation);
  if (typeof result === "string") return refuse("conflict", `Of what is not in use on the agent: ${result}`);

  rescindNeeded(state, agent, consumedBy(operation));
  startOperation(state, agent, operation, requester);
  state.turn.log("info", "Operator's operation accepted", {
    agent: agentId,
    type: operation.type,
    principal,
  });
  return ACCEPTED;
}

/** Takes back offers until `needed` is free: none if it is already, and only one if one will do. */
function rescindNeeded(state: State, agent: Agent, needed: Resources): void {
  for (;;) {
    const missing = needed.minus(state.allocator.books(agent.id).free);
    const useful = [...agent.offers].filter(
      ({ allocation }) => !allocation.resources.intersect(missing).isEmpty,
    );
    const offer = useful.find(({ allocation }) => allocation.resources.contains(missing)) ?? useful[0];
    if (!offer) return;
    rescindOffers(state, [offer]);
  }
}
