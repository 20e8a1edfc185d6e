import type { Allocation } from "../../../cluster/allocator/allocator.js";
import type { Offer } from "../../../cluster/offers/offers.js";

/** Not yet added up, since that costs too much for a snapshot. */
export interface Holdings {
  readonly claimed: readonly Allocation[];
  readonly offered: readonly Allocation[];
}

export function allocationsOf(offers: Iterable<Offer>): Allocation[] {
  return Array.from(offers, ({ allocation }) => allocation);
}
