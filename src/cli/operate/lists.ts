/** `holdfast agents`, `frameworks`, `tasks` and `removals`. */

import type { Operator } from "../../client/operator.js";
import { addTo } from "../../collections/sets.js";
import { flag, optional, type ValuesOf } from "../../flags/table.js";
import { boolean, integer, text } from "../../flags/values.js";
import {
  formatAmounts,
  formatCount,
  formatDuration,
  formatShare,
  shortened,
  shortId,
} from "../../reports/format.js";
import {
  type AgentRef,
  type AgentRow,
  type AwaitedRow,
  EVERY_ROW,
  type Page,
  type Query,
  type TaskRow,
  type Viewer,
} from "../../reports/shapes.js";
import { explainDrainWait, explainSilence } from "../../reports/words/agents.js";
import { explainHidden } from "../../reports/words/operators.js";
import { explainWait } from "../../reports/words/removals.js";
import { causeOf, marksOf } from "../../reports/words/tasks.js";
import { tell } from "../command.js";
import { JSON_OUTPUT, operatorCommand } from "./command.js";
import { type Found, queryFor, TASK_SCOPE } from "./find.js";
import { type Columns, print, printRows } from "./print.js";

const TABLE_ROWS = 100;

export const OUTPUT = {
  limit: optional(
    "limit",
    integer(1, EVERY_ROW),
    `The most rows to print. Without it, ${TABLE_ROWS} in a table and all in JSON.`,
  ),
  json: JSON_OUTPUT,
};

const CHOICE = {
  search: optional("search", text, "Only those with this in an id or a name."),
  state: optional("state", { ...text, placeholder: "STATE" }, "Only those in this state, or LIVE, or ENDED."),
  all: flag("all", boolean, "false", "Also those that have ended."),
};

type Output = ValuesOf<typeof OUTPUT>;

export function limitOf({ limit, json }: Output): number {
  return limit ?? (json ? EVERY_ROW : TABLE_ROWS);
}

function queryOf(config: ValuesOf<typeof CHOICE> & Output): Query {
  const state = config.state?.toUpperCase() ?? (config.all ? undefined : "LIVE");
  return { search: config.search, state, limit: limitOf(config) };
}

export function show<Row>(
  { rows, total }: Found<Row>,
  { json }: Output,
  none: string,
  columns: Columns<Row>,
) {
  printRows(rows, json, none, columns);
  if (rows.length < total)
    tell(`These are the first ${formatCount(rows.length)} of ${formatCount(total)}. --limit shows more.`);
}

/** What to say of an empty list, which the ACLs may have made so. */
export async function noneOf(
  operator: Operator,
  { total }: Found<unknown>,
  list: Viewer["hidden"][number],
  usual: string,
): Promise<string> {
  return (total === 0 && explainHidden(await operator.viewer(), list)) || usual;
}

/** A hostname, with a short id if several of these agents have it. */
export function agentNamesIn(
  rows: readonly { agent?: AgentRef }[],
): (row: { agent?: AgentRef }) => string | undefined {
  const ids = new Map<string, Set<string>>();
  for (const { agent } of rows) if (agent) addTo(ids, agent.hostname, agent.id);
  return ({ agent }) => {
    if (!agent) return undefined;
    const isUnique = agent.hostname && ids.get(agent.hostname)?.size === 1;
    return shortened(isUnique ? agent.hostname : `${agent.hostname} ${shortId(agent.id)}`.trim());
  };
}

const ageOf = (now: number, time: number | undefined) =>
  time === undefined ? "" : formatDuration(now - time);

const claimedOf =
  (name: string) =>
  ({ resources }: AgentRow) => {
    const split = resources[name];
    return split && formatShare(name, split.used + split.held, split.total).join(" / ");
  };

export const agents = operatorCommand({
  name: "agents",
  description: "Lists the agents, those in trouble first, with what is claimed of each.",
  example: "holdfast agents --state=unreachable",
  settings: { ...CHOICE, ...OUTPUT },
  async run(operator, config) {
    const page = await operator.agents(queryOf(config));
    show(page, config, "No agents.", {
      HOSTNAME: ({ hostname }) => shortened(hostname),
      STATE: ({ state, since, service, silence }) =>
        [state, since !== undefined && `for ${ageOf(page.now, since)}`, service, silence && "(not answering)"]
          .filter(Boolean)
          .join(" "),
      TASKS: ({ live_tasks }) => formatCount(live_tasks),
      CPUS: claimedOf("cpus"),
      MEM: claimedOf("mem"),
      ADDRESS: ({ address }) => address,
      ID: ({ id }) => id,
    });
    for (const agent of config.json ? [] : page.rows) {
      const silence = explainSilence(agent, page.now);
      for (const note of [silence && `${silence.title}. ${silence.detail}`, explainDrainWait(agent)])
        if (note) print("", `${shortened(agent.hostname)}: ${note}`);
    }
  },
});

export const frameworks = operatorCommand({
  name: "frameworks",
  description: "Lists the frameworks, those that are being removed first.",
  example: "holdfast frameworks --all --search=spark",
  settings: { ...CHOICE, ...OUTPUT },
  async run(operator, config) {
    const page = await operator.frameworks(queryOf(config));
    show(page, config, await noneOf(operator, page, "frameworks", "No frameworks."), {
      NAME: ({ name }) => shortened(name),
      STATE: ({ state, removal_due_at: due }) =>
        due === undefined ? state : `${state}, removed in ${formatDuration(due - page.now)}`,
      ROLES: ({ roles }) => shortened(roles.join(",")),
      TASKS: ({ live_tasks }) => formatCount(live_tasks),
      OFFERS: ({ offers }) => formatCount(offers),
      HOLDING: ({ resources }) => formatAmounts(resources),
      ID: ({ id }) => id,
    });
  },
});

/** `RUNNING (unhealthy)` */
export function stateOf(task: TaskRow): string {
  const marks = marksOf(task).join(", ").toLowerCase();
  return `${task.state.replace("TASK_", "")}${marks && ` (${marks})`}`;
}

export const tasks = operatorCommand({
  name: "tasks",
  description: "Lists the tasks, the newest first.",
  example: "holdfast tasks --framework=marathon --state=failed",
  settings: { ...TASK_SCOPE, ...CHOICE, ...OUTPUT },
  async run(operator, config) {
    const query = { ...queryOf(config), ...(await queryFor(operator, config)) };
    const state = query.state?.replace(/^(?!TASK_|LIVE$|ENDED$|UNHEALTHY$)/, "TASK_");
    const page = await operator.tasks({ ...query, state });
    const none = state === "LIVE" ? "No live tasks. --all shows those that have ended." : "No tasks.";
    const agentName = agentNamesIn(page.rows);
    show(page, config, await noneOf(operator, page, "tasks", none), {
      ID: ({ id }) => id,
      NAME: ({ name }) => shortened(name),
      STATE: stateOf,
      AGE: ({ history }) => ageOf(page.now, history[0]?.at),
      FRAMEWORK: ({ framework }) => shortened(framework.name),
      AGENT: agentName,
      RESOURCES: ({ resources }) => formatAmounts(resources),
      CAUSE: (task) => shortened(causeOf(task) ?? "", 100),
    });
  },
});

export const removals = operatorCommand({
  name: "removals",
  description: "Lists each agent that a removal is waiting for, what it holds, and the way out.",
  example: "holdfast removals",
  settings: OUTPUT,
  async run(operator, config) {
    const page = await operator.awaited({ limit: limitOf(config) });
    const none = await noneOf(operator, page, "frameworks", "No removal is waiting for anything.");
    show(page, config, none, awaitedColumns(page));
    if (!config.json) printWaysOut(page);
  },
});

export function awaitedColumns({ now, rows }: Page<AwaitedRow>): Columns<AwaitedRow> {
  return {
    FRAMEWORK: ({ framework }) => shortened(framework.name),
    WAITING: ({ began_at }) => ageOf(now, began_at),
    AGENT: agentNamesIn(rows),
    WHY: (row) => explainWait(row, now).title,
    TASKS: ({ tasks }) => formatCount(tasks),
    HOLDING: ({ resources }) => formatAmounts(resources),
  };
}

/** One of each kind, for the first agent that it applies to. */
export function printWaysOut({ rows, now }: Page<AwaitedRow>): void {
  for (const mayBeDead of [true, false]) {
    const row = rows.find((each) => explainWait(each, now).mayBeDead === mayBeDead);
    if (!row) continue;
    const { agent } = row;
    print("", `${shortened(agent.hostname)}: ${explainWait(row, now).detail}`);
    // Not the hostname: a person will paste this line into a shell, and the agent chose that text.
    if (mayBeDead && /^[\w.-]+$/.test(agent.id)) print(`  holdfast agent gone ${agent.id}`);
  }
}
