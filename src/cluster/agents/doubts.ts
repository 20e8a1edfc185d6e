import { some } from "../collections.js";
import { isRemoving } from "../frameworks/framework.js";
import { isPendingConversion } from "../operations/operation.js";
import type { State } from "../state.js";
import { hasSentTask } from "../work/executors.js";
import type { Tenancy } from "../work/tenancy.js";
import { type Agent, isConnected, isRegistered } from "./agent.js";
import { ping } from "./link.js";
import { awaitReturn } from "./liveness.js";

/**
 * Makes the agent re-register, which is the only way to have a stock agent list all that it runs. This is no
 * disconnection: nothing is rescinded or reported lost.
 */
export function forceInventory(state: State, agent: Agent): void {
  if (isConnected(agent)) {
    agent.contact.awaitingInventory = true;
    awaitReturn(state, agent);
  }
  ping(state, agent);
  checkLater(state, agent);
}

/**
 * Forces an inventory in a while, and again with back-off, unless the doubt has cleared. Most doubts do:
 * the message that settles them is usually already on its way.
 */
export function checkLater(state: State, agent: Agent, leastDelayMs = 0): void {
  const { contact } = agent;
  const dueMs = state.nowMs + Math.max(leastDelayMs, contact.inventoryBackoff.peek());
  if (contact.inventoryCheck && contact.inventoryCheck.dueMs <= dueMs) return;
  cancelCheck(agent);
  const timer = state.agentTimers.at(dueMs, () => {
    contact.inventoryCheck = undefined;
    if (needsInventory(agent)) {
      contact.inventoryBackoff.next();
      forceInventory(state, agent);
    } else contact.inventoryBackoff.reset();
  });
  contact.inventoryCheck = { dueMs, timer };
}

export function cancelCheck({ contact }: Agent): void {
  contact.inventoryCheck?.timer.cancel();
  contact.inventoryCheck = undefined;
}

function needsInventory(agent: Agent): boolean {
  if (!isConnected(agent)) return isRegistered(agent);
  return (
    agent.contact.awaitingInventory ||
    hasOpenDoubt(agent) ||
    some(agent.tenancies.values(), (tenancy) => !isRemoving(tenancy.framework) && hasUnansweredTask(tenancy))
  );
}

/** Whether there is something that only another inventory can settle. */
export function hasOpenDoubt(agent: Agent): boolean {
  return (
    agent.unaccounted.size > 0 ||
    (agent.doubtedResources.size > 0 && !some(agent.operations.values(), isPendingConversion)) ||
    some(agent.tenancies.values(), hasDoubtedExecutor)
  );
}

function hasUnansweredTask({ tasks }: Tenancy): boolean {
  return some(tasks.values(), (task) => task.progress.stage === "asked");
}

function hasDoubtedExecutor(tenancy: Tenancy): boolean {
  return some(tenancy.executors.values(), (executor) => !!executor.doubt && !hasSentTask(executor));
}
