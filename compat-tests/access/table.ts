/** Every route and operator call, with what guards it. The rows run in order, and each may rely on those before. */
import type { Action } from "../../src/cluster/access/acls.js";
import type { Request } from "../support/http.js";
import { scalar } from "../support/scheduler.js";
import { ALLOWED, call, MACHINE, post, SCHEDULE, type Scene } from "./scene.js";

export interface Row {
  readonly request: Request;
  /** The realm that asks nobody to authenticate. Without one, the route is public. */
  readonly realm?: "readonly" | "readwrite" | "scheduler";
  /** What the allowed principal gets. 200 unless given. */
  readonly status?: number;
  /** A principal that lacks one of these gets 403. */
  readonly needs?: readonly Action[];
  /** A text that the allowed principal is shown, and one that lacks the action is not. */
  readonly hides?: Partial<Record<Action, string>>;
  /** A principal that lacks one of these gets 404, as if there were no such thing. */
  readonly conceals?: readonly Action[];
  /** A foreign web page gets 403. */
  readonly changes?: boolean;
}

const FRAMEWORKS = { view_frameworks: "the-framework" };
const TASKS = { view_frameworks: "the-task", view_tasks: "the-task" };
const EXECUTORS = { view_frameworks: "the-executor", view_executors: '"serve"' };
const WORK = { ...TASKS, ...EXECUTORS, ...FRAMEWORKS };
const ROLES = { view_roles: "the-role" };
const METRICS = { ...FRAMEWORKS, view_roles: "allocator/mesos/roles/the-role", get_quotas: "cpus/limit" };
const LOG = "/master/log";

const readonly = (path: string, rest?: Partial<Row>): Row => ({
  request: { path },
  realm: "readonly",
  ...rest,
});
const readwrite = (request: Request, rest?: Partial<Row>): Row => ({ request, realm: "readwrite", ...rest });
const change = (request: Request, action: Action, status = 200): Row =>
  readwrite(request, { needs: [action], changes: true, status });

export function rowsFor(scene: Scene): Row[] {
  return [
    ...readingRoutes(),
    ...reports(scene),
    ...readingCalls(),
    ...operations(scene),
    ...changingRoutes(scene),
    ...changingCalls(scene),
    // The last, since it shuts the settings.
    {
      ...change({ path: "/holdfast/hand-over", body: "" }, "update_quotas"),
      needs: ["update_quotas", "get_quotas", "view_roles"],
    },
  ];
}

function readingRoutes(): Row[] {
  return [
    ...[
      "/",
      "/console",
      "/help",
      "/system/stats.json",
      "/console/main.js",
      "/console/main.css",
      "/console/icon.svg",
    ].map((path) => ({
      request: { path },
    })),
    ...["/app", "/assets"].map((path) => ({ request: { path }, status: 404 })),
    { request: { path: "/health" } },
    { request: { path: "/version" } },
    { request: { path: "/redirect" }, status: 307 },
    readonly("/state", {
      hides: { ...WORK, view_flags: "work_dir", view_roles: '"reserved_resources":{"the-role"' },
    }),
    readonly("/state-summary", { hides: { ...FRAMEWORKS, view_roles: '"reserved_resources":{"the-role"' } }),
    readonly("/frameworks", { hides: WORK }),
    readonly("/tasks", { hides: TASKS }),
    readonly("/slaves", { hides: ROLES }),
    readonly("/roles", { hides: { ...ROLES, get_quotas: '"limit":{"cpus"' } }),
    readonly("/maintenance/status", { hides: { get_maintenance_statuses: "the-machine" } }),
    readonly("/holdfast/removals", {
      hides: { view_frameworks: "leaving", view_tasks: "leaving-task", view_executors: "leaving-executor" },
    }),
    readonly("/flags", { needs: ["view_flags"] }),
    readonly("/metrics", {
      needs: ["get_endpoints"],
      hides: {
        ...FRAMEWORKS,
        view_roles: 'role_dominant_share{role="the-role"',
        get_quotas: "role_quota_limit{",
      },
    }),
    readonly("/metrics/snapshot", { needs: ["get_endpoints"], hides: METRICS }),
    readonly("/files/debug", { needs: ["get_endpoints"] }),
    readonly(`/files/browse?path=${LOG}`, { needs: ["access_mesos_logs"] }),
    readonly(`/files/read?path=${LOG}&offset=0`, { needs: ["access_mesos_logs"] }),
    readonly(`/files/download?path=${LOG}`, { needs: ["access_mesos_logs"] }),
    readwrite({ path: "/weights" }, { hides: ROLES }),
    readwrite({ path: "/quota" }, { hides: { get_quotas: "the-role" } }),
    readwrite({ path: "/maintenance/schedule" }, { hides: { get_maintenance_schedules: "the-machine" } }),
    readwrite({ path: "/logging/toggle" }, { needs: ["get_endpoints"] }),
  ];
}

function reports({ frameworkId }: Scene): Row[] {
  const task = `framework_id=${frameworkId.value}&task_id=the-task`;
  return [
    readonly("/holdfast/overview", { hides: { view_frameworks: "REMOVING", view_tasks: "TASK_RUNNING" } }),
    readonly("/holdfast/agents", {
      hides: { view_frameworks: '"live_tasks":2', view_tasks: '"live_tasks":2' },
    }),
    readonly("/holdfast/frameworks", { hides: { ...FRAMEWORKS, view_tasks: '"live_tasks":1' } }),
    readonly("/holdfast/tasks", { hides: TASKS }),
    readonly("/holdfast/awaited", { hides: { view_frameworks: "leaving", view_tasks: '"tasks":1' } }),
    readonly("/holdfast/held"),
    readonly("/holdfast/history", {
      hides: {
        ...TASKS,
        ...FRAMEWORKS,
        get_quotas: "quota of the-role",
        view_roles: "weight of the-role",
        get_maintenance_schedules: "the-machine",
      },
    }),
    readonly("/holdfast/maintenance", {
      hides: { get_maintenance_schedules: "the-machine", get_maintenance_statuses: "is_down" },
    }),
    readonly("/holdfast/usage"),
    readonly(`/holdfast/viewer?framework_id=${frameworkId.value}`, {
      hides: {
        drain_agents: '"drain"',
        teardown_frameworks: '"teardown"',
        view_frameworks: "teardown",
        view_tasks: '"hidden":[]',
      },
    }),
    readwrite({ path: "/holdfast/sign-in" }),
    readonly(`/holdfast/reservations?framework_id=${frameworkId.value}`, {
      hides: ROLES,
      conceals: ["view_frameworks"],
    }),
    readonly(`/holdfast/why?framework_id=${frameworkId.value}`, { conceals: ["view_frameworks"] }),
    ...["logs", "files"].map((name) =>
      readonly(`/holdfast/${name}?${task}`, {
        needs: ["access_sandboxes"],
        conceals: ["view_frameworks", "view_tasks"],
      }),
    ),
  ];
}

function readingCalls(): Row[] {
  return [
    readwrite(call("UNKNOWN"), { status: 501 }),
    ...["GET_HEALTH", "GET_VERSION", "GET_MASTER", "GET_LOGGING_LEVEL"].map((type) => readwrite(call(type))),
    readwrite(call("GET_METRICS", {}), { hides: METRICS }),
    readwrite(call("GET_STATE"), { hides: WORK }),
    readwrite(call("SUBSCRIBE"), { hides: WORK }),
    readwrite(call("GET_FRAMEWORKS"), { hides: FRAMEWORKS }),
    readwrite(call("GET_TASKS"), { hides: TASKS }),
    readwrite(call("GET_EXECUTORS"), { hides: EXECUTORS }),
    readwrite(call("GET_AGENTS"), { hides: ROLES }),
    readwrite(call("GET_ROLES"), { hides: ROLES }),
    readwrite(call("GET_WEIGHTS"), { hides: ROLES }),
    readwrite(call("GET_QUOTA"), { hides: { get_quotas: "the-role" } }),
    readwrite(call("GET_MAINTENANCE_SCHEDULE"), { hides: { get_maintenance_schedules: "the-machine" } }),
    readwrite(call("GET_MAINTENANCE_STATUS"), { hides: { get_maintenance_statuses: "the-machine" } }),
    readwrite(call("GET_FLAGS"), { needs: ["view_flags"] }),
    readwrite(call("LIST_FILES", { path: LOG }), { needs: ["access_mesos_logs"] }),
    readwrite(call("READ_LOG", {}), { needs: ["access_mesos_logs"] }),
    readwrite(call("READ_FILE", { path: LOG, offset: 0 }), { needs: ["access_mesos_logs"] }),
  ];
}

function operations({ agentId: agent_id }: Scene): Row[] {
  const reservations = [{ type: "DYNAMIC", role: "db", principal: ALLOWED }];
  const disk = (sizeMb: number) => ({ ...scalar("disk", sizeMb), reservations });
  const volume = (sizeMb: number) => ({
    ...disk(sizeMb),
    disk: { persistence: { id: "v", principal: ALLOWED }, volume: { container_path: "data", mode: "RW" } },
  });
  const [resources, volumes] = [[disk(100)], [volume(10)]];
  const form = (path: string, name: string, list: object[]) => ({
    path,
    body: String(new URLSearchParams({ slaveId: agent_id.value, [name]: JSON.stringify(list) })),
  });
  return [
    change(call("RESERVE_RESOURCES", { agent_id, resources }), "reserve_resources", 202),
    change(call("CREATE_VOLUMES", { agent_id, volumes }), "create_volumes", 202),
    readwrite(call("GET_OPERATIONS"), { hides: { view_roles: '"db"' } }),
    change(call("GROW_VOLUME", { agent_id, volume: volume(10), addition: disk(5) }), "resize_volumes", 202),
    change(
      call("SHRINK_VOLUME", { agent_id, volume: volume(15), subtract: { value: 5 } }),
      "resize_volumes",
      202,
    ),
    change(call("DESTROY_VOLUMES", { agent_id, volumes }), "destroy_volumes", 202),
    change(call("UNRESERVE_RESOURCES", { agent_id, resources }), "unreserve_resources", 202),
    change(form("/reserve", "resources", resources), "reserve_resources", 202),
    change(form("/create-volumes", "volumes", volumes), "create_volumes", 202),
    change(form("/destroy-volumes", "volumes", volumes), "destroy_volumes", 202),
    change(form("/unreserve", "resources", resources), "unreserve_resources", 202),
  ];
}

const QUOTA = { role: "web", guarantee: [scalar("cpus", 1)] };
const WEIGHTS = [{ role: "web", weight: 3 }];

function changingRoutes({ frameworkId, spareFrameworkIds: [spare] }: Scene): Row[] {
  return [
    change({ ...post("/weights", WEIGHTS), method: "PUT" }, "update_weights"),
    change(post("/quota", QUOTA), "update_quotas"),
    change({ path: "/quota/web", method: "DELETE" }, "update_quotas"),
    change(post("/machine/down", [MACHINE]), "start_maintenances"),
    change(post("/machine/up", [MACHINE]), "stop_maintenances"),
    change(post("/maintenance/schedule", SCHEDULE), "update_maintenance_schedules"),
    change(post("/holdfast/maintenance/amend", SCHEDULE.windows[0]), "update_maintenance_schedules"),
    change({ path: "/logging/toggle?level=1&duration=1ms" }, "get_endpoints"),
    ...["carry-out", "discard"].map((decision) =>
      change(
        { path: `/holdfast/held/${decision}`, body: `kind=teardown&frameworkId=${frameworkId.value}` },
        "teardown_frameworks",
        404,
      ),
    ),
    {
      ...change(
        { path: "/holdfast/tasks/kill", body: `frameworkId=${frameworkId.value}&taskId=the-task` },
        "teardown_frameworks",
        202,
      ),
      conceals: ["view_frameworks", "view_tasks"],
    },
    change({ path: "/master/teardown", body: `frameworkId=${spare?.value}` }, "teardown_frameworks"),
    {
      ...change(
        { path: "/holdfast/tombstones/drop", body: `frameworkId=${spare?.value}` },
        "teardown_frameworks",
      ),
      conceals: ["view_frameworks"],
    },
  ];
}

function changingCalls({ agentId: agent_id, spareFrameworkIds: [, framework_id] }: Scene): Row[] {
  return [
    change(call("UPDATE_WEIGHTS", { weight_infos: WEIGHTS }), "update_weights"),
    change(call("SET_QUOTA", { quota_request: QUOTA }), "update_quotas"),
    change(call("REMOVE_QUOTA", { role: "web" }), "update_quotas"),
    change(call("UPDATE_QUOTA", { quota_configs: [{ role: "web" }] }), "update_quotas"),
    change(call("START_MAINTENANCE", { machines: [MACHINE] }), "start_maintenances"),
    change(call("STOP_MAINTENANCE", { machines: [MACHINE] }), "stop_maintenances"),
    change(call("UPDATE_MAINTENANCE_SCHEDULE", { schedule: {} }), "update_maintenance_schedules"),
    change(call("SET_LOGGING_LEVEL", { level: 1, duration: { nanoseconds: 1 } }), "set_log_level"),
    change(call("TEARDOWN", { framework_id }), "teardown_frameworks"),
    change(call("DEACTIVATE_AGENT", { agent_id }), "deactivate_agents"),
    change(call("REACTIVATE_AGENT", { agent_id }), "reactivate_agents"),
    readwrite(call("DRAIN_AGENT", { agent_id, mark_gone: true }), {
      needs: ["drain_agents", "mark_agents_gone"],
      changes: true,
    }),
    change(call("MARK_AGENT_GONE", { agent_id }), "mark_agents_gone"),
    {
      request: post("/api/v1/scheduler", {
        type: "SUBSCRIBE",
        subscribe: { framework_info: { name: "late", user: "alice" } },
      }),
      realm: "scheduler",
      hides: { register_frameworks: "SUBSCRIBED" },
      changes: true,
    },
  ];
}
