/** Gets each task's last update to its scheduler, and the acknowledgement of it to its agent. */

import { sameBytes } from "../../../collections/sets.js";
import { amended } from "../../../resources/amended.js";
import type { StatusUpdateAcknowledgementMessage } from "../../../wire/generated/internal.js";
import type { Call_Acknowledge } from "../../../wire/generated/scheduler.js";
import { isTerminal } from "../../../wire/meanings.js";
import { agentIdOf, taskIdOf } from "../../ids.js";
import { acknowledgementOf, acknowledgementRepeated, endAcknowledged } from "../../model/acknowledgements.js";
import { isConnected } from "../../model/agent.js";
import { isClaimed } from "../../model/claim.js";
import type { Agent, Framework, RecentAcknowledgement, Task } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { deliveryTakenOver, isCondemned, taskRetired } from "../../model/task.js";
import { sendWhenListening } from "../agents/link.js";
import { drop } from "../drop.js";
import { tellStatus } from "../frameworks/tell.js";
import { detailedStatus } from "./statuses.js";

export function acknowledge(state: State, framework: Framework, call: Call_Acknowledge): void {
  const agent = state.agents.get(agentIdOf(call.agent_id));
  if (!agent || !isConnected(agent)) {
    const fields = { framework: framework.id, agent: call.agent_id.value };
    drop(state, "acknowledgement", "its agent is not connected, and will repeat the update", fields);
    return;
  }
  const { task_id, uuid } = call;
  const task = agent.tenancies.get(framework.id)?.tasks.get(taskIdOf(task_id));
  passOnAcknowledgement(state, agent, task, {
    slave_id: agent.wireId,
    framework_id: framework.wireId,
    task_id,
    uuid,
  });
}

/** Sends an acknowledgement to the agent, and retires the task if it is for the task's last update. */
export function passOnAcknowledgement(
  state: State,
  agent: Agent,
  task: Task | undefined,
  message: StatusUpdateAcknowledgementMessage,
): void {
  sendWhenListening(state, agent, { name: "acknowledge", body: message });
  const delivering = task?.delivering;
  if (!delivering || isClaimed(task) || !isTerminal(delivering.state)) return;
  if (!sameBytes(delivering.uuid, message.uuid)) return;
  endAcknowledged(state, agent, message, !delivering.listed || isCondemned(task));
  taskRetired(state, task);
}

/** If the update with this UUID was acknowledged already, acknowledges it again and returns true. */
export function repeatAcknowledgement(state: State, agent: Agent, uuid: Uint8Array): boolean {
  const recent = acknowledgementOf(agent, uuid);
  if (recent) resend(state, agent, recent);
  return !!recent;
}

/** On re-registration, ahead of any launch that could reuse their ids. */
export function repeatDurableAcknowledgements(state: State, agent: Agent): void {
  for (const recent of agent.recentAcknowledgements.values())
    if (recent.durable) resend(state, agent, recent);
}

function resend(state: State, agent: Agent, recent: RecentAcknowledgement): void {
  acknowledgementRepeated(agent, recent);
  sendWhenListening(state, agent, { name: "acknowledge", body: recent.message });
}

export function takeOverDelivery(state: State, task: Task): void {
  const { agent } = task.tenancy;
  const { framework_id, task_id } = task.description;
  const uuid = deliveryTakenOver(state, task);
  if (!isCondemned(task)) deliverEnd(state, task);
  else passOnAcknowledgement(state, agent, task, { slave_id: agent.wireId, framework_id, task_id, uuid });
}

export function redeliverEnds(state: State, framework: Framework): void {
  for (const task of framework.undelivered) if (!isCondemned(task)) deliverEnd(state, task);
}

function deliverEnd(state: State, task: Task): void {
  const last = task.statuses.at(-1);
  const message = "The agent reported this end, and has since lost its record of the task";
  const status =
    last?.state === task.state
      ? last
      : detailedStatus(state, task, { state: task.state, reason: "REASON_RECONCILIATION", message });
  const { agent, framework } = task.tenancy;
  tellStatus(state, framework, amended(status, { agent_id: agent.wireId, uuid: task.delivering?.uuid }), {
    pid: agent.pid,
  });
}
