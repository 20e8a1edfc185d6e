import type { LogFields } from "../effects.js";
import type { DroppedKind } from "../model/counters.js";
import type { State } from "../model/state.js";

/** Counts and logs an input that is ignored and whose sender expects no answer. */
export function drop(state: State, kind: DroppedKind, why: string, fields: LogFields): void {
  state.counters.dropped.add(kind);
  state.turn.log("warn", `Ignored ${DROPPED_NAMES[kind]}: ${why}`, fields);
}

const DROPPED_NAMES: Record<DroppedKind, string> = {
  agentMessage: "a message from an agent",
  schedulerCall: "a scheduler's call",
  statusUpdate: "a status update",
  acknowledgement: "an acknowledgement",
  operationAcknowledgement: "an operation's acknowledgement",
  frameworkMessage: "a message to an executor",
  executorMessage: "a message from an executor",
};
