import { sameBytes } from "../../../collections/sets.js";
import { amended } from "../../../resources/amended.js";
import { convertResources } from "../../../resources/format.js";
import { needsCheckpointing } from "../../../resources/operations.js";
import type { Resources } from "../../../resources/resources.js";
import type { RegisterSlaveMessage, ReregisterSlaveMessage } from "../../../wire/generated/internal.js";
import { parsePid } from "../../../wire/libprocess/pid.js";
import { type AgentId, agentIdOf } from "../../ids.js";
import {
  agentAdded,
  agentConnected,
  agentReregistered,
  capabilitiesIn,
  isConnected,
  isRegistered,
  isWrittenOff,
  workUnaccounted,
} from "../../model/agent.js";
import { agentIdIssued, wasForgotten } from "../../model/forgotten-agents.js";
import type { Agent, Profile } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { watchReturn } from "../../model/stored.js";
import { validateAgent } from "../../validation/agent.js";
import { drop } from "../drop.js";
import { repeatOrders, takeInventory } from "../inventory/comparison.js";
import type { Before } from "../inventory/listed.js";
import { readInventory } from "../inventory/reading.js";
import { sendDrainOrder } from "../maintenance/drain.js";
import { turnAwayIfDown } from "../maintenance/schedule.js";
import { rescindOffers } from "../offers/rescind.js";
import { checkReservationsInInventory } from "../operations/reports.js";
import { refreshAvailability } from "./availability.js";
import { catchUpOnConnections, disconnectAgent } from "./disconnection.js";
import { requestInventory } from "./forced-inventory.js";
import { orderShutdown, send, sendDeferred } from "./link.js";
import { startPinging } from "./pings.js";
import { ownResources, sendCheckpointedResources, setOwnResources } from "./resources.js";
import { GONE_MESSAGE, markLeft } from "./write-off.js";

type Registration = RegisterSlaveMessage | ReregisterSlaveMessage;

export function register(state: State, pid: string, message: RegisterSlaveMessage): void {
  if (turnAwayIfDown(state, pid, message.slave)) return;
  const own = check(state, pid, message);
  if (!own) return;
  const isSender = (agent: Agent) => agent.pid === pid && isSameProcess(agent, message);
  const previous = state.agents.atPid(pid) ?? state.agents.orphanedAt(pid).find(isSender);

  if (previous && (isConnected(previous) || isSender(previous) || !previous.knowsId)) {
    // The answer was lost or has crossed this, and a second id would make it exit. Even a new process may have got an
    // answer that the old one never used. If not, its inventory will show that the old one's work is gone.
    if (!isSender(previous)) rescindOffers(state, previous.offers);
    for (const id of previous.writtenOff.keys()) workUnaccounted(previous, id);
    const before = previous.state.name;
    if (!isSender(previous) || !isConnected(previous)) connect(state, previous, pid, message, own);
    if (isReturn(before)) state.audience?.agentAdded(previous);
    confirmRegistration(state, previous);
    const { tenancies, operations, unaccounted, unconfirmedResources } = previous;
    if (tenancies.size + operations.size + unaccounted.size + unconfirmedResources.size > 0)
      requestInventory(state, previous);
    return;
  }
  if (previous && isRegistered(previous)) state.counters.happenings.add("agentReplaced");
  if (previous && !isWrittenOff(previous)) markLeft(state, previous, "a new agent registered at its address");

  const id = state.ids.agent();
  agentIdIssued(state);
  const agent = agentAdded(state, id, pid, profileOf(id, message));
  connect(state, agent, pid, message, own);
  confirmRegistration(state, agent);
  state.audience?.agentAdded(agent);
  const fields = { agent: id, hostname: message.slave.hostname, pid, resources: String(own) };
  state.counters.happenings.add("agentRegistered");
  state.turn.log("info", "Agent registered", fields);
}

/** An agent draws a new resource version each time it starts. */
function isSameProcess({ resourceVersion }: Agent, message: Registration): boolean {
  return sameBytes(resourceVersion?.value, message.resource_version_uuid?.value);
}

/** Operators saw no such agent among the registered ones, so to them it is added. */
function isReturn(before: Before): boolean {
  return before !== "CONNECTED" && before !== "DISCONNECTED";
}

function confirmRegistration(state: State, agent: Agent): void {
  send(state, agent, { name: "registered", body: { slave_id: agent.wireId, connection: terms(state) } });
  sendDeferred(state, agent);
  startPinging(state, agent);
}

export function reregister(state: State, pid: string, message: ReregisterSlaveMessage): void {
  if (turnAwayIfDown(state, pid, message.slave)) return;
  if (!message.slave.id) {
    drop(state, "agentMessage", "it re-registers without an id", { from: pid });
    return;
  }
  const id = agentIdOf(message.slave.id);
  const known = state.agents.get(id);
  if (known) catchUpOnConnections(state, known);
  const reasonToBar = known ? reasonToShutDown(known, pid, message) : reasonToBarUnknown(state, id, message);
  if (reasonToBar) {
    state.turn.log("warn", "Agent told to shut down", { agent: id, pid, reason: reasonToBar });
    orderShutdown(state, pid, reasonToBar);
    return;
  }
  const reported = check(state, pid, message);
  if (!reported) return;
  const inventory = readInventory(state, message);
  if (typeof inventory === "string") {
    drop(state, "agentMessage", inventory, { from: pid, agent: id });
    return;
  }

  const before = known?.state.name ?? "UNKNOWN";
  const skipWriteIfUnchanged = known && watchReturn(state, known, pid);
  const agent = known ?? agentAdded(state, id, pid, profileOf(id, message));
  const own = (known && withRecordedReservations(known, message)) ?? reported;
  agentReregistered(state, agent);
  connect(state, agent, pid, message, own);

  // The agent acts on nothing until it has the answer, so what the comparison sends is held until then.
  agent.contact.awaitingInventory = true;
  const reconciliations = takeInventory(state, agent, inventory, before);
  checkReservationsInInventory(state, agent);
  const body = { slave_id: agent.wireId, connection: terms(state), reconciliations };
  send(state, agent, { name: "reregistered", body });
  sendDeferred(state, agent);
  if (!own.equals(reported)) sendCheckpointedResources(state, agent);
  startPinging(state, agent);
  repeatOrders(state, agent, inventory);
  sendDrainOrder(state, agent);
  if (isReturn(before)) {
    state.audience?.agentAdded(agent);
    state.counters.happenings.add("agentReturned");
  }
  refreshAvailability(state, agent);
  skipWriteIfUnchanged?.();

  const fields = { agent: id, hostname: message.slave.hostname, was: before };
  state.turn.log(before === "CONNECTED" ? "debug" : "info", "Agent re-registered", fields);
}

function reasonToShutDown(agent: Agent, pid: string, message: Registration): string | undefined {
  if (agent.state.name === "GONE" && !agent.isHeldGone) return GONE_MESSAGE;
  if (agent.state.name !== "CONNECTED" && agent.state.name !== "DISCONNECTED") return undefined;
  const { hostname } = agent.profile.info;
  const host = parsePid(agent.pid)?.host;
  if (parsePid(pid)?.host === host && message.slave.hostname === hostname) return undefined;
  return `Agent ${agent.id} is registered as ${hostname} (${host}). Its IP address and hostname cannot change`;
}

/** Nobody remembers whose its work is, but all of it was written off. Even an ended task would bring its framework back. */
function reasonToBarUnknown(state: State, id: AgentId, message: ReregisterSlaveMessage): string | undefined {
  const { frameworks = [], tasks = [], executor_infos = [] } = message;
  const isEmpty = frameworks.length + tasks.length + executor_infos.length === 0;
  if (isEmpty || !wasForgotten(state, id)) return undefined;
  return `Agent ${id} was written off so long ago that the master has forgotten it. It must start afresh, with a new id`;
}

/** For an agent that takes no operations. It may have missed the master's word on its reservations. */
function withRecordedReservations(agent: Agent, message: Registration): Resources | undefined {
  if (agent.profile.capabilities.has("RESOURCE_PROVIDER")) return undefined;
  if (capabilitiesIn(message.agent_capabilities).has("RESOURCE_PROVIDER")) return undefined;
  const own = ownResources(message.slave, agent.total.filter(needsCheckpointing).toWire("post-refinement"));
  return typeof own === "string" ? undefined : own;
}

/** The agent's own resources, if it may register. */
function check(state: State, pid: string, message: Registration): Resources | undefined {
  const { slave, version, checkpointed_resources: checkpointed } = message;
  const rules = { masterDomain: state.config.domain, requireDomain: state.config.requireAgentDomain };
  const own = validateAgent(slave, version, checkpointed, rules) ?? ownResources(slave, checkpointed);
  if (typeof own !== "string") return own;
  drop(state, "agentMessage", `it cannot register: ${own}`, { from: pid, hostname: slave.hostname });
  return undefined;
}

function connect(state: State, agent: Agent, pid: string, message: Registration, own: Resources): void {
  const displaced = state.agents.atPid(pid);
  if (displaced && displaced !== agent && isConnected(displaced)) {
    displaced.contact.abandonLink();
    disconnectAgent(state, displaced, `agent ${agent.id} is now at its address`);
  }
  if (agent.pid !== pid) {
    agent.contact.abandonLink();
    // The offers name the old port.
    rescindOffers(state, agent.offers);
  }
  agentConnected(state, agent, pid, profileOf(agent.id, message), message.resource_version_uuid);
  setOwnResources(state, agent, own);
  refreshAvailability(state, agent);
}

function profileOf(id: AgentId, message: Registration): Profile {
  const resources = convertResources(message.slave.resources ?? [], "post-refinement");
  return {
    info: amended(message.slave, { id: { value: id }, resources }),
    version: message.version ?? "",
    capabilities: capabilitiesIn(message.agent_capabilities),
    acknowledgesShutdown: message.acknowledges_shutdown ?? false,
  };
}

function terms({ config }: State) {
  return { total_ping_timeout_seconds: (config.agentPingTimeoutMs * config.maxAgentPingTimeouts) / 1000 };
}
