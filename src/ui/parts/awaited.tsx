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
import { asAction, asProse } from "./table.js";
import { AGENT_COLUMN, bothTimes, FRAMEWORK_COLUMN } from "./values.js";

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
      columns={(now) => ({
        Framework: frameworkId === undefined && FRAMEWORK_COLUMN,
        Agent: AGENT_COLUMN,
        Waited: ({ began_at }) => (
          <span title={`Since ${bothTimes(began_at)}`}>{formatDuration(now - began_at)}</span>
        ),
        Holding: (row) => <Holding {...row} />,
        Why: asProse((row) => {
          const { title, detail, mayBeDead } = explainWait(row, now);
          return (
            <>
              <strong class={mayBeDead ? "bad" : undefined}>{title}</strong>
              <div class="quiet">{detail}</div>
            </>
          );
        }),
        "Way out": asAction((row) =>
          explainWait(row, now).mayBeDead ? <MarkGone agent={row.agent} /> : <span class="quiet">Wait</span>,
        ),
      })}
      empty={<UnlessHidden list="frameworks">No removal is waiting for anything.</UnlessHidden>}
    />
  );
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
