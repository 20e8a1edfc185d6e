/** What Mesos's values mean, to a master, an agent and a client alike. */

import type { FrameworkInfo, FrameworkInfo_Capability_Type, TaskState, TimeInfo } from "./generated/mesos.js";

export function isTerminal(state: TaskState): boolean {
  switch (state) {
    case "TASK_FINISHED":
    case "TASK_FAILED":
    case "TASK_KILLED":
    case "TASK_ERROR":
    case "TASK_LOST":
    case "TASK_DROPPED":
    case "TASK_GONE":
    case "TASK_GONE_BY_OPERATOR":
      return true;
    case "TASK_STAGING":
    case "TASK_STARTING":
    case "TASK_RUNNING":
    case "TASK_KILLING":
    case "TASK_UNREACHABLE":
    case "TASK_UNKNOWN":
      return false;
  }
}

export function hasCapability(
  info: FrameworkInfo | undefined,
  capability: FrameworkInfo_Capability_Type,
): boolean {
  return info?.capabilities?.some(({ type }) => type === capability) ?? false;
}

/** A framework that is not partition-aware knows all of these states as TASK_LOST. */
export function stateFor(
  framework: FrameworkInfo | undefined,
  state: "TASK_DROPPED" | "TASK_UNREACHABLE" | "TASK_GONE" | "TASK_GONE_BY_OPERATOR" | "TASK_UNKNOWN",
): TaskState {
  return hasCapability(framework, "PARTITION_AWARE") ? state : "TASK_LOST";
}

export function timeInfo(timeMs: number): TimeInfo {
  return { nanoseconds: BigInt(Math.round(timeMs * 1000)) * 1000n };
}
