import { agentIdOf, frameworkIdOf, type OperatorCommand } from "../../../cluster/index.js";
import type { Duration } from "../../../wire/generated/google.js";
import type {
  Response as Answer,
  Call,
  Call_Type,
  Response_GetMetrics,
} from "../../../wire/generated/master.js";
import type { AgentID, DurationInfo, Offer_Operation } from "../../../wire/generated/mesos.js";
import type { MasterContext } from "../../context.js";
import { HttpError } from "../../http/exchange.js";
import { mesosMetrics } from "../../metrics/formats.js";
import { scrape } from "../../metrics/scrape.js";
import { LOG_NAME, readServedFile, servedFile } from "../log-file.js";
import { LazyList, type Members, Pieces } from "../output/pieces.js";
import { VERSION_INFO } from "../version.js";
import { quotaStatus, roleMessage } from "../view/roles.js";
import type { Author, Read } from "../visit.js";
import { getAgents, getExecutors, getFrameworks, getOperations, getState, getTasks } from "./state.js";

/** What a call's handler works with. */
export interface CallScope {
  readonly master: MasterContext;
  author(): Author;
  argumentsOf<Name extends keyof Call>(name: Name): NonNullable<Call[Name]>;
  /** For an answer that is small, and needs nothing of the cluster. */
  answer(answer: Answer): Response;
  /** For a call that has no answer, and does not change the cluster. */
  done(): Response;
  read<View>(read: Read<View, Members<Answer>>): Promise<Response>;
  command(command: OperatorCommand): Promise<Response>;
  subscribe(): Promise<Response>;
}

/** A call that is not listed gets 501. */
export const CALLS: { readonly [Type in Call_Type]?: (scope: CallScope) => Response | Promise<Response> } = {
  GET_HEALTH: ({ answer }) => answer({ type: "GET_HEALTH", get_health: { healthy: true } }),

  GET_VERSION: ({ answer }) => answer({ type: "GET_VERSION", get_version: { version_info: VERSION_INFO } }),

  GET_MASTER: ({ answer, master: { info, startedMs, electedMs } }) =>
    answer({
      type: "GET_MASTER",
      get_master: { master_info: info, start_time: startedMs / 1000, elected_time: electedMs / 1000 },
    }),

  GET_METRICS: ({ read, master }) =>
    read(
      scrape(
        master,
        (families): Members<Answer> => ({
          type: "GET_METRICS",
          get_metrics: new Pieces<Response_GetMetrics>({ metrics: new LazyList(mesosMetrics(families)) }),
        }),
      ),
    ),

  GET_STATE: ({ read }) =>
    read({
      take: (snapshot) => snapshot.cluster(),
      show: (cluster, pacer) => ({ type: "GET_STATE", get_state: getState(cluster, pacer) }),
    }),

  GET_AGENTS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.agents(),
      show: (agents, pacer) => ({ type: "GET_AGENTS", get_agents: getAgents(agents, pacer) }),
    }),

  GET_FRAMEWORKS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.frameworks(),
      show: (frameworks, pacer) => ({
        type: "GET_FRAMEWORKS",
        get_frameworks: getFrameworks(frameworks, pacer),
      }),
    }),

  GET_EXECUTORS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.frameworks(),
      show: (frameworks) => ({ type: "GET_EXECUTORS", get_executors: getExecutors(frameworks) }),
    }),

  GET_TASKS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.frameworks(),
      show: (frameworks) => ({ type: "GET_TASKS", get_tasks: getTasks(frameworks) }),
    }),

  GET_OPERATIONS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.operations(),
      show: (operations) => ({ type: "GET_OPERATIONS", get_operations: getOperations(operations) }),
    }),

  GET_ROLES: ({ read }) =>
    read({
      take: (snapshot) => snapshot.roles(),
      show: (roles) => ({ type: "GET_ROLES", get_roles: { roles: roles.map(roleMessage) } }),
    }),

  GET_WEIGHTS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.weights(),
      show: (weights) => ({ type: "GET_WEIGHTS", get_weights: { weight_infos: weights } }),
    }),

  GET_QUOTA: ({ read }) =>
    read({
      take: (snapshot) => snapshot.quotas(),
      show: (quotas) => ({ type: "GET_QUOTA", get_quota: { status: quotaStatus(quotas) } }),
    }),

  UPDATE_WEIGHTS: ({ command, argumentsOf }) =>
    command({ type: "updateWeights", weights: argumentsOf("update_weights").weight_infos ?? [] }),

  UPDATE_QUOTA: ({ command, argumentsOf }) => {
    const { quota_configs: configs = [], force = false } = argumentsOf("update_quota");
    return command({ type: "updateQuota", configs, force });
  },

  SET_QUOTA: ({ command, argumentsOf }) =>
    command({ type: "createQuota", request: argumentsOf("set_quota").quota_request }),

  REMOVE_QUOTA: ({ command, argumentsOf }) =>
    command({ type: "removeQuota", role: argumentsOf("remove_quota").role }),

  TEARDOWN: ({ command, argumentsOf }) =>
    command({ type: "teardown", frameworkId: frameworkIdOf(argumentsOf("teardown").framework_id) }),

  SUBSCRIBE: ({ subscribe }) => subscribe(),

  GET_FLAGS: ({ answer, master }) => {
    const flags = Object.entries(master.config.flags).map(([name, value]) => ({ name, value }));
    return answer({ type: "GET_FLAGS", get_flags: { flags } });
  },

  GET_LOGGING_LEVEL: ({ answer, master }) =>
    answer({ type: "GET_LOGGING_LEVEL", get_logging_level: { level: master.verbosity.level } }),

  SET_LOGGING_LEVEL: ({ done, master, author, argumentsOf }) => {
    const { level, duration } = argumentsOf("set_logging_level");
    master.verbosity.setFor(level, Number(duration.nanoseconds) / 1e6, author());
    return done();
  },

  // What is served is a file, and Mesos lists nothing for one.
  LIST_FILES: ({ answer, master, argumentsOf }) => {
    servedFile(master.config, argumentsOf("list_files").path);
    return answer({ type: "LIST_FILES", list_files: {} });
  },

  READ_FILE: async ({ answer, master, argumentsOf }) => {
    const { path, offset, length = Number.POSITIVE_INFINITY } = argumentsOf("read_file");
    const read_file = await readServedFile(master.config, path, Number(offset), Number(length));
    return answer({ type: "READ_FILE", read_file });
  },

  READ_LOG: async ({ answer, master, argumentsOf }) => {
    const { offset = 0, length = Number.POSITIVE_INFINITY } = argumentsOf("read_log");
    const read_log = await readServedFile(master.config, LOG_NAME, Number(offset), Number(length));
    return answer({ type: "READ_LOG", read_log });
  },
  RESERVE_RESOURCES: (scope) => {
    const { agent_id, resources, source } = scope.argumentsOf("reserve_resources");
    return operate(scope, agent_id, { type: "RESERVE", reserve: { resources, source } });
  },

  UNRESERVE_RESOURCES: (scope) => {
    const { agent_id, resources } = scope.argumentsOf("unreserve_resources");
    return operate(scope, agent_id, { type: "UNRESERVE", unreserve: { resources } });
  },

  CREATE_VOLUMES: (scope) => {
    const { agent_id, volumes } = scope.argumentsOf("create_volumes");
    return operate(scope, agent_id, { type: "CREATE", create: { volumes } });
  },

  DESTROY_VOLUMES: (scope) => {
    const { agent_id, volumes } = scope.argumentsOf("destroy_volumes");
    return operate(scope, agent_id, { type: "DESTROY", destroy: { volumes } });
  },

  GROW_VOLUME: (scope) => {
    const { agent_id, volume, addition } = scope.argumentsOf("grow_volume");
    return operate(scope, agent_id, { type: "GROW_VOLUME", grow_volume: { volume, addition } });
  },

  SHRINK_VOLUME: (scope) => {
    const { agent_id, volume, subtract } = scope.argumentsOf("shrink_volume");
    return operate(scope, agent_id, { type: "SHRINK_VOLUME", shrink_volume: { volume, subtract } });
  },

  GET_MAINTENANCE_SCHEDULE: ({ read }) =>
    read({
      take: (snapshot) => snapshot.maintenanceSchedule(),
      show: (schedule) => ({ type: "GET_MAINTENANCE_SCHEDULE", get_maintenance_schedule: { schedule } }),
    }),

  GET_MAINTENANCE_STATUS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.maintenanceStatus(),
      show: (status) => ({ type: "GET_MAINTENANCE_STATUS", get_maintenance_status: { status } }),
    }),

  UPDATE_MAINTENANCE_SCHEDULE: ({ command, argumentsOf }) =>
    command({ type: "updateSchedule", schedule: argumentsOf("update_maintenance_schedule").schedule }),

  START_MAINTENANCE: ({ command, argumentsOf }) =>
    command({ type: "machinesDown", machines: argumentsOf("start_maintenance").machines ?? [] }),

  STOP_MAINTENANCE: ({ command, argumentsOf }) =>
    command({ type: "machinesUp", machines: argumentsOf("stop_maintenance").machines ?? [] }),

  DRAIN_AGENT: ({ command, argumentsOf }) => {
    const { agent_id, max_grace_period: grace, mark_gone = false } = argumentsOf("drain_agent");
    const config = {
      max_grace_period: grace && durationInfo("drain_agent.max_grace_period", grace),
      mark_gone,
    };
    return command({ type: "drainAgent", agentId: agentIdOf(agent_id), config });
  },

  DEACTIVATE_AGENT: ({ command, argumentsOf }) =>
    command({ type: "deactivateAgent", agentId: agentIdOf(argumentsOf("deactivate_agent").agent_id) }),

  REACTIVATE_AGENT: ({ command, argumentsOf }) =>
    command({ type: "reactivateAgent", agentId: agentIdOf(argumentsOf("reactivate_agent").agent_id) }),

  MARK_AGENT_GONE: ({ command, argumentsOf }) =>
    command({ type: "markAgentGone", agentId: agentIdOf(argumentsOf("mark_agent_gone").agent_id) }),
};

function operate({ command }: CallScope, agentId: AgentID | undefined, operation: Offer_Operation) {
  if (!agentId) throw new HttpError(400, "'agent_id' must be set. /slaves lists the agents.");
  return command({ type: "operate", agentId: agentIdOf(agentId), operation });
}

function durationInfo(field: string, { seconds = 0, nanos = 0 }: Duration): DurationInfo {
  const nanoseconds = BigInt(seconds) * 1_000_000_000n + BigInt(nanos);
  if (nanoseconds === BigInt.asIntN(64, nanoseconds)) return { nanoseconds };
  throw new HttpError(400, `'${field}' must be under 292 years.`);
}
