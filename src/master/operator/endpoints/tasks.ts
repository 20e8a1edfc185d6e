/** `/tasks`: one page of all tasks, by the time of their first status. */

import { allOf, everyTaskOf, type FrameworksView } from "../../../cluster/index.js";
import type { Task } from "../../../wire/generated/mesos.js";
import type { Pacer } from "../output/pacer.js";
import { lazily, Pieces } from "../output/pieces.js";
import { sortedPage } from "../output/sorted-page.js";
import { taskJson } from "./task.js";

const DEFAULT_LIMIT = 100;

export async function tasksJson(
  frameworks: FrameworksView,
  query: URLSearchParams,
  pacer: Pacer,
): Promise<Pieces> {
  const taskId = query.get("task_id");
  const tasks: Task[] = [];
  await pacer.each(everyTaskOf(allOf(frameworks)), (task) => {
    if (taskId === null || task.task_id.value === taskId) tasks.push(task);
  });
  const direction = query.get("order") === "asc" ? 1 : -1;
  const page = await sortedPage(pacer, tasks, (task) => direction * startOf(task), {
    offset: countOf(query.get("offset")) ?? 0,
    limit: countOf(query.get("limit")) ?? DEFAULT_LIMIT,
  });
  return new Pieces({ tasks: lazily(page, taskJson) });
}

/** A task with no status yet counts as the oldest. */
function startOf({ statuses }: Task): number {
  const timestamp = statuses?.[0]?.timestamp;
  return timestamp !== undefined && Number.isFinite(timestamp) ? timestamp : -1;
}

/** As in Mesos, a negative count is endless, and what is not a whole number is ignored. */
function countOf(text: string | null): number | undefined {
  if (text === null || !/^[-+]?\d+$/.test(text)) return undefined;
  return Number(text) < 0 ? Number.POSITIVE_INFINITY : Number(text);
}
