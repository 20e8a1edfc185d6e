import type { Allocation } from "../../../cluster/allocator/allocator.js";
import type { Offer } from "../../../cluster/offers/offers.js";
import type { Operation } from "../../../cluster/operations/operation.js";
import type { Tenancy } from "../../../cluster/work/tenancy.js";

/** Not yet added up, since that costs too much for a snapshot. */
export interface Holdings {
  readonly claimed: readonly Allocation[];
  readonly offered: readonly Allocation[];
}

export function claimsOf(tenancies: Iterable<Tenancy>, operations: Iterable<Operation>): Allocation[] {
  const claimed: Allocation[] = [];
  for (const { tasks, executors } of tenancies) {
    for (const task of tasks.values()) if (task.claimed) claimed.push(task.allocation);
    for (const executor of executors.values()) if (executor.claimed) claimed.push(executor.allocation);
  }
  for (const { claim } of operations) if (claim?.claimed) claimed.push(claim.allocation);
  return claimed;
}

export function allocationsOf(offers: Iterable<Offer>): Allocation[] {
  return Array.from(offers, ({ allocation }) => allocation);
}
