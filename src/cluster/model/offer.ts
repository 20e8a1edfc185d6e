/** The life of an offer. None is stored. */

import type { OfferID, Offer as WireOffer } from "../../wire/generated/mesos.js";
import { parsePid } from "../../wire/libprocess/pid.js";
import type { Allocation } from "../allocator/types.js";
import { type FrameworkId, offerIdOf } from "../ids.js";
import { isDependable } from "./agent.js";
import { isRemoving } from "./framework.js";
import { isHeldDown, unavailabilityOf } from "./machine.js";
import type { Agent, Framework, Offer } from "./records.js";
import type { State } from "./state.js";
import { writable } from "./writable.js";

/** Nobody else can have what is in an offer. A scheduler that works answers within seconds. */
export const OFFER_OVERDUE_MS = 30_000;

export function isOfferable(state: State, agent: Agent): boolean {
  const isInService = !agent.deactivated && !isHeldDown(state, agent);
  const isListed = state.whitelist?.has(agent.profile.info.hostname) ?? true;
  return isDependable(agent) && isInService && isListed && !hasMostExecutors(state, agent);
}

export function hasMostExecutors({ config: { maxExecutorsPerAgent } }: State, { tenancies }: Agent): boolean {
  if (maxExecutorsPerAgent === undefined) return false;
  return (
    [...tenancies.values()].reduce((sum, { executors }) => sum + executors.size, 0) >= maxExecutorsPerAgent
  );
}

export function offerMade(state: State, allocation: Allocation, onTimeout: (offer: Offer) => void): Offer {
  const framework = state.frameworks.get(allocation.frameworkId);
  const agent = state.agents.get(allocation.agentId);
  if (!framework || !agent)
    throw new Error("The allocator knows a framework or agent that the cluster does not");
  const executors = [...(agent.tenancies.get(framework.id)?.executors.values() ?? [])];
  const { offerTimeoutMs } = state.config;
  const offer: Offer = {
    id: state.ids.offer(),
    framework,
    agent,
    allocation,
    agentInfo: agent.profile.info,
    agentPid: agent.pid,
    executorIds: executors.filter(({ isCondemned }) => !isCondemned).map(({ info }) => info.executor_id),
    unavailability: unavailabilityOf(state, agent),
    madeMs: state.nowMs,
    timeout:
      offerTimeoutMs === undefined
        ? undefined
        : state.timers.at(state.nowMs + offerTimeoutMs, () => onTimeout(offer)),
    withdrawal: undefined,
    isSetAside: false,
  };
  writable(state).offers.set(offer.id, offer);
  writable(framework).offers.add(offer);
  writable(agent).offers.add(offer);
  state.turn.agentsWithChangedOffers.add(agent);
  if (offer.unavailability) state.turn.agentsToCheck.add(agent);
  return offer;
}

/** The rest of an offer that is being accepted over several turns. */
export function offerSetAside(state: State, allocation: Allocation): Offer {
  state.allocator.offerAgain(allocation);
  const offer = offerMade(state, allocation, () => {});
  writable(offer).isSetAside = true;
  return offer;
}

/** It can no longer be accepted. Once a new scheduler has taken over, nobody is left to tell. */
export function offerWithdrawn(offer: Offer, manner: "rescind" | "discard"): void {
  if (offer.withdrawal !== "discard") writable(offer).withdrawal = manner;
}

/** It is answered or taken back, and its resources return to the allocator. */
export function offerEnded(state: State, offer: Offer): void {
  const { agent, framework } = offer;
  writable(state).offers.delete(offer.id);
  writable(framework).offers.delete(offer);
  writable(agent).offers.delete(offer);
  state.turn.agentsWithChangedOffers.add(agent);
  offer.timeout?.cancel();
  state.allocator.returnOffer(offer.allocation);
  if (isRemoving(framework)) state.turn.removalsToCheck.add(framework);
}

/** The offer with this id, if the framework may still answer it. */
export function openOffer(state: State, framework: Framework, id: OfferID): Offer | undefined {
  const offer = state.offers.get(offerIdOf(id));
  return offer?.framework === framework && isOpen(offer) ? offer : undefined;
}

function isOpen({ withdrawal, isSetAside }: Offer): boolean {
  return !withdrawal && !isSetAside;
}

/** The offers that one framework has left unanswered for OFFER_OVERDUE_MS or more. */
export interface OverdueOffers {
  readonly framework: { readonly id: FrameworkId; readonly name: string };
  readonly count: number;
  /** When the oldest was made. */
  readonly sinceMs: number;
}

export function overdueOffersOf({ id, info, offers }: Framework, nowMs: number): OverdueOffers | undefined {
  let count = 0;
  let sinceMs = nowMs;
  // They are in the order in which they were made.
  for (const offer of offers) {
    if (nowMs - offer.madeMs < OFFER_OVERDUE_MS) break;
    if (!isOpen(offer)) continue;
    count++;
    sinceMs = Math.min(sinceMs, offer.madeMs);
  }
  return count > 0 ? { framework: { id, name: info.name }, count, sinceMs } : undefined;
}

/** The offer as a message. By default it names its role, and has its resources in the newest format. */
export function wireOffer(
  state: State,
  { id, framework, agent, agentInfo, agentPid, executorIds, unavailability, allocation }: Offer,
  resources = allocation.resources.toWire("post-refinement", allocation.role),
  hasRole = true,
): WireOffer {
  const { hostname, attributes, domain } = agentInfo;
  return {
    id: { value: id },
    framework_id: framework.wireId,
    agent_id: agent.wireId,
    hostname,
    url: urlOf(state, agentPid, hostname),
    domain,
    resources,
    attributes,
    executor_ids: executorIds,
    unavailability,
    allocation_info: hasRole ? { role: allocation.role } : undefined,
  };
}

export function urlOf({ config }: State, agentPid: string, hostname: string): WireOffer["url"] {
  const pid = parsePid(agentPid);
  const scheme = config.tls && !config.tls.allowsDowngrade ? "https" : "http";
  return pid && { scheme, address: { hostname, ip: pid.host, port: pid.port }, path: `/${pid.actor}` };
}
