import type { HistoryQuery, HistoryRow } from "../../reports/shapes.js";
import { byWhom } from "../../reports/words/operators.js";
import { Heading } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import { asName, asProse, type Columns } from "../parts/table.js";
import { AGENT_COLUMN, FRAMEWORK_COLUMN, TaskLink, Time } from "../parts/values.js";
import { UnlessHidden } from "../viewer.js";

export function HistoryPage() {
  return (
    <>
      <Heading title="History" />
      <Timeline />
    </>
  );
}

const TONES: Partial<Record<HistoryRow["kind"], string>> = { "write-off": "bad", refusal: "bad" };

const taskOf = ({ task, framework, agent }: HistoryRow) =>
  task && framework && agent && <TaskLink task={{ ...task, framework, agent }} />;

/** It leaves out the columns that the scope makes the same in every row. */
export function Timeline(scope: HistoryQuery) {
  const columns: Columns<HistoryRow> = {
    Time: ({ at }) => <Time at={at} />,
    Framework: scope.framework_id === undefined && FRAMEWORK_COLUMN,
    Agent: scope.agent_id === undefined && AGENT_COLUMN,
    Task: scope.task_id === undefined && asName(taskOf),
    Event: asProse((row) => (
      <span class={TONES[row.kind]}>
        {row.kind === "change" ? <strong>{row.text}</strong> : row.text}
        {byWhom(row)}
      </span>
    )),
  };
  return (
    <ReportList<HistoryRow>
      report="history"
      noun="history"
      place="history"
      scope={{ ...scope }}
      empty={<UnlessHidden list="tasks">Nothing has happened yet.</UnlessHidden>}
      columns={() => columns}
    />
  );
}
