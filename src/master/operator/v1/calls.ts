import { agentIdOf, frameworkIdOf } from "../../../cluster/index.js";
import type { Duration } from "../../../wire/generated/google.js";
import type {
  Response as Answer,
  Call,
  Call_Type,
  Response_GetMetrics,
} from "../../../wire/generated/master.js";
import type { AgentID, DurationInfo, Offer_Operation } from "../../../wire/generated/mesos.js";
import type { MediaType } from "../../../wire/media.js";
import { HttpError, respond } from "../../http/exchange.js";
import { mesosMetrics } from "../../metrics/formats.js";
import { scrape } from "../../metrics/scrape.js";
import { LOG_NAME, readServedFile, servedFile } from "../log-file.js";
import { LazyList, type Members, Pieces } from "../output/pieces.js";
import { VERSION_INFO } from "../version.js";
import { quotaStatus, roleMessage } from "../view/roles.js";
import { authorOf, type Read, type Visit } from "../visit.js";
import { getAgents, getExecutors, getFrameworks, getOperations, getState, getTasks } from "./state.js";
import { subscribe } from "./subscribe.js";

/** What a call's handler works with. An answer is given the call's `type`. */
export interface CallScope {
  readonly visit: Visit;
  readonly mediaType: MediaType;
  argumentsOf<Name extends keyof Call>(name: Name): NonNullable<Call[Name]>;
  /** For an answer that is small, and needs nothing of the cluster. */
  answer(answer: Answer): Response;
  read<View>(read: Read<View, Members<Answer>>): Promise<Response>;
}

/** A call that is not listed gets 501. */
export const CALLS: { readonly [Type in Call_Type]?: (scope: CallScope) => Response | Promise<Response> } = {
  GET_HEALTH: ({ answer }) => answer({ get_health: { healthy: true } }),

  GET_VERSION: ({ answer }) => answer({ get_version: { version_info: VERSION_INFO } }),

  GET_MASTER: ({ answer, visit }) => {
    const { info, startedMs, electedMs } = visit.master;
    return answer({
      get_master: { master_info: info, start_time: startedMs / 1000, elected_time: electedMs / 1000 },
    });
  },

  GET_METRICS: ({ read, visit }) =>
    read(
      scrape(visit.master, (families) => ({
        get_metrics: new Pieces<Response_GetMetrics>({ metrics: new LazyList(mesosMetrics(families)) }),
      })),
    ),

  GET_STATE: ({ read }) =>
    read({
      take: (snapshot) => snapshot.cluster(),
      show: (cluster, pacer) => ({ get_state: getState(cluster, pacer) }),
    }),

  GET_AGENTS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.agents(),
      show: (agents, pacer) => ({ get_agents: getAgents(agents, pacer) }),
    }),

  GET_FRAMEWORKS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.frameworks(),
      show: (frameworks, pacer) => ({ get_frameworks: getFrameworks(frameworks, pacer) }),
    }),

  GET_EXECUTORS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.frameworks(),
      show: (frameworks) => ({ get_executors: getExecutors(frameworks) }),
    }),

  GET_TASKS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.frameworks(),
      show: (frameworks) => ({ get_tasks: getTasks(frameworks) }),
    }),

  GET_OPERATIONS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.operations(),
      show: (operations) => ({ get_operations: getOperations(operations) }),
    }),

  GET_ROLES: ({ read }) =>
    read({
      take: (snapshot) => snapshot.roles(),
      show: (roles) => ({ get_roles: { roles: roles.map(roleMessage) } }),
    }),

  GET_WEIGHTS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.weights(),
      show: (weights) => ({ get_weights: { weight_infos: weights } }),
    }),

  GET_QUOTA: ({ read }) =>
    read({
      take: (snapshot) => snapshot.quotas(),
      show: (quotas) => ({ get_quota: { status: quotaStatus(quotas) } }),
    }),

  UPDATE_WEIGHTS: ({ visit, argumentsOf }) =>
    visit.command({ type: "updateWeights", weights: argumentsOf("update_weights").weight_infos ?? [] }),

  UPDATE_QUOTA: ({ visit, argumentsOf }) => {
    const { quota_configs: configs = [], force = false } = argumentsOf("update_quota");
    return visit.command({ type: "updateQuota", configs, force });
  },

  SET_QUOTA: ({ visit, argumentsOf }) =>
    visit.command({ type: "createQuota", request: argumentsOf("set_quota").quota_request }),

  REMOVE_QUOTA: ({ visit, argumentsOf }) =>
    visit.command({ type: "removeQuota", role: argumentsOf("remove_quota").role }),

  TEARDOWN: ({ visit, argumentsOf }) =>
    visit.command({ type: "teardown", frameworkId: frameworkIdOf(argumentsOf("teardown").framework_id) }),

  SUBSCRIBE: ({ visit, mediaType }) => subscribe(visit, mediaType),

  GET_FLAGS: ({ answer, visit }) => {
    const flags = Object.entries(visit.master.config.flags).map(([name, value]) => ({ name, value }));
    return answer({ get_flags: { flags } });
  },

  GET_LOGGING_LEVEL: ({ answer, visit }) =>
    answer({ get_logging_level: { level: visit.master.verbosity.level } }),

  SET_LOGGING_LEVEL: ({ visit, argumentsOf }) => {
    const { level, duration } = argumentsOf("set_logging_level");
    visit.master.verbosity.setFor(level, Number(duration.nanoseconds) / 1e6, authorOf(visit.exchange));
    return respond(visit.exchange, 200);
  },

  // What is served is a file, and Mesos lists nothing for one.
  LIST_FILES: ({ answer, visit, argumentsOf }) => {
    servedFile(visit.master.config, argumentsOf("list_files").path);
    return answer({ list_files: {} });
  },

  READ_FILE: async ({ answer, visit, argumentsOf }) => {
    const { path, offset, length = Number.POSITIVE_INFINITY } = argumentsOf("read_file");
    const read_file = await readServedFile(visit.master.config, path, Number(offset), Number(length));
    return answer({ read_file });
  },

  READ_LOG: async ({ answer, visit, argumentsOf }) => {
    const { offset = 0, length = Number.POSITIVE_INFINITY } = argumentsOf("read_log");
    const read_log = await readServedFile(visit.master.config, LOG_NAME, Number(offset), Number(length));
    return answer({ read_log });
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
      show: (schedule) => ({ get_maintenance_schedule: { schedule } }),
    }),

  GET_MAINTENANCE_STATUS: ({ read }) =>
    read({
      take: (snapshot) => snapshot.maintenanceStatus(),
      show: (status) => ({ get_maintenance_status: { status } }),
    }),

  UPDATE_MAINTENANCE_SCHEDULE: ({ visit, argumentsOf }) =>
    visit.command({ type: "updateSchedule", schedule: argumentsOf("update_maintenance_schedule").schedule }),

  START_MAINTENANCE: ({ visit, argumentsOf }) =>
    visit.command({ type: "machinesDown", machines: argumentsOf("start_maintenance").machines ?? [] }),

  STOP_MAINTENANCE: ({ visit, argumentsOf }) =>
    visit.command({ type: "machinesUp", machines: argumentsOf("stop_maintenance").machines ?? [] }),

  DRAIN_AGENT: ({ visit, argumentsOf }) => {
    const { agent_id, max_grace_period: grace, mark_gone = false } = argumentsOf("drain_agent");
    const config = {
      max_grace_period: grace && durationInfo("drain_agent.max_grace_period", grace),
      mark_gone,
    };
    return visit.command({ type: "drainAgent", agentId: agentIdOf(agent_id), config });
  },

  DEACTIVATE_AGENT: ({ visit, argumentsOf }) =>
    visit.command({ type: "deactivateAgent", agentId: agentIdOf(argumentsOf("deactivate_agent").agent_id) }),

  REACTIVATE_AGENT: ({ visit, argumentsOf }) =>
    visit.command({ type: "reactivateAgent", agentId: agentIdOf(argumentsOf("reactivate_agent").agent_id) }),

  MARK_AGENT_GONE: ({ visit, argumentsOf }) =>
    visit.command({ type: "markAgentGone", agentId: agentIdOf(argumentsOf("mark_agent_gone").agent_id) }),
};

function operate({ visit }: CallScope, agentId: AgentID | undefined, operation: Offer_Operation) {
  if (!agentId) throw new HttpError(400, "'agent_id' must be set. /slaves lists the agents.");
  return visit.command({ type: "operate", agentId: agentIdOf(agentId), operation });
}

function durationInfo(field: string, { seconds = 0, nanos = 0 }: Duration): DurationInfo {
  const nanoseconds = BigInt(seconds) * 1_000_000_000n + BigInt(nanos);
  if (nanoseconds === BigInt.asIntN(64, nanoseconds)) return { nanoseconds };
  throw new HttpError(400, `'${field}' must be under 292 years.`);
}
