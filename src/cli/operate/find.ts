/** Turns what a person typed into one agent, framework or task. The master decides what fits best. */
import type { Operator } from "../../client/operator.js";
import { quote } from "../../flags/sources.js";
import { optional, type ValuesOf } from "../../flags/table.js";
import { text } from "../../flags/values.js";
import { formatList, plural } from "../../reports/format.js";
import type { AgentRow, FrameworkRow, Page, TaskAddress, TaskQuery, TaskRow } from "../../reports/shapes.js";
import { Exit } from "./exit.js";

const MAX_CANDIDATES = 5;
/** Of the removed frameworks that have one name, newest first. */
const MAX_PREDECESSORS = 1000;

export const TASK_SCOPE = {
  framework: optional(
    "framework",
    { ...text, placeholder: "FRAMEWORK" },
    "Look only at this framework's tasks.",
  ),
  agent: optional("agent", { ...text, placeholder: "AGENT" }, "Look only at the tasks on this agent."),
};

type TaskScope = ValuesOf<typeof TASK_SCOPE>;
export type Found<Row> = Pick<Page<Row>, "total" | "rows">;

export async function findFramework(operator: Operator, match: string): Promise<FrameworkRow> {
  return theFramework(await operator.frameworks({ match, limit: MAX_CANDIDATES }), match);
}

/** Its successor usually has the same name. If none is removed, the master says why the live one will not do. */
export async function findRemovedFramework(operator: Operator, match: string): Promise<FrameworkRow> {
  const best = await operator.frameworks({ match, limit: MAX_CANDIDATES });
  if (best.rows[0]?.id === match) return theFramework(best, match);
  const removed = await operator.frameworks({ match, state: "REMOVED", limit: MAX_CANDIDATES });
  return theFramework(removed.rows[0]?.name === match ? removed : best, match);
}

export async function findAgent(operator: Operator, match: string): Promise<AgentRow> {
  return theAgent(await operator.agents({ match, limit: MAX_CANDIDATES }), match);
}

/** By one of its agents. Mesos knows a machine by its hostname and its ip together. */
export async function findMachine(
  operator: Operator,
  match: string,
): Promise<{ hostname: string; ip: string }> {
  const { rows } = await operator.agents({ match, limit: MAX_PREDECESSORS });
  const ipOf = ({ address }: AgentRow) => address.replace(/:\d+$/, "");
  const machines = distinctBy(rows, (row) => `${row.hostname} ${ipOf(row)}`);
  const agent = theAgent(machines, match);
  return { hostname: agent.hostname, ip: ipOf(agent) };
}

/** A command that is run again must not fall on the replacement, so a name that also fits an ended agent is refused. */
export async function findAgentToStop(
  operator: Operator,
  match: string,
  state: "ENDED" | "GONE",
): Promise<AgentRow> {
  const agent = await findAgent(operator, match);
  const ended = await operator.agents({ match, state, limit: MAX_CANDIDATES });
  return theAgent(withPredecessors(agent, match, ended), match);
}

/** As for an agent. Names recur, so only a framework that an operator tore down counts. */
export async function findFrameworkToTearDown(operator: Operator, match: string): Promise<FrameworkRow> {
  const framework = await findFramework(operator, match);
  const removed = await operator.frameworks({ match, state: "REMOVED", limit: MAX_PREDECESSORS });
  const rows = removed.rows.filter(({ removal }) => removal?.reason === "OPERATOR");
  return theFramework(withPredecessors(framework, match, { total: rows.length, rows }), match);
}

/** As for an agent: its framework may have started another under the name of one that was killed. */
export async function findTaskToKill(operator: Operator, match: string, scope: TaskScope): Promise<TaskRow> {
  const query = { ...(await queryFor(operator, scope)), match, limit: MAX_CANDIDATES };
  const task = theTask(await operator.tasks(query), match);
  const killed = await operator.tasks({ ...query, state: "TASK_KILLED" });
  return theOne(withPredecessors(task, match, killed), "task", match, describeTask);
}

function withPredecessors<Row extends { id: string }>(
  row: Row,
  match: string,
  ended: Found<Row>,
): Found<Row> {
  if (row.id === match || ended.rows.some(({ id }) => id === row.id)) return { total: 1, rows: [row] };
  return { total: ended.total + 1, rows: [row, ...ended.rows.slice(0, MAX_CANDIDATES)] };
}

function theFramework(found: Found<FrameworkRow>, match: string): FrameworkRow {
  return theOne(found, "framework", match, ({ id, state }) => `${id} (${state})`);
}

function theAgent(found: Found<AgentRow>, match: string): AgentRow {
  const describe = ({ id, address, state }: AgentRow) => `${id} at ${address} (${state})`;
  return theOne(found, "agent", match, describe);
}

export async function findTask(operator: Operator, match: string, scope: TaskScope): Promise<TaskRow> {
  const page = await operator.tasks({ ...(await queryFor(operator, scope)), match, limit: MAX_CANDIDATES });
  return theTask(page, match);
}

/** An id that one framework has used on several agents is one task here. */
export async function findTaskAnywhere(
  operator: Operator,
  match: string,
  scope: TaskQuery,
): Promise<TaskRow> {
  const { rows } = await operator.tasks({ ...scope, match, limit: MAX_PREDECESSORS });
  const tasks = distinctBy(rows, (row) => `${row.framework.id} ${row.id}`);
  return theTask(tasks, match);
}

function distinctBy<Row>(rows: readonly Row[], keyOf: (row: Row) => string): Found<Row> {
  const distinct = [...new Map(rows.map((row) => [keyOf(row), row])).values()];
  return { total: distinct.length, rows: distinct.slice(0, MAX_CANDIDATES) };
}

function theTask(found: Found<TaskRow>, match: string): TaskRow {
  return theOne(found, "task", match, describeTask, "Give its id, --framework or --agent.");
}

function describeTask({ id, framework, agent, state }: TaskRow): string {
  return `${id} of ${framework.name} on ${agent.hostname} (${state})`;
}

export async function queryFor(
  operator: Operator,
  { framework, agent }: Partial<TaskScope>,
): Promise<Pick<TaskQuery, "framework_id" | "agent_id">> {
  return {
    framework_id: framework === undefined ? undefined : (await findFramework(operator, framework)).id,
    agent_id: agent === undefined ? undefined : (await findAgent(operator, agent)).id,
  };
}

export function addressOf({ id, framework, agent }: TaskRow): TaskAddress {
  return { framework_id: framework.id, task_id: id, agent_id: agent.id };
}

function theOne<Row>(
  { total, rows }: Found<Row>,
  noun: string,
  match: string,
  describe: (row: Row) => string,
  cure = "Give its id.",
): Row {
  const [first] = rows;
  if (!first) throw new Exit("notFound", `No ${noun} matches ${quote(match)}. See holdfast ${noun}s.`);
  if (total === 1) return first;
  const candidates = formatList(rows.map(describe), total);
  throw new Exit("notFound", `${quote(match)} matches ${plural(total, noun)}: ${candidates}. ${cure}`);
}
