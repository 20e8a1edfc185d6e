/** An operator's decisions on the orders of a backup or an import. */

import type { OperatorCommand } from "../../inputs.js";
import { executorCondemned } from "../../model/executor.js";
import { removalCalledOff } from "../../model/framework.js";
import { findHeldOrder, heldWorkOf } from "../../model/held-orders.js";
import { machineOf } from "../../model/machine.js";
import type { Framework, Tenancy } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { forgetHeldKills } from "../../model/stop-lists.js";
import { requestInventory, USUAL_PATIENCE_MS } from "../agents/forced-inventory.js";
import { sendWhenListening, shutdownOrderFor } from "../agents/link.js";
import { awaitRecovered } from "../frameworks/connection.js";
import { restoreSettings } from "../frameworks/settings.js";
import { killTask } from "../tasks/kill.js";

export type HeldDecision = Extract<OperatorCommand, { type: "decideHeld" }>;

/** Most decisions are an ordinary command, with its permissions and its refusals. */
export function usualCommandFor(state: State, command: HeldDecision): OperatorCommand | undefined {
  const { decision, principal } = command;
  const order = findHeldOrder(state, command);
  if (!order || order.kind === "kill") return undefined;
  const goesAhead = decision === "carry-out";
  if (order.kind === "teardown")
    return goesAhead ? { type: "teardown", frameworkId: order.framework.id, principal } : undefined;
  const { id: agentId, drain } = order.agent;
  const machine = order.kind === "down" && machineOf(state, order.agent);
  if (machine) return { type: goesAhead ? "machinesDown" : "machinesUp", machines: [machine.record.id] };
  if (!goesAhead) return { type: "reactivateAgent", agentId };
  return order.kind === "drain" && drain
    ? { type: "drainAgent", agentId, config: drain.info.config }
    : { type: "markAgentGone", agentId };
}

export function decideHeldKills(state: State, tenancy: Tenancy, decision: HeldDecision["decision"]): void {
  const { agent, framework } = tenancy;
  for (const work of decision === "carry-out" ? heldWorkOf(tenancy) : []) {
    if (work.kind === "task") killTask(state, work, undefined);
    else {
      executorCondemned(state, work);
      sendWhenListening(state, agent, shutdownOrderFor(work));
    }
  }
  forgetHeldKills(state, agent, [framework.id]);
}

export function callOffRemoval(state: State, framework: Framework): void {
  removalCalledOff(state, framework);
  restoreSettings(state, framework);
  awaitRecovered(state, framework);
  for (const { agent, contact } of framework.tenancies.values()) {
    contact.shutdown?.pause();
    contact.shutdown = undefined;
    // It was not asked about the tasks that its inventory left out.
    requestInventory(state, agent, USUAL_PATIENCE_MS);
  }
}
