/** `holdfast reservations`, `reservation free` and `volume destroy`. */

import type { Operator } from "../../client/operator.js";
import { quote } from "../../flags/sources.js";
import { flag, optional } from "../../flags/table.js";
import { boolean, text } from "../../flags/values.js";
import { formatAmounts, plural, shortened } from "../../reports/format.js";
import { type Amounts, EVERY_ROW, type ReservationQuery, type ReservationRow } from "../../reports/shapes.js";
import { WARNINGS } from "../../reports/words/operators.js";
import { usersOf } from "../../reports/words/roles.js";
import { consumedBy } from "../../resources/operations.js";
import { Resources } from "../../resources/resources.js";
import { FatalError } from "../../system/errors.js";
import { tell } from "../command.js";
import { change, operatorCommand } from "./command.js";
import { CONFIRMED, confirm } from "./confirm.js";
import { Exit } from "./exit.js";
import { queryFor, TASK_SCOPE } from "./find.js";
import { agentNamesIn, limitOf, noneOf, OUTPUT, show } from "./lists.js";
import { type Columns, nameSome, print, printJson, report } from "./print.js";

const ROLE = optional("role", text, "Only those of this role.");
const AGENT = { ...TASK_SCOPE.agent, help: "Only those on this agent." };

export function reservationColumns(rows: readonly ReservationRow[]): Columns<ReservationRow> {
  return {
    AGENT: agentNamesIn(rows),
    ROLE: ({ role }) => role,
    KIND: ({ dynamic }) => (dynamic ? "dynamic" : "static"),
    PRINCIPAL: ({ principal }) => principal,
    VOLUME: ({ volume_id }) => volume_id,
    RESOURCES: ({ resources }) => formatAmounts(resources),
    "IN USE BY": usersOf,
  };
}

export const list = operatorCommand({
  name: "reservations",
  description: "Lists the reservations and volumes, and who uses each.",
  example: "holdfast reservations --role=db",
  settings: {
    role: ROLE,
    framework: { ...TASK_SCOPE.framework, help: "Only those in this framework's roles." },
    agent: AGENT,
    ...OUTPUT,
  },
  async run(operator, config) {
    const scope = await queryFor(operator, config);
    const page = await operator.reservations({ ...scope, role: config.role, limit: limitOf(config) });
    const none = await noneOf(operator, page, "roles", "Nothing is reserved.");
    show(page, config, none, reservationColumns(page.rows));
  },
});

export const free = operatorCommand({
  name: "reservation free",
  operands: "ROLE",
  description: "Undoes a role's dynamic reservations, as far as nothing uses them.",
  example: "holdfast reservation free db --agent=node-7",
  settings: {
    agent: AGENT,
    principal: optional("principal", text, "Only those that this principal made."),
    volumes: flag("volumes", boolean, "false", "Destroy its unused volumes too, and free their disk."),
    ...CONFIRMED,
  },
  async run(operator, { agent, principal, volumes, ...config }, [role]) {
    const scope = { ...(await queryFor(operator, { agent })), role };
    const look = async () =>
      (await everyRow(operator, scope)).filter(
        (row) => (row.dynamic || isVolume(row)) && row.principal === (principal ?? row.principal),
      );
    const found = await look();
    if (found.length === 0)
      throw new Exit(
        "notFound",
        `No dynamic reservation of ${quote(role)} matches. See holdfast reservations.`,
      );
    const chosen = found.filter((row) => row.unused.length > 0 && (volumes || !isVolume(row)));
    const warning = `${chosen.some(isVolume) ? `${WARNINGS.destroy} ` : ""}${WARNINGS.unreserve}`;
    if (chosen.length > 0) await confirm(config, `Free ${nameSome(chosen, describe)}?`, warning);
    await release(operator, chosen, config);
    const kept = await look();
    if (kept.length === 0) return;
    const cure = kept.some((row) => isVolume(row) && !row.in_use)
      ? " --volumes destroys unused volumes."
      : "";
    const sentence = `${plural(kept.length, "reservation")} of ${role} still ${kept.length === 1 ? "has" : "have"} a task or a volume.${cure}`;
    if (chosen.length === 0) throw new FatalError(sentence);
    tell(sentence);
  },
});

export const destroy = operatorCommand({
  name: "volume destroy",
  operands: "VOLUME",
  description: "Deletes a persistent volume, with all that is in it. Its disk stays reserved.",
  example: "holdfast volume destroy pg-data --agent=node-7",
  settings: { role: ROLE, agent: AGENT, ...CONFIRMED },
  async run(operator, { role, agent, ...config }, [id]) {
    const all = await everyRow(operator, { ...(await queryFor(operator, { agent })), role });
    const rows = all.filter(({ volume_id }) => volume_id === id);
    const [row] = rows;
    if (!row) throw new Exit("notFound", `No volume has the id ${quote(id)}. See holdfast reservations.`);
    if (rows.length > 1)
      throw new Exit("notFound", `${quote(id)} matches ${nameSome(rows, describe)}. Give --agent or --role.`);
    if (row.in_use) throw new FatalError(`The volume ${id} is in use by ${usersOf(row)}. Stop that first.`);
    await confirm(config, `Destroy ${describe(row)}?`, WARNINGS.destroy);
    await destroyVolume(operator, row);
    report(config, [row], `Destroyed ${describe(row)}.`);
  },
});

export const isVolume = ({ volume_id }: ReservationRow) => volume_id !== undefined;

async function everyRow(operator: Operator, query: ReservationQuery): Promise<readonly ReservationRow[]> {
  return (await operator.reservations({ ...query, limit: EVERY_ROW })).rows;
}

/** Only what was confirmed is touched, whatever has been reserved since. */
async function release(
  operator: Operator,
  rows: readonly ReservationRow[],
  { json }: { json: boolean },
): Promise<void> {
  for (const row of rows) {
    if (isVolume(row)) await destroyVolume(operator, row);
    const resources = isVolume(row)
      ? consumedBy({ type: "CREATE", create: { volumes: row.unused } }).toWire("post-refinement")
      : row.unused;
    // One call takes only so many, and those of only one resource provider.
    for (const resource of row.dynamic ? resources : []) {
      const unreserve_resources = { agent_id: { value: row.agent.id }, resources: [resource] };
      await change(operator.call({ type: "UNRESERVE_RESOURCES", unreserve_resources }));
    }
    if (!json) print(`Freed ${describe(row)}.`);
  }
  if (json && rows.length > 0) printJson(rows);
}

function destroyVolume(operator: Operator, { agent, unused }: ReservationRow): Promise<void> {
  const destroy_volumes = { agent_id: { value: agent.id }, volumes: unused };
  return change(operator.call({ type: "DESTROY_VOLUMES", destroy_volumes }));
}

function describe({ agent, role, volume_id, unused }: ReservationRow): string {
  const what = volume_id === undefined ? formatAmounts(amountsIn(unused)) : `the volume ${volume_id}`;
  return `${what} of ${role} on ${shortened(agent.hostname)}`;
}

function amountsIn(resources: ReservationRow["unused"]): Amounts {
  const amounts = Resources.fromWire(resources).quantities().toMap();
  return Object.fromEntries(Array.from(amounts, ([name, { value }]) => [name, value]));
}
