/**
 * The life of an agent.
 *
 *   RECOVERED → CONNECTED ⇄ DISCONNECTED    registered: frameworks count on it
 *   UNREACHABLE                             silent for too long. Its claims stay
 *   ORPHANED, LEFT, GONE                    written off: its claims have ended
 *
 * It comes back to CONNECTED from any of them but GONE.
 */

import { addTo, deleteFrom, sameBytes } from "../../collections/sets.js";
import { Resources } from "../../resources/resources.js";
import type { AgentInfo_Capability, UUID } from "../../wire/generated/mesos.js";
import type { StoredAgent, StoredAgent_Drain } from "../../wire/generated/registry.js";
import { addressOf } from "../../wire/libprocess/pid.js";
import { type AgentId, agentIdOf, type FrameworkId } from "../ids.js";
import { endAcknowledged } from "./acknowledgements.js";
import { Contact } from "./contact.js";
import { required } from "./inconsistency.js";
import type { Steps } from "./lane.js";
import type { Agent, AgentState, Profile, Provider } from "./records.js";
import type { State } from "./state.js";
import { forgetWrittenOff, killsHeld, stopListsRecovered } from "./stop-lists.js";
import { erase, store, writable } from "./writable.js";

export type Fate = "ORPHANED" | "LEFT" | "GONE";

/** It is RECOVERED, and has no resources, until `agentConnected`. */
export function agentAdded(state: State, id: AgentId, pid: string, profile: Profile): Agent {
  const agent: Agent = {
    kind: "agent",
    id,
    wireId: { value: id },
    pid,
    profile,
    state: { name: "RECOVERED" },
    registeredMs: state.nowMs,
    reregisteredMs: undefined,
    knowsId: false,
    deactivated: false,
    drain: undefined,
    isHeldGone: false,
    total: Resources.EMPTY,
    resourceVersion: undefined,
    providers: new Map(),
    unconfirmedResources: new Set(),
    unaccounted: new Set(),
    offers: new Set(),
    tenancies: new Map(),
    operations: new Map(),
    recentAcknowledgements: new Map(),
    acknowledgedEnds: new Map(),
    writtenOff: new Map(),
    heldKills: new Map(),
    lastNetworks: undefined,
    contact: new Contact(),
  };
  writable(state.agents).byId.set(id, agent);
  setState(state, agent, agent.state);
  return agent;
}

const NO_PROFILE: Profile = {
  info: { hostname: "" },
  version: "",
  capabilities: new Set(),
  acknowledgesShutdown: false,
};

/** Work in the registry names it. It only holds that work until `agentRecovered`. */
export function agentNamed(state: State, id: AgentId): Agent {
  const agent = agentAdded(state, id, "", NO_PROFILE);
  enterInBooks(state, agent);
  state.allocator.setAgentCounted(id, false);
  return agent;
}

export function agentUnloaded(state: State, agent: Agent): void {
  state.allocator.removeAgent(agent.id);
  agentForgotten(state, agent);
}

export function agentRecovered(state: State, stored: StoredAgent): Agent {
  const { info, version, state: name, since_ms: sinceMs = 0, orphan_at_ms: orphanAtMs = 0 } = stored;
  const profile = {
    info,
    version,
    capabilities: capabilitiesIn(stored.capabilities),
    acknowledgesShutdown: stored.acknowledges_shutdown ?? false,
  };
  const id = agentIdOf(required(info.id, "an agent has no id"));
  const agent = writable(state.agents.get(id) ?? agentAdded(state, id, stored.pid, profile));
  agent.pid = stored.pid;
  agent.profile = profile;
  agent.registeredMs = stored.registered_ms;
  agent.reregisteredMs = stored.reregistered_ms;
  agent.knowsId = stored.knows_id ?? false;
  agent.deactivated = stored.deactivated ?? false;
  agent.drain = stored.drain;
  agent.isHeldGone = stored.held_gone ?? false;
  agent.total = Resources.fromWire(stored.total);
  agent.resourceVersion = stored.resource_version;
  for (const { info, resource_version: resourceVersion } of stored.providers ?? [])
    agent.providers.set(required(info.id, "a resource provider has no id").value, { info, resourceVersion });
  stopListsRecovered(agent, stored);
  for (const message of stored.acknowledgements ?? []) endAcknowledged(state, agent, message, true, 0);
  if (name !== "REGISTERED")
    setState(state, agent, name === "UNREACHABLE" ? { name, sinceMs, orphanAtMs } : { name, sinceMs });
  if (!isWrittenOff(agent)) enterInBooks(state, agent);
  return agent;
}

/** Of two recovered agents with one pid, the one that registered from it last has it. */
export function* assignRecoveredPids(state: State): Steps {
  const lastSeenMs = (agent: Agent) => agent.reregisteredMs ?? agent.registeredMs;
  const inBooks = [...state.agents.values()].filter((agent) => !isWrittenOff(agent));
  for (const agent of inBooks.sort((a, b) => lastSeenMs(a) - lastSeenMs(b))) {
    takePid(state, agent, agent.pid);
    yield;
  }
}

/** The registry is from a backup, so its orders are held, and the agent may have been back for weeks. */
export function agentRestored(state: State, agent: Agent): void {
  const { profile, drain, tenancies, operations } = agent;
  const record = store(state, agent);
  // Without this capability the master would send it the stored reservations, and it would destroy any newer volume.
  // With it, the agent's own word is taken. Its return replaces the profile.
  record.profile = { ...profile, capabilities: new Set(profile.capabilities).add("RESOURCE_PROVIDER") };
  // Only the agent can show that it is still empty.
  record.drain = drain && { ...drain, info: { ...drain.info, state: "DRAINING" }, held: true };
  record.isHeldGone ||= agent.state.name === "GONE";
  for (const [id, { tasks, executors }] of agent.writtenOff) killsHeld(agent, id, tasks, executors);
  forgetWrittenOff(state, agent, agent.writtenOff.keys());
  if (agent.state.name !== "UNREACHABLE") return;
  const orphanAtMs = Math.max(agent.state.orphanAtMs, state.nowMs + state.config.agentReregisterTimeoutMs);
  setState(
    state,
    agent,
    tenancies.size + operations.size > 0 ? { name: "RECOVERED" } : { ...agent.state, orphanAtMs },
  );
}

/** It has registered or re-registered. It draws a new resource version each time that it starts. */
export function agentConnected(
  state: State,
  agent: Agent,
  pid: string,
  profile: Profile,
  resourceVersion: UUID | undefined,
): void {
  const isUninterrupted =
    isConnected(agent) && sameBytes(agent.resourceVersion?.value, resourceVersion?.value);
  // An agent that has restarted is without its providers at first, and aborts on an operation for one.
  if (agent.providers.size > 0 && !isUninterrupted) setConfirmed(agent, "providers", false);
  takePid(state, agent, pid);
  setState(state, agent, { name: "CONNECTED" });
  store(state, agent).profile = profile;
  writable(agent).resourceVersion = resourceVersion;
}

export function agentReregistered(state: State, agent: Agent): void {
  const record = store(state, agent);
  record.knowsId = true;
  record.deactivated ||= agent.isHeldGone;
  record.reregisteredMs = state.nowMs;
}

export function agentUsedItsId(state: State, agent: Agent): void {
  if (!agent.knowsId) store(state, agent).knowsId = true;
}

export function agentDisconnected(state: State, agent: Agent): void {
  setState(state, agent, { name: "DISCONNECTED" });
}

export function agentWentUnreachable(state: State, agent: Agent, orphanAtMs: number): void {
  setState(state, store(state, agent), { name: "UNREACHABLE", sinceMs: state.nowMs, orphanAtMs });
}

/** The caller ends its claims, and tells their frameworks. */
export function agentWrittenOff(state: State, agent: Agent, fate: Fate): void {
  const record = store(state, agent);
  setState(state, agent, { name: fate, sinceMs: state.nowMs });
  // An orphaned agent may yet return, and what an operator decided about it still stands then.
  if (fate !== "ORPHANED") [record.deactivated, record.drain, record.isHeldGone] = [false, undefined, false];
  record.unaccounted.clear();
  record.unconfirmedResources.clear();
  releasePid(state, agent);
}

export function agentForgotten(state: State, agent: Agent): void {
  const agents = writable(state.agents);
  releasePid(state, agent);
  deleteFrom(agents.byState, agent.state.name, agent);
  deleteFrom(agents.orphansByPid, agent.pid, agent);
  agents.byId.delete(agent.id);
  erase(state, agent);
}

export function agentDeactivated(state: State, agent: Agent, drain = agent.drain): void {
  store(state, agent).deactivated = true;
  writable(agent).drain = drain;
}

export function drainAdvanced(state: State, agent: Agent, drain: StoredAgent_Drain): void {
  store(state, agent).drain = drain;
}

export function agentReactivated(state: State, agent: Agent): void {
  const record = store(state, agent);
  [record.deactivated, record.drain, record.isHeldGone] = [false, undefined, false];
}

export function totalChanged(state: State, agent: Agent, total: Resources): void {
  store(state, agent).total = total;
  enterInBooks(state, agent);
}

export function providersChanged(state: State, agent: Agent, providers: Map<string, Provider>): void {
  if (providers.size > 0 || agent.providers.size > 0) store(state, agent).providers = providers;
}

export function resourceVersionChanged(state: State, agent: Agent, version: UUID): void {
  if (!sameBytes(version.value, agent.resourceVersion?.value)) store(state, agent).resourceVersion = version;
}

export function setConfirmed(agent: Agent, part: "own" | "providers", isConfirmed: boolean): void {
  if (isConfirmed) writable(agent).unconfirmedResources.delete(part);
  else writable(agent).unconfirmedResources.add(part);
}

/** The framework runs something here that has no claim, or may. */
export function workUnaccounted(agent: Agent, frameworkId: FrameworkId): void {
  writable(agent).unaccounted.add(frameworkId);
}

/** An inventory or a confirmed shutdown has shown what these frameworks run here. */
export function workAccountedFor(agent: Agent, frameworkIds: Iterable<FrameworkId>): void {
  for (const id of frameworkIds) writable(agent).unaccounted.delete(id);
}

function enterInBooks(state: State, { id, profile: { info, capabilities }, total }: Agent): void {
  state.allocator.setAgent(id, { info, capabilities, total });
}

function setState(state: State, agent: Agent, next: AgentState): void {
  const { byState, orphansByPid } = writable(state.agents);
  deleteFrom(byState, agent.state.name, agent);
  writable(agent).state = next;
  addTo(byState, next.name, agent);
  if (next.name === "ORPHANED") addTo(orphansByPid, agent.pid, agent);
  else deleteFrom(orphansByPid, agent.pid, agent);
}

function takePid(state: State, agent: Agent, pid: string): void {
  const { byPid, byAddress, orphansByPid } = writable(state.agents);
  const previousOwner = byPid.get(pid);
  if (previousOwner === agent) return;
  if (previousOwner) releasePid(state, previousOwner);
  releasePid(state, agent);
  deleteFrom(orphansByPid, agent.pid, agent);
  writable(agent).pid = pid;
  byPid.set(pid, agent);
  addTo(byAddress, addressOf(pid), agent);
}

function releasePid({ agents }: State, agent: Agent): void {
  if (!agents.ownsPid(agent)) return;
  writable(agents).byPid.delete(agent.pid);
  deleteFrom(writable(agents).byAddress, addressOf(agent.pid), agent);
}

export function isConnected(agent: Agent): boolean {
  return agent.state.name === "CONNECTED";
}

export function isActive(agent: Agent): boolean {
  return isConnected(agent) && !agent.deactivated;
}

/** Connected, and not in the middle of re-registering. */
export function isListening(agent: Agent): boolean {
  return isConnected(agent) && !agent.contact.awaitingInventory;
}

/** Connected, and known to have and to run what the records say, so more may be put on it. */
export function isDependable(agent: Agent): boolean {
  return isConnected(agent) && agent.unconfirmedResources.size === 0 && agent.unaccounted.size === 0;
}

/** Neither unreachable nor written off: frameworks still count on it. */
export function isRegistered({ state }: Agent): boolean {
  return state.name === "CONNECTED" || state.name === "DISCONNECTED" || state.name === "RECOVERED";
}

export function isUnreachable({ state }: Pick<Agent, "state">): boolean {
  return state.name === "UNREACHABLE";
}

export function isWrittenOff({ state }: Pick<Agent, "state">): boolean {
  return state.name === "ORPHANED" || state.name === "LEFT" || state.name === "GONE";
}

/** A return that changes nothing is not stored, so the last master may have seen one at any time. */
export function mayHaveReturnedSince({ state, reregisteredMs }: Agent, sinceMs: number): boolean {
  return state.name === "RECOVERED" || (reregisteredMs !== undefined && reregisteredMs > sinceMs);
}

export function capabilitiesIn(list: readonly AgentInfo_Capability[] = []): Profile["capabilities"] {
  return new Set(list.flatMap(({ type }) => type ?? []));
}
