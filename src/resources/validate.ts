import type { Resource, Resource_ReservationInfo, Value_Range } from "../wire/generated/mesos.js";
import { isPersistentVolume, reservationRole } from "./format.js";
import { labelsKey } from "./kind.js";
import { DEFAULT_ROLE, isStrictSubroleOf, validateRoleForm, validateRoleSize } from "./roles.js";
import { MAX_SCALAR, toThousandths } from "./scalars.js";

/** The end of a range, plus one, must be exact in a double. */
export const MAX_RANGE_END = Number.MAX_SAFE_INTEGER - 1;

type Problem = string | undefined;

/** Says what is wrong with the first invalid resource, if there is one. Any format is accepted. */
export function validateResources(list: readonly Resource[] | undefined): Problem {
  for (const resource of list ?? []) {
    const problem = validateResource(resource);
    if (problem) return `Resource ${JSON.stringify(resource.name)} is invalid: ${problem}`;
  }
  return undefined;
}

/** For reservations that are being made. Each in a stack is for a deeper role, so this bounds the stack too. */
export function validateReservedRoles(list: readonly Resource[] | undefined): Problem {
  for (const resource of list ?? []) {
    const problem = validateRoleSize(reservationRole(resource) ?? DEFAULT_ROLE);
    if (problem) return `Resource ${JSON.stringify(resource.name)} is invalid: ${problem}`;
  }
  return undefined;
}

export function validateResource(resource: Resource): Problem {
  if (resource.name === "") return "'name' is empty";
  return valueProblem(resource) ?? diskProblem(resource) ?? reservationProblem(resource);
}

function valueProblem({ type, scalar, ranges, set }: Resource): Problem {
  switch (type) {
    case "SCALAR":
      if (!scalar || ranges || set) return "type SCALAR needs 'scalar', and neither 'ranges' nor 'set'";
      return scalarProblem(scalar.value);
    case "RANGES":
      if (!ranges || scalar || set) return "type RANGES needs 'ranges', and neither 'scalar' nor 'set'";
      return rangesProblem(ranges.range ?? []);
    case "SET":
      if (!set || scalar || ranges) return "type SET needs 'set', and neither 'scalar' nor 'ranges'";
      return new Set(set.item).size < (set.item?.length ?? 0) ? "'set' lists an item twice" : undefined;
    default:
      return `'type' must be SCALAR, RANGES or SET, not ${type}`;
  }
}

function scalarProblem(value: number): Problem {
  if (value === 0 || (toThousandths(value) > 0 && value <= MAX_SCALAR)) return undefined;
  return `'scalar.value' must be 0, or from 0.001 to ${MAX_SCALAR}, not ${value}`;
}

function rangesProblem(ranges: readonly Value_Range[]): Problem {
  for (const { begin, end } of ranges) {
    if (begin > end) return `the range ${begin}-${end} begins after it ends`;
    if (begin < 0 || end > MAX_RANGE_END) return `the range ${begin}-${end} is not within 0-${MAX_RANGE_END}`;
  }
  if (ranges.length < 2) return undefined;
  // Mesos refuses only a range that begins inside one listed before it, and merges other overlaps.
  const ascending = ranges.map(({ begin, end }, position) => ({ begin: Number(begin), end, position }));
  const open: typeof ascending = [];
  for (const range of ascending.sort((a, b) => a.begin - b.begin)) {
    while ((open.at(-1)?.end ?? Number.POSITIVE_INFINITY) < range.begin) open.pop();
    const around = open.at(-1);
    if (around && around.position < range.position) {
      return `the ranges ${around.begin}-${around.end} and ${range.begin}-${range.end} overlap`;
    }
    open.push(range);
  }
  return undefined;
}

function diskProblem(resource: Resource): Problem {
  if (resource.shared && !isPersistentVolume(resource)) return "'shared' is only for persistent volumes";
  if (!resource.disk) return undefined;
  if (resource.name !== "disk") return "only the resource named \"disk\" may have 'disk'";
  const { source } = resource.disk;
  if (source?.type === "UNKNOWN") return "'disk.source.type' must be PATH, MOUNT, BLOCK or RAW";
  if ((source?.type === "BLOCK" || source?.type === "RAW") && (source.mount || source.path)) {
    return `a ${source.type} disk has neither 'disk.source.mount' nor 'disk.source.path'`;
  }
  return undefined;
}

function reservationProblem(resource: Resource): Problem {
  const { reservations, reservation, role } = resource;
  const first = reservations?.[0];
  if (!first) return oldFormatProblem(resource);
  const problem = stackProblem(reservations);
  if (problem) return problem;
  if (reservations.length === 1) return mixedFormatProblem(resource, first);
  return role !== undefined || reservation
    ? "a refined reservation is given in 'reservations' alone; leave out 'role' and 'reservation'"
    : undefined;
}

function oldFormatProblem({ role = DEFAULT_ROLE, reservation }: Resource): Problem {
  if (reservation?.type !== undefined || reservation?.role !== undefined) {
    return "'reservation' takes neither 'type' nor 'role'; they belong in 'reservations'";
  }
  if (reservation && role === DEFAULT_ROLE) return "'reservation' needs a 'role' other than '*'";
  return validateRoleForm(role);
}

function stackProblem(reservations: readonly Resource_ReservationInfo[]): Problem {
  let outerRole: string | undefined;
  for (const { type, role } of reservations) {
    if (type !== "STATIC" && type !== "DYNAMIC") return "each of 'reservations' needs type STATIC or DYNAMIC";
    if (role === undefined || role === DEFAULT_ROLE)
      return "each of 'reservations' needs a role other than '*'";
    const problem = validateRoleForm(role);
    if (problem) return problem;
    if (outerRole !== undefined && type === "STATIC") return "only the first of 'reservations' may be STATIC";
    if (outerRole !== undefined && !isStrictSubroleOf(role, outerRole)) {
      return `a reservation for '${outerRole}' can be refined only to a role below it, not to '${role}'`;
    }
    outerRole = role;
  }
  return undefined;
}

/** A single reservation may be spelt both ways, if the two agree. */
function mixedFormatProblem({ role, reservation }: Resource, only: Resource_ReservationInfo): Problem {
  if (role !== undefined && role !== only.role) {
    return `'role' is '${role}' but 'reservations' is for '${only.role}'; leave out 'role'`;
  }
  if (only.type === "STATIC") return reservation && "a STATIC reservation has no 'reservation'";
  if ((role === undefined) !== (reservation === undefined)) {
    return "a DYNAMIC reservation has both 'role' and 'reservation', or neither";
  }
  if (!reservation) return undefined;
  if ((reservation.principal ?? "") !== (only.principal ?? "")) {
    return "'reservation.principal' differs from the principal in 'reservations'";
  }
  return labelsKey(reservation.labels ?? {}) === labelsKey(only.labels ?? {})
    ? undefined
    : "'reservation.labels' differs from the labels in 'reservations'";
}
