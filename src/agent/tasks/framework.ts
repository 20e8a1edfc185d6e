import { randomUUID } from "node:crypto";
import { LAUNCH_LINE } from "../../log/tasks.js";
import type { ExecutorRecord, TaskRecord } from "../../wire/generated/checkpoint.js";
import type { ExecutorInfo, FrameworkInfo, KillPolicy, TaskInfo } from "../../wire/generated/mesos.js";
import { CustomExecutor } from "../executors/custom-executor.js";
import { DefaultExecutor } from "../executors/default-executor.js";
import type { Executor } from "../executors/executor.js";
import { millisecondsOf } from "../time.js";
import { CommandTask, launchTogether } from "./command-task.js";
import type { TaskHost, Work } from "./host.js";
import { dropped, finalReport, NO_EXIT_STATUS, type Report } from "./statuses.js";
import type { Launch } from "./support.js";
import { Task } from "./task.js";

export interface FrameworkEvents {
  onRetired(record: TaskRecord): void;
  /** It has no task and no executor left. */
  onEmpty(): void;
}

/** The tasks and executors of one framework. */
export class Framework {
  readonly tasks = new Map<string, Task>();
  /** One that has ended stays until the master has been told. */
  readonly executors = new Map<string, Executor>();
  isShuttingDown = false;

  constructor(
    readonly id: string,
    public info: FrameworkInfo,
    private readonly host: TaskHost,
    private readonly events: FrameworkEvents,
  ) {}

  get work(): Work[] {
    return [
      ...this.executors.values(),
      ...[...this.tasks.values()].filter((task) => task instanceof CommandTask),
    ];
  }

  recover(executorRecords: readonly ExecutorRecord[], taskRecords: readonly TaskRecord[]): void {
    const executors = executorRecords.map((record) => this.addExecutor(record));
    const tasks = taskRecords.map((record) => this.addTask(record));
    for (const task of tasks) {
      if (task instanceof CommandTask) task.recover();
      else if (!this.executorOf(task)) {
        task.report(
          finalReport(this.info, { kind: task.record.delivered ? "unknown" : "unstarted" }, undefined),
        );
      }
    }
    for (const executor of executors) executor.recover();
    // A crash may have left the mark on only some of the records.
    if ([...executorRecords, ...taskRecords].some((record) => record.framework_shutting_down))
      this.shutDown();
  }

  /** Runs the tasks, or ends them with `givenRefusal`. */
  launch(launch: Launch, givenRefusal: Report | undefined): void {
    const fresh = launch.tasks.filter(({ task_id }) => this.tasks.get(task_id.value)?.hasEnded !== false);
    const refusal = this.refusalOf(launch, fresh) ?? givenRefusal;
    const [first] = fresh;
    if (refusal || first === undefined) {
      this.refuse(launch, fresh, refusal);
      return;
    }
    const executor = launch.executor && this.executorFor(launch, launch.executor, first);
    const shared = {
      framework: launch.framework,
      executor_run_id: executor?.runId,
      group_id: launch.isGroup ? randomUUID() : undefined,
    };
    const tasks = fresh.map((task) => this.addTask({ ...shared, task }));
    for (const task of tasks) task.tell(LAUNCH_LINE);
    if (executor instanceof CustomExecutor) executor.enqueue(tasks);
    else void launchTogether(tasks.filter((task) => task instanceof CommandTask));
  }

  kill(task: Task, policy: KillPolicy | undefined): void {
    const executor = this.executorOf(task);
    if (task instanceof CommandTask) task.kill({ cause: "KILL" }, millisecondsOf(policy?.grace_period));
    else if (executor instanceof CustomExecutor) executor.kill(task, policy);
  }

  acknowledge(taskId: string, uuid: Uint8Array): void {
    const task = this.tasks.get(taskId);
    task?.acknowledge(uuid);
    if (task?.hasEnded && task.updates.unacknowledged.length === 0) this.retire(task);
  }

  setInfo(framework: FrameworkInfo): void {
    this.info = framework;
    for (const each of this.all()) each.save({ framework });
  }

  shutDown(): void {
    if (this.isShuttingDown) return;
    this.tell("info", "Shutting down a framework");
    for (const each of this.all()) each.save({ framework_shutting_down: true });
    for (const work of this.work) work.shutDown("FRAMEWORK_SHUTDOWN");
    for (const task of this.tasks.values()) if (task.hasEnded) task.updates.skipToNewest();
    this.isShuttingDown = true;
    this.reportEnds();
  }

  /** Tells the master of executors that have ended, and of a shutdown that is complete, if it can be reached. */
  reportEnds(): void {
    const { outbox } = this.host;
    for (const executor of this.executors.values()) {
      const { waitStatus, ids } = executor;
      if (waitStatus !== undefined && outbox.sendExit(ids, waitStatus)) this.retireExecutor(executor);
    }
    if (!this.isShuttingDown || !this.all().every((each) => each.hasEnded)) return;
    if (!outbox.confirmShutdown(this.id)) return;
    this.tell("info", "Confirmed a framework's shutdown: its processes are gone");
    // A stock master never acknowledges a removed framework's updates, so confirming is the end of its tasks.
    for (const task of this.tasks.values()) this.retire(task);
  }

  /** Sends the last update of each ended task without waiting for earlier ones, and forgets all that has ended. */
  retireEnded(): void {
    for (const executor of this.executors.values()) if (executor.hasEnded) this.retireExecutor(executor);
    for (const task of this.tasks.values()) {
      if (!task.hasEnded) continue;
      task.updates.skipToNewest();
      this.retire(task);
    }
  }

  all(): (Executor | Task)[] {
    return [...this.executors.values(), ...this.tasks.values()];
  }

  private tell(level: "info" | "warn", message: string): void {
    this.host.log[level]({ framework: this.id, name: this.info.name }, message);
  }

  private refusalOf(launch: Launch, fresh: readonly TaskInfo[]): Report | undefined {
    const { framework, tasks, executor: info, startsExecutor } = launch;
    if (this.isShuttingDown)
      return finalReport(framework, { kind: "unstarted" }, { cause: "FRAMEWORK_SHUTDOWN" });
    if (fresh.length < tasks.length) {
      // Any terminal update for such an id would free the resources of the task that runs.
      this.tell("warn", "Ignoring a second launch of a live task id");
      const message = "Another task of the group has the id of one that runs here";
      return dropped(framework, "REASON_TASK_INVALID", message);
    }
    const executor = info && this.executors.get(info.executor_id.value);
    const because = (message: string) => dropped(framework, "REASON_EXECUTOR_TERMINATED", message);
    if (!executor)
      return info && startsExecutor === false ? because("The task's executor has ended") : undefined;
    if (startsExecutor) return because("The master expected a new executor, but one with this id still runs");
    if (
      executor.record.info.type !== info?.type &&
      [executor.record.info.type, info?.type].includes("DEFAULT")
    ) {
      return because("An executor of another type has this id");
    }
    return executor.isWanted ? undefined : because("The task's executor is shutting down");
  }

  private refuse(launch: Launch, fresh: readonly TaskInfo[], refusal: Report | undefined): void {
    const { framework, executor: info, startsExecutor } = launch;
    const framework_shutting_down = this.isShuttingDown;
    const tasks = fresh.map((task) =>
      this.keep(
        new Task({ framework, task, framework_shutting_down }, this.host, (ended) => this.onTaskEnded(ended)),
      ),
    );
    if (refusal) for (const task of tasks) task.report(refusal);
    const executor = info && this.executors.get(info.executor_id.value);
    // The master has set resources aside for a new executor, and frees them only on hearing of an end.
    if (executor && startsExecutor) executor.shutDown("EXECUTOR_SHUTDOWN");
    else if (info && !executor && startsExecutor !== false) {
      const ids = { framework_id: { value: this.id }, executor_id: info.executor_id };
      this.host.outbox.sendExit(ids, NO_EXIT_STATUS);
    }
    this.leaveIfEmpty();
  }

  private executorFor({ framework }: Launch, given: ExecutorInfo, { agent_id }: TaskInfo): Executor {
    const existing = this.executors.get(given.executor_id.value);
    if (existing) return existing;
    const info = { ...given, framework_id: framework.id };
    const executor = this.addExecutor({ framework, info, agent_id, run_id: randomUUID() });
    executor.launch();
    return executor;
  }

  private executorOf({ record }: Task): Executor | undefined {
    const executor = record.task.executor && this.executors.get(record.task.executor.executor_id.value);
    return executor?.runId === record.executor_run_id ? executor : undefined;
  }

  private addExecutor(record: ExecutorRecord): Executor {
    const Kind = record.info.type === "DEFAULT" ? DefaultExecutor : CustomExecutor;
    const executor = new Kind(record, this.host, () => this.reportEnds());
    this.executors.set(record.info.executor_id.value, executor);
    return executor;
  }

  private addTask(record: TaskRecord): Task {
    const { executor } = record.task;
    const Kind = executor === undefined || executor.type === "DEFAULT" ? CommandTask : Task;
    const task = this.keep(new Kind(record, this.host, (ended) => this.onTaskEnded(ended)));
    this.executorOf(task)?.add(task);
    return task;
  }

  /** An ended task of the same id is silenced: its terminal update would be taken for the new task's. */
  private keep(task: Task): Task {
    const earlier = this.tasks.get(task.id);
    if (earlier) this.forget(earlier);
    this.tasks.set(task.id, task);
    return task;
  }

  private onTaskEnded(task: Task): void {
    if (this.isShuttingDown) task.updates.skipToNewest();
    this.executorOf(task)?.onTaskEnded(task);
    if (this.isShuttingDown) this.reportEnds();
  }

  private forget(task: Task): void {
    task.detach();
    this.host.store.deleteTask(task.record);
    this.tasks.delete(task.id);
    this.events.onRetired(task.record);
  }

  private retire(task: Task): void {
    this.forget(task);
    this.leaveIfEmpty();
  }

  private retireExecutor(executor: Executor): void {
    executor.forget();
    this.executors.delete(executor.ids.executor_id.value);
    this.leaveIfEmpty();
  }

  private leaveIfEmpty(): void {
    if (this.tasks.size === 0 && this.executors.size === 0) this.events.onEmpty();
  }
}
