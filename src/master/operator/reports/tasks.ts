/** `/holdfast/tasks` */

import {
  allOf,
  type FrameworkView,
  isClaimed,
  isCondemned,
  outOfReachStatus,
  type Snapshot,
  type Task,
} from "../../../cluster/index.js";
import { flatMapped, mapped } from "../../../collections/iterables.js";
import type { TaskEvent, TaskRow } from "../../../reports/shapes.js";
import { Resources } from "../../../resources/resources.js";
import { TaskState, type TaskStatus, type Task as WireTask } from "../../../wire/generated/mesos.js";
import type { Pacer } from "../output/pacer.js";
import type { Read } from "../visit.js";
import { type LazyPage, type Listing, pageOf, pagingIn, queryIn, select } from "./paging.js";
import { amountsIn } from "./values.js";

/** A task, whether the master still has it or only its history does. */
interface TaskEntry {
  readonly framework: FrameworkView;
  readonly description: WireTask;
  readonly state: TaskState;
  readonly statuses: readonly TaskStatus[];
  readonly isLive: boolean;
  readonly isStopping: boolean;
}

type HostnameOf = Snapshot["hostnameOf"];

const TASK_STATES = [...TaskState.numbers.keys()];

/** Further from the epoch than any timestamp, in seconds. */
const FAR = 1e11;

export function currentEntriesOf(framework: FrameworkView): Iterable<TaskEntry> {
  return mapped(framework.currentTasks, (task) => entryOf(framework, task));
}

function* entriesOf(framework: FrameworkView): Iterable<TaskEntry> {
  for (const task of framework.currentTasks) yield entryOf(framework, task);
  for (const description of framework.completedTasks) {
    const { state, statuses = [] } = description;
    yield { framework, description, state, statuses, isLive: false, isStopping: false };
  }
}

function entryOf(framework: FrameworkView, task: Task): TaskEntry {
  const isRemoving = framework.state === "REMOVING";
  // As in /state, a removal's tasks keep the state that their agent last reported.
  const loss = isRemoving ? undefined : outOfReachStatus(task);
  return {
    framework,
    description: task.description,
    state: loss?.state ?? task.state,
    statuses: loss ? [...task.statuses, loss] : task.statuses,
    isLive: isClaimed(task),
    isStopping: isClaimed(task) && (isRemoving || isCondemned(task) || task.kill !== undefined),
  };
}

function listingFor(hostnameOf: HostnameOf): Listing<TaskEntry> {
  return {
    states: TASK_STATES,
    idOf: ({ description }) => description.task_id.value,
    hasName: ({ description }, name) => description.name === name,
    hasState: ({ state }, name) => state === name,
    isLive: ({ isLive }) => isLive,
    mentions: ({ description, framework }, pattern) =>
      pattern.test(description.name) ||
      pattern.test(framework.info.name) ||
      pattern.test(hostnameOf(description.agent_id.value)),
  };
}

export function tasksReport(
  parameters: URLSearchParams,
): Read<{ frameworks: FrameworkView[]; hostnameOf: HostnameOf }, LazyPage<TaskRow>> {
  const [query, paging] = [queryIn(parameters, { states: TASK_STATES }), pagingIn(parameters)];
  const agentId = parameters.get("agent_id");
  const isWanted = ({ description }: TaskEntry) => agentId === null || description.agent_id.value === agentId;
  return {
    take: (snapshot) => ({
      frameworks: allOf(snapshot.frameworks(parameters.get("framework_id") ?? undefined)),
      hostnameOf: snapshot.hostnameOf,
    }),
    show: async ({ frameworks, hostnameOf }, pacer) => {
      const chosen = await select(
        pacer,
        flatMapped(frameworks, entriesOf),
        listingFor(hostnameOf),
        query,
        isWanted,
      );
      const rows = query.match === undefined ? chosen : await latestRuns(pacer, chosen);
      return pageOf(pacer, rows, paging, keyOf, (entry) => taskRow(entry, hostnameOf));
    },
  };
}

/** An id that was used again in the same place means its latest run, so a person can name it. */
async function latestRuns(pacer: Pacer, entries: readonly TaskEntry[]): Promise<TaskEntry[]> {
  const latest = new Map<string, TaskEntry>();
  await pacer.each(entries, (entry) => {
    const { framework_id, agent_id, task_id } = entry.description;
    const place = `${framework_id.value}/${agent_id.value}/${task_id.value}`;
    const other = latest.get(place);
    if (!other || keyOf(entry) <= keyOf(other)) latest.set(place, entry);
  });
  return [...latest.values()];
}

/** Live ones by their start, and then ended ones by their end. The latest come first in both. */
function keyOf({ isLive, statuses }: TaskEntry): number {
  const time = timeOf(isLive ? statuses[0] : statuses.at(-1));
  return isLive ? -(time ?? FAR) - 2 * FAR : -(time ?? 0);
}

/** An executor can send any number as a timestamp. */
function timeOf(status: TaskStatus | undefined): number | undefined {
  const time = status?.timestamp;
  return time !== undefined && time >= 0 && time < FAR ? time : undefined;
}

function taskRow(entry: TaskEntry, hostnameOf: HostnameOf): TaskRow {
  const { task_id, name, agent_id, executor_id, user, resources } = entry.description;
  const { id, info } = entry.framework;
  return {
    id: task_id.value,
    name,
    state: entry.state,
    live: entry.isLive,
    stopping: entry.isStopping,
    framework: { id, name: info.name },
    agent: { id: agent_id.value, hostname: hostnameOf(agent_id.value) },
    executor_id: executor_id?.value,
    user: user ?? info.user,
    role: resources?.[0]?.allocation_info?.role,
    resources: amountsIn(Resources.fromWire(resources)),
    history: entry.statuses.map(eventOf),
  };
}

function eventOf(status: TaskStatus): TaskEvent {
  const { state, source, reason, message, healthy } = status;
  return { state, at: timeOf(status), source, reason, message, healthy };
}
