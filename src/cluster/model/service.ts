/** Whether an operator has taken an agent out of service, so that its absence is no failure. */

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
  const { start, duration } = record.unavailability;
  const sinceMs = nowMs - Number(start.nanoseconds) / 1e6;
  const isOpen = sinceMs >= 0 && (!duration || sinceMs < Number(duration.nanoseconds) / 1e6);
  return isOpen ? "in_window" : "scheduled";
}
