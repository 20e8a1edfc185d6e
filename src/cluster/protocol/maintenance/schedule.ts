/** What an operator can do to the maintenance schedule. */

import { addTo } from "../../../collections/sets.js";
import type { ScheduleAmendment } from "../../../wire/generated/holdfast.js";
import type { Schedule } from "../../../wire/generated/maintenance.js";
import { type AgentInfo, type MachineID, Unavailability } from "../../../wire/generated/mesos.js";
import type { StoredMachine } from "../../../wire/generated/registry.js";
import { equals } from "../../../wire/protobuf.js";
import { machineKey } from "../../ids.js";
import { DONE, type Outcome, type Refusal, refuse } from "../../inputs.js";
import { isWrittenOff } from "../../model/agent.js";
import type { Steps } from "../../model/lane.js";
import { machineAt, machineKeyAt, machineOf, removeMachine, setMachine } from "../../model/machine.js";
import type { Agent, Machine } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { machineName, machineProblems, scheduleProblems } from "../../validation/maintenance.js";
import type { Problem } from "../../validation/problem.js";
import { refreshAvailability } from "../agents/availability.js";
import { orderShutdown } from "../agents/link.js";
import { markLeft } from "../agents/write-off.js";
import { mustYield } from "../lanes.js";
import { withdrawOffers } from "../offers/rescind.js";
import { askAgainAbout } from "./inverse-offers.js";

const DOWN_MESSAGE = "The agent's machine is down for maintenance";

/** Of looking at one machine or agent. */
const CHECK_EFFORT = 0.25;

/** Replaces the schedule. A machine whose window stays the same keeps its offers and its frameworks' answers. */
export function* updateSchedule(state: State, schedule: Schedule): Steps<Outcome> {
  const refusal = yield* firstRefusal(state, scheduleProblems(schedule));
  if (refusal) return refusal;
  const records = new Map<string, StoredMachine>();
  for (const [window, { machine_ids = [], unavailability }] of (schedule.windows ?? []).entries()) {
    for (const [position, id] of machine_ids.entries()) {
      records.set(machineKey(id), { id, unavailability, window, position });
      if (mustYield(state, state.operatorLane, CHECK_EFFORT)) yield;
    }
  }
  const dropped = [...state.machines.values()].filter(({ key }) => !records.has(key));
  return yield* changeSchedule(state, records, dropped);
}

/** Two operators who each read the schedule and replaced it would lose one's change. */
export function* amendSchedule(
  state: State,
  { machine_ids = [], unavailability }: ScheduleAmendment,
): Steps<Outcome> {
  if (!unavailability) {
    const machines = yield* findMachines(state, machine_ids);
    return "message" in machines ? machines : yield* changeSchedule(state, new Map(), machines);
  }
  const refusal = yield* firstRefusal(
    state,
    scheduleProblems({ windows: [{ machine_ids, unavailability }] }),
  );
  if (refusal) return refusal;
  const window = [...state.machines.values()].reduce(
    (next, { record }) => Math.max(next, record.window + 1),
    0,
  );
  const records = machine_ids.map(
    (id, position) => [machineKey(id), { id, unavailability, window, position }] as const,
  );
  return yield* changeSchedule(state, new Map(records), []);
}

function* changeSchedule(
  state: State,
  records: ReadonlyMap<string, StoredMachine>,
  dropped: readonly Machine[],
): Steps<Outcome> {
  const down = dropped.find(({ record }) => record.down);
  if (down) {
    const name = machineName(down.record.id);
    return refuse("invalid", `${name} is down, so it must stay in the schedule. Bring it up first`);
  }

  const changed = new Set<string>();
  for (const machine of dropped) {
    removeMachine(state, machine);
    changed.add(machine.key);
    if (mustYield(state, state.operatorLane)) yield;
  }
  for (const [key, record] of records) {
    const before = state.machines.get(key)?.record;
    const isSame = before && equals(Unavailability, before.unavailability, record.unavailability);
    if (!isSame) changed.add(key);
    setMachine(state, { ...before, ...record, answers: isSame ? before.answers : undefined });
    if (mustYield(state, state.operatorLane)) yield;
  }
  yield* forEachAgentOn(state, changed, (agent) => {
    // Its offers tell of the old window.
    withdrawOffers(state, agent.offers, "rescind");
    askAgainAbout(state, agent);
  });
  state.turn.log("info", "Maintenance schedule updated", { machines: state.machines.size });
  return doneFor(
    state,
    Array.from(records.values(), ({ id }) => id),
  );
}

/** The operator's word that a machine is down is evidence: its agents' claims end. */
export function* takeMachinesDown(state: State, ids: readonly MachineID[]): Steps<Outcome> {
  const machines = yield* findMachines(state, ids, "up");
  if ("message" in machines) return machines;
  const outcome = doneFor(state, ids);
  let agents = agentsByMachine(state);
  for (const { key, record } of machines) {
    setMachine(state, { ...record, down: true, held: undefined, answers: undefined });
    state.turn.log("info", "Machine is down", { hostname: record.id.hostname, ip: record.id.ip });
    for (const agent of agents.get(key) ?? []) takeAgentDown(state, agent);
    if (!mustYield(state, state.operatorLane)) continue;
    yield;
    agents = agentsByMachine(state);
  }
  return outcome;
}

/** As in Mesos, an agent is on a machine only if both its hostname and its ip are the machine's. */
function doneFor(state: State, ids: readonly MachineID[]): Outcome {
  const missing = ids.filter(({ hostname, ip }) => !hostname || !ip);
  const [first] = missing;
  if (!first) return DONE;
  const others = missing.length > 1 ? `, and nor do ${missing.length - 1} more` : "";
  const notice = `${machineName(first)} matches no agent${others}. Give both the hostname and the ip that its agent has`;
  state.turn.log("warn", notice);
  return { status: "done", notice };
}

function takeAgentDown(state: State, agent: Agent): void {
  if (state.agents.ownsPid(agent)) {
    // An order that waited in a dead link could arrive after the machine is up again.
    if (agent.state.name === "UNREACHABLE") state.turn.emit({ type: "unlink", pid: agent.pid });
    else orderShutdown(state, agent.pid, DOWN_MESSAGE);
  }
  markLeft(state, agent, "an operator took its machine down");
}

export function* bringMachinesUp(state: State, ids: readonly MachineID[]): Steps<Outcome> {
  const machines = yield* findMachines(state, ids, "down");
  if ("message" in machines) return machines;
  for (const machine of machines) {
    const { hostname, ip } = machine.record.id;
    removeMachine(state, machine);
    state.turn.log("info", "Machine is up", { hostname, ip });
    if (mustYield(state, state.operatorLane)) yield;
  }
  const keys = new Set(machines.map(({ key }) => key));
  yield* forEachAgentOn(state, keys, (agent) => refreshAvailability(state, agent));
  return DONE;
}

/** If the agent that registers from this pid is on a machine that is down, tells it to exit and returns true. */
export function turnAwayIfDown(state: State, pid: string, info: AgentInfo): boolean {
  const record = machineAt(state, pid, info)?.record;
  if (!record?.down || record.held) return false;
  state.turn.log("warn", "Agent told to shut down", { pid, hostname: info.hostname, reason: DOWN_MESSAGE });
  orderShutdown(state, pid, DOWN_MESSAGE);
  return true;
}

function* firstRefusal(state: State, problems: Iterable<Problem>): Steps<Refusal | undefined> {
  for (const problem of problems) {
    if (problem !== undefined) return refuse("invalid", problem);
    if (mustYield(state, state.operatorLane, CHECK_EFFORT)) yield;
  }
  return undefined;
}

function* findMachines(
  state: State,
  ids: readonly MachineID[],
  now?: "up" | "down",
): Steps<Machine[] | Refusal> {
  const refusal = yield* firstRefusal(state, machineProblems("machines", ids));
  if (refusal) return refusal;
  const machines: Machine[] = [];
  for (const id of ids) {
    const machine = state.machines.get(machineKey(id));
    if (!machine) return refuse("invalid", `${machineName(id)} is not in the maintenance schedule`);
    if (now && (machine.record.down ? "down" : "up") !== now && !machine.record.held)
      return refuse("invalid", `${machineName(id)} is ${now === "up" ? "down already" : "not down"}`);
    machines.push(machine);
  }
  return machines;
}

function* forEachAgentOn(state: State, keys: ReadonlySet<string>, visit: (agent: Agent) => void): Steps {
  for (const agent of keys.size > 0 ? state.agents.values() : []) {
    if (!isWrittenOff(agent) && keys.has(machineKeyAt(agent.pid, agent.profile.info))) visit(agent);
    if (mustYield(state, state.operatorLane, CHECK_EFFORT)) yield;
  }
}

function agentsByMachine(state: State): Map<string | undefined, Set<Agent>> {
  const agents = new Map<string | undefined, Set<Agent>>();
  for (const agent of state.agents.values())
    if (!isWrittenOff(agent)) addTo(agents, machineOf(state, agent)?.key, agent);
  return agents;
}
