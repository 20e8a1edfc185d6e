import { forgetOldAcknowledgements } from "../../model/acknowledgements.js";
import { isListening, isRegistered } from "../../model/agent.js";
import type { Agent } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { continueShutdownAfterPong } from "../removal/shutdown.js";
import { requestInventory } from "./forced-inventory.js";
import { ping, pingNumberOf } from "./link.js";
import { giveUpOn } from "./unreachable.js";

/**
 * Pings the agent now, and from now on. Only a pong clears the record of one that is being pinged already:
 * an agent that cannot hear the master registers again and again.
 */
export function startPinging(state: State, agent: Agent): void {
  const { contact } = agent;
  const { waiting } = state.unreachableQueue;
  contact.absenceTimer?.cancel();
  contact.absenceTimer = undefined;
  contact.heardMs = state.nowMs;
  if (waiting.get(agent) === "it did not re-register in time") waiting.delete(agent);
  if (contact.pingTimer) ping(state, agent);
  else {
    contact.missedPings = 0;
    contact.unansweredSinceMs = undefined;
    pingRound(state, agent);
  }
}

function pingRound(state: State, agent: Agent): void {
  const { contact } = agent;
  ping(state, agent);
  state.turn.pinged.push(agent);
  contact.pongDue = true;
  contact.pingTimer = state.agentTimers.at(state.nowMs + state.config.agentPingTimeoutMs, () => {
    // After a restart an agent has the whole of --agent_reregister_timeout, as in Mesos.
    if (contact.pongDue && agent.state.name !== "RECOVERED") contact.missedPings++;
    if (contact.missedPings >= state.config.maxAgentPingTimeouts) {
      giveUpOn(state, agent, "it stopped answering pings");
    }
    if (isRegistered(agent)) pingRound(state, agent);
  });
}

export function takePong(state: State, agent: Agent, actor: string): void {
  if (!isRegistered(agent)) return;
  const { contact } = agent;
  const { waiting } = state.unreachableQueue;
  contact.pongDue = false;
  contact.unansweredSinceMs = undefined;
  contact.missedPings = 0;
  if (isListening(agent) && mayHaveTimedOut(state, agent)) {
    contact.inventory.startAfresh();
    requestInventory(state, agent);
  }
  contact.heardMs = state.nowMs;
  if (waiting.get(agent) === "it stopped answering pings") waiting.delete(agent);

  const answered = pingNumberOf(state, agent, actor) ?? 0;
  if (contact.hasAnswered(answered)) return;
  contact.lastAnsweredPing = answered;
  if (isListening(agent)) forgetOldAcknowledgements(state, agent);
  for (const tenancy of agent.tenancies.values()) {
    continueShutdownAfterPong(state, tenancy);
    if (tenancy.outbox.size > 0) state.turn.tenanciesToCheck.add(tenancy);
  }
}

/** An agent that has gone too long without a ping drops acknowledgements until it re-registers, yet pongs. */
function mayHaveTimedOut({ nowMs, config }: State, { contact }: Agent): boolean {
  // Half an interval is allowed for the last pong having been slower than this one.
  return (
    nowMs - contact.heardMs > Math.max(1.5, config.maxAgentPingTimeouts - 0.5) * config.agentPingTimeoutMs
  );
}
