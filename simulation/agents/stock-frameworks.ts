import type { ToAgent } from "../../src/cluster/agent-protocol.js";
import type { AgentAnswer } from "../../src/cluster/inputs.js";
import type {
  ReconcileTasksMessage,
  ReregisterSlaveMessage,
  RunTaskGroupMessage,
  RunTaskMessage,
} from "../../src/wire/generated/internal.js";
import type { TaskInfo, Task as WireTask } from "../../src/wire/generated/mesos.js";
import { Violation } from "../stage.js";
import { StockFramework } from "./stock-framework.js";
import type { StockHost } from "./stock-host.js";
import { StockStreams } from "./stock-streams.js";
import { droppedState } from "./updates.js";

type Inventory = Pick<
  ReregisterSlaveMessage,
  "frameworks" | "tasks" | "executor_infos" | "completed_frameworks"
>;

/** The frameworks on a stock agent. One exists for as long as it has an executor or a pending task. */
export class StockFrameworks {
  readonly streams: StockStreams;
  private readonly running = new Map<string, StockFramework>();
  private readonly completed = new Map<string, StockFramework>();

  constructor(private readonly agent: StockHost) {
    this.streams = new StockStreams(agent, (id, status) => this.running.get(id)?.forwarding(status));
  }

  get isEmpty(): boolean {
    return this.running.size === 0;
  }

  receive({ name, body }: ToAgent): void {
    if (name === "runTask") this.run(body, [body.task], false);
    else if (name === "runTaskGroup") this.run(body, body.task_group.tasks ?? [], true);
    else if (name === "acknowledge") {
      const { framework_id, task_id, uuid } = body;
      const hasEnded = this.streams.acknowledge(framework_id.value, task_id.value, uuid);
      if (hasEnded) this.running.get(framework_id.value)?.complete(task_id.value);
    } else if ("framework_id" in body && body.framework_id) {
      const framework = this.running.get(body.framework_id.value);
      if (!framework || framework.isTerminating) return;
      if (name === "shutdownFramework" && framework.isLaunchingExecutor)
        throw new Violation(
          "shutdown during a launch",
          `${this.agent.name} would keep ${framework.id} for ever`,
        );
      if (name === "killTask") framework.kill(body.task_id.value);
      else if (name === "shutdownFramework") framework.shutDown();
      else if (name === "shutdownExecutor") framework.shutDownExecutor(body.executor_id?.value ?? "");
      else if (name === "frameworkMessage") framework.message(body.executor_id.value, body.data);
      else if (name === "updateFramework") this.streams.resend();
    }
  }

  reconcile({ framework_id: { value: id }, framework: info, statuses = [] }: ReconcileTasksMessage): void {
    const framework = this.running.get(id);
    for (const { task_id } of statuses) {
      // A master with an empty registry cannot know of a shutdown that its predecessor ordered.
      if (framework?.isTerminating && framework.shutdownEra !== this.agent.stage.era) continue;
      if (framework?.isTerminating) {
        const detail = `${this.agent.name} is asked about ${task_id.value} of ${id}, which it is shutting down`;
        throw new Violation("reconciliation during a shutdown", detail);
      }
      if (framework?.hasTask(task_id.value)) continue;
      this.agent.stage.reach.count("launch reconciled");
      this.streams.push(id, task_id.value, { state: droppedState(info), source: "SOURCE_AGENT" }, false);
    }
  }

  list(id: string): AgentAnswer {
    if (this.running.has(id)) return "running";
    return this.completed.has(id) ? "completed" : "unknown";
  }

  inventory(): Inventory {
    const running = [...this.running.values()];
    return {
      frameworks: running.map(({ info }) => info),
      tasks: running.flatMap((framework) => framework.listTasks()),
      executor_infos: running.flatMap((framework) => framework.listExecutors()),
      completed_frameworks: Array.from(this.completed.values(), ({ info, history }) => ({
        framework_info: info,
        tasks: [...history],
      })),
    };
  }

  leftovers(): string[] {
    return [...this.running.keys(), ...this.streams.keys()];
  }

  /** Updates that nobody has acknowledged go with it. */
  remove(framework: StockFramework): void {
    if (this.running.get(framework.id) !== framework) return;
    this.streams.close(({ frameworkId }) => frameworkId === framework.id);
    this.running.delete(framework.id);
    this.completed.set(framework.id, framework);
    this.agent.endDrainIfEmpty();
  }

  /** A launch that has waited goes to whichever framework now has the id. */
  get(id: string): StockFramework | undefined {
    return this.running.get(id);
  }

  killAll(): void {
    for (const framework of this.running.values()) if (!framework.isTerminating) framework.killAll();
  }

  shutDownAll(): void {
    for (const framework of this.running.values()) framework.shutDown();
  }

  forgetMemory(): void {
    this.streams.close((_, isCheckpointed) => !isCheckpointed);
    for (const framework of this.running.values()) framework.forgetMemory();
    for (const frameworks of [this.running, this.completed])
      for (const [id, { info }] of frameworks) if (!info.checkpoint) frameworks.delete(id);
  }

  forgetDisk(): void {
    this.streams.close(() => true);
    this.running.clear();
    this.completed.clear();
  }

  recover(): void {
    for (const framework of this.running.values()) framework.recover();
  }

  private run(
    message: RunTaskMessage | RunTaskGroupMessage,
    tasks: readonly TaskInfo[],
    isGroup: boolean,
  ): void {
    const { agent } = this;
    const id = message.framework.id?.value ?? "";
    if (tasks.some(({ agent_id }) => agent_id.value !== agent.id)) return;
    for (const { task_id, executor } of tasks) {
      const which = `${id}/${task_id.value} on ${agent.name}`;
      if (isGroup && !executor) throw new Violation("task group without its executor", which);
      if (this.running.get(id)?.hasTask(task_id.value)) throw new Violation("launch of an id in use", which);
      if (this.streams.has(id, task_id.value)) throw new Violation("launch of a task reported ended", which);
    }
    const history: WireTask[] = this.completed.get(id)?.history ?? [];
    const framework = this.running.get(id) ?? new StockFramework(agent, id, message.framework, history);
    this.running.set(id, framework);
    this.completed.delete(id);
    const version = message.resource_version_uuids?.find((each) => !each.resource_provider_id)?.uuid.value;
    framework.run(tasks, { isGroup, version, launchExecutor: message.launch_executor ?? false });
  }
}
