import { randomUUID } from "node:crypto";
import { constants } from "node:os";
import type { Stop } from "../../wire/generated/checkpoint.js";
import type { FrameworkInfo, TaskStatus } from "../../wire/generated/mesos.js";
import { stateFor } from "../../wire/meanings.js";
import { parseUuid } from "../../wire/uuid.js";
import type { Exit } from "../process/wrapper.js";

/** What a status says, apart from whom it is about and when. */
export type Report = Pick<TaskStatus, "state" | "source" | "reason" | "message" | "healthy" | "check_status">;

/** How a task's processes came to be gone. */
export type Ending = Exit | { readonly kind: "rebooted" } | { readonly kind: "unknown" };

export function newStatus(fields: Omit<TaskStatus, "uuid" | "timestamp">): TaskStatus {
  return { ...fields, uuid: parseUuid(randomUUID()), timestamp: Date.now() / 1000 };
}

export function launchFailure(message: string): Report {
  return { state: "TASK_FAILED", source: "SOURCE_AGENT", reason: "REASON_CONTAINER_LAUNCH_FAILED", message };
}

export function dropped(
  framework: FrameworkInfo | undefined,
  reason: Report["reason"],
  message: string,
): Report {
  return { state: stateFor(framework, "TASK_DROPPED"), source: "SOURCE_AGENT", reason, message };
}

/** Why the agent stopped something. */
export type Motive = Pick<Stop, "cause" | "message">;

/** The first motive stands. The grace period counts from the first stop, and a later one may only shorten it. */
export function nextStop(earlier: Stop | undefined, motive: Motive, graceMs: number): Stop {
  if (earlier) return { ...earlier, grace_ms: Math.min(earlier.grace_ms, graceMs) };
  return { cause: motive.cause, message: motive.message, began_at_ms: Date.now(), grace_ms: graceMs };
}

export const deadlineOf = ({ began_at_ms, grace_ms }: Stop) => began_at_ms + grace_ms;

/** The terminal report of a task whose command ended in this way, after the agent stopped it or not at all. */
export function finalReport(framework: FrameworkInfo, ending: Ending, stop: Motive | undefined): Report {
  const cause = stop?.cause;
  const outcome = describe(ending, cause !== undefined);
  const message = stop?.message ? `${stop.message}. ${outcome}` : outcome;
  const source = ending.kind === "exited" ? "SOURCE_EXECUTOR" : "SOURCE_AGENT";
  const lost = (reason: Report["reason"], why: string): Report => ({
    state: stateFor(framework, ending.kind === "unstarted" ? "TASK_DROPPED" : "TASK_GONE"),
    source: "SOURCE_AGENT",
    reason,
    message: `${why}. ${message}`,
  });
  switch (cause) {
    case "LAUNCH_FAILURE":
      return launchFailure(stop?.message ?? outcome);
    case "UNHEALTHY":
      return { state: "TASK_KILLED", source, healthy: false, message };
    case "REGISTRATION_TIMEOUT":
      return { state: "TASK_FAILED", source, reason: "REASON_EXECUTOR_REGISTRATION_TIMEOUT", message };
    case "REREGISTRATION_TIMEOUT":
      return lost("REASON_EXECUTOR_REREGISTRATION_TIMEOUT", "The agent restarted");
    case "GROUP_FAILURE":
    case "EXECUTOR_SHUTDOWN":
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

/** The terminal report of a task that its custom executor left unfinished. */
export function orphanReport(framework: FrameworkInfo, ending: Ending, stop: Motive | undefined): Report {
  const report = { ...finalReport(framework, ending, stop), source: "SOURCE_AGENT" } as const;
  const isUnexplained = stop ? stop.cause === "EXECUTOR_SHUTDOWN" : ending.kind === "exited";
  if (!isUnexplained) return report;
  const message = `Executor terminated. ${report.message}`;
  return { ...report, state: "TASK_FAILED", reason: "REASON_EXECUTOR_TERMINATED", message };
}

/** What a stock agent reports for an executor that has no exit status. */
export const NO_EXIT_STATUS = -1;

/** An executor's end in the encoding of wait(2), which is how schedulers get it. */
export function waitStatusOf(ending: Ending, wasStopped: boolean): number {
  if (ending.kind !== "exited") return NO_EXIT_STATUS;
  return wasStopped && OWN_SIGNALS.has(ending.status) ? ending.status - 128 : ending.status << 8;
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
