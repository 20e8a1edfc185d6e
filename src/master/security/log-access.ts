/** The master's log names every framework, task and role, and cannot be filtered as a read is. */
import { allows } from "../../cluster/index.js";
import type { ACLs } from "../../wire/generated/acls.js";

const VIEWS = ["view_frameworks", "view_tasks", "view_executors", "view_roles"] as const;

/** Whoever has anything hidden from them reads the log only by a rule, and not for want of one. */
export function aclsForLog(acls: ACLs | undefined, principal: string | undefined): ACLs | undefined {
  const seesAll = VIEWS.every((action) => {
    const named = (acls?.[action] ?? []).flatMap(
      (rule) => ("users" in rule ? rule.users : rule.roles).values ?? [],
    );
    // No object stands for all those that no rule names.
    return [undefined, ...named].every((object) => allows(acls, principal, { action, object }));
  });
  return seesAll ? acls : { ...acls, permissive: false };
}
