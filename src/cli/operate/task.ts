import { formatAmounts, formatLabel, formatPorts, formatTime } from "../../reports/format.js";
import type { TaskEvent } from "../../reports/shapes.js";
import { causeOf, describeStatus } from "../../reports/words/tasks.js";
import { JSON_OUTPUT, operatorCommand } from "./command.js";
import { findTask, TASK_SCOPE } from "./find.js";
import { stateOf } from "./lists.js";
import { print, printJson, printTable } from "./print.js";

export const task = operatorCommand({
  name: "task",
  operands: "TASK",
  description:
    "Shows all about one task: where it runs, its ports, labels and health, its statuses, and why it ended.",
  example: "holdfast task web.3f2a",
  settings: { ...TASK_SCOPE, json: JSON_OUTPUT },
  async run(operator, config, [match]) {
    const row = await findTask(operator, match, config);
    if (config.json) return printJson(row);
    const { framework, agent, claimed_at, released_at } = row;
    const facts = {
      Id: row.id,
      Name: row.name,
      State: stateOf(row),
      Cause: causeOf(row)?.split("\n"),
      Framework: `${framework.name} (${framework.id})`,
      Agent: `${agent.hostname} (${agent.id})`,
      Addresses: row.ips.join(", "),
      Ports: formatPorts(row.ports),
      Resources: formatAmounts(row.resources),
      Role: row.role,
      User: row.user,
      Executor: row.executor_id,
      Labels: row.labels.map(formatLabel),
      Launched: claimed_at === undefined ? "" : formatTime(claimed_at),
      Released: released_at === undefined ? "" : `${formatTime(released_at)}: ${row.evidence}`,
      Sandbox: row.sandbox,
    };
    for (const [name, value] of Object.entries(facts))
      for (const [index, line] of [value || []].flat().entries())
        print(`${(index > 0 ? "" : name).padEnd(11)}${line}`);
    if (row.history.length === 0) return;
    print("");
    const timeOf = ({ at }: TaskEvent) => (at === undefined ? "" : formatTime(at));
    printTable({ TIME: timeOf, STATUS: describeStatus }, row.history);
  },
});
