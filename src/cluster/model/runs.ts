/** How a task comes into its framework's history. */

import { amended } from "../../resources/amended.js";
import type { ContainerID, TaskInfo, TaskStatus, Task as WireTask } from "../../wire/generated/mesos.js";
import type { StoredHistory_Run } from "../../wire/generated/registry.js";
import { agentIdOf, type TaskId, taskIdOf } from "../ids.js";
import { compactStatuses } from "./compact.js";
import { nextSerial, runRecorded, runsTaken } from "./history.js";
import type { Agent, Framework, Task, Tenancy } from "./records.js";
import type { State } from "./state.js";

/** What a framework calls a launch that is refused can be of any length. */
const MAX_REFUSED_CHARS = 1000;

export function runEnded(state: State, task: Task, reported: WireTask): void {
  const { agent, framework } = task.tenancy;
  // The agent has told of the real end, which a backup was too old to have.
  if (framework.predatesRegistry && isGuess(reported) && runLike(framework, reported)) return;
  const { run, endedMs: ended_ms, endedBy: evidence } = task;
  runRecorded(state, framework, {
    task: reported,
    run,
    hostname: agent.profile.info.hostname,
    ended_ms,
    evidence,
  });
}

/** An agent that the registry did not know, or knew only from a backup, lists a task that ended some time ago. */
export function runReported(state: State, agent: Agent, framework: Framework, listed: WireTask): void {
  const { runs } = framework.past;
  if (runs.size >= runs.limit && endOf(listed) <= endOf(runs.oldest?.record.run.task)) return;
  const known = runLike(framework, listed);
  if (known && !isGuess(known.task)) return;
  if (known) runsTaken(state, framework, (run) => run === known);
  const task = amended(listed, { statuses: compactStatuses(agent, listed, listed.statuses) });
  runRecorded(state, framework, {
    run: nextSerial(state),
    hostname: agent.profile.info.hostname,
    ...known,
    task,
  });
}

/** Written-off tasks have turned up again. Each is a new run from now on. */
export function runsReturned(
  state: State,
  { agent, framework }: Tenancy,
  ids: Pick<ReadonlySet<TaskId>, "has">,
): void {
  const isBack = ({ task, evidence }: StoredHistory_Run) =>
    evidence === "agent written off" && task.agent_id.value === agent.id && ids.has(taskIdOf(task.task_id));
  for (const run of runsTaken(state, framework, isBack))
    runRecorded(state, framework, { ...run, returned: true });
}

export function launchRefused(state: State, framework: Framework, info: TaskInfo, status: TaskStatus): void {
  const cut = (text = "") => text.slice(0, MAX_REFUSED_CHARS);
  const [task_id, agent_id] = [{ value: cut(info.task_id.value) }, { value: cut(info.agent_id.value) }];
  const task = {
    name: cut(info.name),
    task_id,
    framework_id: framework.wireId,
    agent_id,
    user: (info.command ?? info.executor?.command)?.user,
    state: status.state,
    statuses: [amended(status, { task_id, agent_id, message: cut(status.message) })],
  };
  const hostname = state.agents.get(agentIdOf(agent_id))?.profile.info.hostname ?? "";
  runRecorded(state, framework, { task, run: nextSerial(state), hostname, refused: true });
}

/** Of its executor, which tells apart the runs of an id that is used again. */
export function containerOf({ statuses = [] }: Pick<WireTask, "statuses">): ContainerID | undefined {
  return statuses.findLast((status) => status.container_status?.container_id)?.container_status?.container_id;
}

function runLike({ past }: Framework, task: WireTask): StoredHistory_Run | undefined {
  const container = containerOf(task)?.value;
  return past.runs.findLast(({ record: { run } }) => {
    if (run.task.task_id.value !== task.task_id.value || run.task.agent_id.value !== task.agent_id.value)
      return false;
    const other = containerOf(run.task)?.value;
    return container !== undefined && other !== undefined
      ? container === other
      : isGuess(run.task) || isGuess(task) || endOf(run.task) === endOf(task);
  })?.record.run;
}

/** Its agent has said only that it no longer has it. */
function isGuess({ statuses }: WireTask): boolean {
  return statuses?.at(-1)?.reason === "REASON_RECONCILIATION";
}

function endOf(task: WireTask | undefined): number {
  return task?.statuses?.at(-1)?.timestamp ?? 0;
}
