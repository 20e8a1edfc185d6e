/** Sending to an agent. */

import type { ToAgent } from "../../agent-protocol.js";
import type { MessageEffect } from "../../effects.js";
import { isConnected, isListening } from "../../model/agent.js";
import type { Agent, Executor } from "../../model/records.js";
import type { State } from "../../model/state.js";

/**
 * An agent is back within about a second, so this is only reached by one that hangs. Nothing depends on
 * what is dropped past it: agents repeat unacknowledged updates, and messages to executors are best effort.
 */
const MAX_DEFERRED_MESSAGES = 100_000;

/** Sends to a connected agent. Its re-registration makes up for what an absent one misses. */
export function send(state: State, agent: Agent, message: ToAgent): void {
  if (isConnected(agent))
    state.turn.emit({ type: "message", to: agent.pid, message, link: agent.contact.link });
}

/** Sends something that an agent would ignore while it is re-registering. */
export function sendWhenListening(state: State, agent: Agent, message: ToAgent): void {
  const { contact } = agent;
  if (!contact.awaitingInventory) send(state, agent, message);
  else if (isConnected(agent) && contact.deferred.length < MAX_DEFERRED_MESSAGES)
    contact.deferred.push(message);
}

export function sendDeferred(state: State, agent: Agent): void {
  const { deferred } = agent.contact;
  agent.contact.awaitingInventory = false;
  agent.contact.deferred = [];
  for (const message of deferred) send(state, agent, message);
}

/**
 * A pong has no fields, but it goes to the actor that pinged. So each ping comes from an actor of its own,
 * and a late pong can never be taken for the answer to a newer ping.
 */
export function ping(state: State, agent: Agent): void {
  if (!state.agents.ownsPid(agent)) return;
  agent.contact.unansweredSinceMs ??= state.nowMs;
  state.turn.emit({
    type: "message",
    to: agent.pid,
    fromActor: `${pingActorPrefix(state)}${++agent.contact.lastPing})`,
    message: { name: "ping", body: { connected: isListening(agent) } },
    link: agent.contact.link,
  });
}

/**
 * Stands in for a ping that waits behind a slow commit. It may overtake other messages, so it asks nothing of the
 * agent, and has the number 0: its pong shows only that the agent is alive.
 */
export function standInPing(state: State, { pid, contact }: Agent): MessageEffect {
  const message = { name: "ping", body: { connected: true } } as const;
  return { type: "message", to: pid, fromActor: `${pingActorPrefix(state)}0)`, message, link: contact.link };
}

/** The number of the ping that a pong to this actor answers, if this master sent it. */
export function pingNumberOf(state: State, agent: Agent, actor: string): number | undefined {
  const prefix = pingActorPrefix(state);
  if (!actor.startsWith(prefix)) return undefined;
  const number = Number.parseInt(actor.slice(prefix.length), 10);
  return number <= agent.contact.lastPing ? number : undefined;
}

function pingActorPrefix(state: State): string {
  return `slave-observer(${state.master.id.slice(0, 8)}-`;
}

/** Makes whoever is at this pid register again. */
export function inviteToRegister(state: State, pid: string): void {
  state.turn.emit({ type: "message", to: pid, message: { name: "ping", body: { connected: false } } });
}

/** Tells whoever is at this pid to stop its tasks and exit. */
export function orderShutdown(state: State, pid: string, reason: string): void {
  state.turn.emit({ type: "message", to: pid, message: { name: "shutdown", body: { message: reason } } });
}

export function shutdownOrderFor({ tenancy, info }: Executor): ToAgent {
  return {
    name: "shutdownExecutor",
    body: { framework_id: tenancy.framework.wireId, executor_id: info.executor_id },
  };
}
