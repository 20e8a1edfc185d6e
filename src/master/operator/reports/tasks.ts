/** `/holdfast/tasks` */

import type { FrameworkView } from "../../../cluster/index.js";
import { filtered, flatMapped } from "../../../collections/iterables.js";
import type { TaskEvent, TaskRow } from "../../../reports/shapes.js";
import { Resources } from "../../../resources/resources.js";
import { TaskState, type TaskStatus } from "../../../wire/generated/mesos.js";
import { sandboxOf } from "../../sandboxes.js";
import { roleOf } from "../endpoints/resources.js";
import type { Pacer } from "../output/pacer.js";
import type { Read } from "../visit.js";
import { type LazyPage, type Listing, pageOf, pagingIn, queryIn, select } from "./paging.js";
import type { Run } from "./runs.js";
import { choiceIn, claimTimeOf, FAR, healthOf, isUnhealthy, runsOf, timeOf } from "./runs.js";
import { amountsIn, frameworkRef, secondsOf } from "./values.js";

const TASKS: Listing<Run> = {
  states: [...TaskState.numbers.keys(), "UNHEALTHY"],
  idOf: ({ description }) => description.task_id.value,
  hasName: ({ description }, name) => description.name === name,
  hasState: (run, name) => (name === "UNHEALTHY" ? isUnhealthy(run) : run.state === name),
  isLive: ({ isLive }) => isLive,
  mentions: ({ description, framework: { info }, hostname }, pattern) =>
    [description.name, info.name, hostname, roleOf(description.resources), info.principal].some(
      (text) => text && pattern.test(text),
    ),
};

export function tasksReport(parameters: URLSearchParams): Read<FrameworkView[], LazyPage<TaskRow>> {
  const [query, paging, isChosen] = [queryIn(parameters, TASKS), pagingIn(parameters), choiceIn(parameters)];
  // One that came back is listed as the run that it is now.
  const isWanted = (run: Run) => isChosen(run) && (!run.returned || parameters.has("run"));
  return {
    take: (snapshot) => snapshot.frameworksWithHistory(parameters.get("framework_id") ?? undefined),
    show: async (frameworks, pacer) => {
      const chosen = await select(pacer, flatMapped(frameworks, runsOf), TASKS, query, isWanted);
      const runs = query.match === undefined ? chosen : await latestRuns(pacer, chosen);
      return pageOf(pacer, runs, paging, keyOf, taskRow);
    },
  };
}

/** An id that was used again in the same place means its latest run, so a person can name it. One that ran wins. */
async function latestRuns(pacer: Pacer, runs: readonly Run[]): Promise<Run[]> {
  const latest = new Map<string, Run>();
  const ran = ({ refused }: Run) => !refused;
  await pacer.each(runs.some(ran) ? filtered(runs, ran) : runs, (run) => {
    const { framework_id, agent_id, task_id } = run.description;
    const place = `${framework_id.value}/${agent_id.value}/${task_id.value}`;
    const other = latest.get(place);
    if (!other || run.run >= other.run) latest.set(place, run);
  });
  return [...latest.values()];
}

/** Live ones by their start, and then ended ones by their end. The latest come first in both. */
function keyOf({ isLive, statuses }: Run): number {
  const time = timeOf(isLive ? statuses[0] : statuses.at(-1));
  return isLive ? -(time ?? FAR) - 2 * FAR : -(time ?? 0);
}

function taskRow(run: Run): TaskRow {
  const { description, statuses } = run;
  const { task_id, name, agent_id, executor_id, user, resources = [], labels } = description;
  const networks = statuses.findLast((status) => status.container_status)?.container_status?.network_infos;
  return {
    id: task_id.value,
    run: String(run.run),
    name,
    state: run.state,
    refused: run.refused || undefined,
    live: run.isLive,
    stopping: !!run.isStopping,
    healthy: healthOf(run),
    framework: frameworkRef(run.framework),
    agent: { id: agent_id.value, hostname: run.hostname },
    executor_id: executor_id?.value,
    user: user ?? run.framework.info.user,
    role: roleOf(description.resources),
    resources: amountsIn(Resources.fromWire(resources)),
    ports: resources.flatMap(({ name, ranges }) => (name === "ports" && ranges?.range) || []),
    ips: (networks ?? []).flatMap(({ ip_addresses = [] }) =>
      ip_addresses.flatMap((ip) => ip.ip_address ?? []),
    ),
    labels: labels?.labels ?? [],
    claimed_at: claimTimeOf(run),
    released_at: secondsOf(run.endedMs),
    evidence: run.evidence,
    sandbox: sandboxOf({ ...description, statuses }),
    history: statuses.map(eventOf),
  };
}

function eventOf(status: TaskStatus): TaskEvent {
  const { state, source, reason, message, healthy } = status;
  return { state, at: timeOf(status), source, reason, message, healthy };
}
