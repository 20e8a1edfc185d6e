import { constants } from "node:os";
import { isRevocable } from "../../resources/format.js";
import { Quantities } from "../../resources/quantities.js";
import { fromThousandths, toThousandths } from "../../resources/scalars.js";
import type { CommandInfo, Offer, Resource, TaskState, TaskStatus } from "../../wire/generated/mesos.js";
import type { RunConfig } from "./flags.js";

export function wantedBy({ cpus, memMb }: Pick<RunConfig, "cpus" | "memMb">): Quantities {
  return Quantities.of([
    ["cpus", toThousandths(cpus)],
    ["mem", toThousandths(memMb)],
  ]);
}

/** The part of an offer that covers `wanted`, which may lie in several reservations, if it has enough. */
export function takeFrom(offer: Pick<Offer, "resources">, wanted: Quantities): Resource[] | undefined {
  const taken: Resource[] = [];
  let missing = wanted;
  for (const resource of offer.resources ?? []) {
    const amount = Math.min(missing.get(resource.name), toThousandths(resource.scalar?.value ?? 0));
    if (amount === 0 || isRevocable(resource)) continue;
    taken.push({ ...resource, scalar: { value: fromThousandths(amount) } });
    missing = missing.minus(Quantities.of([[resource.name, amount]]));
  }
  return missing.isEmpty ? taken : undefined;
}

export function commandOf(words: readonly string[], { shell, env }: RunConfig): CommandInfo {
  const environment = env && { variables: [...env].map(([name, value]) => ({ name, value })) };
  if (shell) return { shell, value: words.join(" "), environment };
  return { shell, value: words[0], arguments: words, environment };
}

const LIVE_STATES: readonly TaskState[] = ["TASK_STAGING", "TASK_STARTING", "TASK_RUNNING", "TASK_KILLING"];

/** For a framework that is not partition-aware, any state but a live one is the last. */
export function hasEnded({ state, reason }: Pick<TaskStatus, "state" | "reason">): boolean {
  // Such an answer lacks the exit status, and the agent's own update is still to come.
  if (reason === "REASON_RECONCILIATION") return state === "TASK_LOST";
  return !LIVE_STATES.includes(state);
}

export function statusForSignal(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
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

/**
 * The status that a shell would give for an ended task, and what to say if that does not tell the story.
 * A TaskStatus has no field for an exit status: agents put it in the message.
 */
export function outcomeOf({ state, message = "" }: Pick<TaskStatus, "state" | "message">): {
  status: number;
  explanation?: string;
} {
  if (state === "TASK_FINISHED") return { status: 0 };
  const code = Number(/exited with status (\d+)/.exec(message)?.[1]);
  if (code > 0 && state === "TASK_FAILED") return { status: code };
  const wording = /with signal (.+?)( \(core dumped\))?$/.exec(message)?.[1] ?? "";
  const signal =
    wording.startsWith("SIG") && wording in constants.signals
      ? (wording as NodeJS.Signals)
      : SIGNALS_BY_WORDING.get(wording);
  return {
    status: signal ? statusForSignal(signal) : code || 1,
    explanation: `The task ended as ${state}${message && `: ${message}`}`,
  };
}
