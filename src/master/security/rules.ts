/**
 * What guards each route and each operator call. The master does not start with a route that is missing here,
 * nor compile with a call that is. Two more guards stand behind these: the core judges every command
 * (`refusalOfCommand`), and every read of the cluster is filtered (`Snapshot`).
 */
import type { Need } from "../../cluster/index.js";
import type { Call_Type } from "../../wire/generated/master.js";

/** Each is switched on by the `--authenticate_http_…` flag of its name. */
type Realm = "readonly" | "readwrite" | "frameworks";

export interface Rule {
  /** Whether it changes anything, and so must not come from a foreign web page. */
  readonly changes: boolean;
  readonly need?: Need;
}

export interface RouteRule extends Omit<Rule, "changes"> {
  /** A public route is for every trusted or authenticated caller, and an open one for anyone at all. */
  readonly realm: Realm | "public" | "open";
  changes(method: string, query: URLSearchParams): boolean;
}

const never = () => false;
export const PUBLIC: RouteRule = { realm: "public", changes: never };
const READONLY: RouteRule = { realm: "readonly", changes: never };
const READWRITE: RouteRule = { realm: "readwrite", changes: (method) => method !== "GET" };

const FLAGS: Need = { action: "view_flags" };
const LOG: Need = { action: "access_mesos_logs" };
const endpoint = (path: string): Need => ({ action: "get_endpoints", object: path });

export const ROUTE_RULES: ReadonlyMap<string, RouteRule> = new Map(
  Object.entries<RouteRule>({
    "/": PUBLIC,
    "/app": PUBLIC,
    "/assets": PUBLIC,
    "/console": PUBLIC,
    "/console/icon.svg": PUBLIC,
    "/console/main.css": PUBLIC,
    "/console/main.js": PUBLIC,
    "/health": { realm: "open", changes: never },
    "/help": PUBLIC,
    "/holdfast/sign-out": { realm: "open", changes: never },
    "/redirect": PUBLIC,
    "/system/stats.json": PUBLIC,
    "/version": PUBLIC,

    "/frameworks": READONLY,
    "/holdfast/agents": READONLY,
    "/holdfast/awaited": READONLY,
    "/holdfast/files": READONLY,
    "/holdfast/frameworks": READONLY,
    "/holdfast/held": READONLY,
    "/holdfast/history": READONLY,
    // It also needs `access_sandboxes`, for the user of the task that it finds.
    "/holdfast/logs": READONLY,
    "/holdfast/maintenance": READONLY,
    "/holdfast/overview": READONLY,
    "/holdfast/removals": READONLY,
    "/holdfast/reservations": READONLY,
    "/holdfast/tasks": READONLY,
    "/holdfast/usage": READONLY,
    "/holdfast/viewer": READONLY,
    "/holdfast/why": READONLY,
    "/maintenance/status": READONLY,
    "/roles": READONLY,
    "/slaves": READONLY,
    "/state": READONLY,
    "/state-summary": READONLY,
    "/tasks": READONLY,
    "/flags": { ...READONLY, need: FLAGS },
    "/files/browse": { ...READONLY, need: LOG },
    "/files/download": { ...READONLY, need: LOG },
    "/files/read": { ...READONLY, need: LOG },
    "/files/debug": { ...READONLY, need: endpoint("/files/debug") },
    "/metrics": { ...READONLY, need: endpoint("/metrics/snapshot") },
    "/metrics/snapshot": { ...READONLY, need: endpoint("/metrics/snapshot") },

    "/create-volumes": READWRITE,
    "/destroy-volumes": READWRITE,
    "/holdfast/hand-over": READWRITE,
    "/holdfast/held/carry-out": READWRITE,
    "/holdfast/held/discard": READWRITE,
    "/holdfast/maintenance/amend": READWRITE,
    "/holdfast/sign-in": READWRITE,
    "/holdfast/tasks/kill": READWRITE,
    "/holdfast/tombstones/drop": READWRITE,
    "/machine/down": READWRITE,
    "/machine/up": READWRITE,
    "/maintenance/schedule": READWRITE,
    "/quota": READWRITE,
    "/reserve": READWRITE,
    "/teardown": READWRITE,
    "/unreserve": READWRITE,
    "/weights": READWRITE,
    "/logging/toggle": {
      realm: "readwrite",
      changes: (_method, query) => query.has("level"),
      need: endpoint("/logging/toggle"),
    },

    // Each call has a rule of its own.
    "/api/v1": { realm: "readwrite", changes: never },
    "/api/v1/scheduler": { realm: "frameworks", changes: () => true },
  }),
);

const READ: Rule = { changes: false };
const COMMAND: Rule = { changes: true };

export const CALL_RULES: Readonly<Record<Call_Type, Rule>> = {
  UNKNOWN: READ,
  GET_AGENTS: READ,
  GET_EXECUTORS: READ,
  GET_FRAMEWORKS: READ,
  GET_HEALTH: READ,
  GET_LOGGING_LEVEL: READ,
  GET_MAINTENANCE_SCHEDULE: READ,
  GET_MAINTENANCE_STATUS: READ,
  GET_MASTER: READ,
  GET_METRICS: READ,
  GET_OPERATIONS: READ,
  GET_QUOTA: READ,
  GET_ROLES: READ,
  GET_STATE: READ,
  GET_TASKS: READ,
  GET_VERSION: READ,
  GET_WEIGHTS: READ,
  SUBSCRIBE: READ,
  GET_FLAGS: { ...READ, need: FLAGS },
  LIST_FILES: { ...READ, need: LOG },
  READ_FILE: { ...READ, need: LOG },
  READ_LOG: { ...READ, need: LOG },

  SET_LOGGING_LEVEL: { changes: true, need: { action: "set_log_level" } },
  CREATE_VOLUMES: COMMAND,
  DEACTIVATE_AGENT: COMMAND,
  DESTROY_VOLUMES: COMMAND,
  DRAIN_AGENT: COMMAND,
  GROW_VOLUME: COMMAND,
  MARK_AGENT_GONE: COMMAND,
  REACTIVATE_AGENT: COMMAND,
  REMOVE_QUOTA: COMMAND,
  RESERVE_RESOURCES: COMMAND,
  SET_QUOTA: COMMAND,
  SHRINK_VOLUME: COMMAND,
  START_MAINTENANCE: COMMAND,
  STOP_MAINTENANCE: COMMAND,
  TEARDOWN: COMMAND,
  UNRESERVE_RESOURCES: COMMAND,
  UPDATE_MAINTENANCE_SCHEDULE: COMMAND,
  UPDATE_QUOTA: COMMAND,
  UPDATE_WEIGHTS: COMMAND,
};

export function requireRules(paths: Iterable<string>): void {
  for (const path of paths) {
    if (!ROUTE_RULES.has(path)) throw new Error(`The route ${path} has no entry in ROUTE_RULES. Add one.`);
  }
}
