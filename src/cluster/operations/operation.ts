import { consumedBy } from "../../resources/operations.js";
import { DEFAULT_ROLE } from "../../resources/roles.js";
import type {
  Offer_Operation,
  OperationState,
  Operation as WireOperation,
} from "../../wire/generated/mesos.js";
import { formatUuid } from "../../wire/uuid.js";
import type { Agent } from "../agents/agent.js";
import { addTo, deleteFrom } from "../collections.js";
import { isRemoving } from "../frameworks/framework.js";
import { type FrameworkId, frameworkIdOf } from "../ids.js";
import { countOperationEnd } from "../monitoring/counters.js";
import type { State } from "../state.js";
import { providerOf } from "../validation/operation.js";
import { type Claim, type Evidence, endClaim, makeClaim } from "../work/claims.js";

/** An operation other than a launch, from when it is accepted until its last status is acknowledged. */
export interface Operation {
  readonly kind: "operation";
  /** Its UUID, as text. */
  readonly key: string;
  readonly agent: Agent;
  /** Absent for an operator's operation. */
  readonly frameworkId: FrameworkId | undefined;
  readonly providerId: string | undefined;
  record: WireOperation;
  /** Only CREATE_DISK and DESTROY_DISK have one. The others take effect when they are accepted. */
  readonly claim: Claim | undefined;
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

export function operationsOf(state: State, frameworkId: FrameworkId): Iterable<Operation> {
  return state.operationsByFramework.get(frameworkId) ?? [];
}

export function addOperation(state: State, agent: Agent, record: WireOperation): Operation {
  const frameworkId = record.framework_id && frameworkIdOf(record.framework_id);
  const operation: Operation = {
    kind: "operation",
    key: formatUuid(record.uuid.value),
    agent,
    frameworkId,
    providerId: providerOf(record.info)?.value,
    record: { ...record, agent_id: { value: agent.id } },
    claim: isConversion(record.info) ? undefined : claimOf(agent, frameworkId, record.info),
  };
  agent.operations.set(operation.key, operation);
  if (frameworkId !== undefined) addTo(state.operationsByFramework, frameworkId, operation);
  if (operation.claim && isPending(operation)) makeClaim(state, operation.claim);
  state.turn.store(operation);
  return operation;
}

function claimOf(agent: Agent, frameworkId: FrameworkId | undefined, info: Offer_Operation): Claim {
  const role = (info.create_disk ?? info.destroy_disk)?.source.allocation_info?.role ?? DEFAULT_ROLE;
  const holder = frameworkId ?? ("" as FrameworkId);
  return {
    allocation: { agentId: agent.id, frameworkId: holder, role, resources: consumedBy(info) },
    claimed: false,
  };
}

export function removeOperation(state: State, operation: Operation, grounds: Evidence): void {
  const { agent, frameworkId, claim } = operation;
  const end = grounds === "agent written off" ? "OPERATION_GONE_BY_OPERATOR" : "OPERATION_DROPPED";
  if (isPending(operation)) countOperationEnd(state, operation.record.info, end);
  if (claim) endClaim(state, claim, grounds);
  agent.operations.delete(operation.key);
  state.turn.erase(operation);
  if (agent.drain) state.turn.unsettledAgents.add(agent);
  if (frameworkId === undefined) return;
  deleteFrom(state.operationsByFramework, frameworkId, operation);
  const framework = state.frameworks.get(frameworkId);
  if (framework && isRemoving(framework)) state.turn.unsettledRemovals.add(framework);
}
