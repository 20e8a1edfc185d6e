import type { ACLs } from "../../wire/generated/acls.js";
import { type Problem, quote } from "../validation/problem.js";
import { allows, type Need, OBJECT_FIELDS } from "./acls.js";

/** Why the principal may not do what takes all of `needs`, if it may not. */
export function denial(
  acls: ACLs | undefined,
  principal: string | undefined,
  needs: readonly Need[],
): Problem {
  const unmet = needs.find((need) => !allows(acls, principal, need));
  if (!unmet) return undefined;
  const who = principal === undefined ? "a caller with no principal" : `the principal ${quote(principal)}`;
  return `Not authorized: '${unmet.action}' in the master's --acls refuses ${who}${describeObject(unmet)}`;
}

/** Another's principal is not shown: the caller may have no right to see it. */
function describeObject({ action, object }: Need): string {
  const field = OBJECT_FIELDS[action];
  if (object === undefined || field.endsWith("_principals")) return "";
  return ` for the ${field.slice(0, -1)} ${quote(object)}`;
}
