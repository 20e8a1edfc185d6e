/** Making offers, and hearing that they are not wanted. */

import { getOrAdd } from "../../../collections/sets.js";
import type { Filters, Offer as WireOffer } from "../../../wire/generated/mesos.js";
import type { Call_Decline } from "../../../wire/generated/scheduler.js";
import { hasCapability } from "../../../wire/meanings.js";
import type { Steps } from "../../model/lane.js";
import { offerEnded, offerMade, openOffer, wireOffer } from "../../model/offer.js";
import type { Framework, Offer } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { tell } from "../frameworks/tell.js";
import { mustYield } from "../lanes.js";
import { watchOffers } from "./overdue.js";
import { rescindOffers } from "./rescind.js";

/** Mesos's default and its upper limit. */
const DEFAULT_REFUSE_SECONDS = 5;

const MAX_REFUSE_SECONDS = 365 * 24 * 60 * 60;

const UNKNOWN_OFFER_EFFORT = 0.02;

/** Offers whatever has come free, in one event for each framework. */
export function makeOffers(state: State): void {
  const byFramework = new Map<Framework, WireOffer[]>();
  for (const allocation of state.allocator.allocate(state.nowMs)) {
    const offer = offerMade(state, allocation, (unanswered) => timeOut(state, unanswered));
    getOrAdd(byFramework, offer.framework, () => []).push(offerAsSent(state, offer));
  }
  for (const [framework, offers] of byFramework) {
    tell(state, framework, { type: "OFFERS", offers: { offers } });
    watchOffers(state, framework);
  }
}

function timeOut(state: State, offer: Offer): void {
  const fields = { framework: offer.framework.id, agent: offer.agent.id };
  state.turn.log("warn", "Offer taken back: it had no answer within --offer_timeout", fields);
  rescindOffers(state, [offer]);
}

/** The offer in the terms that its framework has said it understands. */
function offerAsSent(state: State, offer: Offer): WireOffer {
  const { framework, allocation } = offer;
  const format = hasCapability(framework.info, "RESERVATION_REFINEMENT")
    ? "post-refinement"
    : "pre-refinement";
  const hasRole = hasCapability(framework.info, "MULTI_ROLE");
  // The agent's port mapping isolator hands these out itself.
  const usable = allocation.resources.filterKinds(({ name }) => name !== "ephemeral_ports");
  return wireOffer(state, offer, usable.toWire(format, hasRole ? allocation.role : undefined), hasRole);
}

export function* decline(state: State, framework: Framework, call: Call_Decline): Steps {
  for (const id of call.offer_ids ?? []) {
    const offer = openOffer(state, framework, id);
    if (offer) {
      offerEnded(state, offer);
      state.counters.of(framework).offers.add("declined");
      state.allocator.decline(offer.allocation, state.nowMs, refusalMs(call.filters));
    }
    if (mustYield(state, framework.contact.calls, offer ? 0 : UNKNOWN_OFFER_EFFORT)) yield;
  }
}

export function refusalMs(filters: Filters | undefined): number {
  const asked = filters?.refuse_seconds ?? DEFAULT_REFUSE_SECONDS;
  const seconds = asked >= 0 ? Math.min(asked, MAX_REFUSE_SECONDS) : DEFAULT_REFUSE_SECONDS;
  return seconds * 1000;
}
