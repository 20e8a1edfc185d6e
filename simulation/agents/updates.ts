import { sameBytes } from "../../src/collections/sets.js";
import type { Timer } from "../../src/collections/timers.js";
import type {
  FrameworkInfo,
  TaskInfo,
  TaskState,
  TaskStatus,
  Task as WireTask,
} from "../../src/wire/generated/mesos.js";
import type { ModelAgent } from "./agent.js";

/** Mesos's intervals. */
const FIRST_RETRY_MS = 10_000;
const MAX_RETRY_MS = 600_000;

const LIVE_STATES: ReadonlySet<TaskState> = new Set([
  "TASK_STAGING",
  "TASK_STARTING",
  "TASK_RUNNING",
  "TASK_KILLING",
]);

export const isLive = (state: TaskState): boolean => LIVE_STATES.has(state);

export function isPartitionAware(info: FrameworkInfo | undefined): boolean {
  return info?.capabilities?.some(({ type }) => type === "PARTITION_AWARE") ?? false;
}

export const droppedState = (info: FrameworkInfo | undefined): TaskState =>
  isPartitionAware(info) ? "TASK_DROPPED" : "TASK_LOST";

export function listedTask(
  frameworkId: string,
  info: TaskInfo,
  state: TaskState,
  sent?: TaskStatus,
): WireTask {
  const { name, task_id, agent_id, resources, executor } = info;
  return {
    name,
    task_id,
    agent_id,
    resources,
    state,
    framework_id: { value: frameworkId },
    executor_id: executor?.executor_id,
    status_update_state: sent?.state,
    status_update_uuid: sent?.uuid,
  };
}

/** Repeats something, with back-off, for as long as the agent is registered. */
export class Retry {
  private timer: Timer | undefined;

  constructor(
    private readonly agent: ModelAgent,
    private readonly send: () => void,
  ) {}

  start(retryMs = FIRST_RETRY_MS): void {
    this.stop();
    if (this.agent.state !== "RUNNING") return;
    this.send();
    this.timer = this.agent.later(retryMs, () => this.start(Math.min(retryMs * 2, MAX_RETRY_MS)));
  }

  stop(): void {
    this.timer?.cancel();
  }
}

/** One task's updates. Each is repeated until it is acknowledged, and holds back those behind it. */
export class UpdateStream {
  readonly queue: TaskStatus[] = [];
  private readonly retry: Retry;

  /** @param forwarding Called as an update leaves. Returns its `latest_state`. */
  constructor(
    private readonly agent: ModelAgent,
    readonly frameworkId: string,
    readonly taskId: string,
    forwarding?: (status: TaskStatus) => TaskState | undefined,
  ) {
    this.retry = new Retry(agent, () => {
      const [status] = this.queue;
      if (!status) return;
      const update = {
        framework_id: { value: frameworkId },
        slave_id: status.agent_id,
        status,
        timestamp: 0,
        uuid: status.uuid,
        latest_state: forwarding?.(status),
      };
      agent.send({ name: "statusUpdate", body: { update, pid: agent.pid } });
    });
  }

  push(state: TaskState, source: TaskStatus["source"]): void {
    const { stage, wireId, name } = this.agent;
    stage.note?.(name, `${this.frameworkId}/${this.taskId} is ${state}`);
    const status = { task_id: { value: this.taskId }, agent_id: wireId, state, source };
    if (this.queue.push({ ...status, uuid: stage.random.uuid() }) === 1) this.resend();
  }

  /** Takes the oldest update off the queue, if it has this UUID. The caller then resends, or closes. */
  acknowledge(uuid: Uint8Array): TaskStatus | undefined {
    return sameBytes(this.queue[0]?.uuid, uuid) ? this.queue.shift() : undefined;
  }

  resend(): void {
    if (this.queue.length > 0) this.retry.start();
    else this.retry.stop();
  }

  close(): void {
    this.queue.length = 0;
    this.retry.stop();
  }
}
