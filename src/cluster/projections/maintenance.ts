import type { ClusterStatus, Schedule } from "../../wire/generated/maintenance.js";
import { type MachineID, Unavailability } from "../../wire/generated/mesos.js";
import type { StoredMachine, StoredMachine_Answer } from "../../wire/generated/registry.js";
import { equals } from "../../wire/protobuf.js";
import { standingAnswers } from "../model/machine.js";
import type { State } from "../model/state.js";

function inScheduleOrder(state: State): StoredMachine[] {
  return Array.from(state.machines.values(), ({ record }) => record).sort(
    (a, b) => a.window - b.window || a.position - b.position,
  );
}

export function maintenanceSchedule(state: State): Schedule {
  const windows: { machine_ids: MachineID[]; unavailability: Unavailability }[] = [];
  let lastNumber: number | undefined;
  for (const { id, unavailability, window } of inScheduleOrder(state)) {
    const last = windows.at(-1);
    // While a schedule is being replaced, an old window and a new one can have the same number.
    if (last && window === lastNumber && equals(Unavailability, last.unavailability, unavailability))
      last.machine_ids.push(id);
    else windows.push({ machine_ids: [id], unavailability });
    lastNumber = window;
  }
  return { windows };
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

export interface MachineView {
  readonly key: string;
  readonly id: MachineID;
  readonly unavailability: Unavailability;
  /** Unset, like the answers, for a reader who may not see the status. */
  readonly isDown: boolean | undefined;
  readonly answers: readonly StoredMachine_Answer[] | undefined;
}

export function machineViews(state: State, seesStatus: boolean): MachineView[] {
  return Array.from(state.machines.values(), ({ key, record }) => ({
    key,
    id: record.id,
    unavailability: record.unavailability,
    isDown: seesStatus ? !!record.down : undefined,
    answers: seesStatus ? standingAnswers(state, record) : undefined,
  }));
}
