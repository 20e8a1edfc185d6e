import type { FrameworkId } from "../../ids.js";
import { agentPruned, isFromKnownIssuer } from "../../model/forgotten-agents.js";
import { tombstoneExpired } from "../../model/framework.js";
import type { Agent } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { forgetWrittenOff } from "../../model/stop-lists.js";
import { soon } from "../backlog.js";

/** Keeps the registry from growing with the cluster's past. */
export function schedulePruning(state: State): void {
  state.timers.at(state.nowMs + state.config.registryGcIntervalMs, () => {
    const { agents } = state;
    // One that had work stays for as long as only its record could have that work stopped.
    const orphaned = [...agents.inState("ORPHANED")].filter(
      ({ id, writtenOff, heldKills }) =>
        writtenOff.size + heldKills.size === 0 || isFromKnownIssuer(state, id),
    );
    pruneAgents(state, [...orphaned, ...agents.inState("LEFT")]);
    pruneAgents(state, [...agents.inState("GONE")]);
    pruneWrittenOffIds(state);
    // After the agents, which may be all that keeps a tombstone.
    soon(state, state.tombstones, () => pruneTombstones(state));
    schedulePruning(state);
  });
}

function pruneAgents(state: State, candidates: Agent[]): void {
  const { registryMaxAgentAgeMs, registryMaxAgentCount } = state.config;
  const sinceMs = (agent: Agent) => ("sinceMs" in agent.state ? agent.state.sinceMs : state.nowMs);
  const newestFirst = candidates.sort((a, b) => sinceMs(b) - sinceMs(a));
  for (const [index, agent] of newestFirst.entries()) {
    const tooOld = state.nowMs - sinceMs(agent) > registryMaxAgentAgeMs;
    if (!tooOld && index < registryMaxAgentCount) continue;
    const fate = agent.state;
    soon(state, agent, () => {
      if (agent.state === fate) agentPruned(state, agent);
    });
  }
}

/** An agent that is back keeps its written-off ids if a launch may yet reach it late, but not for ever. */
function pruneWrittenOffIds(state: State): void {
  for (const agent of state.agents.inState("CONNECTED")) {
    const backForMs = state.nowMs - (agent.reregisteredMs ?? agent.registeredMs);
    if (agent.writtenOff.size === 0 || backForMs <= state.config.registryMaxAgentAgeMs) continue;
    forgetWrittenOff(state, agent, agent.writtenOff.keys());
  }
}

function pruneTombstones(state: State): void {
  // A framework with work on an unreachable agent is still REMOVING, so only written-off agents matter here.
  const mayStillRun = new Set<FrameworkId>();
  for (const agent of [...state.agents.inState("ORPHANED"), ...state.agents.inState("LEFT")]) {
    for (const id of [...agent.writtenOff.keys(), ...agent.heldKills.keys()]) mayStillRun.add(id);
  }
  for (const tombstone of state.tombstones.values()) {
    const tooOld = state.nowMs - tombstone.removedMs > state.config.registryMaxAgentAgeMs;
    if (!tooOld || mayStillRun.has(tombstone.id)) continue;
    soon(state, tombstone, () => {
      if (state.tombstones.get(tombstone.id) === tombstone) tombstoneExpired(state, tombstone);
    });
  }
}
