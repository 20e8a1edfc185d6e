/** `holdfast agent deactivate`, `drain`, `reactivate` and `gone`. */

import type { Operator } from "../../client/operator.js";
import { flag, optional } from "../../flags/table.js";
import { boolean, duration } from "../../flags/values.js";
import { formatList, plural, shortened } from "../../reports/format.js";
import type { AgentRow } from "../../reports/shapes.js";
import { allTasks, explainDrainWait, lostVolumes } from "../../reports/words/agents.js";
import { WARNINGS } from "../../reports/words/operators.js";
import { FatalError } from "../../system/errors.js";
import { change, operatorCommand } from "./command.js";
import { CONFIRMED, confirm } from "./confirm.js";
import { findAgent, findAgentToStop } from "./find.js";
import { WAITING, waitForRest } from "./polling.js";
import { report } from "./print.js";

const MAX_NAMED = 5;

const agentName = ({ hostname, id }: AgentRow) => `the agent ${shortened(hostname)} (${id})`;
const withTasks = (agent: AgentRow) =>
  `${agentName(agent)}, which is ${agent.state} and has ${allTasks(agent)}`;

export const deactivate = operatorCommand({
  name: "agent deactivate",
  operands: "AGENT",
  description: "Keeps an agent out of offers until it is reactivated. Its tasks run on.",
  example: "holdfast agent deactivate node-7",
  settings: CONFIRMED,
  async run(operator, config, [match]) {
    const agent = await findAgent(operator, match);
    const deactivate_agent = { agent_id: { value: agent.id } };
    await change(operator.call({ type: "DEACTIVATE_AGENT", deactivate_agent }));
    report(
      config,
      { agent_id: agent.id },
      `Deactivated ${agentName(agent)}, which keeps its ${allTasks(agent)}.`,
    );
  },
});

export const drain = operatorCommand({
  name: "agent drain",
  operands: "AGENT",
  description: "Kills an agent's tasks, and keeps it out of offers until it is reactivated.",
  example: "holdfast agent drain node-7 --max_grace_period=2mins",
  settings: {
    maxGraceMs: optional("max_grace_period", duration, "The longest grace period that a task gets."),
    markGone: flag("mark_gone", boolean, "false", "Mark the agent gone once it is empty."),
    ...WAITING,
    ...CONFIRMED,
  },
  async run(operator, { maxGraceMs, markGone, wait, timeoutMs, ...config }, [match]) {
    const agent = await findAgentToStop(operator, match, markGone ? "ENDED" : "GONE");
    const warning = markGone
      ? "Its tasks are killed, and it is then turned away if it returns."
      : WARNINGS.drain;
    await confirm(config, `Drain ${withTasks(agent)}?${markGone ? lostVolumes(agent) : ""}`, warning);
    const maxGracePeriodSeconds = maxGraceMs === undefined ? undefined : maxGraceMs / 1000;
    await change(operator.drainAgent(agent.id, { maxGracePeriodSeconds, markGone }));
    const [ids, name] = [{ agent_id: agent.id }, agentName(agent)];
    if (!wait && timeoutMs === undefined)
      return report(config, ids, `Draining ${name}. holdfast agents shows when it is done.`);
    await waitForRest(timeoutMs, `The drain of ${name} is not done yet.`, () =>
      whatIsLeft(operator, agent, markGone),
    );
    report(config, ids, `Drained ${name}${markGone ? ", and marked it gone" : ""}.`);
  },
});

/** Nothing once it is drained. */
async function whatIsLeft(
  operator: Operator,
  before: AgentRow,
  markGone: boolean,
): Promise<string | undefined> {
  const [agent] = (await operator.agents({ id: before.id })).rows;
  if (agent?.service === "DRAINED" || (markGone && agent?.state === "GONE")) return undefined;
  if (agent?.service !== "DRAINING")
    throw new FatalError(`The drain was called off: ${agentName(before)} is ${agent?.state ?? "forgotten"}.`);
  if (agent.state !== "CONNECTED" || agent.silence)
    return `Waiting for the agent, which is ${agent.silence ? "not answering" : agent.state}.`;
  const { rows, total } = await operator.tasks({ agent_id: agent.id, state: "LIVE", limit: MAX_NAMED });
  const count = total + agent.hidden_tasks;
  if (count === 0)
    return explainDrainWait(agent) ?? "Waiting for executors to exit, and for acknowledgements.";
  const names = rows.map(({ id, framework }) => `${shortened(id)} of ${shortened(framework.name)}`);
  return `Waiting for ${plural(count, "task")}: ${total > 0 ? formatList(names, count) : "all hidden from you"}.`;
}

export const reactivate = operatorCommand({
  name: "agent reactivate",
  operands: "AGENT",
  description:
    "Offers a drained or deactivated agent again. It calls a drain off, unless a stock agent has been told of it.",
  example: "holdfast agent reactivate node-7",
  settings: CONFIRMED,
  async run(operator, config, [match]) {
    const agent = await findAgent(operator, match);
    await change(operator.reactivateAgent(agent.id));
    report(config, { agent_id: agent.id }, `Reactivated ${agentName(agent)}.`);
  },
});

export const gone = operatorCommand({
  name: "agent gone",
  operands: "AGENT",
  description: "Declares that an agent's machine is off for good, which ends every wait for it.",
  example: "holdfast agent gone node-7",
  settings: CONFIRMED,
  async run(operator, config, [match]) {
    const agent = await findAgentToStop(operator, match, "ENDED");
    await confirm(config, `Mark as gone ${withTasks(agent)}?${lostVolumes(agent)}`, WARNINGS.gone);
    await change(operator.markAgentGone(agent.id));
    report(config, { agent_id: agent.id }, `Marked ${agentName(agent)} as gone.`);
  },
});
