import { basename } from "node:path";
import { fileNameOf, isHttp } from "../../agent/fetch/uri.js";
import type { DurationInfo, TaskInfo, TaskState, TaskStatus } from "../../wire/generated/mesos.js";
import { timeInfo } from "../../wire/meanings.js";
import type { RunConfig } from "./flags.js";
import { relayed } from "./relay.js";

/** What the user asked for. */
export interface Job extends RunConfig {
  readonly words: readonly string[];
  /** When `--timeout` runs out, as a time of day. */
  readonly deadlineMs: number | undefined;
}

/** What agents give a task that has no kill policy. */
const DEFAULT_GRACE_MS = 3000;

/** An agent's own limit gives no grace, so it is for when the kill has not come by this long after it was due. */
const LIMIT_MARGIN_MS = 10_000;

/** Leaves room in 64 bits of nanoseconds for an agent to add the time of day. */
const MAX_DURATION_MS = 100 * 365 * 86_400_000;

export function nameOf({ name, words: [program = ""] }: Job): string {
  return name ?? basename(program.trim().split(/\s/)[0] ?? "");
}

/** The longest that the task can run from now, if it has a limit. */
export function limitMsOf({ deadlineMs, graceMs = DEFAULT_GRACE_MS }: Job): number | undefined {
  if (deadlineMs === undefined) return undefined;
  return Math.min(Math.max(0, deadlineMs - Date.now()) + graceMs + LIMIT_MARGIN_MS, MAX_DURATION_MS);
}

export function taskFor(job: Job, ports: readonly number[]): Omit<TaskInfo, "task_id" | "agent_id"> {
  const { words, shell, env = [], graceMs } = job;
  const variables = new Map([...ports.map((port, index) => [`PORT${index}`, String(port)] as const), ...env]);
  const uris = job.uris?.map((value) => ({
    value,
    output_file: isHttp(value) ? fileNameOf(value) : undefined,
  }));
  return {
    name: nameOf(job),
    command: { ...relayed(shell ? ["/bin/sh", "-c", words.join(" "), "sh"] : words, variables), uris },
    kill_policy: graceMs === undefined ? undefined : { grace_period: durationOf(graceMs) },
    max_completion_time: durationOf(limitMsOf(job)),
  };
}

function durationOf(ms: number | undefined): DurationInfo | undefined {
  return ms === undefined ? undefined : timeInfo(Math.ceil(Math.min(ms, MAX_DURATION_MS)));
}

const LIVE_STATES: readonly TaskState[] = ["TASK_STAGING", "TASK_STARTING", "TASK_RUNNING", "TASK_KILLING"];

/** For a framework that is not partition-aware, any state but a live one is the last. */
export function hasEnded({ state, reason }: Pick<TaskStatus, "state" | "reason">): boolean {
  // Such an answer lacks the exit status, and the agent's own update is still to come.
  if (reason === "REASON_RECONCILIATION") return state === "TASK_LOST";
  return !LIVE_STATES.includes(state);
}
