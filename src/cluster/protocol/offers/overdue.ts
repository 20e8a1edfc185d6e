/** Naming a framework that sits on offers. Only --offer_timeout takes them back. */

import { OFFER_OVERDUE_MS, overdueOffersOf } from "../../model/offer.js";
import type { Framework } from "../../model/records.js";
import type { State } from "../../model/state.js";

/** Some schedulers keep offers by design, so the line is repeated only this often. */
const REMINDER_MS = 300_000;

/** The least wait, for an old offer that is on its way back. */
const RECHECK_MS = 1000;

const OVERDUE =
  "Framework sits on offers: no other can have those resources. --offer_timeout would take them back";

/** One timer for all of a framework's offers, since most are answered at once. */
export function watchOffers(state: State, framework: Framework, delayMs = OFFER_OVERDUE_MS): void {
  const { contact, offers, id } = framework;
  contact.offerWatch ??= state.timers.at(state.nowMs + delayMs, () => {
    contact.offerWatch = undefined;
    const [oldest] = offers;
    const overdue = overdueOffersOf(framework, state.nowMs);
    if (overdue) {
      const forSeconds = Math.round((state.nowMs - overdue.sinceMs) / 1000);
      state.turn.log("warn", OVERDUE, { framework: id, offers: overdue.count, forSeconds });
      watchOffers(state, framework, REMINDER_MS);
    } else if (oldest)
      watchOffers(state, framework, Math.max(RECHECK_MS, oldest.madeMs + OFFER_OVERDUE_MS - state.nowMs));
  });
}
