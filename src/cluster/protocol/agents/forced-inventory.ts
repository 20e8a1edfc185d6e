/** When the master cannot tell what an agent has or runs, it asks for an inventory. */

import { some } from "../../../collections/sets.js";
import { isConnected, isRegistered } from "../../model/agent.js";
import { hasSentTask, isUnconfirmed } from "../../model/executor.js";
import { isRemoving } from "../../model/framework.js";
import { isPendingConversion } from "../../model/operation.js";
import type { Agent, Tenancy } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { ping } from "./link.js";
import { awaitReturn } from "./unreachable.js";

/**
 * Makes the agent re-register, which is the only way to have it list all that it runs. This is no disconnection:
 * nothing is rescinded or reported lost.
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
 * Forces an inventory in a while, and again with back-off, if one is still needed. Mostly none is: the message that
 * the master lacks is already on its way.
 */
export function checkLater(state: State, agent: Agent, leastDelayMs = 0): void {
  const { contact } = agent;
  const dueMs = state.nowMs + Math.max(leastDelayMs, contact.inventoryBackoff.peek());
  if (contact.inventoryCheck && contact.inventoryCheck.dueMs <= dueMs) return;
  contact.cancelInventoryCheck();
  const timer = state.agentTimers.at(dueMs, () => {
    contact.inventoryCheck = undefined;
    if (needsInventory(agent)) {
      contact.inventoryBackoff.next();
      forceInventory(state, agent);
    } else contact.inventoryBackoff.reset();
  });
  contact.inventoryCheck = { dueMs, timer };
}

function needsInventory(agent: Agent): boolean {
  if (!isConnected(agent)) return isRegistered(agent);
  return (
    agent.contact.awaitingInventory ||
    hasUnconfirmedState(agent) ||
    some(agent.tenancies.values(), hasUnansweredQuestion)
  );
}

/** Whether there is something that only another inventory can confirm. */
export function hasUnconfirmedState(agent: Agent): boolean {
  return (
    agent.unaccounted.size > 0 ||
    (agent.unconfirmedResources.size > 0 && !some(agent.operations.values(), isPendingConversion)) ||
    some(agent.tenancies.values(), hasUnconfirmedExecutor)
  );
}

export function hasUnansweredQuestion({ framework, tasks }: Tenancy): boolean {
  return !isRemoving(framework) && some(tasks.values(), (task) => task.progress.stage === "asked");
}

function hasUnconfirmedExecutor({ executors }: Tenancy): boolean {
  return some(executors.values(), (executor) => isUnconfirmed(executor) && !hasSentTask(executor));
}
