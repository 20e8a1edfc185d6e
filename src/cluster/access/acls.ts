/** Mesos's access control lists, and how a request is matched against them. */

import type { ACL_Entity, ACLs } from "../../wire/generated/acls.js";
import { type Problem, quote } from "../validation/problem.js";

type ListName = Exclude<keyof ACLs, "permissive">;
type ObjectField<Name extends ListName> = Exclude<keyof NonNullable<ACLs[Name]>[number], "principals">;

/** Each list that a master acts on, with the field of a rule that names its objects. The rest are for agents. */
export const OBJECT_FIELDS = {
  access_mesos_logs: "logs",
  access_sandboxes: "users",
  create_block_disks: "roles",
  create_mount_disks: "roles",
  create_volumes: "roles",
  deactivate_agents: "agents",
  destroy_block_disks: "roles",
  destroy_mount_disks: "roles",
  destroy_raw_disks: "roles",
  destroy_volumes: "creator_principals",
  drain_agents: "agents",
  get_endpoints: "paths",
  get_maintenance_schedules: "machines",
  get_maintenance_statuses: "machines",
  get_quotas: "roles",
  mark_agents_gone: "agents",
  reactivate_agents: "agents",
  register_agents: "agents",
  register_frameworks: "roles",
  reserve_resources: "roles",
  resize_volumes: "roles",
  run_tasks: "users",
  set_log_level: "level",
  start_maintenances: "machines",
  stop_maintenances: "machines",
  teardown_frameworks: "framework_principals",
  unreserve_resources: "reserver_principals",
  update_maintenance_schedules: "machines",
  update_quotas: "roles",
  update_weights: "roles",
  view_executors: "users",
  view_flags: "flags",
  view_frameworks: "users",
  view_roles: "roles",
  view_tasks: "users",
} as const satisfies { [Name in ListName]?: ObjectField<Name> };

export type Action = keyof typeof OBJECT_FIELDS;

/** One permission. Without an object it asks for all of them, which only a rule about ANY gives. */
export interface Need {
  readonly action: Action;
  readonly object?: string;
}

type Rule = Readonly<Partial<Record<"principals" | (typeof OBJECT_FIELDS)[Action], ACL_Entity>>>;

/**
 * The first rule that covers both the principal and the object decides. NONE covers everything, as ANY does,
 * and refuses it. A caller with no principal is covered only by those two.
 */
export function allows(
  acls: ACLs | undefined,
  principal: string | undefined,
  { action, object }: Need,
): boolean {
  const field = OBJECT_FIELDS[action];
  const rules: readonly Rule[] = acls?.[action] ?? [];
  const rule = rules.find(
    (each) => covers(each.principals, principal, false) && covers(each[field], object, field === "roles"),
  );
  if (!rule) return acls?.permissive ?? true;
  return rule.principals?.type !== "NONE" && rule[field]?.type !== "NONE";
}

export function objectsNamedIn(acls: ACLs | undefined, action: Action): string[] {
  const rules: readonly Rule[] = acls?.[action] ?? [];
  return rules.flatMap((rule) => rule[OBJECT_FIELDS[action]]?.values ?? []);
}

/** Among roles, `a/%` stands for every role below `a`, and not for `a` itself. */
function covers(entity: ACL_Entity | undefined, name: string | undefined, isRole: boolean): boolean {
  const { type = "SOME", values = [] } = entity ?? {};
  if (type !== "SOME") return true;
  if (name === undefined) return false;
  return values.some((value) =>
    isRole && value.endsWith("/%") ? name.startsWith(value.slice(0, -1)) : name === value,
  );
}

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
