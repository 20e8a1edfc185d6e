/** The maintenance schedule, machine by machine. A machine that is not in it is up. */

import { getOrAdd } from "../../collections/sets.js";
import type { AgentInfo, Unavailability } from "../../wire/generated/mesos.js";
import type { StoredMachine, StoredMachine_Answer } from "../../wire/generated/registry.js";
import { parsePid } from "../../wire/libprocess/pid.js";
import { type AgentId, frameworkIdOf, machineKey } from "../ids.js";
import { isWrittenOff } from "./agent.js";
import type { Agent, Machine } from "./records.js";
import type { State } from "./state.js";
import { erase, store, writable } from "./writable.js";

export function setMachine(state: State, record: StoredMachine): void {
  const key = machineKey(record.id);
  const machine = getOrAdd(writable(state).machines, key, (): Machine => ({ kind: "machine", key, record }));
  store(state, machine).record = record;
}

export function removeMachine(state: State, machine: Machine): void {
  writable(state).machines.delete(machine.key);
  erase(state, machine);
}

/** The scheduled machine that an agent at this pid is on. */
export function machineAt({ machines }: State, pid: string, info: AgentInfo): Machine | undefined {
  return machines.size === 0 ? undefined : machines.get(machineKeyAt(pid, info));
}

export function machineKeyAt(pid: string, { hostname }: AgentInfo): string {
  return machineKey({ hostname, ip: parsePid(pid)?.host });
}

export function machineOf(state: State, agent: Agent): Machine | undefined {
  return machineAt(state, agent.pid, agent.profile.info);
}

/** Only a backup or an import says that its machine is down. */
export function isHeldDown(state: State, agent: Agent): boolean {
  return !!machineOf(state, agent)?.record.held;
}

export function unavailabilityOf(state: State, agent: Agent): Unavailability | undefined {
  return machineOf(state, agent)?.record.unavailability;
}

/** The machine's answers to inverse offers, less those whose agent or framework is gone. */
export function standingAnswers(state: State, { answers = [] }: StoredMachine): StoredMachine_Answer[] {
  return answers.filter(({ agent_id, status }) => {
    const agent = state.agents.get(agent_id as AgentId);
    return agent && !isWrittenOff(agent) && state.frameworks.get(frameworkIdOf(status.framework_id));
  });
}
