import { ancestorsOf, DEFAULT_ROLE, validateRole } from "../../resources/roles.js";
import type { RoleView } from "../allocator/types.js";
import type { ClusterConfig } from "../config.js";
import type { State } from "../state.js";
import type { Problem } from "../validation/problem.js";

/** Whether the role is well formed, and one that this master takes. */
export function checkRole(config: ClusterConfig, role: string): Problem {
  const problem = validateRole(role);
  return problem === undefined ? checkListed(config, role) : `'role' is invalid: ${problem}`;
}

export function checkListed({ roles }: ClusterConfig, role: string): Problem {
  if (role === DEFAULT_ROLE || !roles || roles.includes(role)) return undefined;
  return `The role '${role}' is not in the master's --roles. Use one of: *, ${roles.join(", ")}`;
}

/** The roles of `--roles`, or without it all that anything refers to, and those above them. Sorted by name. */
export function knownRoles({ config, allocator, weights }: State): RoleView[] {
  const views = new Map(allocator.roles().map((view) => [view.name, view]));
  const named = config.roles ? [DEFAULT_ROLE, ...config.roles] : [...views.keys(), ...weights.keys()];
  const names = new Set(named.flatMap((name) => [name, ...ancestorsOf(name)]));
  return [...names].sort().map((name) => views.get(name) ?? allocator.role(name));
}
