import type { ToAgent } from "../../src/cluster/agent-protocol.js";
import type { AgentAnswer } from "../../src/cluster/inputs.js";
import type { SlaveReregisteredMessage } from "../../src/wire/generated/internal.js";
import type {
  ExecutorInfo,
  FrameworkInfo,
  Resource,
  TaskInfo,
  TaskState,
} from "../../src/wire/generated/mesos.js";
import { Amounts } from "../amounts.js";
import { Violation } from "../stage.js";
import { ModelAgent, type Work } from "./agent.js";
import { droppedState, isLive, listedTask, UpdateStream } from "./updates.js";

const CAPABILITIES = (
  ["MULTI_ROLE", "HIERARCHICAL_ROLE", "RESERVATION_REFINEMENT", "AGENT_DRAINING"] as const
).map((type) => ({
  type,
}));

interface Task extends Work {
  readonly info: TaskInfo;
  readonly updates: UpdateStream;
  state: TaskState;
}

interface Framework {
  readonly id: string;
  readonly info: FrameworkInfo;
  readonly tasks: Map<string, Task>;
  isShuttingDown: boolean;
}

/** Holdfast's own agent, as src/agent behaves. It checkpoints every task, and confirms shutdowns. */
export class AcknowledgingAgent extends ModelAgent {
  protected readonly authenticatesEachTime = true;
  private readonly frameworks = new Map<string, Framework>();
  /** Answers about tasks that it does not have. */
  private readonly strays = new Map<string, UpdateStream>();
  /** Unlike src/agent, it takes no operations, so that the way of older stock agents is covered too. */
  private checkpointed: Resource[] | undefined;

  receive({ name, body }: ToAgent, fromActor: string): void {
    if (name === "ping") {
      if (!body.connected) this.registerSoon();
      this.answerPing(fromActor);
    } else if (name === "registered" || (name === "reregistered" && this.id)) this.onAccepted(body);
    else if (name === "shutdown") this.terminate();
    else if (name === "checkpointResources") this.checkpointed = body.resources && [...body.resources];
    else if (name === "drain") for (const task of this.tasks()) this.stop(task);
    else if (name === "runTask") this.run(body.framework, [body.task], body.launch_executor);
    else if (name === "runTaskGroup")
      this.run(body.framework, body.task_group.tasks ?? [], body.launch_executor);
    else if (name === "killTask") this.kill(body.framework_id.value, body.task_id.value);
    else if (name === "acknowledge") this.acknowledge(body.framework_id.value, body.task_id.value, body.uuid);
    else if (name === "shutdownFramework") this.shutDown(body.framework_id.value);
    else if (name === "updateFramework") {
      for (const task of this.frameworks.get(body.framework_id.value)?.tasks.values() ?? [])
        task.updates.resend();
    }
  }

  listFramework(): AgentAnswer {
    throw new Violation("needless question", `${this.name} acknowledges shutdowns`);
  }

  uplinkBroke(): void {
    if (this.state === "RUNNING") this.registerSoon();
  }

  leftovers(): string[] {
    return [...this.frameworks.keys(), ...this.strays.keys()];
  }

  protected sendRegistration(): void {
    const registration = {
      slave: this.info,
      version: "1.12.0",
      agent_capabilities: CAPABILITIES,
      resource_version_uuid: this.resourceVersion,
      acknowledges_shutdown: true,
    };
    if (this.id === undefined) {
      this.checkpointed = undefined;
      this.send({ name: "register", body: registration });
      return;
    }
    const frameworks = Array.from(this.frameworks.values(), ({ info }) => info);
    const tasks = this.tasks().map((task) =>
      listedTask(task.frameworkId, task.info, task.state, task.updates.queue[0]),
    );
    this.send({
      name: "reregister",
      body: { ...registration, frameworks, tasks, checkpointed_resources: this.checkpointed },
    });
  }

  protected pingsStopped(): void {
    this.uplink.close();
    this.registerSoon();
  }

  protected stopEverything(): void {
    for (const task of this.tasks()) this.stop(task);
  }

  protected forgetMemory(): void {
    this.strays.clear();
  }

  protected forgetDisk(): void {
    this.frameworks.clear();
  }

  protected recover(): void {
    for (const { info, tasks } of this.frameworks.values())
      if (!info.checkpoint) for (const task of tasks.values()) this.stop(task);
  }

  private onAccepted({ slave_id, connection, reconciliations = [] }: SlaveReregisteredMessage): void {
    if (this.state === "TERMINATING") return;
    if ((this.id ?? slave_id.value) !== slave_id.value) {
      this.registerSoon();
      return;
    }
    this.id = slave_id.value;
    for (const { framework_id, framework, statuses = [] } of reconciliations) {
      for (const { task_id } of statuses) {
        if (!this.frameworks.get(framework_id.value)?.tasks.has(task_id.value))
          this.answerStray(framework_id.value, task_id.value, framework);
      }
    }
    const wasRegistered = this.state === "RUNNING";
    this.accepted(connection);
    if (wasRegistered) return;
    for (const stray of this.strays.values()) stray.resend();
    for (const task of this.tasks()) task.updates.resend();
    for (const framework of this.frameworks.values()) this.settleShutdown(framework);
  }

  private run(info: FrameworkInfo, tasks: readonly TaskInfo[], launchExecutor: boolean | undefined): void {
    if (!info.id || tasks.some(({ agent_id }) => agent_id.value !== this.id)) return;
    for (const task of tasks) this.launch(info.id.value, info, task);
    const executor: ExecutorInfo | undefined = tasks[0]?.executor;
    if (!executor || !launchExecutor) return;
    const body = { slave_id: this.wireId, framework_id: info.id, executor_id: executor.executor_id };
    this.send({ name: "executorExited", body: { ...body, status: -1 } });
  }

  private launch(frameworkId: string, frameworkInfo: FrameworkInfo, info: TaskInfo): void {
    const id = info.task_id.value;
    const framework = this.frameworks.get(frameworkId) ?? {
      id: frameworkId,
      info: frameworkInfo,
      tasks: new Map<string, Task>(),
      isShuttingDown: false,
    };
    const namesake = framework.tasks.get(id);
    if (namesake && isLive(namesake.state))
      throw new Violation("launch of an id in use", `${this.name} still runs ${frameworkId}/${id}`);
    namesake?.updates.close();
    this.withdrawStray(`${frameworkId}/${id}`);

    const updates = new UpdateStream(this, frameworkId, id, () => task.state);
    const amounts = Amounts.ofWire(info.resources);
    const task: Task = { kind: "task", frameworkId, id, amounts, info, updates, state: "TASK_STAGING" };
    this.frameworks.set(frameworkId, framework);
    framework.tasks.set(id, task);
    if (framework.isShuttingDown || this.state === "TERMINATING") this.report(task, "TASK_KILLED");
    else if (info.executor) this.report(task, "TASK_FAILED");
    else {
      this.occupy(task);
      this.inProcess(this.stage.random.delay(50, 2000), () => this.begin(task));
    }
  }

  private begin(task: Task): void {
    this.report(task, "TASK_RUNNING");
    const lifetimeMs = this.lifetimeMs();
    if (lifetimeMs) this.inProcess(lifetimeMs, () => this.report(task, "TASK_FINISHED"), true);
  }

  private stop(task: Task): void {
    if (isLive(task.state)) this.stopProcess(() => this.report(task, "TASK_KILLED"));
  }

  private report(task: Task, state: TaskState): void {
    if (!isLive(task.state)) return;
    task.state = state;
    task.updates.push(state, task.info.executor ? "SOURCE_AGENT" : "SOURCE_EXECUTOR");
    if (isLive(state)) return;
    this.work.delete(task);
    const framework = this.frameworks.get(task.frameworkId);
    if (!framework?.isShuttingDown) return;
    skipToNewest(task.updates);
    this.settleShutdown(framework);
  }

  private kill(frameworkId: string, taskId: string): void {
    const framework = this.frameworks.get(frameworkId);
    const task = framework?.tasks.get(taskId);
    if (task) this.stop(task);
    else if (framework && !framework.isShuttingDown) this.answerStray(frameworkId, taskId, framework.info);
  }

  private acknowledge(frameworkId: string, taskId: string, uuid: Uint8Array): void {
    if (this.state !== "RUNNING") return;
    const key = `${frameworkId}/${taskId}`;
    if (this.strays.get(key)?.acknowledge(uuid)) this.withdrawStray(key);
    const framework = this.frameworks.get(frameworkId);
    const task = framework?.tasks.get(taskId);
    if (!framework || !task?.updates.acknowledge(uuid)) return;
    task.updates.resend();
    if (isLive(task.state) || task.updates.queue.length > 0) return;
    framework.tasks.delete(taskId);
    if (framework.tasks.size === 0) this.frameworks.delete(frameworkId);
  }

  private shutDown(frameworkId: string): void {
    for (const [key, stray] of this.strays) if (stray.frameworkId === frameworkId) this.withdrawStray(key);
    const framework = this.frameworks.get(frameworkId);
    if (!framework) this.confirmShutdown(frameworkId);
    if (!framework || framework.isShuttingDown) return;
    framework.isShuttingDown = true;
    for (const task of framework.tasks.values()) {
      if (isLive(task.state)) this.stop(task);
      else skipToNewest(task.updates);
    }
    this.settleShutdown(framework);
  }

  private settleShutdown({ id, tasks, isShuttingDown }: Framework): void {
    if (!isShuttingDown || [...tasks.values()].some(({ state }) => isLive(state))) return;
    if (!this.confirmShutdown(id)) return;
    for (const task of tasks.values()) task.updates.close();
    this.frameworks.delete(id);
  }

  private confirmShutdown(value: string): boolean {
    if (this.state !== "RUNNING") return false;
    this.send({ name: "shutdownAcknowledged", body: { agent_id: this.wireId, framework_id: { value } } });
    return true;
  }

  private answerStray(frameworkId: string, taskId: string, info: FrameworkInfo | undefined): void {
    const key = `${frameworkId}/${taskId}`;
    const stream = this.strays.get(key) ?? new UpdateStream(this, frameworkId, taskId);
    this.strays.set(key, stream);
    if (stream.queue.length > 0) stream.resend();
    else stream.push(droppedState(info), "SOURCE_AGENT");
  }

  private withdrawStray(key: string): void {
    this.strays.get(key)?.close();
    this.strays.delete(key);
  }

  private tasks(): Task[] {
    return [...this.frameworks.values()].flatMap(({ tasks }) => [...tasks.values()]);
  }
}

function skipToNewest(updates: UpdateStream): void {
  if (updates.queue.splice(0, updates.queue.length - 1).length > 0) updates.resend();
}
