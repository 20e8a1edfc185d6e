/** `holdfast kill` and `tombstone drop`. */

import { shortened } from "../../reports/format.js";
import { WARNINGS } from "../../reports/words/operators.js";
import { killWarning } from "../../reports/words/tasks.js";
import { change, operatorCommand } from "./command.js";
import { CONFIRMED, confirm } from "./confirm.js";
import { Exit } from "./exit.js";
import { addressOf, findRemovedFramework, findTaskToKill, TASK_SCOPE } from "./find.js";
import { report } from "./print.js";

export const kill = operatorCommand({
  name: "kill",
  operands: "TASK",
  description: "Kills one task, as if its framework had asked. The framework hears of the end as usual.",
  example: "holdfast kill web.3f2a --framework=marathon",
  settings: { ...TASK_SCOPE, ...CONFIRMED },
  async run(operator, config, [match]) {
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
  operands: "FRAMEWORK",
  description: "Lets a removed framework's id be used again.",
  example: "holdfast tombstone drop my-fixed-id",
  settings: CONFIRMED,
  async run(operator, config, [match]) {
    const { id, name } = await findRemovedFramework(operator, match);
    await confirm(config, `Drop the tombstone of ${shortened(name)} (${id})?`, WARNINGS.dropTombstone);
    await change(operator.dropTombstone(id));
    report(config, { framework_id: id }, `The id ${id} can be used again.`);
  },
});
