import { randomUUID } from "node:crypto";
import type { Logger } from "../log/logger.js";
import { MESOS_VERSION } from "../version.js";
import { WireError } from "../wire/errors.js";
import { ShutdownFrameworkAckMessage } from "../wire/generated/holdfast.js";
import * as internal from "../wire/generated/internal.js";
import type {
  AgentID,
  AgentInfo,
  ExecutorInfo,
  FrameworkInfo,
  TaskInfo,
  TaskState,
  TaskStatus,
} from "../wire/generated/mesos.js";
import { decode } from "../wire/protobuf.js";
import type { MessageType } from "../wire/schema.js";
import type { Message } from "../wire/server.js";
import { parseUuid } from "../wire/uuid.js";
import type { MasterLink } from "./master-link.js";
import type { Frameworks } from "./tasks/frameworks.js";
import { needsStockAgent, refusalOf } from "./tasks/support.js";
import { wireTaskOf } from "./tasks/wire-task.js";

/** The actor name that masters and clients expect of an agent. */
export const AGENT_ACTOR = "slave(1)";

export const CAPABILITIES = ["MULTI_ROLE", "HIERARCHICAL_ROLE", "RESERVATION_REFINEMENT"] as const;

/** What a stock agent reports for an executor that has no exit status. */
const NO_EXIT_STATUS = -1;

export interface ProtocolOptions {
  readonly ownPid: string;
  readonly master: MasterLink;
  readonly frameworks: Frameworks;
  readonly log: Logger;
  /** Has an id once the agent has ever been registered. */
  info(): AgentInfo;
  onRegistered(id: AgentID): void;
  onShutdown(reason: string | undefined): void;
}

/** Translates between the master's messages and the agent's work. */
export class Protocol {
  private readonly handlers = new Map<string, (message: Message) => void>();
  private readonly resourceVersion = { value: parseUuid(randomUUID()) };

  constructor(private readonly options: ProtocolOptions) {
    const { master, frameworks, log } = options;
    this.on(internal.PingSlaveMessage, ({ connected }, from) => {
      master.pinged(connected);
      master.send(internal.PongSlaveMessage, {}, from);
    });
    this.on(internal.SlaveRegisteredMessage, (message) => this.onAccepted(message));
    this.on(internal.SlaveReregisteredMessage, (message) => this.onAccepted(message));
    this.on(internal.ShutdownMessage, ({ message }) => options.onShutdown(message));
    this.on(internal.RunTaskMessage, ({ framework, task, launch_executor }) => {
      this.launch(framework, [task], refusalOf(task), launch_executor === false ? undefined : task.executor);
    });
    this.on(internal.RunTaskGroupMessage, ({ framework, executor, task_group, launch_executor }) => {
      const tasks = (task_group.tasks ?? []).map((task) => ({ ...task, executor }));
      this.launch(
        framework,
        tasks,
        needsStockAgent("task groups"),
        launch_executor === false ? undefined : executor,
      );
    });
    this.on(internal.KillTaskMessage, (message) => {
      const { id } = options.info();
      if (id) frameworks.kill(id, message);
    });
    this.on(internal.StatusUpdateAcknowledgementMessage, ({ framework_id, task_id, uuid }) => {
      // An inventory on its way may list this update, and the master would then wait for it in vain.
      if (master.isRegistered) frameworks.acknowledge(framework_id.value, task_id.value, uuid);
    });
    this.on(internal.UpdateFrameworkMessage, ({ framework_id, framework_info }) => {
      frameworks.update(framework_id.value, framework_info);
    });
    this.on(internal.ShutdownFrameworkMessage, ({ framework_id }) => frameworks.shutDown(framework_id.value));
    this.on(internal.CheckpointResourcesMessage, ({ resources }) => {
      if (resources?.length) log.warn("Dynamic reservations and volumes are not kept by this agent");
    });
  }

  receive(message: Message): void {
    const { master, log } = this.options;
    const isPing = message.name === internal.PingSlaveMessage.name;
    if (message.actor !== AGENT_ACTOR || !master.admits(message, isPing)) return;
    const handler = this.handlers.get(message.name);
    if (handler) handler(message);
    else log.warn({ message: message.name }, "Ignoring a message that this agent does not support");
  }

  register(): void {
    const { master, frameworks, info } = this.options;
    const registration = {
      slave: info(),
      version: MESOS_VERSION,
      agent_capabilities: CAPABILITIES.map((type) => ({ type })),
      resource_version_uuid: this.resourceVersion,
      acknowledges_shutdown: true,
    };
    if (registration.slave.id === undefined) {
      master.send(internal.RegisterSlaveMessage, registration);
      return;
    }
    const inventory = frameworks.inventory();
    master.send(internal.ReregisterSlaveMessage, {
      ...registration,
      frameworks: inventory.frameworks.map((framework) => framework.info),
      tasks: inventory.frameworks.flatMap(({ held }) => held.map(wireTaskOf)),
      completed_frameworks: inventory.completedFrameworks.map((framework) => ({
        framework_info: framework.info,
        tasks: framework.completed.map(wireTaskOf),
      })),
    });
  }

  unregister(): void {
    const { id } = this.options.info();
    if (id) this.options.master.send(internal.UnregisterSlaveMessage, { slave_id: id });
  }

  /** Returns false, and sends nothing, while the agent is not registered. */
  sendUpdate(frameworkId: string, status: TaskStatus, latestState?: TaskState): boolean {
    const { master, ownPid } = this.options;
    if (!master.isRegistered) return false;
    const { executor_id, agent_id, timestamp = 0, uuid } = status;
    const update = {
      framework_id: { value: frameworkId },
      executor_id,
      slave_id: agent_id,
      status,
      timestamp,
      uuid,
    };
    master.send(internal.StatusUpdateMessage, {
      update: { ...update, latest_state: latestState },
      pid: ownPid,
    });
    return true;
  }

  /** Returns false, and sends nothing, while the agent is not registered. */
  confirmShutdown(frameworkId: string): boolean {
    const { master, info } = this.options;
    const { id } = info();
    if (!master.isRegistered || id === undefined) return false;
    master.send(ShutdownFrameworkAckMessage, { agent_id: id, framework_id: { value: frameworkId } });
    return true;
  }

  private on<T>(type: MessageType<T>, handle: (message: T, from: string) => void): void {
    this.handlers.set(type.name, ({ body, from }) => {
      let message: T;
      try {
        message = decode(type, body);
      } catch (error) {
        if (!(error instanceof WireError)) throw error;
        this.options.log.warn(`Ignoring a malformed message from the master: ${error.message}`);
        return;
      }
      handle(message, from);
    });
  }

  private onAccepted({
    slave_id,
    connection,
    reconciliations = [],
  }: internal.SlaveReregisteredMessage): void {
    const { master, frameworks, log, info, onRegistered } = this.options;
    const { id = slave_id } = info();
    if (id.value !== slave_id.value) {
      log.warn({ given: slave_id.value, own: id.value }, "Ignoring a registration under another agent id");
      return;
    }
    // Before resuming, which may confirm a shutdown and so forget tasks that the master asks about.
    for (const reconciliation of reconciliations) frameworks.reconcile(id, reconciliation);
    const wasRegistered = master.isRegistered;
    if (!master.accepted(connection) || wasRegistered) return;
    onRegistered(id);
    frameworks.resume();
  }

  /** `newExecutor` is one that the master has set resources aside for, and must hear the end of. */
  private launch(
    framework: FrameworkInfo,
    tasks: readonly TaskInfo[],
    refusal: string | undefined,
    newExecutor: ExecutorInfo | undefined,
  ): void {
    const { master, frameworks, log, info } = this.options;
    const { id } = info();
    if (
      id === undefined ||
      framework.id === undefined ||
      tasks.some((task) => task.agent_id.value !== id.value)
    ) {
      log.warn("Ignoring a launch that names no framework, or is meant for another agent");
      return;
    }
    for (const task of tasks) frameworks.launch(framework.id.value, framework, task, refusal);
    if (newExecutor === undefined) return;
    master.send(internal.ExitedExecutorMessage, {
      slave_id: id,
      framework_id: framework.id,
      executor_id: newExecutor.executor_id,
      status: NO_EXIT_STATUS,
    });
  }
}
