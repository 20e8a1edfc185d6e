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

export async function findFramework(operator: Operator, match: string): Promise<FrameworkRow> {
  const page = await operator.frameworks({ match, limit: MAX_CANDIDATES });
  return theOne(page, "framework", match, ({ id }) => id, "Give its id.");
}

export async function findAgent(operator: Operator, match: string): Promise<AgentRow> {
  const page = await operator.agents({ match, limit: MAX_CANDIDATES });
  return theOne(page, "agent", match, ({ id, address }) => `${id} at ${address}`, "Give its id.");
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
  { total, rows }: Page<Row>,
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
