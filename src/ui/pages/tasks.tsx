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
import { asName, asProse } from "../parts/table.js";
import {
  AGENT_COLUMN,
  AgentLink,
  Ago,
  Badge,
  FRAMEWORK_COLUMN,
  FrameworkLink,
  Name,
  TaskLink,
} from "../parts/values.js";
import { addressOf, type Subject } from "../route.js";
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

export function TasksPage({ framework, agent, id }: Subject) {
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

export function TaskList({ framework, agent, id }: Subject) {
  return (
    <ReportList<TaskRow>
      report="tasks"
      noun="tasks"
      scope={{ framework_id: framework, agent_id: agent, id }}
      states={STATES}
      keyOf={(task) => `${task.framework.id} ${task.agent.id} ${task.id} ${task.run}`}
      empty={<UnlessHidden list="tasks">No tasks.</UnlessHidden>}
      columns={(now) => ({
        Id: asName((task) => <TaskLink task={task} />),
        Name: asName(({ name }) => <Name text={name} />),
        State: asProse((task) => (
          <div>
            <States {...task} />
            <div class="quiet">{shortened(causeOf(task) ?? "", 200)}</div>
          </div>
        )),
        Framework: FRAMEWORK_COLUMN,
        Agent: AGENT_COLUMN,
        Resources: ({ resources }) => formatAmounts(resources),
        Started: ({ history }) => <Ago time={history[0]?.at} now={now} />,
      })}
    />
  );
}

function States(task: TaskRow) {
  return (
    <span>{[task.state, ...marksOf(task)].map((state) => [<Badge key={state} state={state} />, " "])}</span>
  );
}

export function TaskPage({ id = "", framework, agent, run }: Subject) {
  const query = { id, framework_id: framework, agent_id: agent, run, limit: 1 };
  return (
    <LoadedOne live={useReport<Page<TaskRow>>("tasks", query)} noun="task">
      {(task) => <Task {...task} />}
    </LoadedOne>
  );
}

function Task(task: TaskRow) {
  const { id, run, framework, agent } = task;
  const address = { framework_id: framework.id, task_id: id, agent_id: agent.id, run };
  return (
    <>
      <Heading kind="Task" title={task.name.trim() || id} badges={<States {...task} />}>
        {task.live && !task.stopping && <Kill {...task} />}
      </Heading>
      <Facts
        of={{
          Framework: <FrameworkLink framework={framework} />,
          Agent: <AgentLink agent={agent} />,
          [task.live ? "Holding" : "Held"]: formatAmounts(task.resources),
          Ports: formatPorts(task.ports),
          Labels: task.labels.map(formatLabel).join(", "),
          Role: task.role,
          User: task.user,
          Executor: task.executor_id,
          Id: (
            <>
              <code>{id}</code> <a href={addressOf("tasks", { framework: framework.id, id })}>every run</a>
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
          <Logs key={run} task={address} />
        </Section>
      )}
    </>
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
