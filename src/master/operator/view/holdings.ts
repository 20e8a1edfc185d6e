import type { Allocation } from "../../../cluster/allocator/allocator.js";
import type { Offer } from "../../../cluster/offers/offers.js";
import type { Resource } from "../../../wire/generated/mesos.js";

/** Not yet added up, since that costs too much for a snapshot. */
export interface Holdings {
  readonly claimed: readonly Allocation[];
  readonly offered: readonly Allocation[];
  /** Which of them may be listed with their roles, if not all. Sums count the others too. */
  readonly isListed?: (resource: Resource) => boolean;
}

export function allocationsOf(offers: Iterable<Offer>): Allocation[] {
  return Array.from(offers, ({ allocation }) => allocation);
}
