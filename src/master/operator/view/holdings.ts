import type { Allocation } from "../../../cluster/allocator/allocator.js";
import type { Shown } from "../../../cluster/monitoring/display.js";
import type { Offer } from "../../../cluster/offers/offers.js";
import type { Operation } from "../../../cluster/operations/operation.js";
import { claimsOf } from "../../../cluster/work/claims.js";
import type { Resource } from "../../../wire/generated/mesos.js";
import { filtered, joined, mapped } from "../output/pieces.js";

/** Not yet added up, since that costs too much for a snapshot. */
export interface Holdings {
  readonly claimed: Iterable<Allocation>;
  readonly offered: readonly Allocation[];
  /** Which of them may be listed with their roles, if not all. Sums count the others too. */
  readonly isListed?: (resource: Resource) => boolean;
}

/** `work` is frozen, and is walked later. The operations are live, and are read now. */
export function claimsIn(work: Iterable<Shown>, operations: Iterable<Operation>): Iterable<Allocation> {
  const claiming = filtered(work, (shown) => shown.work.claimed);
  return joined(
    mapped(claiming, (shown) => shown.work.allocation),
    claimsOf([], operations),
  );
}

export function allocationsOf(offers: Iterable<Offer>): Allocation[] {
  return Array.from(offers, ({ allocation }) => allocation);
}
