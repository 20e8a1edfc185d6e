import { describeError } from "../../system/errors.js";
import type { Stop_Cause } from "../../wire/generated/checkpoint.js";
import type { Call_Subscribe, Event } from "../../wire/generated/executor.js";
import type { KillPolicy, TaskStatus } from "../../wire/generated/mesos.js";
import { jobOfExecutor } from "../tasks/job.js";
import { DEFAULT_KILL_GRACE_MS, Runner } from "../tasks/runner.js";
import { sandboxOf } from "../tasks/sandbox.js";
import {
  deadlineOf,
  dropped,
  type Ending,
  finalReport,
  launchFailure,
  type Motive,
  nextStop,
  orphanReport,
  waitStatusOf,
} from "../tasks/statuses.js";
import { needsStockAgent } from "../tasks/support.js";
import type { Task } from "../tasks/task.js";
import { Alarm } from "../time.js";
import type { EventStream } from "./event-stream.js";
import { Executor } from "./executor.js";

const V0_PROTOCOL = "executors that use the v0 driver (libprocess) and not the v1 HTTP API";

const resourcesOf = (tasks: Iterable<Task>) =>
  [...tasks].flatMap(({ record }) => record.task.resources ?? []);

/** A framework's own program, which subscribes over HTTP and is given tasks to run. */
export class CustomExecutor extends Executor {
  private readonly runner = new Runner(jobOfExecutor(this.record), this.host, {
    log: this.log,
    leftoverGraceMs: DEFAULT_KILL_GRACE_MS,
    isWanted: () => this.isWanted,
    onRun: (run) => this.save({ run }),
    onFailure: (message) => this.fail({ cause: "LAUNCH_FAILURE", message }),
    onAlive: () => {},
    onGone: (ending) => this.finish(ending),
  });
  /** The deadline to subscribe by or, once stopped, to exit by. */
  private readonly deadline = new Alarm();
  /** The newest subscription to this agent process. It may have closed since. */
  private stream: EventStream | undefined;

  get outlivesAgent(): boolean {
    return this.record.framework.checkpoint === true && (this.runner.isReleased || this.hasEnded);
  }

  get isSubscribed(): boolean {
    return this.stream !== undefined;
  }

  launch(): void {
    this.save({});
    void this.runner
      .prepare()
      .then((isReady) => isReady && this.runner.release(() => this.awaitSubscription()));
  }

  recover(): void {
    const { run, stop } = this.record;
    this.runner.adopt(run);
    if (stop) this.stop(stop, stop.grace_ms);
    else if (!this.hasEnded) this.awaitSubscription();
  }

  /** Takes tasks that have been added, to be delivered together. */
  enqueue(tasks: readonly Task[]): void {
    for (const task of tasks) task.save({});
    this.deliver();
  }

  subscribe(
    stream: EventStream,
    { unacknowledged_tasks = [], unacknowledged_updates = [] }: Call_Subscribe,
  ): void {
    this.stream?.close();
    this.stream = stream;
    const { info, framework, has_subscribed } = this.record;
    if (this.isWanted) {
      this.deadline.clear();
      this.save({ has_subscribed: true });
    }
    const subscribed = {
      executor_info: info,
      framework_info: framework,
      agent_info: this.host.info(),
      container_id: { value: this.runId },
    };
    this.send({ type: "SUBSCRIBED", subscribed });
    for (const { status } of unacknowledged_updates) this.update(status);
    if (!this.isWanted) {
      this.send({ type: "SHUTDOWN" });
      return;
    }
    const received = new Set(unacknowledged_tasks.map(({ task_id }) => task_id.value));
    for (const task of this.tasks.values()) {
      const { delivered, kill } = task.record;
      if (delivered && task.state === "TASK_STAGING" && !received.has(task.id)) {
        task.report(
          dropped(framework, "REASON_AGENT_RESTARTED", "The task was lost on its way to the executor"),
        );
      } else if (kill) this.send({ type: "KILL", kill });
    }
    // Its first tasks were killed while it started. An executor that never gets a task may never exit.
    if (!has_subscribed && this.tasks.size === 0) this.shutDown("EXECUTOR_SHUTDOWN");
    this.deliver();
  }

  /** An update about anything but a live task of its own is acknowledged and dropped. */
  update(status: TaskStatus): void {
    const { task_id, uuid } = status;
    const task = this.tasks.get(task_id.value);
    const container = { container_id: { value: this.runId }, executor_pid: this.record.run?.pid };
    if (task?.record.delivered) task.take(status, container);
    if (uuid) this.send({ type: "ACKNOWLEDGED", acknowledged: { task_id, uuid } });
  }

  /** Messages in both directions are dropped if the receiver is away, as in Mesos. */
  tell(data: Uint8Array): void {
    if (this.isWanted) this.send({ type: "MESSAGE", message: { data } });
  }

  tellFramework(data: Uint8Array): void {
    this.host.outbox.sendMessage(this.ids, data);
  }

  kill(task: Task, kill_policy: KillPolicy | undefined): void {
    if (task.hasEnded) return;
    const { framework, delivered, task: info } = task.record;
    if (delivered) {
      const kill = { task_id: info.task_id, kill_policy };
      task.save({ kill });
      this.send({ type: "KILL", kill });
      return;
    }
    for (const each of this.groupOf(task))
      each.report(finalReport(framework, { kind: "unstarted" }, { cause: "KILL" }));
    if (this.tasks.size === 0 && !this.runner.isReleased) this.shutDown("EXECUTOR_SHUTDOWN");
  }

  refuseV0(): void {
    if (!this.record.has_subscribed)
      this.fail({ cause: "LAUNCH_FAILURE", message: needsStockAgent(V0_PROTOCOL) });
  }

  shutDown(cause: Stop_Cause, maxGraceMs?: number): void {
    this.stop({ cause }, this.graceWithin(maxGraceMs));
  }

  onTaskEnded(task: Task): void {
    this.tasks.delete(task.id);
    if (!task.record.delivered) return;
    const needed = [...this.runner.job.resources, ...resourcesOf(this.tasks.values())];
    this.host.volumes.unlink(resourcesOf([task]), needed, this.directory);
  }

  override detach(): void {
    this.deadline.clear();
    this.stream?.close();
  }

  override forget(): void {
    super.forget();
    this.runner.discardExit();
  }

  private get directory(): string {
    return sandboxOf(this.host.config.workDir, this.runner.job.place);
  }

  private groupOf(task: Task): Task[] {
    const { group_id } = task.record;
    return group_id ? [...this.tasks.values()].filter(({ record }) => record.group_id === group_id) : [task];
  }

  private deliver(): void {
    if (!this.stream?.isOpen || !this.isWanted) return;
    for (const task of this.tasks.values()) {
      if (task.record.delivered) continue;
      const group = this.groupOf(task);
      const deletion = this.host.volumes.deletionUnder(resourcesOf(group));
      if (deletion) void deletion.then(() => this.deliver());
      else this.handOver(task, group);
    }
  }

  private handOver(first: Task, group: readonly Task[]): void {
    try {
      this.host.volumes.link(resourcesOf(group), this.directory);
    } catch (error) {
      for (const task of group) task.report(launchFailure(`Cannot launch the task: ${describeError(error)}`));
      return;
    }
    for (const task of group) task.save({ delivered: true });
    const task_group = { tasks: group.map(({ record }) => record.task) };
    if (first.record.group_id) this.send({ type: "LAUNCH_GROUP", launch_group: { task_group } });
    else this.send({ type: "LAUNCH", launch: { task: first.record.task } });
  }

  /** An event goes to the stream that it was meant for, once what it implies is on disk. */
  private send(event: Event): void {
    const { stream } = this;
    this.host.store.afterWrites((isDurable) => {
      if (isDurable || event.type === "SHUTDOWN") stream?.send(event);
    });
  }

  private awaitSubscription(): void {
    const { executorRegistrationMs, executorReregistrationMs } = this.host.config;
    const [cause, timeoutMs, flag] = this.record.has_subscribed
      ? (["REREGISTRATION_TIMEOUT", executorReregistrationMs, "executor_reregistration_timeout"] as const)
      : (["REGISTRATION_TIMEOUT", executorRegistrationMs, "executor_registration_timeout"] as const);
    const message = `The executor did not subscribe within ${timeoutMs / 1000} s (--${flag})`;
    this.deadline.set(Date.now() + timeoutMs, () => this.fail({ cause, message }));
  }

  private fail(motive: Motive): void {
    // One that has exited by itself keeps its own result.
    if (this.runner.hasExited) return;
    this.log.warn(motive.message);
    this.stop(motive, 0);
  }

  /** The executor is asked to shut down, and gets no signal until its grace period is over. */
  private stop(motive: Motive, graceMs: number): void {
    if (this.hasEnded) return;
    if (this.isWanted) this.send({ type: "SHUTDOWN" });
    const stop = nextStop(this.record.stop, motive, graceMs);
    this.save({ stop });
    const kill = () => this.runner.terminate(Date.now());
    if (this.record.run === undefined) this.finish({ kind: "unstarted" });
    else if (this.runner.isReleased) this.deadline.set(deadlineOf(stop), kill);
    else kill();
  }

  private finish(ending: Ending): void {
    const { framework, stop } = this.record;
    for (const task of this.tasks.values()) task.report(orphanReport(framework, ending, stop));
    this.end(waitStatusOf(ending, stop !== undefined));
  }
}
