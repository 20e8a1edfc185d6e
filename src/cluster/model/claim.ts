/**
 * The life of a claim. It opens when a launch or a disk operation is accepted, or when an agent shows work that has
 * none. It ends on `Evidence`, and on nothing else. A standby only copies such an end.
 * No other file can book resources or free them.
 */

import type { Allocator } from "../allocator/allocator.js";
import type { Allocation } from "../allocator/types.js";
import type { Evidence } from "./evidence.js";
import type { Claim, Operation, Work } from "./records.js";
import type { State } from "./state.js";
import { writable } from "./writable.js";

export function isClaimed({ endedBy }: Claim): boolean {
  return endedBy === undefined;
}

function booksOf({ allocator }: State): Allocator {
  return allocator as Allocator;
}

/** For a new claim, or for one that had ended. */
export function openClaim(state: State, claim: Claim): void {
  writable(claim).endedBy = undefined;
  booksOf(state).claim(claim.allocation);
  if (claim.tenancy) writable(claim.tenancy).claimCount++;
}

/** Before recovery is done, its record has been replaced or erased. The leader that did so had the evidence. */
export function claimUnloaded(state: State, claim: Work): void {
  if (!isClaimed(claim)) return;
  booksOf(state).release(claim.allocation);
  writable(claim.tenancy).claimCount--;
}

/** Takes the agent's word for what something holds, where the master's record differs. */
export function correctClaim(state: State, claim: Claim, allocation: Allocation): void {
  if (isClaimed(claim)) {
    booksOf(state).release(claim.allocation);
    booksOf(state).claim(allocation);
  }
  writable(claim).allocation = allocation;
}

/** The claim keeps the first evidence that it is given. */
export function endClaim(state: State, claim: Claim, evidence: Evidence): void {
  if (!isClaimed(claim)) return;
  writable(claim).endedBy = evidence;
  booksOf(state).release(claim.allocation);
  if (!claim.tenancy) return;
  writable(claim.tenancy).claimCount--;
  state.turn.tenanciesToCheck.add(claim.tenancy);
}

export function claimsOf(holders: Iterable<Work | Operation>): Allocation[] {
  const allocations: Allocation[] = [];
  for (const holder of holders) {
    const claim = holder.kind === "operation" ? holder.claim : holder;
    if (claim && isClaimed(claim)) allocations.push(claim.allocation);
  }
  return allocations;
}
