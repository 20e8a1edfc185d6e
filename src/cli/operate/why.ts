import type { Operator } from "../../client/operator.js";
import { optional } from "../../flags/table.js";
import { text } from "../../flags/values.js";
import {
  formatAmounts,
  formatDuration,
  formatList,
  formatTime,
  plural,
  shortened,
} from "../../reports/format.js";
import type { OfferExplanation, Page, Removal, ReservationRow } from "../../reports/shapes.js";
import { explainCause, summarizeFit } from "../../reports/words/offers.js";
import { explainDeadline, explainRemoval, explainUnconfirmed } from "../../reports/words/removals.js";
import { JSON_OUTPUT, operatorCommand } from "./command.js";
import { findFramework } from "./find.js";
import { awaitedColumns, printWaysOut } from "./lists.js";
import { print, printJson, printTable } from "./print.js";
import { reservationColumns } from "./reservations.js";

export const why = operatorCommand({
  name: "why",
  operands: "FRAMEWORK",
  description: [
    "Says what keeps each agent from being offered to a framework.",
    "Of a removed one, it says why, when and by whom, and what is still reserved in its roles.",
  ].join("\n"),
  example: "holdfast why marathon",
  settings: {
    role: optional("role", text, "Explain only this role."),
    needs: optional(
      "needs",
      { ...text, placeholder: "AMOUNTS" },
      "Say where this would fit, such as cpus:4;mem:8192.",
    ),
    json: JSON_OUTPUT,
  },
  async run(operator, { role, needs, json }, [match]) {
    const { id: framework_id } = await findFramework(operator, match);
    const explanation = await operator.why({ framework_id, role, needs });
    const { name, state, removal } = explanation.framework;
    const reservations = removal && (await operator.reservations({ framework_id }));
    if (json) return printJson({ ...explanation, reservations });
    print(`${shortened(name)} (${framework_id}) is ${state}.`);
    const deadline = explainDeadline(explanation.framework, explanation.now);
    if (deadline) print(deadline);
    if (!removal || !reservations) return printCauses(explanation);
    await printRemoval(operator, explanation, removal);
    printReservations(reservations);
  },
});

function printCauses({ now, needs, roles, omitted_roles, held_by_removals }: OfferExplanation): void {
  if (roles.length === 0) print("It subscribed with no roles, so nothing can be offered to it.");
  for (const { role, causes } of roles) {
    print("", `In the role ${role}:`);
    if (causes.length === 0) print("  The cluster has no agents.");
    else if (needs) print(`  ${summarizeFit(needs, causes)}`);
    for (const cause of causes) {
      const { title, detail } = explainCause(cause, now);
      const examples = formatList(
        cause.agents.map(({ hostname }) => shortened(hostname)),
        cause.agent_count,
      );
      print(`  ${title}: ${plural(cause.agent_count, "agent")} (${examples})`, `    ${detail}`);
    }
  }
  if (omitted_roles.length > 0)
    print("", `It has ${plural(omitted_roles.length, "more role")}. Ask about one with --role.`);
  const held = formatAmounts(held_by_removals);
  if (held) print("", `Removals hold ${held} in the cluster. See holdfast removals.`);
}

async function printRemoval(operator: Operator, { now, framework }: OfferExplanation, removal: Removal) {
  const { began_at, finished_at, has_tombstone } = removal;
  print(`${explainRemoval(removal)}, ${formatDuration(now - began_at)} ago (${formatTime(began_at)}).`);
  const unconfirmed = explainUnconfirmed(removal);
  if (unconfirmed) print(`${unconfirmed} See holdfast history.`);
  if (finished_at !== undefined) {
    print(`The removal took ${formatDuration(finished_at - began_at)}.`);
    if (has_tombstone) print("Its id is barred, unless `holdfast tombstone drop` frees it.");
    return;
  }
  const awaited = await operator.awaited({ framework_id: framework.id, limit: 20 });
  if (awaited.total === 0) return;
  print("", `It is waiting for ${plural(awaited.total, "agent")}:`);
  printTable(awaitedColumns(awaited), awaited.rows);
  printWaysOut(awaited);
}

function printReservations({ rows, total }: Page<ReservationRow>): void {
  if (total === 0) {
    print("", "Nothing is reserved in its roles.");
    return;
  }
  print("", `Reserved in its roles${total > rows.length ? `, the first ${rows.length} of ${total}` : ""}:`);
  printTable(reservationColumns(rows), rows);
}
