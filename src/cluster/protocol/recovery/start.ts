import { isRemoving, unknownAgentsRuledOut } from "../../model/framework.js";
import type { Steps } from "../../model/lane.js";
import type { Agent } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { requestInventory, USUAL_PATIENCE_MS } from "../agents/forced-inventory.js";
import { ping } from "../agents/link.js";
import { startPinging } from "../agents/pings.js";
import { awaitOrphaning, giveUpOn } from "../agents/unreachable.js";
import { later } from "../backlog.js";
import { seedWeights } from "../operator/weights.js";
import { resumeRemoval } from "../removal/removal.js";
import { holdRestoredOrders } from "./backup.js";
import { schedulePruning } from "./prune.js";

/** Agents that hear of an election return within this by default. Calling them all meanwhile would only delay offers. */
const ELECTION_NEWS_MS = 1000;

/** Once the registry is loaded: sets going whatever must happen next to each thing in it. */
export function* resume(state: State, isFromBackup: boolean, wasElected: boolean): Steps {
  logRecovery(state);
  if (isFromBackup) yield* holdRestoredOrders(state);
  for (const framework of state.frameworks.values())
    if (isRemoving(framework)) resumeRemoval(state, framework);
  for (const agent of state.agents.values()) resumeWatching(state, agent);
  yield;
  const expected = state.agents.inState("RECOVERED").size;
  if (wasElected)
    state.agentTimers.at(state.nowMs + ELECTION_NEWS_MS, () => callRecoveredAgents(state, expected));
  else callRecoveredAgents(state, expected);
  awaitUnknownAgents(state);
  schedulePruning(state);
  seedWeights(state);
}

function logRecovery({ turn, agents, frameworks, quotas, weights, machines }: State): void {
  const all = [...frameworks.values()];
  turn.log("info", "Recovered from the registry", {
    agents: agents.inState("RECOVERED").size,
    unreachableAgents: agents.inState("UNREACHABLE").size,
    frameworks: all.length,
    removals: all.filter(isRemoving).length,
    tasks: all.reduce((sum, { tasks }) => sum + tasks.size, 0),
    quotas: quotas.size,
    weights: weights.size,
    scheduledMachines: machines.size,
  });
}

function resumeWatching(state: State, agent: Agent): void {
  if (agent.state.name !== "UNREACHABLE") return;
  ping(state, agent);
  // An agent whose deadline passed while no master ran has had no chance to return.
  const { orphanAtMs } = agent.state;
  const chanceMs = Math.min(state.config.agentPingTimeoutMs, state.config.agentOrphanTimeoutMs);
  awaitOrphaning(state, agent, orphanAtMs > state.nowMs ? orphanAtMs : state.nowMs + chanceMs);
}

/**
 * Pings the agents in the registry after a restart, since a stock agent with a fixed master address notices one in no
 * other way. Each ping opens a connection, so they go a slice at a time, and the time to return runs from the last.
 */
function callRecoveredAgents(state: State, expected: number): void {
  const recovered = state.agents.inState("RECOVERED");
  for (const agent of recovered) later(state, agent.state, () => callIfStillAway(state, agent));
  if (expected > 0) later(state, recovered, () => awaitRecoveredAgents(state, expected));
}

function callIfStillAway(state: State, agent: Agent): void {
  if (agent.state.name !== "RECOVERED") return;
  state.turn.openedLinks++;
  startPinging(state, agent);
  requestInventory(state, agent, USUAL_PATIENCE_MS);
}

function awaitRecoveredAgents(state: State, expected: number): void {
  const { agentReregisterTimeoutMs, recoveryAgentRemovalLimit } = state.config;
  state.agentTimers.at(state.nowMs + agentReregisterTimeoutMs, () => {
    const missing = [...state.agents.inState("RECOVERED")];
    if (missing.length / expected > recoveryAgentRemovalLimit) {
      const message =
        `${missing.length} of ${expected} agents have not returned since the master started, which is over ` +
        "--recovery_agent_removal_limit. Find out why, or raise the limit, and start the master again.";
      state.turn.emit({ type: "halt", message });
      return;
    }
    for (const agent of missing) giveUpOn(state, agent, "it did not re-register in time");
  });
}

/**
 * A framework that is older than the registry may have work on agents that the registry has never heard of, or knows
 * only from a backup. They get as long to return as those that it expects.
 */
function awaitUnknownAgents(state: State): void {
  state.agentTimers.at(state.nowMs + state.config.agentReregisterTimeoutMs, () => {
    state.isNewlyStarted = false;
    for (const framework of state.frameworks.values()) unknownAgentsRuledOut(state, framework);
  });
}
