import { expect } from "vitest";
import * as internal from "../../wire/generated/internal.js";
import type { ExecutorInfo, FrameworkInfo, TaskInfo, TaskState } from "../../wire/generated/mesos.js";
import { Links } from "../../wire/libprocess/links.js";
import { decode, encode } from "../../wire/protobuf.js";
import type { MessageType } from "../../wire/schema.js";
import { type Listener, listen, type Message } from "../../wire/server.js";

export const AGENT_ID = { value: "agent-1" };

export function framework(id = "f", fields: Partial<FrameworkInfo> = {}): FrameworkInfo {
  return { id: { value: id }, name: id, user: "", checkpoint: true, ...fields };
}

export function shellTask(id: string, command: string, fields: Partial<TaskInfo> = {}): TaskInfo {
  return { name: id, task_id: { value: id }, agent_id: AGENT_ID, command: { value: command }, ...fields };
}

export const POD: ExecutorInfo = { executor_id: { value: "pod" }, type: "DEFAULT" };

export const graceOf = (seconds: number) => ({ grace_period: { nanoseconds: seconds * 1e9 } });

/** A master on a real socket that records what one agent sends, and does what the test tells it. */
export class ScriptedMaster {
  readonly received: Message[] = [];
  acceptsAgents = true;
  acknowledgesUpdates = true;
  pingTimeoutSeconds = 3600;
  reconciliations: internal.ReconcileTasksMessage[] = [];
  /** Called for each message as it arrives, before the master acts on it. */
  observe: (message: Message) => void = () => {};
  port = 0;
  private agentPid = "";
  private listener: Listener | undefined;
  private links = newLinks();
  private readonly retiredLinks: Links[] = [];
  private pings = 0;

  get pid(): string {
    return `master@127.0.0.1:${this.port}`;
  }

  async start(): Promise<this> {
    this.listener = await listen({
      host: "127.0.0.1",
      port: this.port,
      onMessage: (message) => this.receive(message),
      onConnectionClosed: () => {},
      onRequest: (_request, response) => response.writeHead(404).end(),
    });
    this.port = this.listener.port;
    return this;
  }

  /** Breaks the agent's link, and refuses connections until `start`. */
  async stopListening(): Promise<void> {
    await this.listener?.close();
  }

  async close(): Promise<void> {
    await Promise.all([
      this.stopListening(),
      ...[this.links, ...this.retiredLinks].map((links) => links.close()),
    ]);
  }

  send<T>(type: MessageType<T>, message: NoInfer<T>, from = this.pid, links = this.links): void {
    this.sendBytes(type.name, encode(type, message), from, links);
  }

  sendBytes(name: string, body: Uint8Array, from = this.pid, links = this.links): void {
    links.send(from, this.agentPid, name, body);
  }

  /** Sends on a new connection from now on, and gives the old one, which stays open. */
  switchConnection(): Links {
    const old = this.links;
    this.retiredLinks.push(old);
    this.links = newLinks();
    return old;
  }

  launch(task: TaskInfo, owner = framework()): void {
    this.send(internal.RunTaskMessage, { framework: owner, task });
  }

  launchGroup(tasks: TaskInfo[], executor = POD, owner = framework()): void {
    this.send(internal.RunTaskGroupMessage, { framework: owner, executor, task_group: { tasks } });
  }

  kill(taskId: string, kill_policy?: TaskInfo["kill_policy"], frameworkId = "f"): void {
    this.send(internal.KillTaskMessage, {
      framework_id: { value: frameworkId },
      task_id: { value: taskId },
      kill_policy,
    });
  }

  shutDownFramework(id = "f"): void {
    this.send(internal.ShutdownFrameworkMessage, { framework_id: { value: id } });
  }

  acknowledge({ framework_id, status, uuid = new Uint8Array() }: internal.StatusUpdate): void {
    const acknowledgement = { slave_id: AGENT_ID, framework_id, task_id: status.task_id, uuid };
    this.send(internal.StatusUpdateAcknowledgementMessage, acknowledgement);
  }

  /** Resolves on the pong, by when the agent has acted on, and answered, all that was sent before. */
  async ping(connected = true): Promise<void> {
    const actor = `slave-observer(${++this.pings})`;
    this.send(internal.PingSlaveMessage, { connected }, `${actor}@127.0.0.1:${this.port}`);
    await expect.poll(() => this.received.some((message) => message.actor === actor)).toBe(true);
  }

  /** Makes the agent re-register, and gives what it listed. */
  async inventory(): Promise<internal.ReregisterSlaveMessage> {
    const seen = this.all(internal.ReregisterSlaveMessage).length;
    await this.ping(false);
    const inventory = await this.nth(internal.ReregisterSlaveMessage, seen);
    await this.ping();
    return inventory;
  }

  all<T>(type: MessageType<T>): T[] {
    return this.received.filter(({ name }) => name === type.name).map(({ body }) => decode(type, body));
  }

  nth<T>(type: MessageType<T>, index = 0): Promise<T> {
    return eventually(() => this.all(type)[index]);
  }

  updates(taskId: string): internal.StatusUpdate[] {
    const updates = this.all(internal.StatusUpdateMessage).map(({ update }) => update);
    return updates.filter(({ status }) => status.task_id.value === taskId);
  }

  /** Without the repeats that a slow machine can cause. */
  states(taskId: string): TaskState[] {
    return [...new Set(this.updates(taskId).map(({ status }) => status.state))];
  }

  update(taskId: string, state: TaskState): Promise<internal.StatusUpdate> {
    return eventually(() => this.updates(taskId).find(({ status }) => status.state === state));
  }

  private receive(message: Message): void {
    this.received.push(message);
    this.observe(message);
    const connection = { total_ping_timeout_seconds: this.pingTimeoutSeconds };
    const isFirst = message.name === internal.RegisterSlaveMessage.name;
    if (isFirst || message.name === internal.ReregisterSlaveMessage.name) {
      this.agentPid = message.from;
      if (!this.acceptsAgents) return;
      const type = isFirst ? internal.SlaveRegisteredMessage : internal.SlaveReregisteredMessage;
      const acceptance = { slave_id: AGENT_ID, connection, reconciliations: this.reconciliations };
      this.send(type, acceptance);
    } else if (message.name === internal.StatusUpdateMessage.name && this.acknowledgesUpdates) {
      this.acknowledge(decode(internal.StatusUpdateMessage, message.body).update);
    }
  }
}

const newLinks = () => new Links({ onBroken: () => {} });

/** The first value that `find` gives. */
export async function eventually<T>(find: () => T | undefined): Promise<T> {
  await expect.poll(find).toBeDefined();
  return find() as T;
}
