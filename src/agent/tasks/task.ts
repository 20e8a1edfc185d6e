import { rm } from "node:fs/promises";
import type { Logger } from "../../log/logger.js";
import { describeError } from "../../system/errors.js";
import type { Run, Stop_Cause, TaskRecord } from "../../wire/generated/checkpoint.js";
import type { DurationInfo, FrameworkInfo, TaskState, TaskStatus } from "../../wire/generated/mesos.js";
import { type CheckpointStore, exitFileOf } from "../checkpoint/store.js";
import { Supervisor } from "../process/supervisor.js";
import type { ProcessWatcher } from "../process/watcher.js";
import { readExit, type Wrapper } from "../process/wrapper.js";
import type { Launched, Launcher } from "./launcher.js";
import {
  type Ending,
  finalReport,
  hasCapability,
  hasEnded,
  launchFailure,
  newStatus,
  type Report,
} from "./statuses.js";
import { UpdateStream } from "./update-stream.js";

/** What Mesos gives a killed task that has no kill policy. */
export const DEFAULT_KILL_GRACE_MS = 3000;

/** `setTimeout` fires at once past 24.8 days, so a longer wait is made of several. */
const MAX_TIMER_MS = 86_400_000;

/** What the tasks of one agent share. */
export interface TaskHost {
  readonly workDir: string;
  readonly ip: string;
  readonly bootId: string;
  readonly store: CheckpointStore;
  readonly launcher: Launcher;
  readonly watcher: ProcessWatcher;
  readonly log: Logger;
  /** Returns false if there is no master to send to. */
  sendUpdate(frameworkId: string, status: TaskStatus, latestState?: TaskState): boolean;
}

export function millisecondsOf(duration: DurationInfo | undefined): number | undefined {
  return duration && Math.max(0, Number(duration.nanoseconds) / 1e6);
}

/**
 * One task, from its launch until its last update is acknowledged. Every change is checkpointed before the
 * command starts, a signal is sent or the master hears of it, so a new agent can go on from any crash.
 */
export class Task {
  /** Resolves once no process of the task is left. */
  readonly ended: Promise<void>;
  readonly updates: UpdateStream;
  private markEnded = () => {};
  private supervisor: Supervisor | undefined;
  private completionTimer: NodeJS.Timeout | undefined;
  private readonly log: Logger;

  constructor(
    private current: TaskRecord,
    private readonly host: TaskHost,
    private readonly onEnded: (task: Task) => void,
  ) {
    const frameworkId = current.framework.id?.value ?? "";
    this.log = host.log.child({ framework: frameworkId, task: this.id });
    this.updates = new UpdateStream(
      (status) => host.sendUpdate(frameworkId, status, this.state),
      current.unacknowledged,
    );
    this.ended = new Promise((resolve) => {
      this.markEnded = resolve;
    });
  }

  get id(): string {
    return this.current.task.task_id.value;
  }

  get record(): TaskRecord {
    return this.current;
  }

  get state(): TaskState {
    return this.current.statuses?.at(-1)?.state ?? "TASK_STAGING";
  }

  get hasEnded(): boolean {
    return hasEnded(this.state);
  }

  /** The grace period of the task's own kill policy. */
  get graceMs(): number | undefined {
    return millisecondsOf(this.current.task.kill_policy?.grace_period);
  }

  launch(): void {
    this.host.launcher
      .launch(this.current, () => !this.hasEnded)
      .then(
        (launched) => launched && this.start(launched),
        (error: unknown) => this.refuse(launchFailure(`Cannot launch the task: ${describeError(error)}`)),
      );
  }

  /** Ends a task that has no process. */
  refuse(report: Report): void {
    if (this.hasEnded) return;
    this.log.warn(report.message);
    this.report(report);
  }

  /** Goes on with a task that an earlier agent recorded. */
  recover(): void {
    const { run } = this.current;
    if (this.hasEnded) this.markEnded();
    else if (run === undefined) this.finish({ kind: "unstarted" });
    else if (run.boot_id === this.host.bootId) this.supervise(run);
    else this.finish(readExit(this.exitFile(run)) ?? { kind: "rebooted" });
  }

  /** The first cause stands. The grace period counts from the first call, and a later one may only shorten it. */
  stop(cause: Stop_Cause, graceMs: number): void {
    if (this.hasEnded) return;
    const { run, stop: earlier, framework } = this.current;
    const stop = earlier
      ? { ...earlier, grace_ms: Math.min(earlier.grace_ms, graceMs) }
      : { cause, began_at_ms: Date.now(), grace_ms: graceMs };
    // A command that ended by itself keeps its own result, and only what it left behind is stopped.
    const isNew = earlier === undefined && (run === undefined || readExit(this.exitFile(run)) === undefined);
    if (isNew || earlier) this.save({ stop });
    if (run === undefined) this.finish({ kind: "unstarted" });
    else if (isNew && cause === "KILL" && hasCapability(framework, "TASK_KILLING_STATE")) {
      this.report({ state: "TASK_KILLING", source: "SOURCE_EXECUTOR" });
    }
    // Also when the checkpoint failed: an agent on a full disk must still be able to stop its tasks.
    this.host.store.afterWrites(() => this.supervisor?.terminate(stop.began_at_ms + stop.grace_ms));
  }

  acknowledge(uuid: Uint8Array): void {
    if (this.updates.acknowledge(uuid)) this.save({});
  }

  setFramework(framework: FrameworkInfo): void {
    this.save({ framework });
  }

  markFrameworkShuttingDown(): void {
    this.save({ framework_shutting_down: true });
  }

  /** Stops the task's timers, and leaves its processes as they are. */
  detach(): void {
    clearTimeout(this.completionTimer);
    this.updates.pause();
  }

  private start({ run, wrapper }: Launched): void {
    if (this.hasEnded) {
      wrapper.cancel();
      return;
    }
    this.save({ run });
    this.report({ state: "TASK_STARTING", source: "SOURCE_EXECUTOR" });
    this.supervise(run, wrapper);
    this.host.store.afterWrites((isDurable) => {
      if (isDurable && this.current.stop === undefined) {
        wrapper.release();
        this.reportRunning();
      } else wrapper.cancel();
    });
  }

  private supervise(run: Run, wrapper?: Wrapper): void {
    const { stop, task } = this.current;
    const exitFile = this.exitFile(run);
    this.supervisor = new Supervisor({
      run,
      wrapper,
      exitFile,
      leftoverGraceMs: this.graceMs ?? DEFAULT_KILL_GRACE_MS,
      watcher: this.host.watcher,
      log: this.log,
      onAlive: () => this.reportRunning(),
      onGone: () => this.finish(readExit(exitFile) ?? { kind: "unknown" }),
    });
    if (stop) this.supervisor.terminate(stop.began_at_ms + stop.grace_ms);
    const limitMs = millisecondsOf(task.max_completion_time);
    if (limitMs) this.enforceCompletion(run.launched_at_ms + limitMs);
  }

  private enforceCompletion(deadlineMs: number): void {
    const leftMs = deadlineMs - Date.now();
    if (leftMs > 0) {
      this.completionTimer = setTimeout(
        () => this.enforceCompletion(deadlineMs),
        Math.min(leftMs, MAX_TIMER_MS),
      );
    } else if (this.current.stop === undefined) this.stop("MAX_COMPLETION_TIME", 0);
  }

  private reportRunning(): void {
    if (this.state === "TASK_STARTING") this.report({ state: "TASK_RUNNING", source: "SOURCE_EXECUTOR" });
  }

  private finish(ending: Ending): void {
    const { framework, run, stop } = this.current;
    clearTimeout(this.completionTimer);
    this.report(finalReport(framework, ending, stop?.cause));
    this.host.store.afterWrites((isDurable) => {
      // One that cannot be removed now is removed at the next start.
      if (isDurable && run) rm(this.exitFile(run), { force: true }).catch(() => {});
    });
  }

  private report(report: Report): void {
    const { task, run, statuses = [] } = this.current;
    const status = newStatus({
      ...report,
      task_id: task.task_id,
      agent_id: task.agent_id,
      executor_id: task.executor?.executor_id ?? task.task_id,
      container_status: run && {
        container_id: { value: run.id },
        executor_pid: run.pid,
        network_infos: [{ ip_addresses: [{ ip_address: this.host.ip }] }],
      },
    });
    this.log.debug({ state: status.state }, status.message ?? "The task changed state");
    this.current = { ...this.current, statuses: [...statuses, status] };
    this.updates.push(status);
    this.save({});
    if (!this.hasEnded) return;
    this.markEnded();
    this.onEnded(this);
  }

  private save(change: Partial<TaskRecord>): void {
    this.current = { ...this.current, ...change, unacknowledged: this.updates.unacknowledged };
    this.host.store.saveTask(this.current);
  }

  private exitFile(run: Run): string {
    return exitFileOf(this.host.workDir, run.id);
  }
}
