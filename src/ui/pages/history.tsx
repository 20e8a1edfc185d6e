import type { HistoryQuery, HistoryRow } from "../../reports/shapes.js";
import { byWhom } from "../../reports/words/operators.js";
import { Heading } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import type { Column } from "../parts/table.js";
import { AgentLink, FrameworkLink, TaskLink, Time } from "../parts/values.js";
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

/** It leaves out the columns that the scope makes the same in every row. */
export function Timeline(scope: HistoryQuery) {
  const isOfTask = scope.task_id !== undefined;
  const columns: (Column<HistoryRow> | false)[] = [
    { heading: "Time", cell: ({ at }) => <Time at={at} /> },
    scope.framework_id === undefined && {
      heading: "Framework",
      kind: "name",
      cell: ({ framework }) => framework && <FrameworkLink framework={framework} />,
    },
    scope.agent_id === undefined && {
      heading: "Agent",
      kind: "name",
      cell: ({ agent }) => agent && <AgentLink agent={agent} />,
    },
    !isOfTask && {
      heading: "Task",
      kind: "name",
      cell: ({ task, framework, agent }) =>
        task && framework && agent && <TaskLink task={{ ...task, framework, agent }} />,
    },
    {
      heading: "Event",
      kind: "prose",
      cell: (row) => (
        <span class={TONES[row.kind]}>
          {row.kind === "change" ? <strong>{row.text}</strong> : row.text}
          {byWhom(row)}
        </span>
      ),
    },
  ];
  return (
    <ReportList<HistoryRow>
      report="history"
      noun="history"
      place="history"
      scope={{ ...scope }}
      empty={<UnlessHidden list="tasks">Nothing has happened yet.</UnlessHidden>}
      columns={() => columns.filter((column) => column !== false)}
    />
  );
}
