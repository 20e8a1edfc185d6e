import { MESOS_VERSION } from "../version.js";
import { WireError } from "../wire/errors.js";
import * as internal from "../wire/generated/internal.js";
import type { AgentID } from "../wire/generated/mesos.js";
import { decode } from "../wire/protobuf.js";
import type { MessageType } from "../wire/schema.js";
import type { Message } from "../wire/server.js";
import type { AgentContext } from "./context.js";
import type { MasterLink } from "./master-link.js";
import type { Operations } from "./storage/operations.js";
import type { Frameworks } from "./tasks/frameworks.js";
import { dropped, launchFailure, type Report } from "./tasks/statuses.js";
import { type Launch, refusalOf } from "./tasks/support.js";
import { wireTaskOf } from "./tasks/wire-task.js";

/** The actor name that masters and clients expect of an agent. */
export const AGENT_ACTOR = "slave(1)";

export const CAPABILITIES = [
  "MULTI_ROLE",
  "HIERARCHICAL_ROLE",
  "RESERVATION_REFINEMENT",
  "RESOURCE_PROVIDER",
  "RESIZE_VOLUME",
  "AGENT_OPERATION_FEEDBACK",
  "AGENT_DRAINING",
  "TASK_RESOURCE_LIMITS",
] as const;

/** What v0 scheduler drivers and v0 executors send straight to an agent. */
const FROM_ANYONE = new Set([
  internal.FrameworkToExecutorMessage.name,
  internal.RegisterExecutorMessage.name,
]);

export interface ProtocolOptions extends AgentContext {
  readonly master: MasterLink;
  readonly frameworks: Frameworks;
  readonly operations: Operations;
  onRegistered(id: AgentID): void;
  onShutdown(reason: string | undefined): void;
}

/** Translates between the master's messages and the agent's work. */
export class Protocol {
  private readonly handlers = new Map<string, (message: Message) => void>();

  constructor(private readonly options: ProtocolOptions) {
    const { master, frameworks, operations } = options;
    this.on(internal.PingSlaveMessage, ({ connected }, from) => {
      master.pinged(connected);
      master.send(internal.PongSlaveMessage, {}, from);
    });
    this.on(internal.SlaveRegisteredMessage, (message) => this.onAccepted(message));
    this.on(internal.SlaveReregisteredMessage, (message) => {
      // Without an id, this answers an earlier agent at this address, whose tasks the master takes to be here.
      if (options.info().id) this.onAccepted(message);
    });
    this.on(internal.ShutdownMessage, ({ message }) => options.onShutdown(message));
    this.on(internal.RunTaskMessage, ({ framework, task, launch_executor, resource_version_uuids }) => {
      const launch = { framework, tasks: [task], executor: task.executor, isGroup: false };
      this.launch({ ...launch, startsExecutor: launch_executor }, resource_version_uuids);
    });
    this.on(internal.RunTaskGroupMessage, (message) => {
      const { framework, executor, task_group, launch_executor, resource_version_uuids } = message;
      const tasks = (task_group.tasks ?? []).map((task) => ({ ...task, executor }));
      this.launch(
        { framework, tasks, executor, isGroup: true, startsExecutor: launch_executor },
        resource_version_uuids,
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
    this.on(internal.DrainSlaveMessage, (order) => frameworks.drain(order));
    this.on(internal.ShutdownExecutorMessage, ({ framework_id, executor_id }) => {
      if (framework_id && executor_id) frameworks.shutDownExecutor(framework_id.value, executor_id.value);
    });
    this.on(internal.FrameworkToExecutorMessage, ({ framework_id, executor_id, data }) => {
      frameworks.customExecutor(framework_id.value, executor_id.value)?.tell(data);
    });
    this.on(internal.RegisterExecutorMessage, ({ framework_id, executor_id }) => {
      frameworks.customExecutor(framework_id.value, executor_id.value)?.refuseV0();
    });
    this.on(internal.ApplyOperationMessage, (message) => operations.apply(message));
    this.on(internal.AcknowledgeOperationStatusMessage, (message) => operations.acknowledge(message));
    this.on(internal.ReconcileOperationsMessage, (message) => operations.reconcile(message));
  }

  receive(message: Message): void {
    const { master, log } = this.options;
    const isPing = message.name === internal.PingSlaveMessage.name;
    if (message.actor !== AGENT_ACTOR) {
      master.authenticatee.receive(message);
      return;
    }
    if (!FROM_ANYONE.has(message.name) && !master.admits(message, isPing)) return;
    const handler = this.handlers.get(message.name);
    if (handler) handler(message);
    else log.warn({ message: message.name }, "Ignoring a message that this agent does not support");
  }

  register(): void {
    const { master, frameworks, operations, info } = this.options;
    const registration = {
      slave: info(),
      version: MESOS_VERSION,
      agent_capabilities: CAPABILITIES.map((type) => ({ type })),
      resource_version_uuid: operations.version,
      checkpointed_resources: operations.checkpointed,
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
      executor_infos: inventory.frameworks.flatMap(({ executors }) => executors.map(({ info }) => info)),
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

  private on<T>(type: MessageType<T>, handle: (message: T, from: string) => void): void {
    this.handlers.set(type.name, ({ body, from }) => {
      let message: T;
      try {
        message = decode(type, body);
      } catch (error) {
        if (!(error instanceof WireError)) throw error;
        this.options.log.warn(`Ignoring a malformed message from ${from}: ${error.message}`);
        return;
      }
      handle(message, from);
    });
  }

  private onAccepted(message: internal.SlaveReregisteredMessage): void {
    const { slave_id, connection, reconciliations = [] } = message;
    const { master, frameworks, operations, log, info, onRegistered } = this.options;
    const { id = slave_id } = info();
    if (id.value !== slave_id.value) {
      log.warn({ given: slave_id.value, own: id.value }, "Ignoring a registration under another agent id");
      // Otherwise the master would offer this machine under that id, and every launch would be ignored.
      master.reconnect("the master knows it by another id");
      return;
    }
    // Before resuming, which may confirm a shutdown and so forget tasks that the master asks about.
    for (const reconciliation of reconciliations) frameworks.reconcile(id, reconciliation);
    const wasRegistered = master.isRegistered;
    if (!master.accepted(connection) || wasRegistered) return;
    onRegistered(id);
    master.send(internal.UpdateSlaveMessage, {
      slave_id: id,
      update_oversubscribed_resources: false,
      operations: { operations: operations.unacknowledged },
      resource_version_uuid: operations.version,
      resource_providers: {},
    });
    operations.resume();
    frameworks.resume();
  }

  private launch(launch: Launch, versions: readonly internal.ResourceVersionUUID[] = []): void {
    const { frameworks, log, info } = this.options;
    const { id } = info();
    const isForAnother = id === undefined || launch.tasks.some((task) => task.agent_id.value !== id.value);
    if (isForAnother || launch.framework.id === undefined)
      log.warn("Ignoring a launch that names no framework, or is meant for another agent");
    else frameworks.launch(launch, this.check(launch, versions));
  }

  /** What to end the tasks with, if they cannot run. */
  private check(launch: Launch, versions: readonly internal.ResourceVersionUUID[]): Report | undefined {
    const { operations } = this.options;
    const { framework, tasks, executor } = launch;
    const unsupported = refusalOf(launch);
    if (unsupported !== undefined) return launchFailure(unsupported);
    if (!versions.every((version) => operations.isCurrent(version)))
      return dropped(
        framework,
        "REASON_INVALID_OFFERS",
        "The agent's resources have changed since the offer",
      );
    const unknown = operations.findUnknown([...tasks, executor].flatMap((user) => user?.resources ?? []));
    return unknown && dropped(framework, "REASON_RESOURCES_UNKNOWN", `The agent does not have ${unknown}`);
  }
}
