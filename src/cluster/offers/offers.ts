import type { Resources } from "../../resources/resources.js";
import type {
  AgentInfo,
  ExecutorID,
  Filters,
  OfferID,
  Resource,
  Unavailability,
  Offer as WireOffer,
} from "../../wire/generated/mesos.js";
import type { Call_Decline } from "../../wire/generated/scheduler.js";
import { parsePid } from "../../wire/libprocess/pid.js";
import type { Agent } from "../agents/agent.js";
import type { Allocation } from "../allocator/allocator.js";
import { type Framework, hasCapability, isRemoving, tell } from "../frameworks/framework.js";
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
  /** As in Mesos, an offer shows its agent as it was when the offer was made. */
  readonly agentInfo: AgentInfo;
  readonly agentPid: string;
  readonly executorIds: readonly ExecutorID[];
  readonly unavailability: Unavailability | undefined;
  readonly madeMs: number;
  timeout: Timer | undefined;
  /** Set while it waits its turn to be taken back. Its framework is not told of one that is to be discarded. */
  withdrawal: "rescind" | "discard" | undefined;
  indexInDisplay: number;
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
    agentInfo: agent.profile.info,
    agentPid: agent.pid,
    executorIds: executorIdsOf(agent, framework),
    unavailability,
    madeMs: state.nowMs,
    timeout: undefined,
    withdrawal: undefined,
    indexInDisplay: 0,
  };
  state.offers.set(offer.id, offer);
  framework.offers.add(offer);
  agent.offers.add(offer);
  state.turn.agentsWithChangedOffers.add(agent);
  state.display.showOffer(offer);
  const { offerTimeoutMs } = state.config;
  if (offerTimeoutMs !== undefined) {
    offer.timeout = state.timers.at(state.nowMs + offerTimeoutMs, () => rescindOffers(state, [offer]));
  }
  return offer;
}

function executorIdsOf(agent: Agent, framework: Framework): ExecutorID[] {
  const executors = [...(agent.tenancies.get(framework.id)?.executors.values() ?? [])];
  return executors.filter(({ condemned }) => !condemned).map(({ info }) => info.executor_id);
}

/** The offer in the newest format, with its role. It is the same whenever it is asked for. */
export function wireOffer(state: State, offer: Offer): WireOffer {
  const { resources, role } = offer.allocation;
  return offerOf(state, offer, resources.toWire("post-refinement", role), role);
}

function offerOf(
  state: State,
  { id, framework, agent, agentInfo, agentPid, executorIds, unavailability }: Offer,
  resources: readonly Resource[],
  role: string | undefined,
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
    allocation_info: role === undefined ? undefined : { role },
  };
}

export function urlOf({ config }: State, agentPid: string, hostname: string): WireOffer["url"] {
  const pid = parsePid(agentPid);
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

/** Takes offers back without telling their frameworks. For more than one agent's, see `withdrawOffers`. */
export function discardOffers(state: State, offers: Iterable<Offer>): void {
  for (const offer of offers) {
    state.offers.delete(offer.id);
    offer.framework.offers.delete(offer);
    offer.agent.offers.delete(offer);
    state.turn.agentsWithChangedOffers.add(offer.agent);
    state.display.hideOffer(offer);
    offer.timeout?.cancel();
    state.allocator.returnOffer(offer.allocation);
    if (isRemoving(offer.framework)) state.turn.unsettledRemovals.add(offer.framework);
  }
}

export function rescindOffers(state: State, offers: Iterable<Offer>, only?: (offer: Offer) => boolean): void {
  for (const offer of offers) {
    if (only && !only(offer)) continue;
    discardOffers(state, [offer]);
    if (offer.withdrawal === "discard") continue;
    tell(state, offer.framework, { type: "RESCIND", rescind: { offer_id: { value: offer.id } } });
  }
}

/** The offer with this id, if the framework may still answer it. */
export function openOffer(state: State, framework: Framework, id: OfferID): Offer | undefined {
  const offer = state.offers.get(offerIdOf(id));
  return offer?.framework === framework && !offer.withdrawal ? offer : undefined;
}

export function decline(state: State, framework: Framework, call: Call_Decline): void {
  for (const id of call.offer_ids ?? []) {
    const offer = openOffer(state, framework, id);
    if (!offer) continue;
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
