import type { OperationState, OperationStatus } from "../../../wire/generated/mesos.js";
import type { Call_ReconcileOperations_Operation } from "../../../wire/generated/scheduler.js";
import { agentIdOf } from "../../ids.js";
import type { Outcome } from "../../inputs.js";
import { isConnected } from "../../model/agent.js";
import { mayYetBeSeen } from "../../model/framework.js";
import type { Steps } from "../../model/lane.js";
import { isPending, operationsOf } from "../../model/operation.js";
import type { Agent, Framework, Operation } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { send } from "../agents/link.js";
import { answerInTurn, mustYield } from "../lanes.js";
import { tellOperationStatus } from "./feedback.js";

/** Answers for the operations named, or with none named, for all that asked for feedback. */
export function reconcileOperations(
  state: State,
  framework: Framework,
  asked: readonly Call_ReconcileOperations_Operation[],
): Steps<Outcome> {
  const idsOf = ({ operation_id, agent_id, resource_provider_id }: Call_ReconcileOperations_Operation) => [
    operation_id.value,
    agent_id?.value,
    resource_provider_id?.value,
  ];
  return answerInTurn(state, framework, "operations", asked, idsOf, answers(state, framework, asked));
}

function* answers(
  state: State,
  framework: Framework,
  asked: readonly Call_ReconcileOperations_Operation[],
): Steps {
  const { answers: lane } = framework.contact;
  if (asked.length === 0) {
    for (const operation of operationsById(state, framework).values()) {
      if (!operation.agent.operations.has(operation.key)) continue;
      tellOperationStatus(state, framework, latestStatus(operation));
      if (mustYield(state, lane)) yield;
    }
  }
  let known = operationsById(state, framework);
  for (const { operation_id, agent_id, resource_provider_id } of asked) {
    const operation = known.get(operation_id.value);
    const agent = agent_id && state.agents.get(agentIdOf(agent_id));
    if (operation) tellOperationStatus(state, framework, latestStatus(operation));
    else if (agent && resource_provider_id && mayKnowProvider(agent, resource_provider_id.value)) {
      const body = {
        framework_id: framework.wireId,
        operations: [{ operation_id, resource_provider_id }],
      };
      send(state, agent, { name: "reconcileOperations", body });
    } else {
      const [operationState, message] = mayYetBeSeen(state, framework, agent)
        ? RECOVERING
        : stateByAgent(agent);
      const status = { operation_id, state: operationState, message, agent_id, resource_provider_id };
      tellOperationStatus(state, framework, status);
    }
    if (!mustYield(state, lane)) continue;
    yield;
    known = operationsById(state, framework);
  }
}

function operationsById(state: State, framework: Framework): Map<string, Operation> {
  const known = new Map<string, Operation>();
  for (const operation of operationsOf(state, framework.id)) {
    const { id } = operation.record.info;
    if (id) known.set(id.value, operation);
  }
  return known;
}

function latestStatus(operation: Operation): OperationStatus {
  const { agent, record } = operation;
  const status = { ...(record.statuses?.at(-1) ?? record.latest_status), uuid: undefined };
  const outOfReach = isPending(operation) && agent.state.name === "UNREACHABLE";
  return outOfReach ? { ...status, state: "OPERATION_UNREACHABLE" } : status;
}

/** The agent can answer for a provider that has not yet subscribed to it again. */
function mayKnowProvider(agent: Agent, providerId: string): boolean {
  const answers = agent.profile.capabilities.has("AGENT_OPERATION_FEEDBACK");
  return isConnected(agent) && answers && !agent.providers.has(providerId);
}

const RECOVERING = ["OPERATION_RECOVERING", "The agent has not yet returned to this master"] as const;

function stateByAgent(agent: Agent | undefined): readonly [OperationState, string] {
  switch (agent?.state.name) {
    case "RECOVERED":
      return RECOVERING;
    case "UNREACHABLE":
      return ["OPERATION_UNREACHABLE", "The agent is unreachable"];
    case "ORPHANED":
    case "GONE":
      return ["OPERATION_GONE_BY_OPERATOR", "The agent has been written off"];
    case "CONNECTED":
    case "DISCONNECTED":
    case "LEFT":
    case undefined:
      return ["OPERATION_UNKNOWN", "The master knows no such operation"];
  }
}
