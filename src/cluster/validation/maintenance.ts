import type { Schedule } from "../../wire/generated/maintenance.js";
import type { MachineID } from "../../wire/generated/mesos.js";
import { machineKey } from "../ids.js";
import { firstProblem, firstRepeated, type Problem, quote, validateNotNegative } from "./problem.js";

/** The limit of DNS. */
const MAX_HOSTNAME_LENGTH = 255;

const IPV4 = /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4}$/;

export function machineName({ hostname = "", ip = "" }: MachineID): string {
  return `The machine with hostname ${quote(hostname)} and ip ${quote(ip)}`;
}

export function validateSchedule({ windows = [] }: Schedule): Problem {
  return (
    firstProblem(
      windows,
      ({ machine_ids = [], unavailability }, index) =>
        validateMachines(`windows[${index}].machine_ids`, machine_ids) ??
        validateNotNegative(
          `windows[${index}].unavailability.duration`,
          unavailability.duration?.nanoseconds,
        ),
    ) ?? validateUnique(windows.flatMap(({ machine_ids = [] }) => machine_ids))
  );
}

export function validateMachines(field: string, ids: readonly MachineID[]): Problem {
  if (ids.length === 0) return `'${field}' must have at least one machine`;
  return firstProblem(ids, (id, index) => validateMachine(`${field}[${index}]`, id)) ?? validateUnique(ids);
}

function validateMachine(field: string, { hostname = "", ip = "" }: MachineID): Problem {
  if (hostname === "" && ip === "") return `'${field}' is empty. Give its 'hostname' and its 'ip'`;
  if (hostname.length > MAX_HOSTNAME_LENGTH)
    return `'${field}.hostname' must have at most ${MAX_HOSTNAME_LENGTH} characters`;
  return ip === "" || IPV4.test(ip) ? undefined : `'${field}.ip' must be an IPv4 address, not ${quote(ip)}`;
}

function validateUnique(ids: readonly MachineID[]): Problem {
  const repeated = firstRepeated(ids, machineKey);
  return repeated && `${machineName(repeated)} is listed twice. List it once`;
}
