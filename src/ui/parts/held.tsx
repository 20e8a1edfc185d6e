import { formatCount } from "../../reports/format.js";
import type { HeldDecision, HeldRow } from "../../reports/shapes.js";
import { describeHeld, WARNINGS } from "../../reports/words/operators.js";
import { postForm } from "../api.js";
import { Action } from "./action.js";
import { ReportList } from "./list.js";
import type { Column } from "./table.js";

/** The orders from a backup or an import that wait for an operator. */

const deciding = (decision: HeldDecision, label: string): Column<HeldRow> => ({
  heading: label,
  kind: "action",
  cell: (row) =>
    !row.refused?.includes(decision) && (
      <Action
        label={label}
        question={`${label} this order? ${describeHeld(row)}.`}
        success={`${decision === "discard" ? "Discarded" : "Carrying out"} the order: ${describeHeld(row)}.`}
        warning={WARNINGS[decision]}
        isHarmless={decision === "discard"}
        run={() =>
          postForm(`holdfast/held/${decision}`, {
            kind: row.kind,
            agentId: row.agent?.id,
            frameworkId: row.framework?.id,
          })
        }
      />
    ),
});

const COLUMNS: Column<HeldRow>[] = [
  { heading: "Order", kind: "prose", cell: describeHeld },
  { heading: "Tasks", cell: ({ tasks }) => formatCount(tasks) },
  deciding("discard", "Discard"),
  deciding("carry-out", "Carry out"),
];

export function HeldList() {
  return (
    <ReportList<HeldRow>
      report="held"
      noun="held orders"
      keyOf={({ kind, agent, framework }) => `${kind} ${agent?.id} ${framework?.id}`}
      columns={() => COLUMNS}
      empty="No order is held."
    />
  );
}
