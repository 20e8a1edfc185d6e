import { formatAmounts, formatState, formatTime } from "../../reports/format.js";
import type { Page, TaskEvent, TaskRow } from "../../reports/shapes.js";
import { WARNINGS } from "../../reports/words.js";
import type { TaskState } from "../../wire/generated/mesos.js";
import { postForm } from "../api.js";
import { useReport } from "../live.js";
import { Action } from "../parts/action.js";
import { Empty, Facts, Heading, Section } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import { LoadedOne } from "../parts/loaded.js";
import { Logs } from "../parts/logs.js";
import { Table } from "../parts/table.js";
import { AgentLink, Ago, Badge, FrameworkLink, TaskLink } from "../parts/values.js";
import { addressOf } from "../route.js";

const STATES: readonly TaskState[] = [
  "TASK_STAGING",
  "TASK_STARTING",
  "TASK_RUNNING",
  "TASK_KILLING",
  "TASK_FINISHED",
  "TASK_FAILED",
  "TASK_KILLED",
  "TASK_ERROR",
  "TASK_LOST",
  "TASK_DROPPED",
  "TASK_UNREACHABLE",
  "TASK_GONE",
  "TASK_GONE_BY_OPERATOR",
];

/** Ids. */
interface Scope {
  readonly framework?: string;
  readonly agent?: string;
}

export function TasksPage({ framework, agent }: Scope) {
  const limits = [
    framework !== undefined && "of one framework",
    agent !== undefined && "on one agent",
  ].filter(Boolean);
  return (
    <>
      <Heading title="Tasks" />
      {limits.length > 0 && (
        <p class="lead">
          Only those {limits.join(" ")}. <a href={addressOf("tasks")}>Show all</a>
        </p>
      )}
      <TaskList framework={framework} agent={agent} />
    </>
  );
}

export function TaskList({ framework, agent }: Scope) {
  return (
    <ReportList<TaskRow>
      report="tasks"
      noun="tasks"
      scope={{ framework_id: framework, agent_id: agent }}
      states={STATES}
      keyOf={(task) => `${task.framework.id} ${task.agent.id} ${task.id} ${task.history[0]?.at}`}
      empty="No tasks."
      columns={(now) => [
        { heading: "Id", kind: "name", cell: (task) => <TaskLink task={task} /> },
        { heading: "Name", kind: "name", cell: ({ name }) => name },
        { heading: "State", cell: (task) => <States {...task} /> },
        { heading: "Framework", kind: "name", cell: (task) => <FrameworkLink framework={task.framework} /> },
        { heading: "Agent", kind: "name", cell: (task) => <AgentLink agent={task.agent} /> },
        { heading: "Resources", cell: ({ resources }) => formatAmounts(resources) },
        { heading: "Started", cell: ({ history }) => <Ago time={history[0]?.at} now={now} /> },
      ]}
    />
  );
}

function States({ state, stopping }: TaskRow) {
  return (
    <span>
      <Badge state={state} /> <Badge state={stopping && state !== "TASK_KILLING" && "STOPPING"} />
    </span>
  );
}

export function TaskPage({ id = "", framework, agent }: Scope & { id?: string }) {
  const live = useReport<Page<TaskRow>>("tasks", { id, framework_id: framework, agent_id: agent, limit: 1 });
  return (
    <LoadedOne live={live} noun="task">
      {(task, now) => (
        <>
          <Heading kind="Task" title={task.name.trim() || id} badges={<States {...task} />}>
            {task.live && (
              <Action
                label="Kill"
                question={`Kill ${task.id} on ${task.agent.hostname}?`}
                warning={WARNINGS.kill}
                run={() =>
                  postForm("holdfast/tasks/kill", {
                    frameworkId: task.framework.id,
                    taskId: id,
                    agentId: task.agent.id,
                  })
                }
              />
            )}
          </Heading>
          <Facts
            of={{
              Framework: <FrameworkLink framework={task.framework} />,
              Agent: <AgentLink agent={task.agent} />,
              [task.live ? "Holding" : "Held"]: formatAmounts(task.resources),
              Role: task.role,
              User: task.user,
              Executor: task.executor_id,
              Id: <code>{id}</code>,
            }}
          />
          <Section title="History">
            <History events={task.history} now={now} />
          </Section>
          <Section title="Logs">
            <Logs task={{ framework_id: task.framework.id, task_id: id, agent_id: task.agent.id }} />
          </Section>
        </>
      )}
    </LoadedOne>
  );
}

function History({ events, now }: { events: readonly TaskEvent[]; now: number }) {
  if (events.length === 0) return <Empty>Its agent has reported nothing yet.</Empty>;
  return (
    <Table
      label="history"
      rows={events}
      columns={[
        { heading: "Time", cell: ({ at }) => at !== undefined && formatTime(at) },
        { heading: "When", cell: ({ at }) => <Ago time={at} now={now} /> },
        { heading: "State", cell: ({ state }) => <Badge state={state} /> },
        { heading: "From", cell: ({ source }) => source && formatState(source) },
        {
          heading: "Details",
          kind: "prose",
          cell: ({ reason, message, healthy }) =>
            [
              message,
              reason && `(${formatState(reason)})`,
              healthy !== undefined && (healthy ? "Healthy" : "Unhealthy"),
            ]
              .filter(Boolean)
              .join(" "),
        },
      ]}
    />
  );
}
