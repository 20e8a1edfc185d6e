import { hasRoom, later } from "../backlog.js";
import type { State } from "../state.js";
import { type Offer, rescindOffers } from "./offers.js";

/**
 * Takes back offers that may span the cluster. None can be accepted from now on, and their resources come back a
 * slice at a time.
 */
export function withdrawOffers(state: State, offers: Iterable<Offer>, manner: "rescind" | "discard"): void {
  const waiting: Offer[] = [];
  for (const offer of offers) {
    if (!offer.withdrawal) waiting.push(offer);
    // Once a new scheduler has taken over, nobody is left to tell.
    if (offer.withdrawal !== "discard") offer.withdrawal = manner;
  }
  workThrough(state, waiting.reverse());
}

function workThrough(state: State, waiting: Offer[]): void {
  while (waiting.length > 0 && hasRoom(state)) takeBack(state, waiting.pop());
  if (waiting.length === 0) return;
  later(state, waiting, () => {
    takeBack(state, waiting.pop());
    workThrough(state, waiting);
  });
}

function takeBack(state: State, offer: Offer | undefined): void {
  // News of its agent may have had it rescinded meanwhile.
  if (offer && state.offers.has(offer.id)) rescindOffers(state, [offer]);
}
