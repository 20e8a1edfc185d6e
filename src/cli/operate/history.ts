import { optional } from "../../flags/table.js";
import { text } from "../../flags/values.js";
import { formatCount, formatTime, shortened } from "../../reports/format.js";
import { byWhom } from "../../reports/words/operators.js";
import { tell } from "../command.js";
import { operatorCommand } from "./command.js";
import { findTaskAnywhere, queryFor, TASK_SCOPE } from "./find.js";
import { agentNamesIn, limitOf, noneOf, OUTPUT } from "./lists.js";
import { printRows } from "./print.js";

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
    framework: { ...TASK_SCOPE.framework, help: "Only this framework." },
    agent: { ...TASK_SCOPE.agent, help: "Only this agent." },
    ...OUTPUT,
  },
  async run(operator, config) {
    const scope = await queryFor(operator, config);
    const task = config.task === undefined ? undefined : await findTaskAnywhere(operator, config.task, scope);
    const query = { ...scope, framework_id: task?.framework.id ?? scope.framework_id, task_id: task?.id };
    const page = await operator.history({ ...query, limit: limitOf(config) });
    const rows = page.rows.toReversed();
    printRows(rows, config.json, await noneOf(operator, page, "tasks", "Nothing has happened yet."), {
      TIME: ({ at }) => formatTime(at),
      FRAMEWORK: ({ framework }) => framework && shortened(framework.name),
      AGENT: agentNamesIn(rows),
      TASK: ({ task }) => task && shortened(task.id),
      WHAT: (row) => `${row.text}${byWhom(row)}`,
    });
    if (rows.length < page.total)
      tell(
        `These are the last ${formatCount(rows.length)} of ${formatCount(page.total)}. --limit shows more.`,
      );
  },
});
