import type {
  ReconcileOperationsMessage_Operation,
  UpdateSlaveMessage,
} from "../../wire/generated/internal.js";
import type { Operation as WireOperation } from "../../wire/generated/mesos.js";
import { formatUuid, isUuid } from "../../wire/uuid.js";
import type { Agent } from "../agents/agent.js";
import { refreshAvailability, rescindUnbackedOffers } from "../agents/capacity.js";
import { checkLater } from "../agents/doubts.js";
import { send } from "../agents/link.js";
import { some } from "../collections.js";
import { reopenRemoval } from "../removal/removal.js";
import type { State } from "../state.js";
import {
  addOperation,
  isPending,
  isPendingConversion,
  type Operation,
  removeOperation,
} from "./operation.js";
import { deliverOperationEnd, ownerOf, takeLatestStatus, tellOperationStatus } from "./status.js";

/**
 * An inventory does not show whether a pending operation had reached the agent when it was taken, so the
 * reservations in it may be out of date. They are trusted again after an inventory with none pending.
 */
export function doubtOwnResources(state: State, agent: Agent): void {
  if (!agent.profile.capabilities.has("RESOURCE_PROVIDER")) {
    for (const operation of agent.operations.values())
      removeOperation(state, operation, "absent from the inventory");
    agent.doubtedResources.clear();
    return;
  }
  const isOwn = (operation: Operation) =>
    operation.providerId === undefined && isPendingConversion(operation);
  if (some(agent.operations.values(), isOwn)) agent.doubtedResources.add("own");
  else agent.doubtedResources.delete("own");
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
  for (const [key, record] of listed) takeListed(state, agent, agent.operations.get(key), record);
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
  if (crossed === agent.doubtedResources.has("providers")) return;
  if (crossed) agent.doubtedResources.add("providers");
  else agent.doubtedResources.delete("providers");
  refreshAvailability(state, agent);
}

function takeListed(state: State, agent: Agent, known: Operation | undefined, record: WireOperation): void {
  if (known) {
    takeLatestStatus(state, known, record.latest_status, "as reported");
    return;
  }
  const operation = addOperation(state, agent, record);
  if (operation.providerId === undefined) {
    // The agent may have applied it after it took the inventory that its reservations are known from.
    agent.doubtedResources.add("own");
    refreshAvailability(state, agent);
    checkLater(state, agent);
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
  removeOperation(state, operation, "absent from the inventory");
  return [];
}
