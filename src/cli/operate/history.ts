import { optional } from "../../flags/table.js";
import { text } from "../../flags/values.js";
import { formatCount, formatTime, shortened } from "../../reports/format.js";
import type { HistoryRow } from "../../reports/shapes.js";
import { byWhom } from "../../reports/words/operators.js";
import { tell } from "../command.js";
import { operatorCommand } from "./command.js";
import { findTaskAnywhere, queryFor } from "./find.js";
import { agentNamesIn, limitOf, noneOf, OUTPUT } from "./lists.js";
import { print, printJson, printTable } from "./print.js";

export const history = operatorCommand({
  name: "history",
  description:
    "Shows what happened to a task, a framework, an agent or the cluster, and on what evidence. The latest is last.",
  example: "holdfast history --framework=marathon",
  settings: {
    task: optional(
      "task",
      { ...text, placeholder: "TASK" },
      "Only this task, with every status of each of its runs.",
    ),
    framework: optional("framework", { ...text, placeholder: "FRAMEWORK" }, "Only this framework."),
    agent: optional("agent", { ...text, placeholder: "AGENT" }, "Only this agent."),
    ...OUTPUT,
  },
  async run(operator, config) {
    const scope = await queryFor(operator, config);
    const task = config.task === undefined ? undefined : await findTaskAnywhere(operator, config.task, scope);
    const query = { ...scope, framework_id: task?.framework.id ?? scope.framework_id, task_id: task?.id };
    const page = await operator.history({ ...query, limit: limitOf(config) });
    const rows = page.rows.toReversed();
    if (config.json) printJson(rows);
    else if (rows.length === 0) print(await noneOf(operator, page, "tasks", "Nothing has happened yet."));
    else
      printTable<HistoryRow>(
        {
          TIME: ({ at }) => formatTime(at),
          FRAMEWORK: ({ framework }) => framework && shortened(framework.name),
          AGENT: agentNamesIn(rows),
          TASK: ({ task }) => task && shortened(task.id),
          WHAT: (row) => `${row.text}${byWhom(row)}`,
        },
        rows,
      );
    if (rows.length < page.total)
      tell(
        `These are the last ${formatCount(rows.length)} of ${formatCount(page.total)}. --limit shows more.`,
      );
  },
});
