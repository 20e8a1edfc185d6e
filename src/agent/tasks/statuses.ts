import { randomUUID } from "node:crypto";
import { constants } from "node:os";
import type { Stop_Cause } from "../../wire/generated/checkpoint.js";
import type {
  FrameworkInfo,
  FrameworkInfo_Capability_Type,
  TaskState,
  TaskStatus,
} from "../../wire/generated/mesos.js";
import { parseUuid } from "../../wire/uuid.js";
import type { Exit } from "../process/wrapper.js";

/** What a status says, apart from whom it is about and when. */
export type Report = Pick<TaskStatus, "state" | "source" | "reason" | "message">;

/** How a task's processes came to be gone. */
export type Ending = Exit | { readonly kind: "rebooted" } | { readonly kind: "unknown" };

const LIVE_STATES: readonly TaskState[] = ["TASK_STAGING", "TASK_STARTING", "TASK_RUNNING", "TASK_KILLING"];

/** Among the states that an agent reports. */
export const hasEnded = (state: TaskState): boolean => !LIVE_STATES.includes(state);

export function hasCapability(framework: FrameworkInfo | undefined, type: FrameworkInfo_Capability_Type) {
  return framework?.capabilities?.some((capability) => capability.type === type) ?? false;
}

/** Frameworks that are not partition-aware know only TASK_LOST. */
export function orLost(framework: FrameworkInfo | undefined, state: "TASK_DROPPED" | "TASK_GONE"): TaskState {
  return hasCapability(framework, "PARTITION_AWARE") ? state : "TASK_LOST";
}

export function newStatus(fields: Omit<TaskStatus, "uuid" | "timestamp">): TaskStatus {
  return { ...fields, uuid: parseUuid(randomUUID()), timestamp: Date.now() / 1000 };
}

export function launchFailure(message: string): Report {
  return { state: "TASK_FAILED", source: "SOURCE_AGENT", reason: "REASON_CONTAINER_LAUNCH_FAILED", message };
}

/** The terminal report of a task that ended in this way, after the agent stopped it for `cause` or not at all. */
export function finalReport(framework: FrameworkInfo, ending: Ending, cause: Stop_Cause | undefined): Report {
  const message = describe(ending, cause !== undefined);
  const source = ending.kind === "exited" ? "SOURCE_EXECUTOR" : "SOURCE_AGENT";
  const lost = (reason: Report["reason"], why: string): Report => ({
    state: orLost(framework, ending.kind === "unstarted" ? "TASK_DROPPED" : "TASK_GONE"),
    source: "SOURCE_AGENT",
    reason,
    message: `${why}. ${message}`,
  });
  switch (cause) {
    case "KILL": {
      const reason = ending.kind === "unstarted" ? "REASON_TASK_KILLED_DURING_LAUNCH" : undefined;
      return { state: "TASK_KILLED", source, reason, message };
    }
    case "FRAMEWORK_SHUTDOWN":
      return { state: "TASK_KILLED", source, reason: "REASON_FRAMEWORK_REMOVED", message };
    case "MAX_COMPLETION_TIME":
      return { state: "TASK_FAILED", source, reason: "REASON_MAX_COMPLETION_TIME_REACHED", message };
    case "AGENT_RESTART":
      return lost("REASON_AGENT_RESTARTED", "The agent stopped the task because it was itself stopped");
    case "AGENT_REMOVAL":
      return lost("REASON_AGENT_REMOVED", "The agent is leaving the cluster");
    case undefined:
      if (ending.kind === "exited") {
        return { state: ending.status === 0 ? "TASK_FINISHED" : "TASK_FAILED", source, message };
      }
      if (ending.kind !== "unknown") return lost("REASON_AGENT_RESTARTED", "The agent restarted");
      return { state: "TASK_FAILED", source, reason: "REASON_EXECUTOR_TERMINATED", message };
  }
}

/** A shell reports a signal as 128 plus its number, so only the signals that the agent sent can be told apart. */
const OWN_SIGNALS = new Map([
  [128 + constants.signals.SIGTERM, "Terminated"],
  [128 + constants.signals.SIGKILL, "Killed"],
]);

function describe(ending: Ending, wasStopped: boolean): string {
  switch (ending.kind) {
    case "exited": {
      // Clients read the exit status out of these two forms.
      const signal = wasStopped ? OWN_SIGNALS.get(ending.status) : undefined;
      return signal
        ? `Command terminated with signal ${signal}`
        : `Command exited with status ${ending.status}`;
    }
    case "unstarted":
      return "The command was never started";
    case "rebooted":
      return "The machine rebooted while the command ran";
    case "unknown":
      return "The command's exit status is unknown: its wrapper process was killed";
  }
}
