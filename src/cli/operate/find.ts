/** Turns what a person typed into one agent, framework or task. The master decides what fits best. */
import type { Operator } from "../../client/operator.js";
import { quote } from "../../flags/sources.js";
import { optional, type ValuesOf } from "../../flags/table.js";
import { text } from "../../flags/values.js";
import { formatList, plural } from "../../reports/format.js";
import type { AgentRow, FrameworkRow, Page, TaskAddress, TaskQuery, TaskRow } from "../../reports/shapes.js";
import { Exit } from "./exit.js";

const MAX_CANDIDATES = 5;

export const TASK_SCOPE = {
  framework: optional(
    "framework",
    { ...text, placeholder: "FRAMEWORK" },
    "Look only at this framework's tasks.",
  ),
  agent: optional("agent", { ...text, placeholder: "AGENT" }, "Look only at the tasks on this agent."),
};

type TaskScope = ValuesOf<typeof TASK_SCOPE>;
type Found<Row> = Pick<Page<Row>, "total" | "rows">;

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

/** An orphaned agent is as likely to be meant as the live one that has taken its name. */
export async function findAgentOrOrphan(operator: Operator, match: string): Promise<AgentRow> {
  const agent = await findAgent(operator, match);
  if (agent.id === match || agent.state === "ORPHANED") return agent;
  const { total, rows } = await operator.agents({ match, state: "ORPHANED", limit: MAX_CANDIDATES });
  return theAgent({ total: total + 1, rows: [agent, ...rows] }, match);
}

function theFramework(found: Found<FrameworkRow>, match: string): FrameworkRow {
  return theOne(found, "framework", match, ({ id }) => id, "Give its id.");
}

function theAgent(found: Found<AgentRow>, match: string): AgentRow {
  const describe = ({ id, address, state }: AgentRow) => `${id} at ${address} (${state})`;
  return theOne(found, "agent", match, describe, "Give its id.");
}

export async function findTask(operator: Operator, match: string, scope: TaskScope): Promise<TaskRow> {
  const page = await operator.tasks({ ...(await queryFor(operator, scope)), match, limit: MAX_CANDIDATES });
  const describe = ({ id, framework, agent }: TaskRow) => `${id} of ${framework.name} on ${agent.hostname}`;
  return theOne(page, "task", match, describe, "Give its id, --framework or --agent.");
}

export async function queryFor(operator: Operator, { framework, agent }: TaskScope): Promise<TaskQuery> {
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
  cure: string,
): Row {
  const [first] = rows;
  if (!first) throw new Exit("notFound", `No ${noun} matches ${quote(match)}. See holdfast ${noun}s.`);
  if (total === 1) return first;
  const candidates = formatList(rows.map(describe), total);
  throw new Exit("notFound", `${quote(match)} matches ${plural(total, noun)}: ${candidates}. ${cure}`);
}
