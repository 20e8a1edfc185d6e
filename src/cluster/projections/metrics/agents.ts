import { Tally } from "../../../collections/tally.js";
import { isActive } from "../../model/agent.js";
import type { Agent } from "../../model/records.js";
import { mayBeAway, phaseOf, SERVICES, serviceOf } from "../../model/service.js";
import type { State } from "../../model/state.js";
import { counter, type Family, gauge, sample } from "./family.js";

const AGENT_STATES = ["CONNECTED", "DISCONNECTED", "RECOVERED", "UNREACHABLE", "ORPHANED"] as const;

/** Mesos counts no agent that has yet to return to this master. */
export function registeredAgents({ agents }: State): Agent[] {
  return [...agents.inState("CONNECTED"), ...agents.inState("DISCONNECTED")];
}

export function agentFamilies(state: State): Family[] {
  const registered = registeredAgents(state);
  const active = registered.filter(isActive).length;
  return [
    gauge(
      "agents",
      "Agents, by state.",
      AGENT_STATES.map((name) =>
        sample(`master/slaves_${name.toLowerCase()}`, state.agents.inState(name).size, {
          state: name.toLowerCase(),
        }),
      ),
    ),
    gauge("registered_agents", "Connected and disconnected agents, by whether they may be offered.", [
      sample("master/slaves_active", active, { active: "true" }),
      sample("master/slaves_inactive", registered.length - active, { active: "false" }),
    ]),
    ...serviceFamilies(state),
    ...comingsAndGoings(state),
  ];
}

function serviceFamilies(state: State): Family[] {
  let missing = 0;
  const byService = AGENT_STATES.flatMap((name) => {
    const tally = new Tally();
    for (const agent of state.agents.inState(name)) tally.add(serviceOf(state, agent));
    return SERVICES.map((service) => {
      if ((name === "UNREACHABLE" || name === "RECOVERED") && !mayBeAway(service))
        missing += tally.of(service);
      return { value: tally.of(service), labels: { state: name.toLowerCase(), service } };
    });
  });
  const phases = new Tally();
  for (const machine of state.machines.values()) phases.add(phaseOf(machine, state.nowMs));
  return [
    gauge("agents_by_service", "Agents, by state and by what operators have made of them.", byService),
    gauge("missing_agents", "Unreachable and recovered agents that are neither drained nor in maintenance.", [
      sample("holdfast/missing_agents", missing),
    ]),
    gauge(
      "machines",
      "Machines in the maintenance schedule.",
      ["scheduled", "in_window", "down"].map((phase) =>
        sample(`holdfast/machines_${phase}`, phases.of(phase), { phase }),
      ),
    ),
  ];
}

function comingsAndGoings({ counters: { happenings }, unreachableQueue }: State): Family[] {
  const removals = {
    registered: happenings.of("agentReplaced"),
    unhealthy: happenings.of("agentMarkedUnreachable"),
    unregistered: happenings.of("agentUnregistered"),
  };
  const scheduled = happenings.of("agentQueuedAsUnreachable");
  const completed = removals.unhealthy;
  const steps = { scheduled, completed, canceled: scheduled - completed - unreachableQueue.waiting.size };
  return [
    counter("agent_registrations", "Agents that joined, or came back from being unknown or unreachable.", [
      sample("master/slave_registrations", happenings.of("agentRegistered"), { kind: "new" }),
      sample("master/slave_reregistrations", happenings.of("agentReturned"), { kind: "returning" }),
    ]),
    counter("agent_removals", "Agents that were replaced, became unreachable or left.", [
      { key: "master/slave_removals", value: removals.registered + completed + removals.unregistered },
      { key: "master/recovery_slave_removals", value: happenings.of("recoveredAgentMarkedUnreachable") },
      ...Object.entries(removals).map(([reason, value]) =>
        sample(`master/slave_removals/reason_${reason}`, value, { reason }),
      ),
    ]),
    counter(
      "agent_unreachable_transitions",
      "Agents that were queued to be marked unreachable, and what came of it.",
      Object.entries(steps).flatMap(([step, value]) => [
        sample(`master/slave_unreachable_${step}`, value, { step }),
        // Like Mesos since 1.1, the master never shuts an agent down for missing its pings.
        { key: `master/slave_shutdowns_${step}`, value: 0 },
      ]),
    ),
  ];
}
