import type { FrameworkView, Task } from "../../../cluster/index.js";
import { isClaimed, isCondemned, outOfReachStatus } from "../../../cluster/index.js";
import { mapped } from "../../../collections/iterables.js";
import type { TaskState, TaskStatus, Task as WireTask } from "../../../wire/generated/mesos.js";
import { HttpError } from "../../http/exchange.js";
import { secondsOf } from "./values.js";

/** One run of a task, whether the master still has it or only its history does. */
export interface Run {
  readonly framework: FrameworkView;
  readonly description: WireTask;
  readonly run: number;
  readonly hostname: string;
  readonly state: TaskState;
  readonly statuses: readonly TaskStatus[];
  readonly isLive: boolean;
  readonly isStopping?: boolean;
  readonly endedMs: number | undefined;
  readonly evidence: string | undefined;
  readonly refused?: boolean;
  readonly returned?: boolean;
}

/** Further from the epoch than any timestamp, in seconds. */
export const FAR = 1e11;

export function currentRunsOf(framework: FrameworkView): Iterable<Run> {
  return mapped(framework.currentTasks, (task) => currentRun(framework, task));
}

export function* runsOf(framework: FrameworkView): Iterable<Run> {
  yield* currentRunsOf(framework);
  for (const { task, run, hostname, ended_ms: endedMs, evidence, refused, returned } of framework.runs) {
    const { state, statuses = [] } = task;
    yield {
      framework,
      description: task,
      run,
      hostname,
      state,
      statuses,
      isLive: false,
      endedMs,
      evidence,
      refused,
      returned,
    };
  }
}

function currentRun(framework: FrameworkView, task: Task): Run {
  const isRemoving = framework.state === "REMOVING";
  // As in /state, a removal's tasks keep the state that their agent last reported.
  const loss = isRemoving ? undefined : outOfReachStatus(task);
  return {
    framework,
    description: task.description,
    run: task.run,
    hostname: task.tenancy.agent.profile.info.hostname,
    state: loss?.state ?? task.state,
    statuses: loss ? [...task.statuses, loss] : task.statuses,
    isLive: isClaimed(task),
    isStopping: isClaimed(task) && (isRemoving || isCondemned(task) || task.kill !== undefined),
    endedMs: task.endedMs,
    evidence: task.endedBy,
  };
}

export function runIn(parameters: URLSearchParams): number | undefined {
  const text = parameters.get("run");
  if (text !== null && !/^\d{1,16}$/.test(text))
    throw new HttpError(400, "'run' must be the run of a row of /holdfast/tasks.");
  return text === null ? undefined : Number(text);
}

/** By `agent_id` and `run`. */
export function choiceIn(parameters: URLSearchParams): (run: Run) => boolean {
  const [agentId, wanted] = [parameters.get("agent_id"), runIn(parameters)];
  return ({ description, run }) =>
    (agentId === null || description.agent_id.value === agentId) && run === (wanted ?? run);
}

/** An executor can send any number as a timestamp. */
export function timeOf(status: TaskStatus | undefined): number | undefined {
  const time = status?.timestamp;
  return time !== undefined && time >= 0 && time < FAR ? time : undefined;
}

export function claimTimeOf({ run, isLive, endedMs }: Run): number | undefined {
  return run > 0 && (isLive || endedMs !== undefined) ? secondsOf(run / 1000) : undefined;
}

export function healthOf({ statuses }: Run): boolean | undefined {
  return statuses.at(-1)?.healthy;
}

export function isUnhealthy(run: Run): boolean {
  return run.isLive && healthOf(run) === false;
}
