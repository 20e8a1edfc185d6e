/** `holdfast maintenance`, `maintenance schedule` and `cancel`, and `machine down` and `up`. */

import type { Operator } from "../../client/operator.js";
import { quote } from "../../flags/sources.js";
import { flag, optional } from "../../flags/table.js";
import { duration, positiveDuration, type ValueType } from "../../flags/values.js";
import { formatList, formatTime, plural, shortened } from "../../reports/format.js";
import { EVERY_ROW, type FrameworkRef, type MachineRow } from "../../reports/shapes.js";
import { nameOfMachine } from "../../reports/words/agents.js";
import { WARNINGS } from "../../reports/words/operators.js";
import { timeInfo } from "../../wire/meanings.js";
import { change, operatorCommand } from "./command.js";
import { CONFIRMED, confirm } from "./confirm.js";
import { Exit } from "./exit.js";
import { findMachine } from "./find.js";
import { limitOf, noneOf, OUTPUT, show } from "./lists.js";
import { nameSome, report } from "./print.js";

/** Times travel as signed 64-bit nanoseconds. */
const MAX_TIME_MS = 2 ** 63 / 1e6;

type Machine = Pick<MachineRow, "hostname" | "ip">;

/** In milliseconds since the epoch. Without a zone, a time would mean one thing at a desk and another on a server. */
const time: ValueType<number> = {
  placeholder: "TIME",
  parse(value) {
    if (value === "now") return Date.now();
    if (/^[\d.]+[a-z]+$/.test(value)) return Date.now() + duration.parse(value);
    const [, day = "", clock, zone = ""] =
      /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::[\d.]+)?) ?(Z|UTC|[+-]\d\d:?\d\d)$/.exec(value) ?? [];
    const timeMs = Date.parse(`${day}T${clock}${zone.replace("UTC", "Z")}`);
    // It would take February 30 for a day in March.
    if (timeMs > 0 && timeMs < MAX_TIME_MS && new Date(day).toISOString().startsWith(day)) return timeMs;
    throw new Error(
      "expected now, a duration from now such as 2hrs, or a time with its zone such as 2030-01-31T22:00+01:00",
    );
  },
};

const namesOf = (frameworks: readonly FrameworkRef[] = []) =>
  formatList(frameworks.map(({ name }) => shortened(name)));

export const list = operatorCommand({
  name: "maintenance",
  description:
    "Lists the machines in the maintenance schedule, and how the frameworks on each have answered.",
  example: "holdfast maintenance",
  settings: OUTPUT,
  async run(operator, config) {
    const page = await operator.maintenance({ limit: limitOf(config) });
    show(page, config, await noneOf(operator, page, "maintenance", "Nothing is scheduled."), {
      MACHINE: nameOfMachine,
      WINDOW: ({ window, is_down }) => `${window}${is_down ? " (down)" : ""}`,
      STARTS: ({ starts_at }) => formatTime(starts_at),
      ENDS: ({ ends_at }) => (ends_at === undefined ? "never" : formatTime(ends_at)),
      AGENTS: ({ agents }) => String(agents.length),
      ACCEPTED: ({ answers }) => namesOf(answers?.accepted),
      DECLINED: ({ answers }) => namesOf(answers?.declined),
      "NO ANSWER": ({ answers }) => namesOf(answers?.awaited),
    });
  },
});

export const schedule = operatorCommand({
  name: "maintenance schedule",
  operands: "MACHINE...",
  description:
    "Gives machines a window, and asks the frameworks on them to leave. Nothing is stopped, then or now.",
  example: "holdfast maintenance schedule node-7 node-8 --start=2030-01-31T22:00Z --duration=2hrs",
  settings: {
    startMs: flag("start", time, "now", "When it starts: a time with its zone, or a duration from now."),
    durationMs: optional("duration", positiveDuration, "How long it lasts. Without it, for ever."),
    ...CONFIRMED,
  },
  async run(operator, { startMs, durationMs, ...config }, names) {
    const found: Machine[] = [];
    for (const name of names) found.push(await findMachine(operator, name));
    const machines = [
      ...new Map(found.map((machine) => [nameOfMachine(machine).toLowerCase(), machine])).values(),
    ];
    const duration = durationMs === undefined ? undefined : timeInfo(Math.round(durationMs));
    const unavailability = { start: timeInfo(Math.round(startMs)), duration };
    await change(operator.amendSchedule({ machine_ids: machines, unavailability }));
    const end =
      durationMs === undefined ? "without an end" : `to ${formatTime((startMs + durationMs) / 1000)}`;
    report(config, machines, `Scheduled ${describe(machines)} from ${formatTime(startMs / 1000)} ${end}.`);
  },
});

export const cancel = operatorCommand({
  name: "maintenance cancel",
  operands: "MACHINE...",
  description: "Takes machines that are up out of the maintenance schedule.",
  example: "holdfast maintenance cancel node-7",
  settings: CONFIRMED,
  async run(operator, config, names) {
    const machines = (await findScheduled(operator, names)).map(idOf);
    await change(operator.amendSchedule({ machine_ids: machines }));
    report(config, machines, `Took ${describe(machines)} out of the schedule.`);
  },
});

export const down = operatorCommand({
  name: "machine down",
  operands: "MACHINE...",
  description: `Starts the maintenance of scheduled machines. ${WARNINGS.down}`,
  example: "holdfast machine down node-7",
  settings: CONFIRMED,
  async run(operator, config, names) {
    const rows = await findScheduled(operator, names);
    const machines = rows.map(idOf);
    const ids = new Set(rows.flatMap(({ agents }) => agents.map(({ id }) => id)));
    const agents = (await operator.agents({ limit: EVERY_ROW })).rows.filter(({ id }) => ids.has(id));
    const tasks = agents.reduce((sum, { live_tasks, hidden_tasks }) => sum + live_tasks + hidden_tasks, 0);
    await confirm(config, `Take down ${describe(machines)}, with ${plural(tasks, "task")}?`, WARNINGS.down);
    await change(operator.call({ type: "START_MAINTENANCE", start_maintenance: { machines } }));
    report(config, machines, `Took down ${describe(machines)}.`);
  },
});

export const up = operatorCommand({
  name: "machine up",
  operands: "MACHINE...",
  description: "Ends the maintenance of machines that are down, and takes them out of the schedule.",
  example: "holdfast machine up node-7",
  settings: CONFIRMED,
  async run(operator, config, names) {
    const machines = (await findScheduled(operator, names)).map(idOf);
    await change(operator.call({ type: "STOP_MAINTENANCE", stop_maintenance: { machines } }));
    report(config, machines, `Brought up ${describe(machines)}. Agents can be started there again.`);
  },
});

/** By hostname or ip, or by the id of an agent on it. */
async function findScheduled(operator: Operator, names: readonly string[]): Promise<MachineRow[]> {
  const { rows: scheduled } = await operator.maintenance({ limit: EVERY_ROW });
  const found = names.map((name) => {
    const rows = scheduled.filter(
      ({ hostname, ip, agents }) =>
        hostname?.toLowerCase() === name.toLowerCase() || ip === name || agents.some(({ id }) => id === name),
    );
    const [row] = rows;
    if (!row) throw new Exit("notFound", `No scheduled machine is ${quote(name)}. See holdfast maintenance.`);
    if (rows.length === 1) return row;
    throw new Exit("notFound", `${quote(name)} matches ${describe(rows)}. Give what tells them apart.`);
  });
  return [...new Set(found)];
}

const idOf = ({ hostname, ip }: Machine): Machine => ({ hostname, ip });

const describe = (machines: readonly Machine[]) => nameSome(machines, nameOfMachine);
