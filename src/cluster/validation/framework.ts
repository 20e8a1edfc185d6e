import { DEFAULT_ROLE, validateRole, validateRoleCount, validateRoleForm } from "../../resources/roles.js";
import { FrameworkInfo, type OfferFilters } from "../../wire/generated/mesos.js";
import type { Call_UpdateFramework } from "../../wire/generated/scheduler.js";
import { hasCapability } from "../../wire/meanings.js";
import { equals } from "../../wire/protobuf.js";
import { validateId } from "./ids.js";
import { firstProblem, firstRepeated, type Problem, quote } from "./problem.js";
import { MAX_SIZE, validateSize } from "./size.js";

/** Agents hold durations as 64-bit nanoseconds. */
const MAX_DURATION_SECONDS = 2 ** 63 / 1e9;

const SMALLEST_NORMAL_DOUBLE = 2 ** -1022;

export function rolesOf(info: FrameworkInfo): string[] {
  return hasCapability(info, "MULTI_ROLE") ? [...new Set(info.roles)] : [info.role ?? DEFAULT_ROLE];
}

/** @param known What the master has of this framework. The roles in it are not held to the limits on size. */
export function validateFrameworkInfo(info: FrameworkInfo, known?: FrameworkInfo): Problem {
  return (
    validateSize("'framework_info'", info, MAX_SIZE.settings) ??
    validateRoles(info, new Set(known && rolesOf(known))) ??
    (info.id?.value ? validateId("framework_info.id", info.id.value) : undefined) ??
    firstProblem(info.offer_filters, ([role, filters]) => validateOfferFilters(role, filters)) ??
    validateFailoverTimeout(info.failover_timeout ?? 0)
  );
}

function validateRoles(info: FrameworkInfo, held: ReadonlySet<string>): Problem {
  const isMultiRole = hasCapability(info, "MULTI_ROLE");
  if (isMultiRole && info.role !== undefined) {
    return "'framework_info.role' is not for a MULTI_ROLE framework; use 'roles'";
  }
  if (!isMultiRole && info.roles?.length) {
    return "'framework_info.roles' needs the MULTI_ROLE capability; add it, or use 'role'";
  }
  const repeated = firstRepeated(info.roles ?? [], (role) => role);
  if (repeated !== undefined) return `'framework_info.roles' must list ${quote(repeated)} only once`;
  const roles = rolesOf(info);
  const problem =
    (roles.every((role) => held.has(role)) ? undefined : validateRoleCount(roles)) ??
    firstProblem(roles, (role) => (held.has(role) ? validateRoleForm(role) : validateRole(role)));
  return problem && `'framework_info.${isMultiRole ? "roles" : "role"}' is invalid: ${problem}`;
}

function validateOfferFilters(role: string, filters: OfferFilters): Problem {
  const problem = firstProblem(filters.min_allocatable_resources?.quantities, ({ quantities }) => {
    if (!quantities?.size) return "each of 'quantities' must name at least one resource";
    return firstProblem(quantities, ([name, { value }]) =>
      value === 0 || (value >= SMALLEST_NORMAL_DOUBLE && Number.isFinite(value))
        ? undefined
        : `the quantity of ${quote(name)} must be 0 or an ordinary positive number, not ${value}`,
    );
  });
  return problem && `'framework_info.offer_filters' is invalid for role ${quote(role)}: ${problem}`;
}

/** Mesos lets NaN through to an undefined conversion. No deadline can be made of it, so it is refused. */
function validateFailoverTimeout(seconds: number): Problem {
  if (Math.abs(seconds) <= MAX_DURATION_SECONDS) return undefined;
  return `'framework_info.failover_timeout' must be from 0 to ${Math.floor(MAX_DURATION_SECONDS)} seconds, not ${seconds}`;
}

/** The stored principal is not shown: the caller may be somebody else. */
export const PRINCIPAL_CHANGED = cannotChange("principal", "the original one");

function cannotChange(field: string, original: string): string {
  return `'framework_info.${field}' cannot change; send ${original}, or subscribe as a new framework`;
}

export function validateFrameworkUpdate(stored: FrameworkInfo, next: FrameworkInfo): Problem {
  if (next.principal !== stored.principal) return PRINCIPAL_CHANGED;
  const changed = changedFixedFields(stored, next);
  if (changed?.user !== undefined) return cannotChange("user", quote(stored.user));
  return changed && cannotChange("checkpoint", `${!changed.checkpoint}`);
}

type FixedFields = Partial<Pick<FrameworkInfo, "user" | "checkpoint">>;

/** The new values of those that differ, if any does. */
export function changedFixedFields(stored: FrameworkInfo, next: FrameworkInfo): FixedFields | undefined {
  const { user, checkpoint = false } = next;
  const changed = {
    ...(user !== stored.user && { user }),
    ...(checkpoint !== (stored.checkpoint ?? false) && { checkpoint }),
  };
  return Object.keys(changed).length > 0 ? changed : undefined;
}

export function validateNamedRoles(
  roles: Iterable<string>,
  { suppressed_roles, offer_constraints }: Omit<Call_UpdateFramework, "framework_info">,
): Problem {
  const own = new Set(roles);
  return (
    validateOwnRoles("suppressed_roles", suppressed_roles, own) ??
    validateOwnRoles("offer_constraints.role_constraints", offer_constraints?.role_constraints?.keys(), own)
  );
}

function validateOwnRoles(field: string, named: Iterable<string> | undefined, own: Set<string>): Problem {
  return firstProblem(named, (role) =>
    own.has(role) ? undefined : `'${field}' may name only the framework's own roles, not ${quote(role)}`,
  );
}

/** Equal but for the order of roles and capabilities. */
export function sameFrameworkInfo(a: FrameworkInfo, b: FrameworkInfo): boolean {
  return equals(FrameworkInfo, inOrder(a), inOrder(b));
}

function inOrder(info: FrameworkInfo): FrameworkInfo {
  return {
    ...info,
    roles: info.roles?.toSorted(),
    capabilities: info.capabilities?.toSorted(({ type: a = "" }, { type: b = "" }) =>
      a === b ? 0 : a < b ? -1 : 1,
    ),
  };
}
