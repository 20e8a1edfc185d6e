import type { Allocation } from "../allocator/allocator.js";
import type { Operation } from "../operations/operation.js";
import type { State } from "../state.js";
import { isTerminal } from "./status.js";
import type { Tenancy } from "./tenancy.js";

/** What one task, executor or disk operation holds on one agent. */
export interface Claim {
  allocation: Allocation;
  claimed: boolean;
  readonly tenancy?: Tenancy;
}

/**
 * The only grounds on which a claim ends. A closed socket, a pong or a timer alone is none of them, and
 * nor is having asked an agent to stop something.
 */
export type Evidence =
  /** A terminal status, which includes an agent's answer that it does not have a task, or an executor's exit. */
  | "agent reported the end"
  | "absent from the inventory"
  | "shutdown confirmed"
  | "launch never left"
  | "agent written off";

export function makeClaim(state: State, claim: Claim): void {
  if (claim.claimed) return;
  claim.claimed = true;
  state.allocator.claim(claim.allocation);
  if (claim.tenancy) claim.tenancy.claimCount++;
}

/** As `makeClaim` for each task that has not ended. A run of tasks that are of one size is booked at once. */
export function claimForTasks(state: State, tenancy: Tenancy): void {
  let allocation: Allocation | undefined;
  let count = 0;
  for (const task of tenancy.tasks.values()) {
    if (task.claimed || isTerminal(task.state)) continue;
    if (task.allocation !== allocation) {
      if (allocation) state.allocator.claim(allocation, count);
      allocation = task.allocation;
      count = 0;
    }
    count++;
    task.claimed = true;
    tenancy.claimCount++;
  }
  if (allocation) state.allocator.claim(allocation, count);
}

/** Every path to free resources comes through here, and has to name its grounds. A second call does nothing. */
export function endClaim(state: State, claim: Claim, _grounds: Evidence): void {
  if (!claim.claimed) return;
  claim.claimed = false;
  state.allocator.release(claim.allocation);
  if (!claim.tenancy) return;
  claim.tenancy.claimCount--;
  state.turn.unsettledTenancies.add(claim.tenancy);
}

/** Takes the agent's word for what something holds, where the master's record differs. */
export function correctClaim(state: State, claim: Claim, allocation: Allocation): void {
  if (claim.claimed) {
    state.allocator.release(claim.allocation);
    state.allocator.claim(allocation);
  }
  claim.allocation = allocation;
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
