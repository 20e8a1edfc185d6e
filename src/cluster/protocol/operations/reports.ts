/** What agents say of their operations. */

import { some } from "../../../collections/sets.js";
import { Resources } from "../../../resources/resources.js";
import type {
  ReconcileOperationsMessage_Operation,
  UpdateOperationStatusMessage,
  UpdateSlaveMessage,
} from "../../../wire/generated/internal.js";
import type { OperationStatus, Operation as WireOperation } from "../../../wire/generated/mesos.js";
import { formatUuid, isUuid } from "../../../wire/uuid.js";
import { frameworkIdOf } from "../../ids.js";
import { setConfirmed } from "../../model/agent.js";
import {
  isPending,
  isPendingConversion,
  operationAdded,
  operationRemoved,
  operationReported,
  operationStatusReceived,
  ownerOf,
} from "../../model/operation.js";
import type { Agent, Operation } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { refreshAvailability, rescindUnbackedOffers, setTotal } from "../agents/availability.js";
import { requestInventory, USUAL_PATIENCE_MS } from "../agents/forced-inventory.js";
import { send } from "../agents/link.js";
import { reopenRemoval } from "../removal/removal.js";
import { deliverOperationEnd, deliverStatus, tellOperationStatus } from "./feedback.js";

export function takeOperationStatus(state: State, agent: Agent, message: UpdateOperationStatusMessage): void {
  const { operation_uuid: uuid, framework_id } = message;
  const operation = uuid && isUuid(uuid.value) ? agent.operations.get(formatUuid(uuid.value)) : undefined;
  if (!operation) {
    // A repeat that crossed its acknowledgement, or the agent's answer to a framework's reconciliation.
    const framework = framework_id && state.frameworks.get(frameworkIdOf(framework_id));
    if (message.status.operation_id) tellOperationStatus(state, framework, message.status);
    return;
  }
  state.counters.happenings.add("validOperationStatus");
  const status = { ...message.status, operation_id: operation.record.info.id };
  operationStatusReceived(state, operation, status);
  takeLatestStatus(state, operation, message.latest_status ?? status, "convert");
  deliverStatus(state, operation, status);
}

/** @param totals "convert" unless the agent has sent its total resources along with the status. */
function takeLatestStatus(
  state: State,
  operation: Operation,
  latest: OperationStatus,
  totals: "convert" | "as reported",
): void {
  if (!isPending(operation)) return;
  operationReported(state, operation, latest);
  if (isPending(operation)) return;

  const { agent, claim } = operation;
  const consumed =
    latest.state === "OPERATION_FINISHED" && totals === "convert" && claim?.allocation.resources;
  if (consumed && agent.total.contains(consumed))
    setTotal(state, agent, agent.total.minus(consumed).plus(Resources.fromWire(latest.converted_resources)));
  if (agent.unconfirmedResources.size > 0) requestInventory(state, agent, USUAL_PATIENCE_MS);
}

/**
 * An inventory does not show whether a pending operation had reached the agent when it was taken, so the
 * reservations in it may be out of date. They are confirmed by an inventory with none pending.
 */
export function checkReservationsInInventory(state: State, agent: Agent): void {
  if (!agent.profile.capabilities.has("RESOURCE_PROVIDER")) {
    for (const operation of agent.operations.values())
      operationRemoved(state, operation, "absent from the inventory");
    setConfirmed(agent, "providers", true);
  }
  const isOwn = (operation: Operation) =>
    operation.providerId === undefined && isPendingConversion(operation);
  setConfirmed(agent, "own", !some(agent.operations.values(), isOwn));
}

/** Compares the operations that an agent lists with the master's, both ways. */
export function compareOperations(state: State, agent: Agent, message: UpdateSlaveMessage): void {
  const providers = message.resource_providers?.providers ?? [];
  const listed = new Map<string, WireOperation>();
  for (const list of [message.operations, ...providers.map(({ operations }) => operations)]) {
    for (const record of list?.operations ?? []) {
      if (isUuid(record.uuid.value)) listed.set(formatUuid(record.uuid.value), record);
    }
  }
  for (const [key, record] of listed) takeListedOperation(state, agent, agent.operations.get(key), record);
  rescindUnbackedOffers(state, agent);

  const covers = ({ providerId }: Operation) =>
    !!(providerId ? message.resource_providers : message.operations);
  const unlisted = [...agent.operations.values()].filter((each) => covers(each) && !listed.has(each.key));
  const operations = unlisted.flatMap((operation) => askOrForget(state, operation));
  if (operations.length > 0) send(state, agent, { name: "reconcileOperations", body: { operations } });

  if (!message.resource_providers) return;
  // The providers' totals have just been replaced by ones that lack any conversion still on its way.
  const crossed = unlisted.some(
    (each) => each.providerId !== undefined && agent.operations.has(each.key) && isPendingConversion(each),
  );
  if (crossed === agent.unconfirmedResources.has("providers")) return;
  setConfirmed(agent, "providers", !crossed);
  refreshAvailability(state, agent);
}

function takeListedOperation(
  state: State,
  agent: Agent,
  known: Operation | undefined,
  record: WireOperation,
): void {
  if (known) {
    takeLatestStatus(state, known, record.latest_status, "as reported");
    return;
  }
  const operation = operationAdded(state, agent, record);
  if (operation.providerId === undefined) {
    // The agent may have applied it after it took the inventory that its reservations are known from.
    setConfirmed(agent, "own", false);
    refreshAvailability(state, agent);
    requestInventory(state, agent, USUAL_PATIENCE_MS);
  }
  if (!isPending(operation)) deliverOperationEnd(state, operation);
  else if (operation.frameworkId !== undefined) reopenRemoval(state, operation.frameworkId);
}

/** A pending operation may have crossed the list, so only the agent's answer can end it. */
function askOrForget(state: State, operation: Operation): ReconcileOperationsMessage_Operation[] {
  const { agent, providerId, record } = operation;
  const providerIsGone = providerId !== undefined && !agent.providers.has(providerId);
  if (isPending(operation) && !providerIsGone) {
    const resource_provider_id = providerId === undefined ? undefined : { value: providerId };
    return [{ operation_uuid: record.uuid, resource_provider_id }];
  }
  if (record.info.id && !isPending(operation)) {
    tellOperationStatus(state, ownerOf(state, operation), { ...record.latest_status, uuid: undefined });
  }
  // A provider that is gone has taken its resources with it, and lists its operations again if it returns.
  operationRemoved(state, operation, "absent from the inventory");
  return [];
}
