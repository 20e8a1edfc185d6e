/**
 * An agent that is forgotten may still turn up, with work that was written off or whose framework is long removed.
 * Its id is `<master id>-S<serial>`, so one number for each master is enough to know all of those again.
 */

import type { AgentId } from "../ids.js";
import { agentForgotten } from "./agent.js";
import type { Agent, Issuer } from "./records.js";
import type { State } from "./state.js";
import { erase, store, writable } from "./writable.js";

const AGENT_ID = /^(.+)-S(\d{1,9})$/;

/** This master is giving an agent an id, so the registry will have known every agent that has one from it. */
export function agentIdIssued(state: State): void {
  if (!state.issuers.has(state.master.id)) setIssuer(state, state.master.id, 0);
}

export function setIssuer(state: State, masterId: string, forgottenBelow: number): void {
  const issuer = { kind: "issuer", masterId, forgottenBelow } as const;
  writable(state).issuers.set(masterId, store(state, issuer));
}

/** The registry is from a backup, and so has not known every agent. */
export function issuersRestored(state: State): void {
  for (const issuer of state.issuers.values()) erase(state, issuer);
  writable(state).issuers.clear();
}

/** Whether the agent could be known again after it is forgotten. */
export function isFromKnownIssuer(state: State, id: AgentId): boolean {
  return originOf(state, id).issuer !== undefined;
}

export function agentPruned(state: State, agent: Agent): void {
  const { issuer, serial } = originOf(state, agent.id);
  if (issuer && serial >= issuer.forgottenBelow) store(state, issuer).forgottenBelow = serial + 1;
  agentForgotten(state, agent);
}

/** For an id that the registry does not have. */
export function wasForgotten(state: State, id: AgentId): boolean {
  const { issuer, serial } = originOf(state, id);
  return issuer !== undefined && serial < issuer.forgottenBelow;
}

function originOf({ issuers }: State, id: AgentId): { issuer: Issuer | undefined; serial: number } {
  const [, masterId = "", serial] = AGENT_ID.exec(id) ?? [];
  return { issuer: issuers.get(masterId), serial: Number(serial) };
}
