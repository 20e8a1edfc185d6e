/** `holdfast kill`, `tombstone drop`, and `agent drain`, `reactivate` and `gone`. */

import { flag, optional } from "../../flags/table.js";
import { boolean, duration } from "../../flags/values.js";
import { shortened } from "../../reports/format.js";
import type { AgentRow } from "../../reports/shapes.js";
import { allTasks, killWarning, lostVolumes, WARNINGS } from "../../reports/words.js";
import { change, JSON_OUTPUT, operatorCommand } from "./command.js";
import { confirm, YES } from "./confirm.js";
import { Exit } from "./exit.js";
import {
  addressOf,
  findAgent,
  findAgentToStop,
  findRemovedFramework,
  findTaskToKill,
  TASK_SCOPE,
} from "./find.js";
import { print, printJson } from "./print.js";

const CONFIRMED = { yes: YES, json: JSON_OUTPUT };

function report({ json }: { json: boolean }, ids: object, sentence: string): void {
  if (json) printJson(ids);
  else print(sentence);
}

const agentName = ({ hostname, id }: AgentRow) => `the agent ${shortened(hostname)} (${id})`;
const withTasks = (agent: AgentRow) =>
  `${agentName(agent)}, which is ${agent.state} and has ${allTasks(agent)}`;

export const kill = operatorCommand({
  name: "kill",
  operand: "TASK",
  description: "Kills one task, as if its framework had asked. The framework hears of the end as usual.",
  example: "holdfast kill web.3f2a --framework=marathon",
  settings: { ...TASK_SCOPE, ...CONFIRMED },
  async run(operator, config, match) {
    const task = await findTaskToKill(operator, match, config);
    const name = `the task ${task.id} of ${shortened(task.framework.name)} on ${shortened(task.agent.hostname)}`;
    if (!task.live) throw new Exit("notFound", `There is nothing to kill: ${name} is ${task.state}.`);
    await confirm(config, `Kill ${name}?`, killWarning(task));
    await change(operator.killTask({ ...addressOf(task), run: task.run }));
    report(config, addressOf(task), `Killing ${name}.`);
  },
});

export const dropTombstone = operatorCommand({
  name: "tombstone drop",
  operand: "FRAMEWORK",
  description: "Lets a removed framework's id be used again.",
  example: "holdfast tombstone drop my-fixed-id",
  settings: CONFIRMED,
  async run(operator, config, match) {
    const { id, name } = await findRemovedFramework(operator, match);
    await confirm(config, `Drop the tombstone of ${shortened(name)} (${id})?`, WARNINGS.dropTombstone);
    await change(operator.dropTombstone(id));
    report(config, { framework_id: id }, `The id ${id} can be used again.`);
  },
});

export const drain = operatorCommand({
  name: "agent drain",
  operand: "AGENT",
  description: "Kills an agent's tasks, and keeps it out of offers until it is reactivated.",
  example: "holdfast agent drain node-7 --max_grace_period=2mins",
  settings: {
    maxGraceMs: optional("max_grace_period", duration, "The longest grace period that a task gets."),
    markGone: flag("mark_gone", boolean, "false", "Mark the agent gone once it is empty."),
    ...CONFIRMED,
  },
  async run(operator, { maxGraceMs, markGone, ...config }, match) {
    const agent = await findAgentToStop(operator, match, markGone ? "ENDED" : "GONE");
    const warning = markGone
      ? "Its tasks are killed, and it is then turned away if it returns."
      : WARNINGS.drain;
    await confirm(config, `Drain ${withTasks(agent)}?${markGone ? lostVolumes(agent) : ""}`, warning);
    const maxGracePeriodSeconds = maxGraceMs === undefined ? undefined : maxGraceMs / 1000;
    await change(operator.drainAgent(agent.id, { maxGracePeriodSeconds, markGone }));
    report(
      config,
      { agent_id: agent.id },
      `Draining ${agentName(agent)}. holdfast agents shows when it is done.`,
    );
  },
});

export const reactivate = operatorCommand({
  name: "agent reactivate",
  operand: "AGENT",
  description: "Offers a drained or deactivated agent again.",
  example: "holdfast agent reactivate node-7",
  // It asks nothing, and takes --yes so that a script can pass it to all three.
  settings: CONFIRMED,
  async run(operator, config, match) {
    const agent = await findAgent(operator, match);
    await change(operator.reactivateAgent(agent.id));
    report(config, { agent_id: agent.id }, `Reactivated ${agentName(agent)}.`);
  },
});

export const gone = operatorCommand({
  name: "agent gone",
  operand: "AGENT",
  description: "Declares that an agent's machine is off for good, which ends every wait for it.",
  example: "holdfast agent gone node-7",
  settings: CONFIRMED,
  async run(operator, config, match) {
    const agent = await findAgentToStop(operator, match, "ENDED");
    await confirm(config, `Mark as gone ${withTasks(agent)}?${lostVolumes(agent)}`, WARNINGS.gone);
    await change(operator.markAgentGone(agent.id));
    report(config, { agent_id: agent.id }, `Marked ${agentName(agent)} as gone.`);
  },
});
