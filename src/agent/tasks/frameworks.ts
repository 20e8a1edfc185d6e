import type { ExecutorRecord, Stop_Cause, TaskRecord } from "../../wire/generated/checkpoint.js";
import type {
  DrainSlaveMessage,
  KillTaskMessage,
  ReconcileTasksMessage,
} from "../../wire/generated/internal.js";
import { type AgentID, FrameworkInfo, type Resource } from "../../wire/generated/mesos.js";
import { equals } from "../../wire/protobuf.js";
import type { Checkpoints } from "../checkpoint/store.js";
import { CustomExecutor } from "../executors/custom-executor.js";
import { drainKillPolicy } from "./drain.js";
import { Framework } from "./framework.js";
import { type FrameworkHistory, History } from "./history.js";
import type { TaskHost, Work } from "./host.js";
import { dropped, finalReport, newStatus, type Report } from "./statuses.js";
import { Strays } from "./strays.js";
import type { Launch } from "./support.js";

export interface FrameworkView extends FrameworkHistory {
  /** Live tasks, and ended ones with unacknowledged updates. */
  readonly held: readonly TaskRecord[];
  /** Those whose end the master has not been told. */
  readonly executors: readonly ExecutorRecord[];
}

export interface Inventory {
  readonly frameworks: readonly FrameworkView[];
  readonly completedFrameworks: readonly FrameworkView[];
}

const UNKNOWN_TASK = "The agent does not have this task";

/** All the work that this agent holds, and what each of the master's requests does to it. */
export class Frameworks {
  /** Each is here for as long as it has a task or an executor. */
  private readonly frameworks = new Map<string, Framework>();
  private readonly history: History;
  private readonly strays: Strays;
  private isClosing = false;
  private dropsLaunches = false;

  constructor(private readonly host: TaskHost) {
    this.history = new History(host.config.maxCompletedTasks, (id) => this.frameworks.has(id));
    this.strays = new Strays(host.outbox);
  }

  recover({ executors, tasks }: Checkpoints): void {
    for (const { framework } of [...executors, ...tasks]) this.frameworkFor(framework);
    for (const framework of this.all()) {
      const isOwn = (record: ExecutorRecord | TaskRecord) => record.framework.id?.value === framework.id;
      framework.recover(executors.filter(isOwn), tasks.filter(isOwn));
    }
    // If a crash left the mark on only some of the records, the master repeats its order.
    this.killDrained();
  }

  /** Runs the tasks, or ends them with `refusal`. */
  launch(launch: Launch, refusal: Report | undefined): void {
    const framework = this.frameworkFor(launch.framework);
    // From here on, a repeat of an id's old terminal update would be taken for the end of the new task.
    for (const { task_id } of launch.tasks) this.strays.withdraw(framework.id, task_id.value);
    framework.launch(
      launch,
      this.isClosing
        ? finalReport(launch.framework, { kind: "unstarted" }, { cause: "AGENT_RESTART" })
        : (this.drainRefusal(launch) ?? refusal),
    );
  }

  kill(agentId: AgentID, { framework_id, task_id, kill_policy }: KillTaskMessage): void {
    const framework = this.frameworks.get(framework_id.value);
    if (framework === undefined) return;
    const task = framework.tasks.get(task_id.value);
    if (task) framework.kill(task, kill_policy);
    else if (!framework.isShuttingDown) {
      const report = dropped(framework.info, "REASON_EXECUTOR_TERMINATED", UNKNOWN_TASK);
      this.strays.answer(framework.id, newStatus({ ...report, task_id, agent_id: agentId }));
    }
  }

  /** Kills every task. Unless the master withholds launches, they are dropped until the last end is acknowledged. */
  drain({ config, withholds_launches }: DrainSlaveMessage): void {
    this.dropsLaunches = !withholds_launches;
    const live = this.liveTasks();
    this.host.log.info({ tasks: live.length }, "Draining");
    // All are marked first, since one's end can stop the rest of its group.
    for (const { task } of live) task.save({ drain: config });
    this.killDrained();
  }

  /** Answers for the tasks that the master believes are here, and are not. */
  reconcile(agentId: AgentID, { framework_id, framework, statuses = [] }: ReconcileTasksMessage): void {
    for (const { task_id } of statuses) {
      if (this.frameworks.get(framework_id.value)?.tasks.has(task_id.value)) continue;
      const report = dropped(framework, "REASON_RECONCILIATION", UNKNOWN_TASK);
      this.strays.answer(framework_id.value, newStatus({ ...report, task_id, agent_id: agentId }));
    }
  }

  acknowledge(frameworkId: string, taskId: string, uuid: Uint8Array): void {
    this.strays.acknowledge(frameworkId, taskId, uuid);
    this.frameworks.get(frameworkId)?.acknowledge(taskId, uuid);
  }

  /** The master sends this when a scheduler comes back, so it is also the moment to repeat updates. */
  update(frameworkId: string, info: FrameworkInfo | undefined): void {
    const framework = this.frameworks.get(frameworkId);
    if (framework === undefined) return;
    if (info?.id?.value === frameworkId && !equals(FrameworkInfo, info, framework.info))
      framework.setInfo(info);
    for (const task of framework.tasks.values()) task.updates.resend();
  }

  shutDown(frameworkId: string): void {
    this.strays.withdrawFramework(frameworkId);
    const framework = this.frameworks.get(frameworkId);
    if (framework) framework.shutDown();
    else this.host.outbox.confirmShutdown(frameworkId);
  }

  shutDownExecutor(frameworkId: string, executorId: string): void {
    this.frameworks.get(frameworkId)?.executors.get(executorId)?.shutDown("EXECUTOR_SHUTDOWN");
  }

  customExecutor(frameworkId: string, executorId: string): CustomExecutor | undefined {
    const executor = this.frameworks.get(frameworkId)?.executors.get(executorId);
    return executor instanceof CustomExecutor && !executor.hasEnded ? executor : undefined;
  }

  /** Says everything again that the master may have missed. */
  resume(): void {
    this.strays.resend();
    for (const framework of this.all()) {
      for (const task of framework.tasks.values()) task.updates.resend();
      framework.reportEnds();
    }
  }

  /** Stops the chosen work, with at most `maxGraceMs` each, and resolves when its processes are gone. */
  async stopTasks(cause: Stop_Cause, maxGraceMs: number, isChosen = (_: Work) => true): Promise<void> {
    const chosen = this.work().filter(isChosen);
    for (const work of chosen) work.shutDown(cause, maxGraceMs);
    await Promise.all(chosen.map((work) => work.ended));
  }

  /** From now on a launch is answered as dropped. */
  refuseLaunches(): void {
    this.isClosing = true;
  }

  retireEnded(): void {
    for (const framework of this.all()) framework.retireEnded();
  }

  detach(): void {
    for (const each of this.all().flatMap((framework) => framework.all())) each.detach();
  }

  /** The runs whose sandboxes are needed. A run is among them before its sandbox exists, and never comes back. */
  liveRuns(): Set<string> {
    return new Set(this.work().map(({ runId }) => runId));
  }

  resourcesInUse(): Resource[] {
    return this.all()
      .flatMap((framework) => framework.all())
      .filter(({ hasEnded }) => !hasEnded)
      .flatMap(({ record }) => ("task" in record ? record.task : record.info).resources ?? []);
  }

  nameOf(frameworkId: string): string | undefined {
    return (this.frameworks.get(frameworkId)?.info ?? this.history.tasksOf(frameworkId).at(-1)?.framework)
      ?.name;
  }

  inventory(): Inventory {
    return {
      frameworks: this.all().map(({ id, info, tasks, executors }) => ({
        info,
        held: [...tasks.values()].map(({ record }) => record),
        executors: [...executors.values()].map(({ record }) => record),
        completed: this.history.tasksOf(id),
      })),
      completedFrameworks: this.history
        .completedFrameworks()
        .map((history) => ({ ...history, held: [], executors: [] })),
    };
  }

  private liveTasks() {
    return this.all().flatMap((framework) =>
      [...framework.tasks.values()].filter(({ hasEnded }) => !hasEnded).map((task) => ({ framework, task })),
    );
  }

  private killDrained(): void {
    for (const { framework, task } of this.liveTasks())
      if (task.record.drain) framework.kill(task, drainKillPolicy(task.record.task, task.record.drain));
  }

  private drainRefusal({ framework }: Launch): Report | undefined {
    const isDraining = this.all().some(({ tasks }) => [...tasks.values()].some(({ record }) => record.drain));
    return isDraining && this.dropsLaunches
      ? dropped(framework, "REASON_AGENT_DRAINING", "The agent is draining")
      : undefined;
  }

  private all(): Framework[] {
    return [...this.frameworks.values()];
  }

  private work(): Work[] {
    return this.all().flatMap((framework) => framework.work);
  }

  private frameworkFor(info: FrameworkInfo): Framework {
    const id = info.id?.value ?? "";
    const framework =
      this.frameworks.get(id) ??
      new Framework(id, info, this.host, {
        onRetired: (record) => this.history.add(id, record),
        onEmpty: () => this.frameworks.delete(id),
      });
    this.frameworks.set(id, framework);
    return framework;
  }
}
