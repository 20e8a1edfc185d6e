import type { Stop_Cause, TaskRecord } from "../../wire/generated/checkpoint.js";
import type { KillTaskMessage, ReconcileTasksMessage } from "../../wire/generated/internal.js";
import { type AgentID, FrameworkInfo, type TaskInfo } from "../../wire/generated/mesos.js";
import { equals } from "../../wire/protobuf.js";
import { type FrameworkHistory, History } from "./history.js";
import { launchFailure, newStatus, orLost, type Report } from "./statuses.js";
import { Strays } from "./strays.js";
import { DEFAULT_KILL_GRACE_MS, millisecondsOf, Task, type TaskHost } from "./task.js";

/** Exists for as long as it has a task here. */
interface Framework {
  readonly id: string;
  readonly tasks: Map<string, Task>;
  info: FrameworkInfo;
  isShuttingDown: boolean;
}

export interface FrameworksHost extends TaskHost {
  /** For a task with no kill policy. */
  readonly shutdownGraceMs: number;
  readonly maxCompletedTasks: number;
  /** Returns false if there is no master to send to. */
  confirmShutdown(frameworkId: string): boolean;
}

export interface FrameworkView extends FrameworkHistory {
  /** Live tasks, and ended ones with unacknowledged updates. */
  readonly held: readonly TaskRecord[];
}

export interface Inventory {
  readonly frameworks: readonly FrameworkView[];
  readonly completedFrameworks: readonly FrameworkView[];
}

/** All the work that this agent holds, and what each of the master's requests does to it. */
export class Frameworks {
  private readonly frameworks = new Map<string, Framework>();
  private readonly history: History;
  private readonly strays: Strays;
  private isClosing = false;

  constructor(private readonly host: FrameworksHost) {
    this.history = new History(host.maxCompletedTasks, (id) => this.frameworks.has(id));
    this.strays = new Strays(host);
  }

  recover(records: readonly TaskRecord[]): void {
    for (const task of records.map((record) => this.add(record))) task.recover();
    // A crash may have left the mark on only some of a framework's tasks.
    for (const { framework, framework_shutting_down } of records) {
      if (framework_shutting_down && framework.id) this.shutDown(framework.id.value);
    }
  }

  /** Runs the task, or fails it with `refusal`. */
  launch(frameworkId: string, info: FrameworkInfo, taskInfo: TaskInfo, refusal: string | undefined): void {
    const taskId = taskInfo.task_id.value;
    const framework = this.frameworks.get(frameworkId);
    const namesake = framework?.tasks.get(taskId);
    if (namesake?.hasEnded === false) {
      // Any terminal update for this id would free the resources of the task that runs.
      this.host.log.warn(
        { framework: frameworkId, task: taskId },
        "Ignoring a second launch of a live task id",
      );
      return;
    }
    // From here on, a repeat of the id's old terminal update would be taken for the end of the new task.
    this.strays.withdraw(frameworkId, taskId);
    if (framework && namesake) this.retire(framework, namesake);

    const isShuttingDown = framework?.isShuttingDown ?? false;
    const task = this.add(
      { framework: info, task: taskInfo, framework_shutting_down: isShuttingDown },
      isShuttingDown,
    );
    if (isShuttingDown) task.stop("FRAMEWORK_SHUTDOWN", 0);
    else if (this.isClosing) task.stop("AGENT_RESTART", 0);
    else if (refusal !== undefined) task.refuse(launchFailure(refusal));
    else task.launch();
  }

  kill(agentId: AgentID, { framework_id, task_id, kill_policy }: KillTaskMessage): void {
    const framework = this.frameworks.get(framework_id.value);
    if (framework === undefined) return;
    const task = framework.tasks.get(task_id.value);
    if (task) {
      task.stop("KILL", millisecondsOf(kill_policy?.grace_period) ?? task.graceMs ?? DEFAULT_KILL_GRACE_MS);
    } else if (!framework.isShuttingDown) {
      const report = unknownTask(framework.info, "REASON_EXECUTOR_TERMINATED");
      this.strays.answer(framework.id, newStatus({ ...report, task_id, agent_id: agentId }));
    }
  }

  /** Answers for the tasks that the master believes are here, and are not. */
  reconcile(agentId: AgentID, { framework_id, framework, statuses = [] }: ReconcileTasksMessage): void {
    for (const { task_id } of statuses) {
      if (this.frameworks.get(framework_id.value)?.tasks.has(task_id.value)) continue;
      const report = unknownTask(framework, "REASON_RECONCILIATION");
      this.strays.answer(framework_id.value, newStatus({ ...report, task_id, agent_id: agentId }));
    }
  }

  acknowledge(frameworkId: string, taskId: string, uuid: Uint8Array): void {
    this.strays.acknowledge(frameworkId, taskId, uuid);
    const framework = this.frameworks.get(frameworkId);
    const task = framework?.tasks.get(taskId);
    task?.acknowledge(uuid);
    if (framework && task?.hasEnded && task.updates.unacknowledged.length === 0) this.retire(framework, task);
  }

  /** The master sends this when a scheduler comes back, so it is also the moment to repeat updates. */
  update(frameworkId: string, info: FrameworkInfo | undefined): void {
    const framework = this.frameworks.get(frameworkId);
    if (framework === undefined) return;
    if (info?.id?.value === frameworkId && !equals(FrameworkInfo, info, framework.info)) {
      framework.info = info;
      for (const task of framework.tasks.values()) task.setFramework(info);
    }
    for (const task of framework.tasks.values()) task.updates.resend();
  }

  shutDown(frameworkId: string): void {
    this.strays.withdrawFramework(frameworkId);
    const framework = this.frameworks.get(frameworkId);
    if (framework === undefined) this.host.confirmShutdown(frameworkId);
    if (framework === undefined || framework.isShuttingDown) return;
    this.host.log.info({ framework: frameworkId }, "Shutting down a framework");
    for (const task of framework.tasks.values()) {
      task.markFrameworkShuttingDown();
      task.stop("FRAMEWORK_SHUTDOWN", task.graceMs ?? this.host.shutdownGraceMs);
      if (task.hasEnded) task.updates.skipToNewest();
    }
    framework.isShuttingDown = true;
    this.settleShutdown(framework);
  }

  /** Says everything again that the master may have missed. */
  resume(): void {
    this.strays.resend();
    for (const task of this.tasks()) task.updates.resend();
    for (const framework of this.frameworks.values()) this.settleShutdown(framework);
  }

  /** Stops the chosen tasks, with at most `maxGraceMs` each, and resolves when their processes are gone. */
  async stopTasks(cause: Stop_Cause, maxGraceMs: number, isChosen = (_: TaskRecord) => true): Promise<void> {
    const chosen = this.tasks().filter((task) => isChosen(task.record));
    for (const task of chosen)
      task.stop(cause, Math.min(task.graceMs ?? this.host.shutdownGraceMs, maxGraceMs));
    await Promise.all(chosen.map((task) => task.ended));
  }

  /** From now on a launch is answered as dropped. */
  refuseLaunches(): void {
    this.isClosing = true;
  }

  /** Sends the last update of each ended task without waiting for earlier ones, and forgets the task. */
  retireEnded(): void {
    for (const framework of this.frameworks.values()) {
      for (const task of framework.tasks.values()) {
        if (!task.hasEnded) continue;
        task.updates.skipToNewest();
        this.retire(framework, task);
      }
    }
  }

  detach(): void {
    for (const task of this.tasks()) task.detach();
  }

  inventory(): Inventory {
    return {
      frameworks: [...this.frameworks.values()].map(({ id, info, tasks }) => ({
        info,
        held: [...tasks.values()].map((task) => task.record),
        completed: this.history.tasksOf(id),
      })),
      completedFrameworks: this.history.completedFrameworks().map((history) => ({ ...history, held: [] })),
    };
  }

  private tasks(): Task[] {
    return [...this.frameworks.values()].flatMap(({ tasks }) => [...tasks.values()]);
  }

  private add(record: TaskRecord, isShuttingDown = false): Task {
    const id = record.framework.id?.value ?? "";
    const framework = this.frameworks.get(id) ?? {
      id,
      info: record.framework,
      tasks: new Map(),
      isShuttingDown,
    };
    this.frameworks.set(id, framework);
    const task = new Task(record, this.host, (ended) => {
      if (framework.isShuttingDown) ended.updates.skipToNewest();
      this.settleShutdown(framework);
    });
    framework.tasks.set(task.id, task);
    return task;
  }

  /** A stock master never acknowledges a removed framework's updates, so confirming is the end of its tasks. */
  private settleShutdown(framework: Framework): void {
    if (!framework.isShuttingDown) return;
    const tasks = [...framework.tasks.values()];
    if (!tasks.every((task) => task.hasEnded) || !this.host.confirmShutdown(framework.id)) return;
    this.host.log.info(
      { framework: framework.id },
      "Confirmed a framework's shutdown: its processes are gone",
    );
    for (const task of tasks) this.retire(framework, task);
  }

  private retire(framework: Framework, task: Task): void {
    task.detach();
    this.host.store.deleteTask(task.record);
    framework.tasks.delete(task.id);
    if (framework.tasks.size === 0) this.frameworks.delete(framework.id);
    this.history.add(framework.id, task.record);
  }
}

function unknownTask(framework: FrameworkInfo | undefined, reason: Report["reason"]): Report {
  const message = "The agent does not have this task";
  return { state: orLost(framework, "TASK_DROPPED"), source: "SOURCE_AGENT", reason, message };
}
