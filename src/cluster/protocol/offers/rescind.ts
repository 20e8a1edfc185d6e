/** Taking offers back. */

import { offerEnded, offerWithdrawn } from "../../model/offer.js";
import type { Offer } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { eachSoon } from "../backlog.js";
import { tell } from "../frameworks/tell.js";

/** At once, so only for one agent's offers. */
export function rescindOffers(state: State, offers: Iterable<Offer>, only?: (offer: Offer) => boolean): void {
  for (const offer of offers) {
    if (only && !only(offer)) continue;
    offerEnded(state, offer);
    if (offer.withdrawal === "discard" || offer.isSetAside) continue;
    tell(state, offer.framework, { type: "RESCIND", rescind: { offer_id: { value: offer.id } } });
  }
}

/** For offers that may span the cluster. None can be accepted from now on, and they come back a slice at a time. */
export function withdrawOffers(state: State, offers: Iterable<Offer>, manner: "rescind" | "discard"): void {
  const waiting: Offer[] = [];
  for (const offer of offers) {
    if (!offer.withdrawal) waiting.push(offer);
    offerWithdrawn(offer, manner);
  }
  // News of its agent may have had one rescinded meanwhile.
  eachSoon(state, waiting, (offer) => state.offers.has(offer.id) && rescindOffers(state, [offer]));
}
