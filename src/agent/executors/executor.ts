import type { Logger } from "../../log/logger.js";
import type { ExecutorRecord, Stop_Cause } from "../../wire/generated/checkpoint.js";
import type { ExecutorIds } from "../outbox.js";
import type { TaskHost, Work } from "../tasks/host.js";
import { placeOfExecutor } from "../tasks/job.js";
import { markSandboxEnded } from "../tasks/sandbox.js";
import type { Task } from "../tasks/task.js";
import { millisecondsOf } from "../time.js";

/** What custom and default executors have in common: a record, live tasks, and one end. */
export abstract class Executor implements Work {
  readonly ended: Promise<void>;
  readonly ids: ExecutorIds;
  /** Set once no process of the executor is left. */
  waitStatus: number | undefined;
  /** Those that have not ended, by id, in order of arrival. */
  protected readonly tasks = new Map<string, Task>();
  protected readonly log: Logger;
  private markEnded = () => {};

  constructor(
    private current: ExecutorRecord,
    protected readonly host: TaskHost,
    private readonly onEnded: () => void,
  ) {
    const { executor_id } = current.info;
    this.ids = { framework_id: current.framework.id ?? { value: "" }, executor_id };
    this.log = host.log.child({ framework: this.ids.framework_id.value, executor: executor_id.value });
    this.ended = new Promise((resolve) => {
      this.markEnded = resolve;
    });
  }

  abstract get outlivesAgent(): boolean;
  abstract launch(): void;
  /** Goes on with an executor that an earlier agent recorded, once its tasks have been added. */
  abstract recover(): void;
  abstract shutDown(cause: Stop_Cause, maxGraceMs?: number): void;
  abstract onTaskEnded(task: Task): void;

  get record(): ExecutorRecord {
    return this.current;
  }

  get runId(): string {
    return this.current.run_id;
  }

  get hasEnded(): boolean {
    return this.waitStatus !== undefined;
  }

  /** Whether it takes new tasks. */
  get isWanted(): boolean {
    return !this.hasEnded && this.current.stop === undefined;
  }

  add(task: Task): void {
    if (!task.hasEnded) this.tasks.set(task.id, task);
  }

  save(change: Partial<ExecutorRecord>): void {
    this.current = { ...this.current, ...change };
    this.host.store.saveExecutor(this.current);
  }

  /** Stops the executor's timers, and leaves its processes as they are. */
  detach(): void {}

  forget(): void {
    this.host.store.deleteExecutor(this.current);
  }

  protected graceWithin(maxGraceMs = Number.POSITIVE_INFINITY): number {
    const ownMs = millisecondsOf(this.current.info.shutdown_grace_period);
    return Math.min(ownMs ?? this.host.config.shutdownGraceMs, maxGraceMs);
  }

  protected end(waitStatus: number): void {
    if (this.hasEnded) return;
    this.waitStatus = waitStatus;
    this.detach();
    markSandboxEnded(this.host.config.workDir, placeOfExecutor(this.current));
    this.markEnded();
    this.onEnded();
  }
}
