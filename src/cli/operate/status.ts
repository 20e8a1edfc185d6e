import { formatAmount, formatCounts, formatDuration, inUsualOrder, shortened } from "../../reports/format.js";
import type { Split } from "../../reports/shapes.js";
import {
  AWAITED_DETAIL,
  describeOverdue,
  OVERDUE_DETAIL,
  summarizeAwaited,
  summarizeHealth,
  summarizeHeld,
  summarizeRemovals,
} from "../../reports/words/overview.js";
import { JSON_OUTPUT, operatorCommand } from "./command.js";
import { print, printJson, printTable } from "./print.js";

const part =
  (key: keyof Split) =>
  ([name, split]: [string, Split]) =>
    formatAmount(name, split[key]);

export const status = operatorCommand({
  name: "status",
  description:
    "Shows the cluster at a glance: what it has, how its resources are divided, and what is stuck.",
  example: "holdfast status --master=10.0.0.5:5050",
  settings: { json: JSON_OUTPUT },
  async run(operator, { json }) {
    const overview = await operator.overview();
    if (json) return printJson(overview);
    const { now, cluster, master, agents, frameworks, tasks } = overview;
    if (cluster) print(`Cluster     ${cluster}`);
    print(
      `Master      ${master.address}, Holdfast ${master.version}, leading for ${formatDuration(now - master.elected_at)}`,
      `Agents      ${formatCounts(agents)}`,
      `Frameworks  ${formatCounts(frameworks)}`,
      `Tasks       ${formatCounts(tasks)}`,
    );
    const splits = inUsualOrder(overview.resources);
    if (splits.length > 0) {
      print("");
      const isAnyUnavailable = splits.some(([, { unavailable }]) => unavailable > 0);
      printTable<[string, Split]>(
        {
          RESOURCE: ([name]) => name,
          TOTAL: part("total"),
          USED: part("used"),
          HELD: part("held"),
          OFFERED: part("offered"),
          FREE: part("free"),
          ...(isAnyUnavailable && { UNAVAILABLE: part("unavailable") }),
        },
        splits,
      );
    }
    const health = summarizeHealth(overview);
    if (health) print("", `${health} See holdfast tasks --state=unhealthy.`);
    const overdue = overview.overdue_offers.map(
      (row) => `${shortened(row.framework.name)} (${row.framework.id}) ${describeOverdue(row, now)}`,
    );
    if (overdue.length > 0) print("", ...overdue, OVERDUE_DETAIL);
    const removals = summarizeRemovals(overview);
    if (removals) print("", `${removals} See holdfast removals.`);
    const held = summarizeHeld(overview);
    if (held) print("", `${held} See holdfast held.`);
    const awaited = summarizeAwaited(overview);
    if (awaited) {
      print("", `${awaited} ${AWAITED_DETAIL}`);
      print(...overview.awaited_frameworks.rows.map(({ id, name }) => `  ${shortened(name)} (${id})`));
    }
  },
});
