import { DEFAULT_ROLE, validateRole } from "../../resources/roles.js";
import type { ClusterConfig } from "../config.js";
import type { Problem } from "./problem.js";

/** Whether the role is well formed, and one that this master takes. */
export function checkRole(config: ClusterConfig, role: string): Problem {
  const problem = validateRole(role);
  return problem === undefined ? checkListed(config, role) : `'role' is invalid: ${problem}`;
}

export function checkListed({ roles }: ClusterConfig, role: string): Problem {
  if (role === DEFAULT_ROLE || !roles || roles.includes(role)) return undefined;
  return `The role '${role}' is not in the master's --roles. Use one of: *, ${roles.join(", ")}`;
}
