/** The tasks and executors of a snapshot. Each list is frozen at no cost, and walked only as it is shown. */
import type { Agent } from "../../../cluster/agents/agent.js";
import { type Framework, isRemoving } from "../../../cluster/frameworks/framework.js";
import type { AgentId } from "../../../cluster/ids.js";
import { isUnreachable, type Shown } from "../../../cluster/monitoring/display.js";
import { operationsOf } from "../../../cluster/operations/operation.js";
import type { State } from "../../../cluster/state.js";
import { claimsOf } from "../../../cluster/work/claims.js";
import type { Executor } from "../../../cluster/work/executors.js";
import { reportedTask, shownTask, type Task } from "../../../cluster/work/task.js";
import type { ExecutorInfo } from "../../../wire/generated/mesos.js";
import { filtered, joined, mapped } from "../output/pieces.js";
import { claimsIn } from "./holdings.js";

export interface ExecutorView {
  readonly agentId: AgentId;
  readonly info: ExecutorInfo;
}

export function workOf(state: State, framework: Framework, maxUnreachableTasks: number) {
  const display = state.display.of(framework);
  const tasks = display.tasks.freeze();
  const unreachable = display.unreachableTasks.freeze();
  const executors = display.executors.freeze();
  // A removal waits for its work wherever that is, so none of it is set apart, or left out.
  const removing = isRemoving(framework);
  // As in Mesos, what is on an unreachable agent is not counted as in use.
  const isCounted = ({ isAgentUnreachable }: Shown) => !isAgentUnreachable;
  const operations = [...operationsOf(state, framework.id)].filter(({ agent }) => !isUnreachable(agent));
  return {
    tasks: mapped(removing ? joined(tasks, unreachable) : tasks, ({ work }) => reportedTask(work)),
    unreachableTasks: removing ? [] : mapped(newestOf(unreachable, maxUnreachableTasks), shownTask),
    completedTasks: framework.completedTasks.inOrder(),
    executors: mapped(
      removing ? executors : filtered(executors, isCounted),
      ({ work }): ExecutorView => ({ agentId: work.tenancy.agent.id, info: work.info }),
    ),
    claimed: claimsIn(
      filtered(joined<Shown>(tasks, unreachable, executors), isCounted),
      claimsOf([], operations),
    ),
  };
}

/** What one framework has on one agent. */
export function workOn(state: State, agent: Agent, framework: Framework) {
  const all = filtered(state.display.workOn(agent), ({ work }) => work.tenancy.framework === framework);
  const work = mapped(all, (shown) => shown.work);
  return {
    all,
    tasks: filtered(work, (each) => each.kind === "task") as Iterable<Task>,
    executors: filtered(work, (each) => each.kind === "executor") as Iterable<Executor>,
  };
}

function newestOf(tasks: Iterable<Shown<Task>>, most: number): Iterable<Task> {
  return {
    [Symbol.iterator]() {
      const sorted = Array.from(tasks, ({ work }) => work).sort(
        (a, b) => (a.told?.timestamp ?? 0) - (b.told?.timestamp ?? 0),
      );
      return sorted.slice(Math.max(0, sorted.length - most)).values();
    },
  };
}
