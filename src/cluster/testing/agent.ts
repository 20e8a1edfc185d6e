import { sameBytes } from "../../collections/sets.js";
import { parseResources } from "../../resources/parse.js";
import type { ApplyOperationMessage, ReregisterSlaveMessage } from "../../wire/generated/internal.js";
import type { TaskStatus_Reason } from "../../wire/generated/mesos.js";
import {
  type AgentInfo,
  AgentInfo_Capability_Type,
  type ContainerStatus,
  type ExecutorInfo,
  type FrameworkInfo,
  type OperationState,
  type OperationStatus,
  type Task,
  type TaskInfo,
  type TaskState,
  type TaskStatus_Source,
} from "../../wire/generated/mesos.js";
import { addressOf } from "../../wire/libprocess/pid.js";
import { isTerminal } from "../../wire/meanings.js";
import type { FromAgent, ToAgent } from "../agent-protocol.js";
import type { Effect } from "../effects.js";
import type { AgentId } from "../ids.js";
import type { AgentAnswer, Input, Question } from "../inputs.js";
import { claimsOn } from "./invariants.js";
import { Transcript } from "./transcript.js";
import type { Peer, World } from "./world.js";

export interface AgentOptions {
  readonly resources?: string;
  readonly pid?: string;
  readonly agentInfo?: Partial<AgentInfo>;
  /** Makes it an older agent. */
  readonly lacks?: readonly AgentInfo_Capability_Type[];
  /** Holdfast's agent does. A stock one does not. */
  readonly acknowledgesShutdown?: boolean;
}

export interface UpdateOptions {
  readonly message?: string;
  readonly healthy?: boolean;
  readonly latest?: TaskState;
  readonly source?: TaskStatus_Source;
  readonly container?: ContainerStatus;
  readonly reason?: TaskStatus_Reason;
}

/** An agent that remembers its launches and answers pings, and otherwise does only what a test says. */
export class PuppetAgent extends Transcript implements Peer {
  id = "" as AgentId;
  pid: string;
  resources: string;
  /** While false, whatever is sent to it is lost. */
  reachable = true;
  answersPings = true;
  /** What its next inventory lists. */
  tasks: Task[] = [];
  executors: ExecutorInfo[] = [];
  readonly frameworks = new Map<string, FrameworkInfo>();
  /** Oldest first. A ping is known by the actor that sent it. */
  readonly pings: string[] = [];
  readonly questions: Question[] = [];
  readonly messages: ToAgent[] = [];
  readonly operations: ApplyOperationMessage[] = [];
  resourceVersion: Uint8Array;

  constructor(
    private readonly world: World,
    private readonly options: AgentOptions = {},
  ) {
    super(world);
    this.pid = options.pid ?? `slave(1)@127.0.0.1:${10_000 + world.serial()}`;
    this.resources = options.resources ?? "cpus:4";
    this.resourceVersion = world.uuid();
    world.peers.push(this);
  }

  /** As the master has it. */
  get state(): string | undefined {
    return this.world.state.agents.get(this.id)?.state.name;
  }

  get claims(): string[] {
    const agent = this.world.state.agents.get(this.id);
    return (agent ? claimsOn(agent) : []).map(([name]) => name).sort();
  }

  say(message: FromAgent): void {
    this.world.send({ type: "agentMessage", from: this.pid, actor: "master", message });
  }

  register(): this {
    const body = this.registration();
    this.say({ name: "register", body: { ...body, slave: { ...body.slave, id: undefined } } });
    return this;
  }

  inventory(): ReregisterSlaveMessage {
    const { tasks, executors, frameworks } = this;
    return { ...this.registration(), tasks, executor_infos: executors, frameworks: [...frameworks.values()] };
  }

  reregister(changes: Partial<ReregisterSlaveMessage> = {}): void {
    this.reachable = true;
    this.say({ name: "reregister", body: { ...this.inventory(), ...changes } });
  }

  unregister(): void {
    this.say({ name: "unregister", body: { slave_id: { value: this.id } } });
  }

  breakLink(): void {
    this.world.send({ type: "linkBroken", address: addressOf(this.pid) });
  }

  /** Falls silent for just as long as it takes the master to give up on it. */
  becomeUnreachable(): void {
    this.reachable = false;
    for (let waited = 0; waited < 100 && this.state !== "UNREACHABLE"; waited++) this.world.advance(15_000);
  }

  becomeOrphaned(): void {
    this.becomeUnreachable();
    this.world.advance(this.world.state.config.agentOrphanTimeoutMs);
  }

  /** All of its work is gone, and it has told nobody. */
  loseEverything(): void {
    this.tasks = [];
    this.executors = [];
    this.frameworks.clear();
  }

  pong(actor = this.pings.at(-1) ?? "master"): void {
    this.world.send(this.pongTo(actor));
  }

  answer(answer: AgentAnswer, question = this.questions.at(-1)): void {
    if (!question) throw new Error("The agent has not been asked anything");
    this.world.send({ type: "agentAnswered", question, answer });
  }

  acknowledgeShutdown(framework: { id: string }): void {
    const body = { agent_id: { value: this.id }, framework_id: { value: framework.id } };
    this.say({ name: "shutdownAcknowledged", body });
  }

  /** Returns the message, so that a test can repeat it. */
  update(framework: { id: string }, id: string, state: TaskState, options: UpdateOptions = {}): FromAgent {
    const { latest = state, source = "SOURCE_EXECUTOR" } = options;
    const uuid = this.world.uuid();
    this.tasks = this.tasks.map((task) =>
      task.task_id.value === id && task.framework_id.value === framework.id
        ? { ...task, state: latest, status_update_state: state, status_update_uuid: uuid }
        : task,
    );
    const update = {
      framework_id: { value: framework.id },
      slave_id: { value: this.id },
      status: {
        task_id: { value: id },
        state,
        source,
        reason: options.reason,
        message: options.message,
        healthy: options.healthy,
        container_status: options.container,
      },
      timestamp: this.world.nowMs / 1000,
      uuid,
      latest_state: latest,
    };
    const message = { name: "statusUpdate", body: { update, pid: this.pid } } as const;
    this.say(message);
    return message;
  }

  executorExited(framework: { id: string }, id: string, status = 0): void {
    this.executors = this.executors.filter(({ executor_id }) => executor_id.value !== id);
    const ids = { slave_id: { value: this.id }, framework_id: { value: framework.id } };
    this.say({ name: "executorExited", body: { ...ids, executor_id: { value: id }, status } });
  }

  /** Reports on the newest operation that it was sent. */
  updateOperation(state: OperationState, more: Partial<OperationStatus> = {}): OperationStatus {
    const operation = this.operations.at(-1);
    if (!operation) throw new Error("The agent has not been sent an operation");
    const { framework_id, operation_uuid, operation_info } = operation;
    const slave_id = { value: this.id };
    const uuid = { value: this.world.uuid() };
    const status = { state, operation_id: operation_info.id, agent_id: slave_id, uuid, ...more };
    this.say({ name: "operationStatus", body: { framework_id, slave_id, operation_uuid, status } });
    return status;
  }

  receive(effect: Effect): void {
    if (!this.reachable) return;
    if (effect.type === "askAgent" && effect.pid === this.pid) {
      this.questions.push(effect.question);
      this.note("GET_FRAMEWORKS");
    } else if (effect.type === "message" && effect.to === this.pid) {
      this.messages.push(effect.message);
      this.remember(effect.message, effect.fromActor ?? "master");
      const line = describe(effect.message);
      if (line) this.note(line);
    }
  }

  private remember({ name, body }: ToAgent, actor: string): void {
    if (name === "registered") this.id = body.slave_id.value as AgentId;
    else if (name === "runTask") this.start(body.framework, body.task);
    else if (name === "applyOperation") this.operations.push(body);
    else if (name === "runTaskGroup") {
      for (const task of body.task_group.tasks ?? []) this.start(body.framework, task);
    } else if (name === "acknowledge") {
      this.tasks = this.tasks.filter(
        ({ status_update_state: state, status_update_uuid: uuid }) =>
          !(state && isTerminal(state) && sameBytes(uuid, body.uuid)),
      );
    } else if (name === "ping") {
      this.pings.push(actor);
      if (this.answersPings) this.world.reply(this.pongTo(actor));
    }
  }

  private start(framework: FrameworkInfo, task: TaskInfo): void {
    const { name, task_id, agent_id, resources, executor, container, health_check } = task;
    const framework_id = framework.id ?? { value: "" };
    const executor_id = executor?.executor_id;
    this.frameworks.set(framework_id.value, framework);
    this.tasks.push({
      name,
      task_id,
      framework_id,
      agent_id,
      executor_id,
      resources,
      container,
      health_check,
      state: "TASK_STAGING",
    });
    const isRunning = this.executors.some((each) => each.executor_id.value === executor_id?.value);
    if (executor && !isRunning) this.executors.push(executor);
  }

  private pongTo(actor: string): Input {
    return { type: "agentMessage", from: this.pid, actor, message: { name: "pong", body: {} } };
  }

  private registration() {
    return {
      slave: {
        id: { value: this.id },
        hostname: "machine",
        resources: parseResources(this.resources),
        ...this.options.agentInfo,
      },
      version: "1.12.0",
      agent_capabilities: [...AgentInfo_Capability_Type.names.values()]
        .filter((type) => !this.options.lacks?.includes(type))
        .map((type) => ({ type })),
      resource_version_uuid: { value: this.resourceVersion },
      acknowledges_shutdown: this.options.acknowledgesShutdown,
    };
  }
}

/** Routine pings and framework settings would drown the rest, and are only in `messages`. */
function describe({ name, body }: ToAgent): string | undefined {
  switch (name) {
    case "ping":
      return body.connected ? undefined : "please re-register";
    case "updateFramework":
      return undefined;
    case "reregistered": {
      const asked = body.reconciliations?.flatMap(({ statuses = [] }) => statuses) ?? [];
      return asked.length > 0 ? `reregistered, asking for ${asked.map((each) => each.task_id.value)}` : name;
    }
    case "runTask": {
      const { task_id, executor } = body.task;
      const where = executor && ` in ${body.launch_executor ? "new " : ""}${executor.executor_id.value}`;
      return `run ${task_id.value}${where ?? ""}`;
    }
    case "killTask":
      return `kill ${body.task_id.value}`;
    case "acknowledge":
      return `acknowledge ${body.task_id.value}`;
    case "applyOperation":
      return `apply ${body.operation_info.type}`;
    default:
      return name;
  }
}
