import type { Schedule } from "../../wire/generated/maintenance.js";
import type { MachineID } from "../../wire/generated/mesos.js";
import { machineKey } from "../ids.js";
import { type Problem, quote, validateNotNegative } from "./problem.js";

/** The limit of DNS. */
const MAX_HOSTNAME_LENGTH = 255;

const IPV4 = /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4}$/;

export function machineName({ hostname = "", ip = "" }: MachineID): string {
  return `The machine with hostname ${quote(hostname)} and ip ${quote(ip)}`;
}

/** Gives a verdict on each part in turn, so that a long schedule can be checked in slices. */
export function* scheduleProblems({ windows = [] }: Schedule): Iterable<Problem> {
  const seen = new Set<string>();
  for (const [index, { machine_ids = [], unavailability }] of windows.entries()) {
    yield* machineProblems(`windows[${index}].machine_ids`, machine_ids, seen);
    yield validateNotNegative(
      `windows[${index}].unavailability.duration`,
      unavailability.duration?.nanoseconds,
    );
  }
}

export function* machineProblems(
  field: string,
  ids: readonly MachineID[],
  seen = new Set<string>(),
): Iterable<Problem> {
  if (ids.length === 0) yield `'${field}' must have at least one machine`;
  for (const [index, id] of ids.entries()) {
    yield validateMachine(`${field}[${index}]`, id);
    if (seen.size === seen.add(machineKey(id)).size) yield `${machineName(id)} is listed twice. List it once`;
  }
}

function validateMachine(field: string, { hostname = "", ip = "" }: MachineID): Problem {
  if (hostname === "" && ip === "") return `'${field}' is empty. Give its 'hostname' and its 'ip'`;
  if (hostname.length > MAX_HOSTNAME_LENGTH)
    return `'${field}.hostname' must have at most ${MAX_HOSTNAME_LENGTH} characters`;
  return ip === "" || IPV4.test(ip) ? undefined : `'${field}.ip' must be an IPv4 address, not ${quote(ip)}`;
}
