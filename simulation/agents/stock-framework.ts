import type {
  ExecutorInfo,
  FrameworkInfo,
  TaskInfo,
  TaskState,
  TaskStatus,
  Task as WireTask,
} from "../../src/wire/generated/mesos.js";
import { Amounts } from "../amounts.js";
import { Violation } from "../stage.js";
import type { Work } from "./agent.js";
import type { StockHost } from "./stock-host.js";
import { droppedState, isLive, listedTask } from "./updates.js";

/** Enough for an inventory to show old tasks, some of them as running. */
const MAX_HISTORY = 2;

const LAUNCH_MS = 50;
const NO_EXIT_STATUS = -1;

interface Terms {
  readonly isGroup: boolean;
  readonly launchExecutor: boolean;
  readonly version: Uint8Array | undefined;
}

interface Task extends Work {
  readonly info: TaskInfo;
  /** Those that were launched with it, and itself. */
  readonly group: readonly Task[];
  /** Absent while the task is pending. */
  executor: Executor | undefined;
  /** Whether its executor has been given it. */
  isLaunched: boolean;
  state: TaskState;
  forwarded: TaskStatus | undefined;
}

interface Executor extends Work {
  /** Absent for the executor that the agent makes for a command task. */
  readonly info: ExecutorInfo | undefined;
  state: "REGISTERING" | "RUNNING" | "TERMINATING" | "TERMINATED";
  wasSentTask: boolean;
  /** Until then the agent has a record of it, and has not yet asked for its container. */
  readonly launchAtMs: number;
}

/** One framework's tasks and executors on a stock agent. */
export class StockFramework {
  isTerminating = false;
  shutdownEra = 0;
  /** Pending, queued and launched ones, and ended ones until their last update is acknowledged. */
  private readonly tasks = new Map<string, Task>();
  private readonly executors = new Map<string, Executor>();
  private lastStartMs = 0;

  constructor(
    private readonly agent: StockHost,
    readonly id: string,
    readonly info: FrameworkInfo,
    readonly history: WireTask[],
  ) {}

  /** A task's first update takes longer to leave the agent than its executor does to be launched. */
  get isLaunchingExecutor(): boolean {
    const { nowMs } = this.agent.stage;
    return [...this.tasks.values()].some(
      ({ state, executor }) => state === "TASK_STAGING" && !!executor && nowMs < executor.launchAtMs,
    );
  }

  hasTask(id: string): boolean {
    return this.tasks.has(id);
  }

  listTasks(): WireTask[] {
    return Array.from(this.tasks.values(), (task) => this.listed(task));
  }

  listExecutors(): ExecutorInfo[] {
    return [...this.executors.values()].flatMap(({ info, state }) => (state !== "TERMINATED" && info) || []);
  }

  forwarding(status: TaskStatus): TaskState | undefined {
    const task = this.tasks.get(status.task_id.value);
    if (!task?.executor || (!task.isLaunched && isLive(task.state))) return undefined;
    task.forwarded = status;
    return task.state;
  }

  /** The tasks are pending, with no executor, while the agent authorizes them. Launches keep their order. */
  run(infos: readonly TaskInfo[], terms: Terms): void {
    const { agent } = this;
    const group: Task[] = [];
    for (const info of infos) {
      const task: Task = {
        ...{ kind: "task", frameworkId: this.id, id: info.task_id.value, info, group },
        ...{ amounts: Amounts.ofWire(info.resources), state: "TASK_STAGING" },
        ...{ executor: undefined, isLaunched: false, forwarded: undefined },
      };
      group.push(task);
      this.tasks.set(task.id, task);
      if (!this.isTerminating) agent.occupy(task);
    }
    const { nowMs, random } = agent.stage;
    this.lastStartMs = Math.max(this.lastStartMs, nowMs + random.delay(20, 500));
    agent.later(this.lastStartMs - nowMs, () => this.start(group, terms));
  }

  kill(id: string): void {
    const task = this.tasks.get(id);
    const executor = task?.executor;
    if (!task) this.pushUpdate(id, droppedState(this.info), "SOURCE_AGENT", false);
    else if (!executor) {
      this.agent.stage.reach.count("pending task killed");
      for (const member of task.group) {
        this.forget(member);
        this.removeIfIdle();
      }
      for (const member of task.group) this.pushUpdate(member.id, "TASK_KILLED", "SOURCE_AGENT", false);
    } else if (executor.state === "TERMINATING" || executor.state === "TERMINATED" || !isLive(task.state)) {
      return;
    } else if (!task.isLaunched) {
      for (const member of task.group) this.report(member, "TASK_KILLED", "SOURCE_AGENT");
    } else {
      this.agent.stopProcess(() => {
        for (const member of task.group) this.finish(member, "TASK_KILLED");
      });
    }
  }

  killAll(): void {
    for (const { id, state } of this.tasks.values()) {
      if (isLive(state)) this.agent.stage.reach.count("task killed by a drain");
      this.kill(id);
    }
  }

  /** The task's last update has been acknowledged. */
  complete(id: string): void {
    const task = this.tasks.get(id);
    if (!task?.executor || isLive(task.state)) return;
    this.forget(task);
    this.removeIfDone(task.executor);
  }

  message(executorId: string, data: Uint8Array): void {
    if (this.executors.get(executorId)?.state !== "RUNNING") return;
    this.agent.stage.reach.count("executor message delivered");
    this.agent.send({ name: "executorMessage", body: { ...this.about(executorId), data } });
  }

  shutDownExecutor(id: string): void {
    const executor = this.executors.get(id);
    if (executor?.state !== "REGISTERING" && executor?.state !== "RUNNING") return;
    executor.state = "TERMINATING";
    this.agent.stage.reach.count("executor shut down");
    this.agent.stopProcess(() => this.terminated(executor));
  }

  shutDown(): void {
    this.isTerminating = true;
    this.shutdownEra = this.agent.stage.era;
    for (const executor of this.executors.values()) {
      this.shutDownExecutor(executor.id);
      this.removeIfDone(executor);
    }
    // These will never start.
    for (const task of this.tasks.values()) if (!task.executor) this.agent.work.delete(task);
    this.removeIfIdle();
  }

  /** Pending tasks are not checkpointed, and nor is the order to shut down. */
  forgetMemory(): void {
    this.isTerminating = false;
    for (const task of this.tasks.values()) {
      task.forwarded = undefined;
      if (!task.executor || !this.info.checkpoint) this.forget(task);
    }
    if (this.info.checkpoint) return;
    for (const executor of this.executors.values()) {
      executor.state = "TERMINATED";
      this.agent.work.delete(executor);
    }
    this.executors.clear();
  }

  recover(): void {
    // The streams of tasks that went during a shutdown are not read back.
    this.agent.frameworks.streams.close((each) => each.frameworkId === this.id && !this.hasTask(each.taskId));
    for (const executor of this.executors.values()) {
      if (executor.state === "REGISTERING") this.shutDownExecutor(executor.id);
    }
    this.removeIfIdle();
  }

  private start(group: readonly Task[], { isGroup, launchExecutor, version }: Terms): void {
    const { agent } = this;
    const [first] = group;
    if (!first) return;
    const { executor: info } = first.info;
    const id = info?.executor_id.value ?? first.id;
    const existing = this.executors.get(id);
    const isPending = this.tasks.get(first.id) === first;
    const fits =
      !agent.drain && agent.hasVersion(version) && group.every((task) => agent.operations.hasAll(task.info));
    if (isPending && !this.isTerminating && fits && launchExecutor === !existing && isWilling(existing)) {
      const executor = existing ?? this.addExecutor(id, info);
      for (const task of group) task.executor = executor;
      if (isGroup) agent.stage.reach.count("task group ran");
      if (existing?.state === "RUNNING") this.handOver(executor);
      return;
    }
    const isRefused = isPending && !this.isTerminating;
    if (isRefused && fits && info && launchExecutor && existing && existing.state !== "TERMINATED")
      throw new Violation("second launch of an executor", `${agent.name} has ${this.id}/${id}`);
    if (isPending) for (const task of group) this.forget(task);
    if (isRefused)
      for (const task of group) this.pushUpdate(task.id, droppedState(this.info), "SOURCE_AGENT", false);
    if (isPending) this.removeIfIdle();
    const isOldCommand = isRefused && fits && !info;
    if (launchExecutor && !isOldCommand) this.announceExit(id, NO_EXIT_STATUS);
  }

  private addExecutor(id: string, info: ExecutorInfo | undefined): Executor {
    const { agent } = this;
    const executor: Executor = {
      ...{ kind: "executor", frameworkId: this.id, id, info, amounts: Amounts.ofWire(info?.resources) },
      ...{ state: "REGISTERING", wasSentTask: false, launchAtMs: agent.stage.nowMs + LAUNCH_MS },
    };
    this.executors.set(id, executor);
    if (info) agent.occupy(executor);
    agent.inProcess(agent.stage.random.delay(100, 3000), () => {
      if (executor.state !== "REGISTERING") return;
      if (info && agent.stage.random.percent(10)) return this.failToStart(executor);
      executor.state = "RUNNING";
      if (info) agent.stage.reach.count("custom executor ran");
      if (info && agent.stage.random.percent(10)) this.reportStrayTask();
      this.handOver(executor);
      if (!executor.wasSentTask) this.shutDownExecutor(id);
    });
    const lifetimeMs = info && agent.lifetimeMs();
    if (lifetimeMs) agent.inProcess(lifetimeMs * 2, () => this.terminated(executor), true);
    return executor;
  }

  private failToStart(executor: Executor): void {
    this.agent.stage.reach.count("executor failed to start");
    this.terminated(executor, NO_EXIT_STATUS);
  }

  /** An executor may name any id. The agent passes the update on, and repeats it like any other. */
  private reportStrayTask(): void {
    this.agent.stage.reach.count("update of a task that the agent lacks");
    this.pushUpdate("stray", "TASK_RUNNING", "SOURCE_EXECUTOR", false);
  }

  private handOver(executor: Executor): void {
    for (const task of this.tasksOf(executor)) {
      if (task.isLaunched || !isLive(task.state)) continue;
      task.isLaunched = executor.wasSentTask = true;
      this.agent.stage.reach.count("task ran");
      if (this.agent.stage.random.percent(25)) this.report(task, "TASK_STARTING", "SOURCE_EXECUTOR");
      this.report(task, "TASK_RUNNING", "SOURCE_EXECUTOR");
      const lifetimeMs = this.agent.lifetimeMs();
      if (lifetimeMs) this.agent.inProcess(lifetimeMs, () => this.finish(task, "TASK_FINISHED"), true);
    }
  }

  /** A task's processes are gone. A command's executor follows them. */
  private finish(task: Task, state: TaskState): void {
    const { executor } = task;
    if (!executor || !this.agent.work.has(task)) return;
    this.report(task, state, "SOURCE_EXECUTOR");
    if (!executor.info)
      this.agent.inProcess(this.agent.stage.random.delay(100, 1000), () => this.terminated(executor));
  }

  private terminated(
    executor: Executor,
    status = this.agent.stage.random.pick([0, 9, NO_EXIT_STATUS]),
  ): void {
    if (executor.state === "TERMINATED") return;
    executor.state = "TERMINATED";
    this.agent.work.delete(executor);
    for (const task of this.tasksOf(executor)) this.report(task, "TASK_FAILED", "SOURCE_AGENT");
    if (executor.info) this.announceExit(executor.id, status);
    this.removeIfDone(executor);
  }

  private report(task: Task, state: TaskState, source: TaskStatus["source"]): void {
    if (!isLive(task.state)) return;
    if (!isLive(state)) this.agent.work.delete(task);
    if (this.isTerminating) {
      this.agent.stage.reach.count("update of a terminating framework dropped");
      return;
    }
    task.state = state;
    this.pushUpdate(task.id, task.state, source, this.info.checkpoint ?? false);
  }

  private pushUpdate(
    id: string,
    state: TaskState,
    source: TaskStatus["source"],
    isCheckpointed: boolean,
  ): void {
    this.agent.frameworks.streams.push(this.id, id, { state, source }, isCheckpointed);
  }

  /** Sent once, whatever state the agent is in. */
  private announceExit(executorId: string, status: number): void {
    this.agent.send({ name: "executorExited", body: { ...this.about(executorId), status } });
  }

  private about(value: string) {
    return { slave_id: this.agent.wireId, framework_id: { value: this.id }, executor_id: { value } };
  }

  private removeIfDone(executor: Executor): void {
    const tasks = this.tasksOf(executor);
    if (executor.state !== "TERMINATED" || (tasks.length > 0 && !this.isTerminating)) return;
    for (const task of tasks) this.forget(task);
    this.executors.delete(executor.id);
    this.removeIfIdle();
  }

  private removeIfIdle(): void {
    if (this.tasks.size === 0 && this.executors.size === 0) this.agent.frameworks.remove(this);
  }

  private forget(task: Task): void {
    this.tasks.delete(task.id);
    this.agent.work.delete(task);
    if (task.executor && this.history.push(this.listed(task)) > MAX_HISTORY) this.history.shift();
  }

  private listed({ info, state, forwarded }: Task): WireTask {
    return listedTask(this.id, info, state, forwarded);
  }

  private tasksOf(executor: Executor): Task[] {
    return [...this.tasks.values()].filter((task) => task.executor === executor);
  }
}

function isWilling(executor: Executor | undefined): boolean {
  return executor?.state !== "TERMINATING" && executor?.state !== "TERMINATED";
}
