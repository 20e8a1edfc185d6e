import type { MachineID, Unavailability } from "../../wire/generated/mesos.js";
import type { OperatorCommand, Outcome } from "../inputs.js";
import type { World } from "./world.js";

/** Where every puppet agent is, unless it is given a pid elsewhere. */
export const MACHINE: MachineID = { hostname: "machine", ip: "127.0.0.1" };

export const windowAt = (nanoseconds: number): Unavailability => ({ start: { nanoseconds } });

export function command(world: World, command: OperatorCommand): Outcome {
  return world.send({ type: "operator", command });
}

/** Makes one window the whole schedule. With no machines, the schedule is emptied. */
export function schedule(world: World, machine_ids: MachineID[], unavailability = windowAt(1)): Outcome {
  const windows = machine_ids.length > 0 ? [{ machine_ids, unavailability }] : [];
  return command(world, { type: "updateSchedule", schedule: { windows } });
}
