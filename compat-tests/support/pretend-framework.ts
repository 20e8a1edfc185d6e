import { randomUUID } from "node:crypto";
import type { StatusUpdate } from "../../src/wire/generated/internal.js";
import type {
  AgentID,
  FrameworkID,
  FrameworkInfo,
  Task,
  TaskInfo,
  TaskState,
  TaskStatus,
} from "../../src/wire/generated/mesos.js";

const LIVE_STATES: ReadonlySet<TaskState> = new Set([
  "TASK_STAGING",
  "TASK_STARTING",
  "TASK_RUNNING",
  "TASK_KILLING",
]);

interface PretendTask {
  task: Task;
  /** Only the first is on its way: the next follows its acknowledgement. */
  unacknowledged: TaskStatus[];
}

/** One framework's tasks and status updates, as a stock agent keeps them. */
export class PretendFramework {
  readonly completedTasks: Task[] = [];
  readonly #tasks = new Map<string, PretendTask>();
  #shuttingDown = false;

  constructor(
    readonly info: FrameworkInfo & { readonly id: FrameworkID },
    private readonly agentId: AgentID,
    private readonly sendUpdate: (update: StatusUpdate) => void,
  ) {}

  get shuttingDown(): boolean {
    return this.#shuttingDown;
  }

  /** Those that are live, or whose last update is unacknowledged. */
  get tasks(): Task[] {
    return [...this.#tasks.values()].map(({ task, unacknowledged: [oldest] }) =>
      oldest ? { ...task, status_update_state: oldest.state, status_update_uuid: oldest.uuid } : task,
    );
  }

  has(taskId: string): boolean {
    return this.#tasks.has(taskId);
  }

  run({ name, task_id, resources }: TaskInfo): void {
    if (this.#shuttingDown) return;
    this.#add({ name, task_id, resources });
    this.report(task_id.value, "TASK_STARTING");
    this.report(task_id.value, "TASK_RUNNING");
  }

  /** A task that is running, and whose updates were acknowledged long ago. */
  plant(task: TaskInfo): void {
    this.run(task);
    const { unacknowledged = [] } = this.#tasks.get(task.task_id.value) ?? {};
    unacknowledged.length = 0;
  }

  /** The agent answers only for a task that it does not have. */
  reconcile(taskId: string): void {
    if (this.has(taskId)) return;
    const partitionAware = this.info.capabilities?.some(({ type }) => type === "PARTITION_AWARE");
    this.#add({ name: taskId, task_id: { value: taskId } });
    this.report(taskId, partitionAware ? "TASK_DROPPED" : "TASK_LOST", {
      source: "SOURCE_AGENT",
      reason: "REASON_RECONCILIATION",
    });
  }

  report(taskId: string, state: TaskState, cause: Pick<TaskStatus, "source" | "reason"> = {}): void {
    const pretend = this.#tasks.get(taskId);
    if (!pretend) return;
    if (this.#shuttingDown) {
      // The update is dropped, so the task goes into the history in the state that it had before.
      if (!LIVE_STATES.has(state)) this.#complete(pretend);
      return;
    }
    const status: TaskStatus = {
      task_id: pretend.task.task_id,
      state,
      agent_id: this.agentId,
      source: "SOURCE_EXECUTOR",
      timestamp: Date.now() / 1000,
      uuid: Buffer.from(randomUUID().replaceAll("-", ""), "hex"),
      ...cause,
    };
    pretend.task = { ...pretend.task, state, statuses: [...(pretend.task.statuses ?? []), status] };
    if (pretend.unacknowledged.push(status) === 1) this.#sendOldest(pretend);
  }

  acknowledge(taskId: string, uuid: Uint8Array): void {
    const pretend = this.#tasks.get(taskId);
    const oldest = pretend?.unacknowledged[0];
    if (!pretend || !oldest?.uuid || Buffer.compare(oldest.uuid, uuid) !== 0) return;
    pretend.unacknowledged.shift();
    if (LIVE_STATES.has(oldest.state)) this.#sendOldest(pretend);
    else this.#complete(pretend);
  }

  resendUpdates(): void {
    for (const pretend of this.#tasks.values()) this.#sendOldest(pretend);
  }

  shutDown(): void {
    this.#shuttingDown = true;
    for (const pretend of this.#tasks.values()) {
      pretend.unacknowledged = [];
      if (!LIVE_STATES.has(pretend.task.state)) this.#complete(pretend);
    }
  }

  #add(fields: Pick<Task, "name" | "task_id" | "resources">): void {
    const task: Task = {
      ...fields,
      framework_id: this.info.id,
      agent_id: this.agentId,
      state: "TASK_STAGING",
    };
    this.#tasks.set(task.task_id.value, { task, unacknowledged: [] });
  }

  #complete({ task }: PretendTask): void {
    this.#tasks.delete(task.task_id.value);
    this.completedTasks.push(task);
  }

  #sendOldest({ task, unacknowledged: [status] }: PretendTask): void {
    if (!status) return;
    this.sendUpdate({
      framework_id: this.info.id,
      slave_id: this.agentId,
      status,
      timestamp: status.timestamp ?? 0,
      uuid: status.uuid,
      latest_state: task.state,
    });
  }
}
