/** Giving an agent up. That is evidence: every claim on it ends without its word. */

import { hasCapability, stateFor } from "../../../wire/meanings.js";
import { agentForgotten, agentWrittenOff, type Fate, isRegistered, isWrittenOff } from "../../model/agent.js";
import { isClaimed } from "../../model/claim.js";
import { executorEnded } from "../../model/executor.js";
import { isPendingConversion, operationRemoved } from "../../model/operation.js";
import type { Agent, Tenancy } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { forgetHeldKills, forgetWrittenOff, workWrittenOff } from "../../model/stop-lists.js";
import { isCondemned, taskEnded, taskRetired } from "../../model/task.js";
import { hasLaunchInFlight, hasWork } from "../../model/tenancy.js";
import { tell, tellStatus } from "../frameworks/tell.js";
import { announceOperationsOutOfReach } from "../operations/feedback.js";
import { cancelLaunches } from "../tasks/outbox.js";
import { masterStatus, type Verdict } from "../tasks/statuses.js";
import { refreshAvailability } from "./availability.js";
import { orderShutdown } from "./link.js";

export const GONE_MESSAGE = "Agent has been marked gone";

export function orphan(state: State, agent: Agent): void {
  // A launch that is still waiting in the link must not reach the agent now that its claim has ended.
  if (state.agents.ownsPid(agent)) state.turn.emit({ type: "unlink", pid: agent.pid });
  agent.contact.abandonLink();
  writeOff(state, agent, "ORPHANED", "it has been unreachable for longer than --agent_orphan_timeout");
}

export function markLeft(state: State, agent: Agent, cause: string): void {
  agent.contact.abandonLink();
  writeOff(state, agent, "LEFT", cause);
  // As in Mesos, there is no such event for an agent that becomes unreachable or is marked gone.
  state.audience?.agentRemoved(agent);
  if (agent.writtenOff.size === 0) agentForgotten(state, agent);
}

export function markGone(state: State, agent: Agent): void {
  if (agent.state.name === "GONE" && !agent.isHeldGone) return;
  // No break of its link is noticed from now on, so work that has yet to leave could reach a later process.
  if (agent.tenancies.size + agent.operations.size > 0) agent.contact.abandonLink();
  if (isRegistered(agent) && state.agents.ownsPid(agent)) orderShutdown(state, agent.pid, GONE_MESSAGE);
  writeOff(state, agent, "GONE", "an operator marked it gone");
  // It can never be admitted again, so nothing of it needs recognising.
  forgetWrittenOff(state, agent, agent.writtenOff.keys());
  forgetHeldKills(state, agent, agent.heldKills.keys());
}

function writeOff(state: State, agent: Agent, fate: Fate, cause: string): void {
  const [wasRegistered, wasWrittenOff] = [isRegistered(agent), isWrittenOff(agent)];
  agentWrittenOff(state, agent, fate);
  state.turn.log("warn", `Agent is written off: ${cause}`, { agent: agent.id });
  if (wasWrittenOff) return;

  stopContact(state, agent);
  const message = `Agent ${agent.profile.info.hostname} is written off: ${cause}`;
  for (const operation of agent.operations.values()) {
    const { frameworkId } = operation;
    if (frameworkId !== undefined && isPendingConversion(operation))
      workWrittenOff(agent, frameworkId, [], [], true);
  }
  for (const tenancy of agent.tenancies.values()) writeOffTenancy(state, tenancy, fate, message);
  announceOperationsOutOfReach(state, agent, "OPERATION_GONE_BY_OPERATOR", message);
  for (const operation of agent.operations.values()) operationRemoved(state, operation, "agent written off");
  state.allocator.removeAgent(agent.id);
  if (wasRegistered) announceAgentFailure(state, agent);
}

function writeOffTenancy(state: State, tenancy: Tenancy, fate: Fate, message: string): void {
  const { agent, framework, tasks, executors } = tenancy;
  const verdict = writeOffVerdict(tenancy, fate, message);
  if (hasWork(tenancy)) tenancy.contact.confirmation = fate;
  cancelLaunches(state, tenancy, verdict);
  workWrittenOff(agent, framework.id, tasks.keys(), executors.keys(), hasLaunchInFlight(tenancy));

  // A framework that is not partition-aware heard TASK_LOST when the agent became unreachable, and needs no more.
  const isNews = fate !== "ORPHANED" || hasCapability(framework.info, "PARTITION_AWARE");
  for (const task of tasks.values()) {
    if (isClaimed(task)) {
      const status = masterStatus(state, task, verdict);
      if (isNews && !isCondemned(task)) tellStatus(state, framework, status);
      taskEnded(state, task, status, "agent written off");
    } else {
      if (!task.loss)
        tellStatus(state, framework, masterStatus(state, task, { ...verdict, state: task.state }));
      taskRetired(state, task);
    }
  }
  for (const executor of executors.values()) executorEnded(state, executor, "agent written off");
  state.turn.tenanciesToCheck.add(tenancy);
}

/** What a framework hears of a task that is written off with its agent. */
export function writeOffVerdict({ framework }: Tenancy, fate: Fate, message: string): Verdict {
  const taskState = fate === "LEFT" ? "TASK_LOST" : stateFor(framework.info, "TASK_GONE_BY_OPERATOR");
  const reason = taskState === "TASK_LOST" ? "REASON_AGENT_REMOVED" : "REASON_AGENT_REMOVED_BY_OPERATOR";
  return { state: taskState, reason, message };
}

/** Stops everything that the master does toward an agent that it counts on. */
export function stopContact(state: State, agent: Agent): void {
  const { contact } = agent;
  contact.pingTimer?.cancel();
  contact.absenceTimer?.cancel();
  contact.pingTimer = contact.absenceTimer = undefined;
  contact.inventory.end();
  contact.deferred = [];
  state.unreachableQueue.waiting.delete(agent);
  for (const tenancy of agent.tenancies.values()) tenancy.contact.shutdown?.pause();
  refreshAvailability(state, agent);
}

export function announceAgentFailure(state: State, agent: Agent): void {
  const event = { type: "FAILURE", failure: { agent_id: agent.wireId } } as const;
  for (const framework of state.frameworks.values()) tell(state, framework, event);
}
