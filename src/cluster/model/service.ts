/** Whether an operator has taken an agent out of service, so that its absence is no failure. */

import type { Unavailability } from "../../wire/generated/mesos.js";
import { machineOf } from "./machine.js";
import type { Agent, Machine } from "./records.js";
import type { State } from "./state.js";

export const SERVICES = ["in_service", "deactivated", "draining", "drained", "maintenance"] as const;
export type Service = (typeof SERVICES)[number];

export function serviceOf(state: State, agent: Agent): Service {
  const machine = machineOf(state, agent);
  if (machine && phaseOf(machine, state.nowMs) !== "scheduled") return "maintenance";
  if (!agent.deactivated) return "in_service";
  // An agent that cannot be drained is deactivated, and then emptied by hand.
  if (agent.tenancies.size === 0) return "drained";
  return agent.drain ? "draining" : "deactivated";
}

export function mayBeAway(service: Service): boolean {
  return service === "drained" || service === "maintenance";
}

export function isLossPlanned(state: State, agent: Agent): boolean {
  return agent.drain !== undefined || serviceOf(state, agent) === "maintenance";
}

/** A machine stays in the schedule after its window has passed, and is then expected to work. */
export function phaseOf({ record }: Machine, nowMs: number): "scheduled" | "in_window" | "down" {
  if (record.down) return "down";
  return windowAt(record.unavailability, nowMs) === "CURRENT" ? "in_window" : "scheduled";
}

export function windowAt({ start, duration }: Unavailability, nowMs: number): "COMING" | "CURRENT" | "PAST" {
  const sinceMs = nowMs - Number(start.nanoseconds) / 1e6;
  if (sinceMs < 0) return "COMING";
  return duration && sinceMs >= Number(duration.nanoseconds) / 1e6 ? "PAST" : "CURRENT";
}
