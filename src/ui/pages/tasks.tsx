import { formatAmounts, formatLabel, formatPorts, shortened } from "../../reports/format.js";
import type { Page, TaskRow } from "../../reports/shapes.js";
import { causeOf, killWarning, marksOf } from "../../reports/words/tasks.js";
import type { TaskState } from "../../wire/generated/mesos.js";
import { postForm } from "../api.js";
import { useReport } from "../live.js";
import { Action } from "../parts/action.js";
import { Facts, Heading, Section } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import { LoadedOne } from "../parts/loaded.js";
import { Logs } from "../parts/logs.js";
import { AgentLink, Ago, Badge, FrameworkLink, Name, TaskLink } from "../parts/values.js";
import { addressOf } from "../route.js";
import { UnlessHidden, useMayFor } from "../viewer.js";
import { Timeline } from "./history.js";

const STATES: readonly (TaskState | "UNHEALTHY")[] = [
  "UNHEALTHY",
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
  readonly id?: string;
}

export function TasksPage({ framework, agent, id }: Scope) {
  const limits = [
    framework !== undefined && "of one framework",
    agent !== undefined && "on one agent",
    id !== undefined && `with the id ${id}`,
  ].filter(Boolean);
  return (
    <>
      <Heading title="Tasks" />
      {limits.length > 0 && (
        <p class="lead">
          Only those {limits.join(" ")}. <a href={addressOf("tasks")}>Show all</a>
        </p>
      )}
      <TaskList framework={framework} agent={agent} id={id} />
    </>
  );
}

export function TaskList({ framework, agent, id }: Scope) {
  return (
    <ReportList<TaskRow>
      report="tasks"
      noun="tasks"
      scope={{ framework_id: framework, agent_id: agent, id }}
      states={STATES}
      keyOf={(task) => `${task.framework.id} ${task.agent.id} ${task.id} ${task.run}`}
      empty={<UnlessHidden list="tasks">No tasks.</UnlessHidden>}
      columns={(now) => [
        { heading: "Id", kind: "name", cell: (task) => <TaskLink task={task} /> },
        { heading: "Name", kind: "name", cell: ({ name }) => <Name text={name} /> },
        {
          heading: "State",
          kind: "prose",
          cell: (task) => (
            <div>
              <States {...task} />
              <div class="quiet">{shortened(causeOf(task) ?? "", 200)}</div>
            </div>
          ),
        },
        { heading: "Framework", kind: "name", cell: (task) => <FrameworkLink framework={task.framework} /> },
        { heading: "Agent", kind: "name", cell: (task) => <AgentLink agent={task.agent} /> },
        { heading: "Resources", cell: ({ resources }) => formatAmounts(resources) },
        { heading: "Started", cell: ({ history }) => <Ago time={history[0]?.at} now={now} /> },
      ]}
    />
  );
}

function States(task: TaskRow) {
  return (
    <span>{[task.state, ...marksOf(task)].map((state) => [<Badge key={state} state={state} />, " "])}</span>
  );
}

export function TaskPage({ id = "", framework, agent, run }: Scope & { run?: string }) {
  const live = useReport<Page<TaskRow>>("tasks", {
    id,
    framework_id: framework,
    agent_id: agent,
    run,
    limit: 1,
  });
  return (
    <LoadedOne live={live} noun="task">
      {(task) => {
        const address = {
          framework_id: task.framework.id,
          task_id: id,
          agent_id: task.agent.id,
          run: task.run,
        };
        return (
          <>
            <Heading kind="Task" title={task.name.trim() || id} badges={<States {...task} />}>
              {task.live && !task.stopping && <Kill {...task} />}
            </Heading>
            <Facts
              of={{
                Framework: <FrameworkLink framework={task.framework} />,
                Agent: <AgentLink agent={task.agent} />,
                [task.live ? "Holding" : "Held"]: formatAmounts(task.resources),
                Ports: formatPorts(task.ports),
                Labels: task.labels.map(formatLabel).join(", "),
                Role: task.role,
                User: task.user,
                Executor: task.executor_id,
                Id: (
                  <>
                    <code>{id}</code>{" "}
                    <a href={addressOf("tasks", { framework: task.framework.id, id })}>every run</a>
                  </>
                ),
                Sandbox: task.sandbox && <code>{task.sandbox}</code>,
              }}
            />
            <Section title="History">
              <Timeline {...address} />
            </Section>
            {!task.refused && (
              <Section title="Logs">
                <Logs key={task.run} task={address} />
              </Section>
            )}
          </>
        );
      }}
    </LoadedOne>
  );
}

function Kill(task: TaskRow) {
  const { id, run, framework, agent } = task;
  if (!useMayFor(framework.id).includes("teardown")) return null;
  return (
    <Action
      label="Kill"
      question={`Kill ${id} on ${agent.hostname}?`}
      warning={killWarning(task)}
      success={`Killing ${id}.`}
      run={() =>
        postForm("holdfast/tasks/kill", { frameworkId: framework.id, taskId: id, agentId: agent.id, run })
      }
    />
  );
}
