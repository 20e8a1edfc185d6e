import { randomUUID } from "node:crypto";
import type { Stop_Cause, TaskRecord } from "../../wire/generated/checkpoint.js";
import { hasCapability } from "../../wire/meanings.js";
import { Checks, emptyCheckStatus } from "../checks/checks.js";
import { Alarm, millisecondsOf } from "../time.js";
import type { TaskHost, Work } from "./host.js";
import { jobOfTask } from "./job.js";
import { DEFAULT_KILL_GRACE_MS, Runner } from "./runner.js";
import { markSandboxEnded } from "./sandbox.js";
import { deadlineOf, type Ending, finalReport, type Motive, nextStop, type Report } from "./statuses.js";
import { Task } from "./task.js";

/** The stops that Mesos's own executors announce with TASK_KILLING. */
const KILLS: readonly Stop_Cause[] = ["KILL", "UNHEALTHY", "GROUP_FAILURE", "EXECUTOR_SHUTDOWN"];

/** Starts the commands of all the tasks, or of none. */
export async function launchTogether(tasks: readonly CommandTask[]): Promise<void> {
  // A task that cannot start comes to its end, which stops the rest of its group.
  const areReady = await Promise.all(tasks.map((task) => task.prepare()));
  if (areReady.includes(false) || !tasks.every((task) => task.isWanted)) return;
  for (const task of tasks) task.start();
}

/** A task whose command the agent runs itself, alone or as part of a group. */
export class CommandTask extends Task implements Work {
  readonly ended: Promise<void>;
  readonly runId: string;
  private markEnded = () => {};
  private readonly runner: Runner;
  private readonly completion = new Alarm();
  private checks: Checks | undefined;

  constructor(record: TaskRecord, host: TaskHost, onEnded: (task: Task) => void) {
    super(record, host, onEnded);
    this.runId = record.run?.id ?? randomUUID();
    this.ended = new Promise((resolve) => {
      this.markEnded = resolve;
    });
    this.runner = new Runner(jobOfTask(record, this.runId), host, {
      log: this.log,
      leftoverGraceMs: this.graceMs ?? DEFAULT_KILL_GRACE_MS,
      isWanted: () => this.isWanted,
      onRun: (run) => this.save({ run }),
      onFailure: (message) => this.stop({ cause: "LAUNCH_FAILURE", message }, 0),
      onAlive: () => this.reportRunning(),
      onGone: (ending) => this.finish(ending),
    });
  }

  get isWanted(): boolean {
    return !this.hasEnded && this.record.stop === undefined;
  }

  get outlivesAgent(): boolean {
    return this.record.framework.checkpoint === true && this.state !== "TASK_STAGING";
  }

  /** The grace period of the task's own kill policy. */
  private get graceMs(): number | undefined {
    return millisecondsOf(this.record.task.kill_policy?.grace_period);
  }

  prepare(): Promise<boolean> {
    return this.runner.prepare();
  }

  start(): void {
    this.report({ state: "TASK_STARTING", source: "SOURCE_EXECUTOR" });
    this.runner.release(() => this.reportRunning());
  }

  /** Goes on with a task that an earlier agent recorded. */
  recover(): void {
    const { run, stop } = this.record;
    if (this.hasEnded) this.markEnded();
    else this.runner.adopt(run);
    if (stop) this.runner.terminate(deadlineOf(stop));
    else if (this.state === "TASK_RUNNING") this.watch();
  }

  kill(motive: Motive, graceMs = this.graceMs ?? DEFAULT_KILL_GRACE_MS): void {
    this.stop(motive, graceMs);
  }

  shutDown(cause: Stop_Cause, maxGraceMs = Number.POSITIVE_INFINITY): void {
    this.stop({ cause }, Math.min(this.graceMs ?? this.host.config.shutdownGraceMs, maxGraceMs));
  }

  /** As in Mesos, every status of a task that has a check says what type it is. */
  override report(report: Report): void {
    const { check } = this.record.task;
    super.report({ ...report, check_status: report.check_status ?? (check && emptyCheckStatus(check)) });
  }

  override detach(): void {
    super.detach();
    this.stopWatching();
  }

  private stop(motive: Motive, graceMs: number): void {
    if (this.hasEnded) return;
    const { run, stop: earlier, framework } = this.record;
    const stop = nextStop(earlier, motive, graceMs);
    // A command that ended by itself keeps its own result, and only what it left behind is stopped.
    const isNew = earlier === undefined && !this.runner.hasExited;
    if (isNew || earlier) this.save({ stop });
    this.stopWatching();
    if (run === undefined) this.finish({ kind: "unstarted" });
    else if (isNew && KILLS.includes(stop.cause) && hasCapability(framework, "TASK_KILLING_STATE")) {
      this.report({ state: "TASK_KILLING", source: "SOURCE_EXECUTOR" });
    }
    this.runner.terminate(deadlineOf(stop));
  }

  private reportRunning(): void {
    if (this.state !== "TASK_STARTING") return;
    this.report({ state: "TASK_RUNNING", source: "SOURCE_EXECUTOR" });
    if (this.isWanted) this.watch();
  }

  /** Starts the time limit and the checks, which count from the command's start. */
  private watch(): void {
    const { task, statuses } = this.record;
    const startedAtMs = (statuses?.[0]?.timestamp ?? 0) * 1000;
    const limitMs = millisecondsOf(task.max_completion_time);
    if (limitMs)
      this.completion.set(startedAtMs + limitMs, () => this.stop({ cause: "MAX_COMPLETION_TIME" }, 0));
    this.checks = new Checks(task, {
      startedAtMs,
      latest: this.latest,
      setting: () => this.host.launcher.settingOf(this.runner.job),
      isRunning: () => !this.runner.hasExited,
      report: (findings) => this.report({ ...findings, state: "TASK_RUNNING", source: "SOURCE_EXECUTOR" }),
      onUnhealthy: (message) => this.kill({ cause: "UNHEALTHY", message }),
    });
  }

  private stopWatching(): void {
    this.completion.clear();
    this.checks?.stop();
  }

  private finish(ending: Ending): void {
    const { framework, stop } = this.record;
    this.stopWatching();
    markSandboxEnded(this.host.config.workDir, this.runner.job.place);
    this.markEnded();
    this.report(finalReport(framework, ending, stop));
    this.runner.discardExit();
  }
}
