import { formatCount } from "../../reports/format.js";
import type { HeldDecision, HeldRow } from "../../reports/shapes.js";
import { describeHeld, WARNINGS } from "../../reports/words/operators.js";
import { postForm } from "../api.js";
import { Action } from "./action.js";
import { ReportList } from "./list.js";
import { asAction, asProse } from "./table.js";

function Decide({ row, decision }: { row: HeldRow; decision: HeldDecision }) {
  if (row.refused?.includes(decision)) return null;
  const [label, doing] = decision === "discard" ? ["Discard", "Discarded"] : ["Carry out", "Carrying out"];
  const form = { kind: row.kind, agentId: row.agent?.id, frameworkId: row.framework?.id };
  return (
    <Action
      label={label}
      question={`${label} this order? ${describeHeld(row)}.`}
      success={`${doing} the order: ${describeHeld(row)}.`}
      warning={WARNINGS[decision]}
      isHarmless={decision === "discard"}
      run={() => postForm(`holdfast/held/${decision}`, form)}
    />
  );
}

/** The orders from a backup or an import that wait for an operator. */
export function HeldList() {
  return (
    <ReportList<HeldRow>
      report="held"
      noun="held orders"
      keyOf={({ kind, agent, framework }) => `${kind} ${agent?.id} ${framework?.id}`}
      columns={() => ({
        Order: asProse(describeHeld),
        Tasks: ({ tasks }) => formatCount(tasks),
        Discard: asAction((row) => <Decide row={row} decision="discard" />),
        "Carry out": asAction((row) => <Decide row={row} decision="carry-out" />),
      })}
      empty="No order is held."
    />
  );
}
