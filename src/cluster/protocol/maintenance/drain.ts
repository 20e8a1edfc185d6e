/** Taking one agent out of service, and putting it back. A drain that is held only keeps the agent out of offers. */

import { some } from "../../../collections/sets.js";
import type { DrainConfig } from "../../../wire/generated/mesos.js";
import { stateFor } from "../../../wire/meanings.js";
import type { AgentId } from "../../ids.js";
import { DONE, type Outcome, type Refusal, refuse } from "../../inputs.js";
import {
  agentDeactivated,
  agentReactivated,
  drainAdvanced,
  isConnected,
  isDependable,
  isListening,
  isWrittenOff,
} from "../../model/agent.js";
import { executorOf } from "../../model/executor.js";
import { isRemoving } from "../../model/framework.js";
import { machineOf } from "../../model/machine.js";
import type { Agent, Tenancy } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { hasWork } from "../../model/tenancy.js";
import { validateNotNegative } from "../../validation/problem.js";
import { refreshAvailability } from "../agents/availability.js";
import { send, shutdownOrderFor } from "../agents/link.js";
import { finishesEveryDrain, mustNotHearOfMarkGone } from "../agents/quirks.js";
import { markGone } from "../agents/write-off.js";
import { cancelLaunches } from "../tasks/outbox.js";

/** The agent that an operator's command is about, wherever it is, unless it has been written off. */
export function namedAgent(state: State, id: AgentId): Agent | Refusal {
  const agent = state.agents.get(id);
  if (agent && !isWrittenOff(agent)) return agent;
  const why = agent ? "has been written off" : "is not known";
  return refuse("invalid", `Agent ${id} ${why}. /slaves lists the agents.`);
}

export function deactivateAgent(state: State, id: AgentId): Outcome {
  const agent = namedAgent(state, id);
  if ("message" in agent) return agent;
  agentDeactivated(state, agent);
  refreshAvailability(state, agent);
  state.turn.log("info", "Agent deactivated", { agent: id });
  return DONE;
}

export function reactivateAgent(state: State, id: AgentId): Outcome {
  const agent = namedAgent(state, id);
  if ("message" in agent) return agent;
  if (!agent.deactivated) return refuse("invalid", `Agent ${id} is not deactivated`);
  const isUnderWay =
    agent.drain?.info.state === "DRAINING" && !agent.drain.held && !agent.contact.isDrainUnsent;
  if (isUnderWay && finishesEveryDrain(agent))
    return refuse(
      "invalid",
      `Agent ${id} is still DRAINING, which on a stock agent cannot be called off. Wait until it is DRAINED`,
    );
  agentReactivated(state, agent);
  refreshAvailability(state, agent);
  state.turn.log("info", "Agent reactivated", { agent: id });
  return DONE;
}

export function drainAgent(state: State, id: AgentId, config: DrainConfig): Outcome {
  const agent = namedAgent(state, id);
  if ("message" in agent) return agent;
  const problem = whyNotDrain(state, agent, config);
  if (problem !== undefined) return refuse("invalid", problem);

  agent.contact.isDrainUnsent ||= !agent.drain;
  agentDeactivated(state, agent, { info: { state: "DRAINING", config }, began_ms: state.nowMs });
  refreshAvailability(state, agent);
  for (const tenancy of agent.tenancies.values()) {
    cancelLaunches(state, tenancy, {
      state: stateFor(tenancy.framework.info, "TASK_DROPPED"),
      reason: "REASON_AGENT_DRAINING",
      message: "The agent began to drain before the launch left the master",
    });
  }
  sendDrainOrder(state, agent);
  state.turn.log("info", "Agent is draining", { agent: id });
  return DONE;
}

function whyNotDrain(state: State, agent: Agent, config: DrainConfig): string | undefined {
  if (!agent.profile.capabilities.has("AGENT_DRAINING"))
    return `Agent ${agent.id} lacks the AGENT_DRAINING capability. Deactivate it, and kill its tasks`;
  if (machineOf(state, agent))
    return `Agent ${agent.id} is on a machine in the maintenance schedule. Take the machine out of it first`;
  return validateNotNegative("max_grace_period", config.max_grace_period?.nanoseconds);
}

/** Also after each re-registration, since the agent may have missed the order or lost it. */
export function sendDrainOrder(state: State, agent: Agent): void {
  const { drain } = agent;
  if (!drain || drain.held || !isListening(agent)) return;
  const config = mustNotHearOfMarkGone(agent)
    ? { ...drain.info.config, mark_gone: false }
    : drain.info.config;
  const body = finishesEveryDrain(agent) ? { config } : { config, withholds_launches: true };
  send(state, agent, { name: "drain", body });
  agent.contact.isDrainUnsent = false;
  agent.contact.dismissedExecutors = undefined;
}

/** At the end of a turn. An agent is DRAINED only while all that it has said shows nothing left on it. */
export function advanceDrain(state: State, agent: Agent): void {
  const { drain, tenancies, operations } = agent;
  if (!drain || !isConnected(agent)) return;
  if (!drain.held) for (const tenancy of tenancies.values()) dismissIdleExecutors(state, tenancy);

  const isBusy = agent.unaccounted.size > 0 || some(tenancies.values(), hasWork);
  const isEmpty = isListening(agent) && isDependable(agent) && tenancies.size + operations.size === 0;
  const next = isBusy ? "DRAINING" : isEmpty ? "DRAINED" : drain.info.state;
  if (next === drain.info.state) return;
  drainAdvanced(state, agent, { ...drain, info: { ...drain.info, state: next } });
  state.turn.log("info", next === "DRAINED" ? "Agent is drained" : "Agent is draining", { agent: agent.id });
  if (next === "DRAINED" && drain.info.config.mark_gone && !drain.held) markGone(state, agent);
}

/** A draining agent kills only tasks. An executor that outlives its tasks would hold its claim for ever. */
function dismissIdleExecutors(state: State, { agent, framework, tasks, executors }: Tenancy): void {
  if (executors.size === 0 || isRemoving(framework) || !isListening(agent)) return;
  agent.contact.dismissedExecutors ??= new WeakSet();
  const { dismissedExecutors } = agent.contact;
  const busy = new Set(Array.from(tasks.values(), executorOf));
  for (const executor of executors.values()) {
    if (busy.has(executor) || dismissedExecutors.has(executor)) continue;
    dismissedExecutors.add(executor);
    send(state, agent, shutdownOrderFor(executor));
  }
}
