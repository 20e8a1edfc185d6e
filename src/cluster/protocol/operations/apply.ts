import { applyOperation, consumedBy } from "../../../resources/operations.js";
import type { Offer_Operation, UUID } from "../../../wire/generated/mesos.js";
import { isConversion, operationAdded } from "../../model/operation.js";
import type { Agent, Framework } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { providerOf, validateOperation } from "../../validation/operation.js";
import { setTotal } from "../agents/availability.js";
import { send } from "../agents/link.js";
import { sendCheckpointedResources } from "../agents/resources.js";
import { rescindOffers } from "../offers/rescind.js";

/** Who asks for an operation: a framework under the role of its offers, or an operator. */
export interface Requester {
  readonly framework: Framework | undefined;
  readonly role: string | undefined;
  readonly principal: string | undefined;
}

/** Why the agent cannot be given this prepared operation, if there is a reason. */
export function checkOperation(
  state: State,
  agent: Agent,
  operation: Offer_Operation,
  requester: Requester,
): string | undefined {
  const problem = checkRules(state, agent, operation, requester);
  if (problem !== undefined || !isConversion(operation)) return problem;
  const total = applyOperation(agent.total, operation);
  return typeof total === "string" ? total : undefined;
}

/** The same, leaving aside whether the agent has the resources. */
export function checkRules(
  state: State,
  agent: Agent,
  operation: Offer_Operation,
  { framework, role, principal }: Requester,
): string | undefined {
  const { capabilities } = agent.profile;
  const problem = validateOperation(operation, {
    principal,
    frameworkInfo: framework?.info,
    role,
    agentCapabilities: capabilities,
    agentTotal: agent.total,
    get agentClaimed() {
      return state.allocator.books(agent.id).claimed;
    },
  });
  if (problem !== undefined) return problem;
  if (capabilities.has("RESOURCE_PROVIDER") && !versionFor(agent, operation)) {
    return `Agent ${agent.id} does not have the resource provider that the operation names`;
  }
  return undefined;
}

/**
 * Applies a checked operation and sends it. It skips the launch outbox and is never held, since a stock agent
 * aborts if it gets operations in another order than the one they were applied in here.
 */
export function startOperation(
  state: State,
  agent: Agent,
  info: Offer_Operation,
  { framework }: Requester,
): void {
  if (isConversion(info)) convert(state, agent, info);
  const version = versionFor(agent, info);
  if (!agent.profile.capabilities.has("RESOURCE_PROVIDER") || !version) {
    sendCheckpointedResources(state, agent);
    return;
  }
  const framework_id = framework?.wireId;
  const resource_provider_id = providerOf(info);
  const agent_id = agent.wireId;
  const uuid = { value: state.ids.uuid() };
  const latest_status = {
    state: "OPERATION_PENDING",
    operation_id: info.id,
    agent_id,
    resource_provider_id,
  } as const;
  operationAdded(state, agent, { framework_id, agent_id, info, latest_status, uuid });
  const resource_version_uuid = { resource_provider_id, uuid: version };
  const body = { framework_id, operation_info: info, operation_uuid: uuid, resource_version_uuid };
  send(state, agent, { name: "applyOperation", body });
}

function convert(state: State, agent: Agent, info: Offer_Operation): void {
  // A shared volume can be in several offers at once.
  const volumes = consumedBy(info).shared();
  rescindOffers(state, agent.offers, ({ allocation }) => !allocation.resources.intersect(volumes).isEmpty);
  const total = applyOperation(agent.total, info);
  if (typeof total !== "string") setTotal(state, agent, total);
}

function versionFor(agent: Agent, operation: Offer_Operation): UUID | undefined {
  const provider = providerOf(operation);
  return provider ? agent.providers.get(provider.value)?.resourceVersion : agent.resourceVersion;
}
