/**
 * When the master cannot tell what an agent has or runs, it makes it re-register: nothing else has it list all that.
 * Nothing is rescinded or reported lost. But until it is answered a stock agent drops messages between executors and
 * their schedulers, of every framework, so this is a last resort, and each agent has one back-off for it.
 */

import { some } from "../../../collections/sets.js";
import { isConnected, isRegistered } from "../../model/agent.js";
import { hasSentTask, mayNotBeRunning } from "../../model/executor.js";
import { isRemoving } from "../../model/framework.js";
import { isPendingConversion } from "../../model/operation.js";
import type { Agent, Tenancy } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { ping } from "./link.js";
import { awaitReturn } from "./unreachable.js";

/** Time for a message that the master lacks to arrive. Mostly it is on its way. */
export const USUAL_PATIENCE_MS = 1000;

/**
 * @param patienceMs With this, it waits at least so long, and asks only if something is still unconfirmed then.
 */
export function requestInventory(state: State, agent: Agent, patienceMs?: number): void {
  const { inventory } = agent.contact;
  inventory.isWanted ||= patienceMs === undefined;
  const dueMs = Math.max(state.nowMs + (patienceMs ?? 0), inventory.notBeforeMs);
  if (inventory.check && inventory.check.dueMs <= dueMs) return;
  inventory.cancelCheck();
  if (dueMs <= state.nowMs) forceIfNeeded(state, agent);
  else inventory.check = { dueMs, timer: state.agentTimers.at(dueMs, () => forceIfNeeded(state, agent)) };
}

function forceIfNeeded(state: State, agent: Agent): void {
  const { contact } = agent;
  contact.inventory.check = undefined;
  if (!needsInventory(agent)) return;
  contact.inventory.forced(state.nowMs);
  if (isConnected(agent)) {
    contact.awaitingInventory = true;
    awaitReturn(state, agent);
  }
  ping(state, agent);
  requestInventory(state, agent, USUAL_PATIENCE_MS);
}

function needsInventory(agent: Agent): boolean {
  if (!isConnected(agent)) return isRegistered(agent);
  return (
    agent.contact.inventory.isWanted ||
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
    some(agent.tenancies.values(), isUnconfirmedThere)
  );
}

export function hasUnansweredQuestion({ framework, tasks }: Tenancy): boolean {
  return !isRemoving(framework) && some(tasks.values(), (task) => task.progress.stage === "asked");
}

function isUnconfirmedThere({ contact, executors }: Tenancy): boolean {
  return (
    contact.shutdown?.step.name === "inventory" ||
    some(executors.values(), (executor) => mayNotBeRunning(executor) && !hasSentTask(executor))
  );
}
