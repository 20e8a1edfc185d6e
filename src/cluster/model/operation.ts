/** The life of an operation: pending until its agent reports an end, and removed once that is acknowledged. */

import { addTo, deleteFrom, sameBytes } from "../../collections/sets.js";
import { consumedBy } from "../../resources/operations.js";
import { DEFAULT_ROLE } from "../../resources/roles.js";
import type {
  Offer_Operation,
  OperationState,
  OperationStatus,
  Operation as WireOperation,
} from "../../wire/generated/mesos.js";
import { formatUuid } from "../../wire/uuid.js";
import { type FrameworkId, frameworkIdOf } from "../ids.js";
import { providerOf } from "../validation/operation.js";
import { endClaim, openClaim } from "./claim.js";
import type { Evidence } from "./evidence.js";
import { isRemoving } from "./framework.js";
import type { Agent, Claim, Framework, Operation } from "./records.js";
import type { State } from "./state.js";
import { erase, store, writable } from "./writable.js";

/** An operation is pending and then ends. Only a faulty resource provider reports more than this. */
const MAX_STATUSES = 16;

export function operationAdded(state: State, agent: Agent, record: WireOperation): Operation {
  const frameworkId = record.framework_id && frameworkIdOf(record.framework_id);
  const operation: Operation = {
    kind: "operation",
    key: formatUuid(record.uuid.value),
    agent,
    frameworkId,
    providerId: providerOf(record.info)?.value,
    record: { ...record, agent_id: agent.wireId },
    claim: isConversion(record.info) ? undefined : claimFor(agent, frameworkId, record),
  };
  writable(agent).operations.set(operation.key, operation);
  if (frameworkId !== undefined) addTo(writable(state).operationsByFramework, frameworkId, operation);
  if (operation.claim && isPending(operation)) openClaim(state, operation.claim);
  return store(state, operation);
}

function claimFor(
  agent: Agent,
  frameworkId = "" as FrameworkId,
  { info, latest_status }: WireOperation,
): Claim {
  const role = (info.create_disk ?? info.destroy_disk)?.source.allocation_info?.role ?? DEFAULT_ROLE;
  return {
    allocation: { agentId: agent.id, frameworkId, role, resources: consumedBy(info) },
    endedBy: hasEnded(latest_status.state) ? "agent reported the end" : undefined,
  };
}

/** A status that the agent is delivering, which can be behind the latest. */
export function operationStatusReceived(state: State, operation: Operation, status: OperationStatus): void {
  const { record } = operation;
  const earlier = (record.statuses ?? []).filter(({ uuid }) => !sameBytes(uuid?.value, status.uuid?.value));
  store(state, operation).record = { ...record, statuses: [...earlier, status].slice(-MAX_STATUSES) };
}

/** The agent's newest word on a pending operation. */
export function operationReported(state: State, operation: Operation, latest: OperationStatus): void {
  const { record } = operation;
  store(state, operation).record = { ...record, latest_status: { ...latest, operation_id: record.info.id } };
  if (!isPending(operation)) end(state, operation, latest.state, "agent reported the end");
}

export function operationRemoved(state: State, operation: Operation, evidence: Evidence): void {
  const { agent, frameworkId } = operation;
  const fate = evidence === "agent written off" ? "OPERATION_GONE_BY_OPERATOR" : "OPERATION_DROPPED";
  if (isPending(operation)) end(state, operation, fate, evidence);
  writable(agent).operations.delete(operation.key);
  if (frameworkId !== undefined) deleteFrom(writable(state).operationsByFramework, frameworkId, operation);
  erase(state, operation);
  if (agent.drain) state.turn.agentsToCheck.add(agent);
}

function end(state: State, operation: Operation, fate: OperationState, evidence: Evidence): void {
  state.counters.countOperationEnd(operation.record.info, fate);
  if (operation.claim) endClaim(state, operation.claim, evidence);
  const framework = ownerOf(state, operation);
  if (framework && isRemoving(framework)) state.turn.removalsToCheck.add(framework);
}

export function ownerOf(state: State, { frameworkId }: Operation): Framework | undefined {
  return frameworkId === undefined ? undefined : state.frameworks.get(frameworkId);
}
export function operationsOf(state: State, frameworkId: FrameworkId): Iterable<Operation> {
  return state.operationsByFramework.get(frameworkId) ?? [];
}

/** Whether the master knows the operation's result in advance, and applies it at once. */
export function isConversion({ type }: Offer_Operation): boolean {
  return type !== "CREATE_DISK" && type !== "DESTROY_DISK";
}

export function hasEnded(state: OperationState): boolean {
  switch (state) {
    case "OPERATION_FINISHED":
    case "OPERATION_FAILED":
    case "OPERATION_ERROR":
    case "OPERATION_DROPPED":
    case "OPERATION_GONE_BY_OPERATOR":
      return true;
    case "OPERATION_UNSUPPORTED":
    case "OPERATION_PENDING":
    case "OPERATION_UNREACHABLE":
    case "OPERATION_RECOVERING":
    case "OPERATION_UNKNOWN":
      return false;
  }
}

export function isPending({ record }: Operation): boolean {
  return !hasEnded(record.latest_status.state);
}

export function isPendingConversion(operation: Operation): boolean {
  return isPending(operation) && isConversion(operation.record.info);
}
