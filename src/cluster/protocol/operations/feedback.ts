/** Gets operations' statuses to their schedulers, and the acknowledgements of them to their agents. */

import { sameBytes } from "../../../collections/sets.js";
import type {
  Offer_Operation,
  OperationState,
  OperationStatus,
  UUID,
} from "../../../wire/generated/mesos.js";
import type { Call_AcknowledgeOperationStatus } from "../../../wire/generated/scheduler.js";
import { USUAL_REREGISTER_TIMEOUT_MS } from "../../config.js";
import { agentIdOf, type FrameworkId } from "../../ids.js";
import { isConnected, mayHaveReturnedSince } from "../../model/agent.js";
import { isRemoving, linkOf } from "../../model/framework.js";
import { hasEnded, isPending, operationRemoved, operationsOf, ownerOf } from "../../model/operation.js";
import type { Agent, Framework, Operation } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { send } from "../agents/link.js";
import { drop } from "../drop.js";
import { tell } from "../frameworks/tell.js";

/** Only HTTP schedulers get feedback on operations. */
export function tellOperationStatus(
  state: State,
  framework: Framework | undefined,
  status: OperationStatus,
): void {
  if (!framework || linkOf(framework)?.kind !== "http") return;
  tell(state, framework, { type: "UPDATE_OPERATION_STATUS", update_operation_status: { status } });
}

export function refuseOperation(
  state: State,
  framework: Framework,
  operation: Offer_Operation,
  message: string,
): void {
  const { id, type } = operation;
  state.counters.countOperationEnd(operation, "OPERATION_ERROR");
  drop(state, "schedulerCall", `its ${type ?? "operation"} is refused: ${message}`, {
    framework: framework.id,
  });
  if (id) tellOperationStatus(state, framework, { operation_id: id, state: "OPERATION_ERROR", message });
}

export function deliverStatus(state: State, operation: Operation, status: OperationStatus): void {
  if (awaitsScheduler(state, operation)) tellOperationStatus(state, ownerOf(state, operation), status);
  else if (status.uuid) sendAcknowledgement(state, operation, status.uuid);
  const needsNoMore = !status.uuid || !awaitsScheduler(state, operation);
  if (hasEnded(status.state) && needsNoMore) operationRemoved(state, operation, "agent reported the end");
}

/**
 * Delivers an operation's last status without waiting for the agent to repeat it. The agent may never do so:
 * a list that crossed the acknowledgement brings back an operation that the agent has since let go.
 */
export function deliverOperationEnd(state: State, operation: Operation): void {
  const last = operation.record.statuses?.at(-1);
  if (last && hasEnded(last.state)) deliverStatus(state, operation, last);
}

/** When a scheduler returns, or is removed and so will acknowledge nothing more. */
export function deliverOperationEnds(state: State, frameworkId: FrameworkId): void {
  for (const operation of operationsOf(state, frameworkId)) deliverOperationEnd(state, operation);
}

/** Whether a scheduler is to acknowledge the operation's statuses. Otherwise the master does. */
function awaitsScheduler(state: State, operation: Operation): boolean {
  const { frameworkId, record, agent } = operation;
  if (!record.info.id || frameworkId === undefined || state.tombstones.has(frameworkId)) return false;
  const framework = ownerOf(state, operation);
  if (framework) return !isRemoving(framework);
  // The framework may be one that has yet to find this master.
  const sinceMs = state.nowMs - (state.config.frameworkReregisterTimeoutMs ?? USUAL_REREGISTER_TIMEOUT_MS);
  return agent.registeredMs > sinceMs || mayHaveReturnedSince(agent, sinceMs);
}

function sendAcknowledgement(
  state: State,
  { agent, record, providerId }: Operation,
  status_uuid: UUID,
): void {
  const resource_provider_id = providerId === undefined ? undefined : { value: providerId };
  const body = { status_uuid, operation_uuid: record.uuid, resource_provider_id };
  send(state, agent, { name: "acknowledgeOperation", body });
}

export function acknowledgeOperation(
  state: State,
  framework: Framework,
  call: Call_AcknowledgeOperationStatus,
): void {
  const agent = call.agent_id && state.agents.get(agentIdOf(call.agent_id));
  for (const operation of agent && isConnected(agent) ? agent.operations.values() : []) {
    const { frameworkId, record } = operation;
    if (frameworkId !== framework.id || record.info.id?.value !== call.operation_id.value) continue;
    const status = record.statuses?.find(({ uuid }) => sameBytes(uuid?.value, call.uuid));
    if (!status?.uuid) continue;
    sendAcknowledgement(state, operation, status.uuid);
    if (hasEnded(status.state)) operationRemoved(state, operation, "agent reported the end");
    return;
  }
  const fields = { framework: framework.id, agent: call.agent_id?.value, operation: call.operation_id.value };
  drop(state, "operationAcknowledgement", "no connected agent with that id has sent that status", fields);
}

export function announceOperationsOutOfReach(
  state: State,
  agent: Agent,
  operationState: OperationState,
  message: string,
): void {
  for (const operation of agent.operations.values()) {
    const { info, latest_status: latest, agent_id } = operation.record;
    if (!info.id) continue;
    const { resource_provider_id } = latest;
    const status = isPending(operation)
      ? { operation_id: info.id, state: operationState, message, agent_id, resource_provider_id }
      : { ...latest, uuid: undefined };
    tellOperationStatus(state, ownerOf(state, operation), status);
  }
}
