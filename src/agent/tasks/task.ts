import type { Logger } from "../../log/logger.js";
import { endLine, healthLine, withCause } from "../../log/tasks.js";
import type { TaskRecord } from "../../wire/generated/checkpoint.js";
import type { ContainerStatus, TaskState, TaskStatus } from "../../wire/generated/mesos.js";
import { isTerminal } from "../../wire/meanings.js";
import { drainDetails } from "./drain.js";
import type { TaskHost } from "./host.js";
import { newStatus, type Report } from "./statuses.js";
import { UpdateStream } from "./update-stream.js";

/**
 * What the agent knows and says of one task, from its launch until its last update is acknowledged. Every change
 * is checkpointed before anyone hears of it, so a new agent can go on from any crash.
 */
export class Task {
  readonly updates: UpdateStream<TaskStatus>;
  protected readonly log: Logger;

  constructor(
    private current: TaskRecord,
    protected readonly host: TaskHost,
    private readonly onEnded: (task: Task) => void,
  ) {
    const frameworkId = current.framework.id?.value ?? "";
    this.log = host.log.child({ framework: frameworkId, task: this.id });
    this.updates = new UpdateStream<TaskStatus>(
      (status) => host.outbox.sendUpdate(frameworkId, status, this.state),
      current.unacknowledged,
    );
  }

  get id(): string {
    return this.current.task.task_id.value;
  }

  get record(): TaskRecord {
    return this.current;
  }

  get latest(): TaskStatus | undefined {
    return this.current.statuses?.at(-1);
  }

  get state(): TaskState {
    return this.latest?.state ?? "TASK_STAGING";
  }

  get hasEnded(): boolean {
    return isTerminal(this.state);
  }

  /** Sends a status of the agent's own making. */
  report(report: Report): void {
    const { task, run, executor_run_id } = this.current;
    const parent = executor_run_id === undefined ? undefined : { value: executor_run_id };
    const container = run && { container_id: { value: run.id, parent }, executor_pid: run.pid };
    this.take(newStatus({ ...report, task_id: task.task_id }), container);
  }

  /** Sends a status, unless it is a repeat or comes after the end. */
  take(given: TaskStatus, container: ContainerStatus | undefined): void {
    const { task, statuses = [], unacknowledged = [] } = this.current;
    const isRepeat = ({ uuid }: TaskStatus) => uuid && given.uuid && Buffer.compare(uuid, given.uuid) === 0;
    if (this.hasEnded || [...statuses, ...unacknowledged].some(isRepeat)) return;
    const network_infos = [{ ip_addresses: [{ ip_address: this.host.ip }] }];
    const status = {
      ...given,
      ...drainDetails(this.current, given),
      agent_id: task.agent_id,
      executor_id: task.executor?.executor_id ?? task.task_id,
      timestamp: given.timestamp ?? Date.now() / 1000,
      container_status: container && { network_infos, ...container, ...given.container_status },
    };
    this.logStatus(status);
    // Only the newest status of each state is kept, and without its data, which can be large.
    const others = statuses.filter(({ state }) => state !== status.state);
    this.current = { ...this.current, statuses: [...others, { ...status, data: undefined }] };
    this.updates.push(status);
    this.save({});
    if (this.hasEnded) this.onEnded(this);
  }

  /** Logs a line with the task's ids and names. */
  tell(message: string, status?: TaskStatus, level: "info" | "debug" = "info"): void {
    const { task, framework, run, stop } = this.current;
    const fields = {
      task: this.id,
      taskName: task.name,
      state: status?.state,
      reason: status?.reason,
      stoppedFor: stop?.cause,
      framework: framework.id?.value,
      name: framework.name,
      hostname: this.host.info().hostname,
      container: run?.id,
    };
    this.host.log[level](fields, message);
  }

  /** Each failed health check has an output of its own, so each is logged. */
  private logStatus(status: TaskStatus): void {
    const { healthy, reason } = status;
    const isFailedCheck = healthy === false && reason === "REASON_TASK_HEALTH_CHECK_STATUS_UPDATED";
    if (isTerminal(status.state)) this.tell(endLine(status), status);
    else if (isFailedCheck || (healthy !== undefined && healthy !== this.latest?.healthy))
      this.tell(healthLine(status));
    else this.tell(withCause("Task has a new status", status.message), status, "debug");
  }

  acknowledge(uuid: Uint8Array): void {
    if (this.updates.acknowledge(uuid)) this.save({});
  }

  save(change: Partial<TaskRecord>): void {
    this.current = { ...this.current, ...change, unacknowledged: this.updates.unacknowledged };
    this.host.store.saveTask(this.current);
  }

  /** Stops the task's timers, and leaves its processes as they are. */
  detach(): void {
    this.updates.pause();
  }
}
