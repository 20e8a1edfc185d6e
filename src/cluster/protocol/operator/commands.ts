/** Where every command from an operator goes. */

import { Sight } from "../../access/sight.js";
import { DONE, type OperatorCommand, type Outcome, refuse } from "../../inputs.js";
import { findHeldOrder } from "../../model/held-orders.js";
import { changeRecorded } from "../../model/history.js";
import type { Steps } from "../../model/lane.js";
import type { State } from "../../model/state.js";
import { MAX_SIZE, validateSize } from "../../validation/size.js";
import { markGone } from "../agents/write-off.js";
import { deactivateAgent, drainAgent, reactivateAgent } from "../maintenance/drain.js";
import { amendSchedule, bringMachinesUp, takeMachinesDown, updateSchedule } from "../maintenance/schedule.js";
import { operate } from "../operations/by-operator.js";
import { beginRemoval, dropTombstone } from "../removal/removal.js";
import { killForOperator } from "../tasks/kill.js";
import { describeChange } from "./changes.js";
import { handOver, refusalDuringHandOver } from "./hand-over.js";
import { callOffRemoval, decideHeldKills, type HeldDecision, usualCommandFor } from "./held-orders.js";
import { refusalOfCommand } from "./permissions.js";
import { createQuota, removeQuota, updateQuota } from "./quota.js";
import { updateWeights } from "./weights.js";

export function* takeOperatorCommand(state: State, command: OperatorCommand): Steps<Outcome> {
  const { principal, address } = command;
  const sight = new Sight(state.config.acls, principal);
  const tooLarge = validateSize("The call", command, MAX_SIZE.command);
  const refusal = tooLarge
    ? refuse("invalid", tooLarge)
    : (refusalOfCommand(state, command, sight) ?? refusalDuringHandOver(state, command));
  // First, since the command may take away what it names.
  const change = refusal ? undefined : describeChange(state, command);
  const outcome = refusal ?? (yield* inTheNameOf(state, principal, carryOut(state, command, sight)));
  if ("message" in outcome) {
    const fields = { command: command.type, reason: outcome.message, principal, address };
    state.turn.log("info", "Operator's command refused", fields);
  } else if (change) {
    changeRecorded(state, { ...change, principal, address });
    state.turn.log("info", "An operator made a change", {
      change: change.summary,
      framework: change.framework_id,
      agent: change.agent_ids?.[0],
      principal,
      address,
    });
  }
  return outcome;
}

/** Has each line that the steps log name the principal. Others' work comes between them. */
function* inTheNameOf(state: State, principal: string | undefined, steps: Steps<Outcome>): Steps<Outcome> {
  for (;;) {
    state.turn.principal = principal;
    const step = steps.next();
    state.turn.principal = undefined;
    if (step.done) return step.value;
    yield;
  }
}

function* carryOut(state: State, command: OperatorCommand, sight: Sight): Steps<Outcome> {
  switch (command.type) {
    case "teardown": {
      const framework = state.frameworks.get(command.frameworkId);
      if (!framework) {
        const why = state.tombstones.has(command.frameworkId) ? "has already been removed" : "is not known";
        return refuse("invalid", `Framework ${command.frameworkId} ${why}. /state lists the frameworks.`);
      }
      beginRemoval(state, framework, "OPERATOR", command.principal);
      return DONE;
    }
    case "operate":
      return operate(state, command.agentId, command.operation, command.principal);
    case "updateSchedule":
      return yield* updateSchedule(state, command.schedule);
    case "amendSchedule":
      return yield* amendSchedule(state, command.amendment);
    case "machinesDown":
      return yield* takeMachinesDown(state, command.machines);
    case "machinesUp":
      return yield* bringMachinesUp(state, command.machines);
    case "drainAgent":
      return drainAgent(state, command.agentId, command.config);
    case "deactivateAgent":
      return deactivateAgent(state, command.agentId);
    case "reactivateAgent":
      return reactivateAgent(state, command.agentId);
    case "markAgentGone": {
      const agent = state.agents.get(command.agentId);
      if (!agent)
        return refuse("notFound", `Agent ${command.agentId} is not known. /slaves lists the agents.`);
      markGone(state, agent);
      return DONE;
    }
    case "updateQuota":
      return yield* updateQuota(state, command.configs, command.force);
    case "createQuota":
      return createQuota(state, command.request);
    case "removeQuota":
      return removeQuota(state, command.role);
    case "updateWeights":
      return yield* updateWeights(state, command.weights);
    case "killTask":
      return killForOperator(state, command, sight);
    case "decideHeld":
      return yield* decideHeld(state, command, sight);
    case "handOver":
      return handOver(state);
    case "dropTombstone":
      return dropTombstone(state, command.frameworkId);
  }
}

function* decideHeld(state: State, command: HeldDecision, sight: Sight): Steps<Outcome> {
  const { kind, decision } = command;
  const order = findHeldOrder(state, command);
  if (!order) return refuse("notFound", `No such ${kind} is held. It may be settled. See holdfast held.`);
  const usual = usualCommandFor(state, command);
  if (usual) return yield* carryOut(state, usual, sight);
  if (order.kind === "kill") decideHeldKills(state, order.tenancy, decision);
  else if (order.kind === "teardown") callOffRemoval(state, order.framework);
  return DONE;
}
