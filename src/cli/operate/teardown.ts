import { tolerate } from "../../client/errors.js";
import type { Operator } from "../../client/operator.js";
import { formatList, plural, shortened } from "../../reports/format.js";
import { type AwaitedRow, EVERY_ROW, type FrameworkRow } from "../../reports/shapes.js";
import { allTasks } from "../../reports/words/agents.js";
import { WARNINGS } from "../../reports/words/operators.js";
import { explainUnconfirmed } from "../../reports/words/removals.js";
import { FatalError } from "../../system/errors.js";
import { change, operatorCommand } from "./command.js";
import { CONFIRMED, confirm } from "./confirm.js";
import { findFrameworkToTearDown } from "./find.js";
import { WAITING, waitForRest } from "./polling.js";
import { print, printJson } from "./print.js";
import { isVolume } from "./reservations.js";

const MAX_NAMED = 5;

export const teardown = operatorCommand({
  name: "teardown",
  operands: "FRAMEWORK",
  description: [
    "Removes a framework and stops its tasks. It stays REMOVING, with its resources, until its agents confirm.",
    "For one that is being removed already, it only reports or waits.",
  ].join("\n"),
  example: "holdfast teardown spark-etl --wait --timeout=5mins",
  settings: { ...WAITING, ...CONFIRMED },
  async run(operator, { wait, timeoutMs, json, yes }, [match]) {
    const found = await findFrameworkToTearDown(operator, match);
    const name = `${shortened(found.name)} (${found.id})`;
    if (!found.removal) {
      await confirm({ yes }, `Tear down ${name}, which has ${allTasks(found)}?`, WARNINGS.teardown);
      await change(operator.teardown(found.id));
    }

    const waits = found.state !== "REMOVED" && (wait || timeoutMs !== undefined);
    let now = waits ? found : await lookUp(operator, found);
    if (waits)
      await waitForRest(
        timeoutMs,
        `${name} is still REMOVING. holdfast removals shows the way out.`,
        async () => {
          now = await lookUp(operator, found);
          return now.state === "REMOVED" ? undefined : whatIsLeft(operator, found);
        },
      );
    if (json) printJson(now);
    else if (now.state === "REMOVED") print(await describeEnd(operator, name, now));
    else
      print(
        `${name} is REMOVING, and waits for ${plural(now.removal?.awaited_agents ?? 0, "agent")}. See holdfast removals.`,
      );
  },
});

async function describeEnd(operator: Operator, name: string, { id, removal }: FrameworkRow): Promise<string> {
  // The master may have forgotten the framework.
  const page = await operator.reservations({ framework_id: id, limit: EVERY_ROW }).catch(tolerate(404));
  const left = (page?.rows ?? []).filter((row) => row.dynamic || isVolume(row));
  const volumes = left.filter(isVolume).length;
  const kept = [
    left.length > volumes && plural(left.length - volumes, "reservation"),
    volumes > 0 && plural(volumes, "volume"),
  ].filter(Boolean);
  const end =
    left.length === 0
      ? `${name} is REMOVED, and its resources are free.`
      : `${name} is REMOVED, and its tasks hold nothing. Its roles still have ${kept.join(" and ")}: see holdfast reservations.`;
  return [end, removal && explainUnconfirmed(removal)].filter(Boolean).join(" ");
}

/** One that has been forgotten is removed. */
async function lookUp(operator: Operator, before: FrameworkRow): Promise<FrameworkRow> {
  const [framework] = (await operator.frameworks({ id: before.id })).rows;
  // Its id was freed and taken again, or the master lost its registry.
  if (framework && !framework.removal)
    throw new FatalError(`${before.id} is ${framework.state} again, and is not being removed.`);
  return framework ?? { ...before, state: "REMOVED", live_tasks: 0, offers: 0, resources: {} };
}

async function whatIsLeft(operator: Operator, { id }: FrameworkRow): Promise<string> {
  const { total, rows } = await operator.awaited({ framework_id: id, limit: MAX_NAMED });
  return total === 0
    ? ""
    : `Waiting for ${plural(total, "agent")}: ${formatList(rows.map(describe), total)}.`;
}

function describe({ agent: { hostname, state, silence } }: AwaitedRow): string {
  return state === "CONNECTED" && !silence
    ? shortened(hostname)
    : `${shortened(hostname)} (${silence ? "not answering" : state})`;
}
