import { agentIdOf, frameworkIdOf } from "../../../cluster/ids.js";
import type { OperatorCommand } from "../../../cluster/inputs.js";
import type { Response as Answer, Call, Call_Type } from "../../../wire/generated/master.js";
import type { MasterContext } from "../../context.js";
import type { Members } from "../output/pieces.js";
import { VERSION_INFO } from "../version.js";
import { quotaStatus, roleMessage, weightInfos } from "../view/roles.js";
import type { Read } from "../visit.js";
import { getAgents, getExecutors, getFrameworks, getOperations, getState, getTasks } from "./state.js";

/** What a call's handler works with. */
export interface CallScope {
  readonly master: MasterContext;
  argumentsOf<Name extends keyof Call>(name: Name): NonNullable<Call[Name]>;
  /** For an answer that is small, and needs nothing of the cluster. */
  answer(answer: Answer): Response;
  read<View>(read: Read<View, Members<Answer>>): Promise<Response>;
  command(command: OperatorCommand): Promise<Response>;
}

/** A call that is not listed gets 501. */
export const CALLS: { readonly [Type in Call_Type]?: (scope: CallScope) => Response | Promise<Response> } = {
  GET_HEALTH: ({ answer }) => answer({ type: "GET_HEALTH", get_health: { healthy: true } }),

  GET_VERSION: ({ answer }) => answer({ type: "GET_VERSION", get_version: { version_info: VERSION_INFO } }),

  GET_MASTER: ({ answer, master: { info, startedMs } }) =>
    answer({
      type: "GET_MASTER",
      get_master: { master_info: info, start_time: startedMs / 1000, elected_time: startedMs / 1000 },
    }),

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
      show: (weights) => ({ type: "GET_WEIGHTS", get_weights: { weight_infos: weightInfos(weights) } }),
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

  MARK_AGENT_GONE: ({ command, argumentsOf }) =>
    command({ type: "markAgentGone", agentId: agentIdOf(argumentsOf("mark_agent_gone").agent_id) }),
};
