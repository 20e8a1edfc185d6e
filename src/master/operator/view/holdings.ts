import type { Allocation } from "../../../cluster/allocator/allocator.js";
import type { Shown } from "../../../cluster/monitoring/display.js";
import type { Offer } from "../../../cluster/offers/offers.js";
import type { Operation } from "../../../cluster/operations/operation.js";
import { claimsOf } from "../../../cluster/work/claims.js";
import type { Resource } from "../../../wire/generated/mesos.js";

/** Not yet added up, since that costs too much for a snapshot. */
export interface Holdings {
  readonly claimed: Iterable<Allocation>;
  readonly offered: readonly Allocation[];
  /** Which of them may be listed with their roles, if not all. Sums count the others too. */
  readonly isListed?: (resource: Resource) => boolean;
}

/** `work` is frozen, and is walked later. The operations are live, and are read now. */
export function claimsIn(work: Iterable<Shown>, operations: Iterable<Operation>): Iterable<Allocation> {
  return new Claims(work, claimsOf([], operations));
}

/** A snapshot makes one for each agent while the cluster waits, so it is one object and no closures. */
class Claims implements Iterable<Allocation> {
  constructor(
    private readonly shown: Iterable<Shown>,
    private readonly ofOperations: readonly Allocation[],
  ) {}

  *[Symbol.iterator](): Iterator<Allocation> {
    for (const { work } of this.shown) if (work.claimed) yield work.allocation;
    yield* this.ofOperations;
  }
}

export function allocationsOf(offers: Iterable<Offer>): Allocation[] {
  const allocations: Allocation[] = [];
  for (const { allocation } of offers) allocations.push(allocation);
  return allocations;
}
