/**
 * An agent repeats a terminal update until it is acknowledged, and a repeat can cross the acknowledgement. If the id
 * has been reused since, that repeat must not end the new task. So the acknowledgement is remembered for two pings.
 */

import type { StatusUpdateAcknowledgementMessage } from "../../wire/generated/internal.js";
import type { Task as WireTask } from "../../wire/generated/mesos.js";
import type { Agent, RecentAcknowledgement, Task } from "./records.js";
import type { State } from "./state.js";
import { store, writable } from "./writable.js";

export function endAcknowledged(
  state: State,
  agent: Agent,
  message: StatusUpdateAcknowledgementMessage,
  durable: boolean,
  nextPing = agent.contact.nextPing,
): void {
  const recent = { message, durable, nextPing };
  const record = durable ? store(state, agent) : writable(agent);
  record.recentAcknowledgements.set(uuidKeyOf(message.uuid), recent);
  record.acknowledgedEnds.set(taskKeyOf(message), recent);
}

export function acknowledgementRepeated(agent: Agent, recent: RecentAcknowledgement): void {
  writable(recent).nextPing = agent.contact.nextPing;
}

/** A task is being sent with the id of one that has ended. The old end must be recognised even after a restart. */
export function acknowledgedIdReused(state: State, { tenancy: { agent }, description }: Task): void {
  const recent = acknowledgedEndOf(agent, description);
  if (!recent) return;
  writable(recent).durable = true;
  store(state, agent);
}

export function forgetOldAcknowledgements(state: State, agent: Agent): void {
  const { recentAcknowledgements, acknowledgedEnds } = writable(agent);
  for (const [uuid, recent] of recentAcknowledgements) {
    if (!agent.contact.hasAnswered(recent.nextPing + 1)) continue;
    recentAcknowledgements.delete(uuid);
    const key = taskKeyOf(recent.message);
    if (acknowledgedEnds.get(key) === recent) acknowledgedEnds.delete(key);
    if (recent.durable) store(state, agent);
  }
}

export function acknowledgementOf(agent: Agent, uuid: Uint8Array): RecentAcknowledgement | undefined {
  return agent.recentAcknowledgements.size > 0
    ? agent.recentAcknowledgements.get(uuidKeyOf(uuid))
    : undefined;
}

/** If a task with this id has lately ended on the agent, the acknowledgement of that end. */
export function acknowledgedEndOf(agent: Agent, task: WireTask): RecentAcknowledgement | undefined {
  return agent.acknowledgedEnds.size > 0 ? agent.acknowledgedEnds.get(taskKeyOf(task)) : undefined;
}

function uuidKeyOf(uuid: Uint8Array): string {
  return Buffer.from(uuid).toString("latin1");
}

function taskKeyOf({ framework_id, task_id }: Pick<WireTask, "framework_id" | "task_id">): string {
  return `${framework_id.value.length}:${framework_id.value}${task_id.value}`;
}
