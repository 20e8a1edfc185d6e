import type { ClusterStatus, Schedule } from "../../wire/generated/maintenance.js";
import type { MachineID, Unavailability } from "../../wire/generated/mesos.js";
import type { StoredMachine } from "../../wire/generated/registry.js";
import { standingAnswers } from "../model/machine.js";
import type { State } from "../model/state.js";

function inScheduleOrder(state: State): StoredMachine[] {
  return Array.from(state.machines.values(), ({ record }) => record).sort(
    (a, b) => a.window - b.window || a.position - b.position,
  );
}

export function maintenanceSchedule(state: State): Schedule {
  const windows = new Map<number, { machine_ids: MachineID[]; unavailability: Unavailability }>();
  for (const { id, unavailability, window } of inScheduleOrder(state)) {
    if (!windows.has(window)) windows.set(window, { machine_ids: [], unavailability });
    windows.get(window)?.machine_ids.push(id);
  }
  return { windows: [...windows.values()] };
}

export function maintenanceStatus(state: State): ClusterStatus {
  const machines = inScheduleOrder(state);
  return {
    draining_machines: machines
      .filter(({ down }) => !down)
      .map((record) => ({
        id: record.id,
        statuses: standingAnswers(state, record).map(({ status }) => status),
      })),
    down_machines: machines.filter(({ down }) => down).map(({ id }) => id),
  };
}
