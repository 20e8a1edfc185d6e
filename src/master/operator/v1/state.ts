/**
 * The cluster in the messages of the v1 API. They carry nothing of Holdfast's own, which strict clients refuse.
 * Mesos's JSON leaves out empty lists of offers and operations, and writes the other empty lists here.
 */

import {
  type AgentsView,
  type AgentView,
  agentReport,
  allOf,
  type ClusterView,
  type FrameworksView,
  type FrameworkView,
  standingOf,
} from "../../../cluster/index.js";
import { flatMapped } from "../../../collections/iterables.js";
import type {
  Response_GetAgents,
  Response_GetAgents_Agent,
  Response_GetExecutors,
  Response_GetFrameworks,
  Response_GetFrameworks_Framework,
  Response_GetOperations,
  Response_GetState,
  Response_GetTasks,
} from "../../../wire/generated/master.js";
import type { Operation, TimeInfo } from "../../../wire/generated/mesos.js";
import { timeInfo } from "../../../wire/meanings.js";
import type { Pacer } from "../output/pacer.js";
import { LazyList, lazily, Pieces } from "../output/pieces.js";
import { usagesOf } from "../view/usage.js";

export function getState({ agents, frameworks }: ClusterView, pacer: Pacer): Pieces<Response_GetState> {
  return new Pieces<Response_GetState>({
    get_tasks: getTasks(frameworks),
    get_executors: getExecutors(frameworks),
    get_frameworks: getFrameworks(frameworks, pacer),
    get_agents: getAgents(agents, pacer),
  });
}

export function getTasks(frameworks: FrameworksView): Pieces<Response_GetTasks> {
  const all = allOf(frameworks);
  return new Pieces<Response_GetTasks>({
    tasks: new LazyList(flatMapped(all, ({ tasks }) => tasks)),
    unreachable_tasks: new LazyList(flatMapped(all, ({ unreachableTasks }) => unreachableTasks)),
    completed_tasks: new LazyList(flatMapped(all, ({ completedTasks }) => completedTasks)),
  });
}

export function getExecutors({ current }: FrameworksView): Pieces<Response_GetExecutors> {
  const all = flatMapped(current, ({ executors }) => executors);
  return new Pieces<Response_GetExecutors>({
    executors: lazily(all, ({ tenancy, info }) => ({ executor_info: info, agent_id: tenancy.agent.wireId })),
  });
}

export function getFrameworks(
  { current, completed }: FrameworksView,
  pacer: Pacer,
): Pieces<Response_GetFrameworks> {
  return new Pieces<Response_GetFrameworks>({
    frameworks: lazily(current, (framework) => frameworkMessage(framework, pacer)),
    completed_frameworks: lazily(completed, (framework) => frameworkMessage(framework, pacer)),
  });
}

export function getAgents({ registered, recovered }: AgentsView, pacer: Pacer): Pieces<Response_GetAgents> {
  return new Pieces<Response_GetAgents>({
    agents: lazily(registered, (agent) => agentMessage(agent, pacer)),
    recovered_agents: new LazyList(recovered),
  });
}

export function getOperations(operations: readonly Operation[]): Pieces<Response_GetOperations> {
  return new Pieces<Response_GetOperations>({
    operations: operations.length > 0 ? new LazyList(operations) : undefined,
  });
}

async function frameworkMessage(framework: FrameworkView, pacer: Pacer) {
  const { used, offered } = await usagesOf(pacer, framework);
  return new Pieces<Response_GetFrameworks_Framework>({
    framework_info: framework.info,
    ...standingOf(framework.state),
    registered_time: timeOf(framework.registeredMs),
    reregistered_time: timeOf(framework.reregisteredMs ?? framework.registeredMs),
    unregistered_time: timeOf(framework.removedMs),
    offers: framework.offerCount > 0 ? new LazyList(framework.offers) : undefined,
    inverse_offers: framework.inverseOffers.length > 0 ? new LazyList(framework.inverseOffers) : undefined,
    allocated_resources: used.toWire(),
    offered_resources: offered.toWire(),
    offer_constraints: framework.constraints,
  });
}

async function agentMessage(agent: AgentView, pacer: Pacer): Promise<Response_GetAgents_Agent> {
  const { used, offered } = await usagesOf(pacer, agent);
  return agentReport(agent, used.toWire(), offered.toWire());
}

function timeOf(timeMs: number | undefined): TimeInfo | undefined {
  return timeMs === undefined ? undefined : timeInfo(timeMs);
}
