import type { Resources } from "../../resources/resources.js";
import type { Filters, Resource, Unavailability, Offer as WireOffer } from "../../wire/generated/mesos.js";
import type { Call_Decline } from "../../wire/generated/scheduler.js";
import { parsePid } from "../../wire/libprocess/pid.js";
import type { Agent } from "../agents/agent.js";
import type { Allocation } from "../allocator/allocator.js";
import { type Framework, hasCapability, tell } from "../frameworks/framework.js";
import { type OfferId, offerIdOf } from "../ids.js";
import { unavailabilityOf } from "../maintenance/machines.js";
import type { State } from "../state.js";
import type { Timer } from "../timers.js";

/** Mesos's default and its upper limit. */
const DEFAULT_REFUSE_SECONDS = 5;
const MAX_REFUSE_SECONDS = 365 * 24 * 60 * 60;

export interface Offer {
  readonly id: OfferId;
  readonly framework: Framework;
  readonly agent: Agent;
  readonly allocation: Allocation;
  readonly unavailability: Unavailability | undefined;
  readonly madeMs: number;
  timeout: Timer | undefined;
}

/** Offers whatever has come free, in one event for each framework. */
export function makeOffers(state: State): void {
  const byFramework = new Map<Framework, WireOffer[]>();
  for (const allocation of state.allocator.allocate(state.nowMs)) {
    const offer = addOffer(state, allocation);
    const offers = byFramework.get(offer.framework) ?? [];
    offers.push(offerAsSent(state, offer));
    byFramework.set(offer.framework, offers);
  }
  for (const [framework, offers] of byFramework)
    tell(state, framework, { type: "OFFERS", offers: { offers } });
}

function addOffer(state: State, allocation: Allocation): Offer {
  const framework = state.frameworks.get(allocation.frameworkId);
  const agent = state.agents.get(allocation.agentId);
  if (!framework || !agent)
    throw new Error("The allocator knows a framework or agent that the cluster does not");
  const unavailability = unavailabilityOf(state, agent);
  if (unavailability) state.turn.unsettledAgents.add(agent);
  const offer: Offer = {
    id: state.ids.offer(),
    framework,
    agent,
    allocation,
    unavailability,
    madeMs: state.nowMs,
    timeout: undefined,
  };
  state.offers.set(offer.id, offer);
  framework.offers.add(offer);
  agent.offers.add(offer);
  const { offerTimeoutMs } = state.config;
  if (offerTimeoutMs !== undefined) {
    offer.timeout = state.timers.at(state.nowMs + offerTimeoutMs, () => rescindOffers(state, [offer]));
  }
  return offer;
}

/** The offer in the newest format, with its role. */
export function wireOffer(state: State, offer: Offer): WireOffer {
  const { resources, role } = offer.allocation;
  return offerOf(state, offer, resources.toWire("post-refinement", role), role);
}

function offerOf(
  state: State,
  { id, framework, agent, unavailability }: Offer,
  resources: readonly Resource[],
  role: string | undefined,
): WireOffer {
  const { hostname, attributes, domain } = agent.profile.info;
  const executors = [...(agent.tenancies.get(framework.id)?.executors.values() ?? [])];
  return {
    id: { value: id },
    framework_id: framework.wireId,
    agent_id: agent.wireId,
    hostname,
    url: urlOf(state, agent),
    domain,
    resources,
    attributes,
    executor_ids: executors.filter(({ condemned }) => !condemned).map(({ info }) => info.executor_id),
    unavailability,
    allocation_info: role === undefined ? undefined : { role },
  };
}

export function urlOf({ config }: State, agent: Agent): WireOffer["url"] {
  const pid = parsePid(agent.pid);
  const { hostname } = agent.profile.info;
  const scheme = config.tls && !config.tls.allowsDowngrade ? "https" : "http";
  return pid && { scheme, address: { hostname, ip: pid.host, port: pid.port }, path: `/${pid.actor}` };
}

/** The offer in the terms that its framework has said it understands. */
function offerAsSent(state: State, offer: Offer): WireOffer {
  const { framework, allocation } = offer;
  const format = hasCapability(framework, "RESERVATION_REFINEMENT") ? "post-refinement" : "pre-refinement";
  const role = hasCapability(framework, "MULTI_ROLE") ? allocation.role : undefined;
  // The agent's port mapping isolator hands these out itself.
  const usable = allocation.resources.filterKinds(({ name }) => name !== "ephemeral_ports");
  return offerOf(state, offer, usable.toWire(format, role), role);
}

/** Takes offers back without telling their frameworks. */
export function discardOffers(state: State, offers: Iterable<Offer>): void {
  for (const offer of offers) {
    state.offers.delete(offer.id);
    offer.framework.offers.delete(offer);
    offer.agent.offers.delete(offer);
    offer.timeout?.cancel();
    state.allocator.returnOffer(offer.allocation);
  }
}

export function rescindOffers(state: State, offers: Iterable<Offer>, only?: (offer: Offer) => boolean): void {
  for (const offer of offers) {
    if (only && !only(offer)) continue;
    discardOffers(state, [offer]);
    tell(state, offer.framework, { type: "RESCIND", rescind: { offer_id: { value: offer.id } } });
  }
}

export function decline(state: State, framework: Framework, call: Call_Decline): void {
  for (const id of call.offer_ids ?? []) {
    const offer = state.offers.get(offerIdOf(id));
    if (offer?.framework !== framework) continue;
    discardOffers(state, [offer]);
    state.counters.of(framework).offers.add("declined");
    refuse(state, offer.allocation, offer.allocation.resources, call.filters);
  }
}

/** Keeps the unwanted part of an offer from its framework for as long as the filters say. */
export function refuse(
  state: State,
  offered: Allocation,
  unwanted: Resources,
  filters: Filters | undefined,
): void {
  if (unwanted.isEmpty) return;
  state.allocator.decline({ ...offered, resources: unwanted }, state.nowMs, refusalMs(filters));
}

export function refusalMs(filters: Filters | undefined): number {
  const asked = filters?.refuse_seconds ?? DEFAULT_REFUSE_SECONDS;
  const seconds = asked >= 0 ? Math.min(asked, MAX_REFUSE_SECONDS) : DEFAULT_REFUSE_SECONDS;
  return seconds * 1000;
}
