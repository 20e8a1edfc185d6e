/** The agents that removals wait for, and the way out. */
import { formatAmounts, formatDuration, plural } from "../../reports/format.js";
import type { AgentStanding, AwaitedRow } from "../../reports/shapes.js";
import { allTasks, lostVolumes } from "../../reports/words/agents.js";
import { WARNINGS } from "../../reports/words/operators.js";
import { explainWait } from "../../reports/words/removals.js";
import { call } from "../api.js";
import { addressOf } from "../route.js";
import { UnlessHidden, useMay } from "../viewer.js";
import { Action } from "./action.js";
import { ReportList } from "./list.js";
import type { Column } from "./table.js";
import { AgentLink, bothTimes, FrameworkLink } from "./values.js";

export function MarkGone({ agent }: { agent: AgentStanding }) {
  const { id, hostname, state, silence } = agent;
  if (!useMay().includes("mark_gone")) return null;
  return (
    <Action
      label="Mark gone"
      question={`Mark as gone ${hostname}, which has ${allTasks(agent)}?`}
      success={`Marked ${hostname} as gone.`}
      warning={`${state === "CONNECTED" && !silence ? "It is connected, so its machine is on. " : ""}${WARNINGS.gone}${lostVolumes(agent)}`}
      run={() => call({ type: "MARK_AGENT_GONE", mark_agent_gone: { agent_id: { value: id } } })}
    />
  );
}

export function AwaitedList({ frameworkId }: { frameworkId?: string }) {
  return (
    <ReportList<AwaitedRow>
      report="awaited"
      noun="awaited agents"
      place="awaited"
      scope={{ framework_id: frameworkId }}
      keyOf={({ framework, agent }) => `${framework.id} ${agent.id}`}
      columns={(now) => columnsAt(now).slice(frameworkId === undefined ? 0 : 1)}
      empty={<UnlessHidden list="frameworks">No removal is waiting for anything.</UnlessHidden>}
    />
  );
}

function columnsAt(now: number): Column<AwaitedRow>[] {
  return [
    { heading: "Framework", kind: "name", cell: ({ framework }) => <FrameworkLink framework={framework} /> },
    { heading: "Agent", kind: "name", cell: ({ agent }) => <AgentLink agent={agent} /> },
    {
      heading: "Waited",
      cell: ({ began_at }) => (
        <span title={`Since ${bothTimes(began_at)}`}>{formatDuration(now - began_at)}</span>
      ),
    },
    { heading: "Holding", cell: (row) => <Holding {...row} /> },
    {
      heading: "Why",
      kind: "prose",
      cell: (row) => {
        const { title, detail, mayBeDead } = explainWait(row, now);
        return (
          <>
            <strong class={mayBeDead ? "bad" : undefined}>{title}</strong>
            <div class="quiet">{detail}</div>
          </>
        );
      },
    },
    {
      heading: "Way out",
      kind: "action",
      cell: (row) =>
        explainWait(row, now).mayBeDead ? <MarkGone agent={row.agent} /> : <span class="quiet">Wait</span>,
    },
  ];
}

function Holding({ framework, agent, tasks, executors, operations, resources }: AwaitedRow) {
  const others = [
    executors > 0 && plural(executors, "executor"),
    operations > 0 && plural(operations, "operation"),
  ];
  return (
    <>
      <div>{formatAmounts(resources) || "No resources"}</div>
      <div class="quiet">
        <a href={addressOf("tasks", { framework: framework.id, agent: agent.id, state: "LIVE" })}>
          {plural(tasks, "task")}
        </a>
        {others.map((text) => text && `, ${text}`)}
      </div>
    </>
  );
}
