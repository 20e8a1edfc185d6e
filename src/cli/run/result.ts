/** How a run ended: what `--result` says, and the exit status. */
import { MasterError } from "../../client/errors.js";
import { FatalError } from "../../system/errors.js";
import type { TaskStatus } from "../../wire/generated/mesos.js";
import { explainSilence, explainUnauthenticated } from "../access.js";
import { statusForSignal } from "../signals.js";
import type { RunConfig } from "./flags.js";

/** Few programs use these. 124 and 125 are those of `timeout` and `docker run`, and a shell has 126 and up. */
const STATUSES = {
  detached: 0,
  no_master: 121,
  refused: 122,
  not_started: 122,
  lost: 123,
  drained: 123,
  timed_out: 124,
  error: 125,
} as const;

export interface Ending {
  readonly outcome: keyof typeof STATUSES | "exited" | "killed" | "interrupted";
  readonly status: number;
  /** What to say, if the status does not tell the story. */
  readonly message?: string;
}

export interface Launch {
  readonly task_id: string;
  readonly framework_id: string;
  readonly agent_id: string;
  readonly host: string;
  readonly ports: readonly number[];
}

export interface Result extends Ending, Partial<Pick<TaskStatus, "state" | "reason">> {
  readonly output_complete?: boolean;
}

export function ending(outcome: keyof typeof STATUSES, message?: string): Ending {
  return { outcome, status: STATUSES[outcome], message };
}

export function interruptedBy(signal: NodeJS.Signals): Ending {
  return { outcome: "interrupted", status: statusForSignal(signal) };
}

export const TIMED_OUT = ending("timed_out", "The --timeout ran out.");

export function endingOfError(error: unknown, { master, credential }: RunConfig): Ending {
  if (error instanceof FatalError) return ending("error", error.message);
  if (!(error instanceof MasterError)) throw error;
  if (error.status === undefined) return ending("no_master", explainSilence(master, error));
  if (error.status === 401) return ending("refused", explainUnauthenticated(master, credential));
  return ending(error.status >= 500 ? "no_master" : "refused", error.message);
}

/** How the C library words the signals that commonly end a process. */
const SIGNALS_BY_WORDING = new Map<string, NodeJS.Signals>([
  ["Hangup", "SIGHUP"],
  ["Interrupt", "SIGINT"],
  ["Quit", "SIGQUIT"],
  ["Illegal instruction", "SIGILL"],
  ["Aborted", "SIGABRT"],
  ["Bus error", "SIGBUS"],
  ["Floating point exception", "SIGFPE"],
  ["Killed", "SIGKILL"],
  ["Segmentation fault", "SIGSEGV"],
  ["Broken pipe", "SIGPIPE"],
  ["Terminated", "SIGTERM"],
]);

const NEVER_STARTED: readonly TaskStatus["reason"][] = [
  "REASON_CONTAINER_LAUNCH_FAILED",
  "REASON_INVALID_OFFERS",
];

/** A TaskStatus has no field for an exit status: agents put it in the message. */
export function endingOfTask(last: Pick<TaskStatus, "state" | "reason" | "message">): Ending {
  const { state, reason } = last;
  if (state === "TASK_FINISHED") return { outcome: "exited", status: 0 };
  const message = `The task ended as ${state}${last.message ? `: ${last.message}` : ""}`;
  if (state === "TASK_ERROR") return ending("refused", message);
  if (reason === "REASON_AGENT_DRAINING") return ending("drained", `Its agent is being drained. ${message}`);
  if (reason === "REASON_MAX_COMPLETION_TIME_REACHED") return TIMED_OUT;
  if (NEVER_STARTED.includes(reason)) return ending("not_started", message);

  const code = Number(/exited with status (\d+)/.exec(message)?.[1]);
  const signal = SIGNALS_BY_WORDING.get(/with signal (.+?)( \(core dumped\))?$/.exec(message)?.[1] ?? "");
  const status = signal ? statusForSignal(signal) : code;
  const isOverLimit = reason?.startsWith("REASON_CONTAINER_LIMITATION");
  if (state === "TASK_KILLED" || isOverLimit) {
    // Whatever status its handler of SIGTERM chose, the task did not finish its work.
    const isForced = isOverLimit || status === statusForSignal("SIGKILL");
    return { outcome: "killed", status: statusForSignal(isForced ? "SIGKILL" : "SIGTERM"), message };
  }
  // Otherwise the status may be the executor's.
  const isCommands = state === "TASK_FAILED" && reason !== "REASON_EXECUTOR_TERMINATED";
  if (isCommands && status > 0) return { outcome: "exited", status, message: signal && message };
  return ending("lost", message);
}
