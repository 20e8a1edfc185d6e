import { amended } from "../../resources/amended.js";
import { Resources } from "../../resources/resources.js";
import type { Event as OperatorEvent } from "../../wire/generated/master.js";
import type { FrameworkInfo, TaskStatus, Task as WireTask } from "../../wire/generated/mesos.js";
import { timeInfo } from "../../wire/meanings.js";
import { claimsOf } from "../model/claim.js";
import type { Agent, Framework, Task } from "../model/records.js";
import type { Audience, State } from "../model/state.js";
import { workIn } from "../model/tenancy.js";
import { agentReport, factsOf, outOfReachStatus, shownTask, standingOf } from "./messages.js";

/**
 * The events of the operator API's stream. Each is made in the same input as the change that it tells of, and
 * numbered, so a snapshot has the changes up to some number and none after it.
 */
export class OperatorEvents implements Audience {
  lastSequence = 0;

  constructor(private readonly state: State) {}

  agentAdded(agent: Agent): void {
    const claims = claimsOf([...workIn(agent.tenancies.values()), ...agent.operations.values()]);
    const allocated = [...new Set(claims.map(({ role }) => role))].flatMap((role) => {
      const held = claims.filter((claim) => claim.role === role).map(({ resources }) => resources);
      return Resources.sum(held).toWire("endpoint", role);
    });
    this.publish({ type: "AGENT_ADDED", agent_added: { agent: agentReport(factsOf(agent), allocated, []) } });
  }

  agentRemoved({ wireId }: Agent): void {
    this.publish({ type: "AGENT_REMOVED", agent_removed: { agent_id: wireId } });
  }

  frameworkChanged(framework: Framework, change: "added" | "updated" | "removed"): void {
    const { info, registeredMs, reregisteredMs = registeredMs } = framework;
    const standing = standingOf(framework.state.name);
    const report = {
      framework_info: info,
      ...standing,
      registered_time: timeInfo(standing.recovered ? 0 : registeredMs),
      reregistered_time: timeInfo(standing.recovered ? 0 : reregisteredMs),
      unregistered_time: timeInfo(0),
    };
    const events = {
      added: { type: "FRAMEWORK_ADDED", framework_added: { framework: report } },
      updated: { type: "FRAMEWORK_UPDATED", framework_updated: { framework: report } },
      removed: { type: "FRAMEWORK_REMOVED", framework_removed: { framework_info: info } },
    } as const;
    this.publish(events[change], info);
  }

  taskAdded(task: Task): void {
    const shown = shownTask(task);
    this.publish({ type: "TASK_ADDED", task_added: { task: shown } }, task.tenancy.framework.info, shown);
  }

  taskUpdated(task: Task, status: TaskStatus): void {
    const shown = shownTask(task);
    const { framework_id, task_id, agent_id } = shown;
    // The status alone says which task this is, and one from an inventory need not have both ids right.
    const task_updated = { framework_id, status: amended(status, { task_id, agent_id }), state: shown.state };
    this.publish({ type: "TASK_UPDATED", task_updated }, task.tenancy.framework.info, shown);
  }

  /** As in Mesos, a task that returns is added again, and an update that repeats a state is left out. */
  watchTask(task: Task): (update?: TaskStatus) => void {
    const { state, statuses } = task;
    const wasOutOfReach = outOfReachStatus(task) !== undefined;
    return (update) => {
      if (wasOutOfReach) this.taskAdded(task);
      const isNews = update !== undefined && (update.state !== statuses.at(-1)?.state || isOfCheck(update));
      if (task.state === state && !isNews) return;
      this.taskUpdated(
        task,
        update ?? task.statuses.at(-1) ?? { task_id: task.description.task_id, state: task.state },
      );
    };
  }

  private publish(event: OperatorEvent, framework?: FrameworkInfo, task?: WireTask): void {
    this.state.turn.emit({ type: "operatorEvent", sequence: ++this.lastSequence, event, framework, task });
  }
}

function isOfCheck({ reason }: TaskStatus): boolean {
  return (
    reason === "REASON_TASK_CHECK_STATUS_UPDATED" || reason === "REASON_TASK_HEALTH_CHECK_STATUS_UPDATED"
  );
}
