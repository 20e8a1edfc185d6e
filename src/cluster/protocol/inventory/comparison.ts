import { filtered } from "../../../collections/iterables.js";
import type { Task as WireTask } from "../../../wire/generated/mesos.js";
import { frameworkIdOf } from "../../ids.js";
import { runReported } from "../../model/runs.js";
/** Compares an agent's inventory with the master's records, both ways. */

import { some } from "../../../collections/sets.js";
import type { ReconcileTasksMessage } from "../../../wire/generated/internal.js";
import type { FrameworkId } from "../../ids.js";
import { workAccountedFor, workUnaccounted } from "../../model/agent.js";
import { isClaimed } from "../../model/claim.js";
import { executorMissed, hasSentTask, isSent } from "../../model/executor.js";
import { isRemoving } from "../../model/framework.js";
import type { Agent, Framework, Task, Tenancy } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { forgetWrittenOff } from "../../model/stop-lists.js";
import { taskUnlisted } from "../../model/task.js";
import { hasLaunchInFlight, tenancyOf } from "../../model/tenancy.js";
import { rescindUnbackedOffers } from "../agents/availability.js";
import {
  hasUnansweredQuestion,
  hasUnconfirmedState,
  requestInventory,
  USUAL_PATIENCE_MS,
} from "../agents/forced-inventory.js";
import { send, shutdownOrderFor } from "../agents/link.js";
import { mayEndUnheard } from "../agents/quirks.js";
import { eachSoon } from "../backlog.js";
import { adoptFramework } from "../frameworks/connection.js";
import { sendSettings } from "../frameworks/settings.js";
import { reopenRemoval } from "../removal/removal.js";
import { confirmShutdown, startShutdown } from "../removal/shutdown.js";
import { repeatDurableAcknowledgements, takeOverDelivery } from "../tasks/acknowledgements.js";
import { endExecutor } from "../tasks/executors.js";
import { sendKill } from "../tasks/kill.js";
import { statusAbout } from "../tasks/statuses.js";
import { type Before, takeListed } from "./listed.js";
import { hasLiveWork, type Inventory, type ListedFramework } from "./reading.js";

/** A stock agent repeats an update after ten seconds, so by now a lost answer has come a second time. */
const ANSWER_PATIENCE_MS = 15_000;

/**
 * Returns the launches that the agent must be asked about: those that the inventory leaves out may have crossed it, and
 * those that had yet to start may be gone by now.
 */
export function takeInventory(
  state: State,
  agent: Agent,
  inventory: Inventory,
  before: Before,
): ReconcileTasksMessage[] {
  if (before !== "CONNECTED") agent.contact.inventory.startAfresh();
  if (before !== "CONNECTED" && before !== "DISCONNECTED") agent.contact.exitMissedMs = state.nowMs;
  workAccountedFor(agent, agent.unaccounted);
  repeatDurableAcknowledgements(state, agent);
  const confirmed = new Set<Task>();
  for (const [id, listed] of inventory.frameworks) {
    const framework = frameworkOf(state, id, listed);
    if (!framework) continue;
    for (const task of takeListed(state, tenancyOf(state, agent, framework), listed, before))
      confirmed.add(task);
  }
  releaseWrittenOff(state, agent);
  rescindUnbackedOffers(state, agent);
  if (before === "UNKNOWN" || before === "RECOVERED") takeHistory(state, agent, inventory, before);

  const questions: ReconcileTasksMessage[] = [];
  for (const tenancy of agent.tenancies.values()) {
    const listed = inventory.frameworks.get(tenancy.framework.id);
    state.turn.tenanciesToCheck.add(tenancy);
    // Asking a stock agent about a task of a framework that it is shutting down can abort it.
    if (!isRemoving(tenancy.framework)) questions.push(...askAboutLaunches(state, tenancy, confirmed));
    else if (!listed && !hasLaunchInFlight(tenancy) && !agent.unaccounted.has(tenancy.framework.id))
      confirmShutdown(state, tenancy, "inventory");
    endUnlistedExecutors(state, tenancy, listed);
  }
  return questions;
}

/** Only an agent can tell of what ended while this registry was not the cluster's. */
function takeHistory(state: State, agent: Agent, { history }: Inventory, before: Before): void {
  const ownerOf = ({ framework_id }: WireTask) => state.frameworks.get(frameworkIdOf(framework_id));
  const news = filtered(history, (task) => before === "UNKNOWN" || !!ownerOf(task)?.predatesRegistry);
  eachSoon(state, news, (task) => {
    const framework = ownerOf(task);
    if (framework) runReported(state, agent, framework, task);
  });
}

function frameworkOf(state: State, id: FrameworkId, listed: ListedFramework): Framework | undefined {
  const known = state.frameworks.get(id);
  if (known) return known;
  if (!state.tombstones.has(id)) return adoptFramework(state, id, listed.info);
  return hasLiveWork(listed) ? reopenRemoval(state, id) : undefined;
}

/**
 * Written-off ids stay until an inventory is sure to have listed all that is left of that work. After an unanswered
 * launch none ever is: an agent that was frozen can read it from the old connection at any time.
 */
function releaseWrittenOff(state: State, agent: Agent): void {
  for (const [id, { nextPing }] of agent.writtenOff) {
    if (nextPing !== undefined && !agent.contact.hasAnswered(nextPing)) workUnaccounted(agent, id);
    if (nextPing === undefined && !agent.unaccounted.has(id)) forgetWrittenOff(state, agent, [id]);
  }
}

function askAboutLaunches(
  state: State,
  tenancy: Tenancy,
  confirmed: ReadonlySet<Task>,
): ReconcileTasksMessage[] {
  const statuses = [];
  for (const task of tenancy.tasks.values()) {
    const isListed = confirmed.has(task);
    if (task.progress.stage === "queued" || (isListed && !mayEndUnheard(task))) continue;
    if (!isClaimed(task)) {
      takeOverDelivery(state, task);
      continue;
    }
    if (!isListed) taskUnlisted(task);
    const verdict = {
      state: task.delivering?.state ?? task.state,
      reason: "REASON_RECONCILIATION",
      message: "The master has a record of this task",
    } as const;
    statuses.push(statusAbout(state, task.description, verdict));
  }
  const { wireId, info } = tenancy.framework;
  return statuses.length > 0 ? [{ framework_id: wireId, framework: info, statuses }] : [];
}

function endUnlistedExecutors(state: State, tenancy: Tenancy, listed: ListedFramework | undefined): void {
  for (const executor of tenancy.executors.values()) {
    if (!isSent(executor) || listed?.executors.has(executor.id)) continue;
    if (hasSentTask(executor)) executorMissed(executor);
    else {
      if (executor.ambiguousExit === undefined) tenancy.agent.contact.exitMissedMs = state.nowMs;
      endExecutor(state, executor, "absent from the inventory", executor.ambiguousExit);
    }
  }
}

/** Once the agent has the answer to its re-registration: sends again every order that it may have missed. */
export function repeatOrders(state: State, agent: Agent, inventory: Inventory): void {
  for (const id of inventory.frameworks.keys()) {
    const framework = state.frameworks.get(id);
    if (framework && !isRemoving(framework) && framework.state.name !== "RECOVERED")
      sendSettings(state, agent, framework);
    else if (!framework && !state.tombstones.get(id)?.cause.held)
      send(state, agent, { name: "shutdownFramework", body: { framework_id: { value: id } } });
  }
  for (const tenancy of agent.tenancies.values()) {
    const { framework, claimCount, tasks, executors } = tenancy;
    if (isRemoving(framework)) {
      if (claimCount > 0 || inventory.frameworks.has(framework.id)) startShutdown(state, tenancy);
      continue;
    }
    for (const task of tasks.values()) if (task.progress.stage === "seen") sendKill(state, task);
    for (const executor of executors.values())
      if (executor.isCondemned) send(state, agent, shutdownOrderFor(executor));
  }
  agent.contact.inventory.end();
  if (hasUnconfirmedState(agent)) requestInventory(state, agent, USUAL_PATIENCE_MS);
  else if (some(agent.tenancies.values(), hasUnansweredQuestion))
    requestInventory(state, agent, ANSWER_PATIENCE_MS);
}
