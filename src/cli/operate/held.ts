/** `holdfast held`, `held carry-out` and `held discard`. */

import { tolerate } from "../../client/errors.js";
import { formatCount, plural } from "../../reports/format.js";
import { EVERY_ROW, type HeldDecision } from "../../reports/shapes.js";
import { describeHeld, WARNINGS } from "../../reports/words/operators.js";
import { change, operatorCommand } from "./command.js";
import { CONFIRMED, confirm } from "./confirm.js";
import { queryFor, TASK_SCOPE } from "./find.js";
import { limitOf, OUTPUT, show } from "./lists.js";
import { nameSome, print, printJson } from "./print.js";

const NONE = "No order is held.";

const SCOPE = {
  framework: { ...TASK_SCOPE.framework, help: "Only the kills and the teardown of this framework." },
  agent: { ...TASK_SCOPE.agent, help: "Only the orders for this agent." },
};

export const list = operatorCommand({
  name: "held",
  description: "Lists the orders that only a backup or an import vouches for, and that would stop something.",
  example: "holdfast held",
  settings: { ...SCOPE, ...OUTPUT },
  async run(operator, config) {
    const page = await operator.held({ ...(await queryFor(operator, config)), limit: limitOf(config) });
    show(page, config, NONE, {
      ORDER: describeHeld,
      TASKS: ({ tasks }) => formatCount(tasks),
      ID: ({ agent, framework }) => agent?.id ?? framework?.id,
    });
    if (page.total > 0 && !config.json)
      print(
        "",
        "holdfast held carry-out or holdfast held discard settles them. --agent and --framework choose.",
      );
  },
});

function deciding(decision: HeldDecision, verb: string, done: string) {
  return operatorCommand({
    name: `held ${decision}`,
    description: `${verb} the orders that holdfast held lists. ${WARNINGS[decision]}`,
    example: `holdfast held ${decision} --agent=node-7`,
    settings: { ...SCOPE, ...CONFIRMED },
    async run(operator, config) {
      const { rows } = await operator.held({ ...(await queryFor(operator, config)), limit: EVERY_ROW });
      const named = nameSome(rows, describeHeld);
      if (rows.length > 0)
        await confirm(config, `${verb} ${plural(rows.length, "order")}: ${named}?`, WARNINGS[decision]);
      // One at a time, so that an order which turns up meanwhile is not decided unseen.
      for (const row of rows) {
        // It is not found if the work has ended, or an earlier decision covered this one too.
        await change(operator.decideHeld(row, decision).catch(tolerate(404)));
        if (!config.json) print(`${done}: ${describeHeld(row)}`);
      }
      if (config.json) printJson(rows);
      else if (rows.length === 0) print(NONE);
    },
  });
}

export const carryOut = deciding("carry-out", "Carry out", "Carried out");
export const discard = deciding("discard", "Discard", "Discarded");
