/** Reads `--acls`. Mesos skips what it does not recognise, so one misspelt name can let everyone in. This refuses it. */
import { OBJECT_FIELDS } from "../../cluster/index.js";
import { closest } from "../../flags/suggest.js";
import { json } from "../../flags/values.js";
import { ACLs } from "../../wire/generated/acls.js";
import { fromJsonValue } from "../../wire/json.js";
import type { EnumType, MessageType } from "../../wire/schema.js";

/** Lists that Mesos once had and now skips, each with its successor. Its own examples still show some. */
const RETIRED_LISTS: ReadonlyMap<string, string> = new Map([
  ["get_weights", "view_roles"],
  ["receive_offers", "register_frameworks"],
  ["shutdown_frameworks", "teardown_frameworks"],
  ["set_quotas", "update_quotas"],
  ["remove_quotas", "update_quotas"],
  ...["launch", "kill", "wait", "remove"].map(
    (verb) => [`${verb}_standalone_container`, `${verb}_standalone_containers`] as const,
  ),
  ["modify_resource_provider_config", "modify_resource_provider_configs"],
]);

/** The same for the fields of a rule. Their successors are required, so one that is left over changes nothing. */
const RETIRED_FIELDS = ["user", "agent", "resources", "volume_types", "quota_principals"];

/** JSON has no comments, so people write members such as these. */
const COMMENT = /^(#|\/\/|_*(comment|description|note)s?\d*$)/i;

/** What `get_endpoints` may name. Three are an agent's, so that one file can serve both. */
const GUARDED_PATHS = [
  "/files/debug",
  "/logging/toggle",
  "/metrics/snapshot",
  "/containers",
  "/containerizer/debug",
  "/monitor/statistics",
];

/** Kinds of object that a request never names, so that a rule with `values` would cover nothing. */
const UNNAMED_OBJECTS: ReadonlySet<string> = new Set(["agents", "flags", "level", "logs", "machines"]);

export interface AclFile extends ACLs {
  /** For the log: what the file has that does nothing. */
  readonly notices: readonly string[];
}

export const aclFile = json((parsed): AclFile => {
  if (!isObject(parsed)) throw new Error('expected an object, such as {"permissive": false}');
  const notices: string[] = [];
  checkNames(ACLs, parsed, "", notices);
  const acls = fromJsonValue(ACLs, parsed);
  checkPaths(acls);
  return { ...acls, notices: [...notices, ...checkUnnamedObjects(acls)] };
});

function checkNames(type: MessageType | EnumType, value: unknown, place: string, notices: string[]): void {
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) checkNames(type, item, `${place}[${index}]`, notices);
  } else if (type.kind === "enum") {
    if (typeof value === "string" && !type.numbers.has(value))
      throw new Error(`'${place}' must be one of ${[...type.numbers.keys()].join(", ")}, in capitals`);
  } else if (isObject(value)) {
    for (const [name, member] of Object.entries(value)) {
      const field = type.fields.find((each) => each.name === name);
      const inner = place === "" ? name : `${place}.${name}`;
      // Mesos's guide has this rule, and Mesos skips the type.
      if (name === "type" && member === "admin" && !("values" in value)) {
        notices.push(`'${inner}' in --acls covers nobody, as in Mesos. Write "values": ["admin"].`);
        Reflect.deleteProperty(value, name);
      } else if (typeof field?.type === "object") checkNames(field.type, member, inner, notices);
      else if (field && [member].flat().some(isPadded))
        throw new Error(`'${inner}' has a name with space around it. Remove the space`);
      else if (!field && !COMMENT.test(name)) notices.push(noticeOfRetired(type, value, name, inner));
    }
  }
}

/** Throws if Mesos never had the name there. */
function noticeOfRetired(type: MessageType, holder: object, name: string, place: string): string {
  const notice = `'${place}' in --acls has no effect, as in Mesos.`;
  const successor = type === ACLs && RETIRED_LISTS.get(name);
  if (successor) return `${notice} Move its rules to '${successor}'.`;
  const isWholeRule = "principals" in holder && type.fields.every((field) => field.name in holder);
  if (isWholeRule && RETIRED_FIELDS.includes(name)) return notice;
  throw new Error(`'${place}' is not a name that ACLs have. ${cureFor(name, type)}`);
}

function cureFor(name: string, { fields }: MessageType): string {
  const known = fields.map((field) => field.name);
  const meant = closest(name, known);
  if (meant !== undefined) return `Did you mean '${meant}'?`;
  return known.length === 2 ? `Use '${known.join("' and '")}'` : "Remove it";
}

function checkPaths({ get_endpoints: rules = [] }: ACLs): void {
  for (const [index, { paths }] of rules.entries()) {
    const named = (paths.type ?? "SOME") === "SOME" ? paths.values : [];
    const stray = named?.find((path) => !GUARDED_PATHS.includes(path));
    if (stray === undefined) continue;
    const choice = GUARDED_PATHS.join(", ");
    throw new Error(
      `'get_endpoints[${index}].paths' has ${JSON.stringify(stray)}. It can guard only ${choice}`,
    );
  }
}

/** Mesos refuses such a rule in every list but one, and there it never applies. */
function checkUnnamedObjects(acls: ACLs): string[] {
  const notices: string[] = [];
  for (const [action, field] of Object.entries(OBJECT_FIELDS)) {
    if (!UNNAMED_OBJECTS.has(field)) continue;
    const rules: readonly object[] = acls[action as keyof typeof OBJECT_FIELDS] ?? [];
    const index = rules.findIndex((rule) => (Reflect.get(rule, field).type ?? "SOME") === "SOME");
    if (index === -1) continue;
    const problem = `'${action}[${index}].${field}' cannot list values. Give it the type ANY or NONE`;
    if (action !== "mark_agents_gone") throw new Error(problem);
    notices.push(`A rule in --acls has no effect, as in Mesos: ${problem}.`);
  }
  return notices;
}

function isPadded(value: unknown): boolean {
  return typeof value === "string" && value !== value.trim();
}

function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
