import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { LOOPBACK } from "../../compat-tests/support/ports.js";
import { STOCK_CAPABILITIES } from "../../compat-tests/support/stock-agent.js";
import * as internal from "../../src/wire/generated/internal.js";
import type { AgentID, AgentInfo, FrameworkInfo, Task, TaskState } from "../../src/wire/generated/mesos.js";
import { decode, encode } from "../../src/wire/protobuf.js";
import type { MessageType } from "../../src/wire/schema.js";
import { dial, wholeMessages } from "./http.js";
import type { Progress } from "./progress.js";
import { cpusIn, type Shape } from "./shape.js";

const ACCEPTED = "HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n";
const MESSAGE_NAME = /^POST \/[^/]+\/(\S+)/;
const SENDER = /\r\nLibprocess-From: ([^@]+)@/i;

const newUuid = () => Buffer.from(randomUUID().replaceAll("-", ""), "hex");

/** A stock agent as a master sees it, on a port of its own. Its tasks run as soon as they come. */
export class Agent {
  readonly #server = createServer({ noDelay: true }, (socket) => this.#serve(socket));
  readonly #sockets = new Set<Socket>();
  readonly #tasks = new Map<string, Task>();
  readonly #frameworks = new Map<string, FrameworkInfo>();
  readonly #awaitedAcknowledgements = new Map<string, Uint8Array>();
  readonly #resourceVersion = { value: newUuid() };
  readonly #description: ReturnType<Shape["agent"]>;
  #id: AgentID | undefined;
  #port = 0;
  #uplink: Socket | undefined;
  /** What to send once the present read has been worked through. Each character is a byte. */
  #outgoing = "";

  constructor(
    private readonly index: number,
    private readonly masterPort: number,
    private readonly progress: Progress,
    shape: Shape,
  ) {
    this.#description = shape.agent(index);
  }

  get id(): string | undefined {
    return this.#id?.value;
  }

  get isFull(): boolean {
    return this.#tasks.size >= cpusIn(this.#description);
  }

  async listen(): Promise<void> {
    await once(this.#server.listen(0, LOOPBACK), "listening");
    this.#port = (this.#server.address() as AddressInfo).port;
  }

  /** With its inventory, if it has an id. It never repeats itself, so a master that drops this fails the run. */
  register(): void {
    const registration = {
      slave: this.#info(),
      version: "1.12.0",
      agent_capabilities: STOCK_CAPABILITIES,
      resource_version_uuid: this.#resourceVersion,
    };
    if (this.#id) {
      const inventory = { frameworks: [...this.#frameworks.values()], tasks: [...this.#tasks.values()] };
      this.#send(internal.ReregisterSlaveMessage, { ...registration, ...inventory });
    } else this.#send(internal.RegisterSlaveMessage, registration);
    this.#flush();
  }

  finishTasks(count = this.#tasks.size): void {
    for (const task of [...this.#tasks.values()].slice(0, count)) {
      this.#report(task, "TASK_FINISHED");
      this.#tasks.delete(task.task_id.value);
    }
    this.#flush();
  }

  disconnect(): void {
    for (const socket of this.#sockets) socket.destroy();
    this.#uplink = undefined;
  }

  close(): void {
    this.disconnect();
    this.#server.close();
  }

  get #pid(): string {
    return `slave(1)@${LOOPBACK}:${this.#port}`;
  }

  #info(): AgentInfo {
    return {
      id: this.#id,
      hostname: `agent-${this.index}`,
      port: this.#port,
      ...this.#description,
    };
  }

  #serve(socket: Socket): void {
    let answers = 0;
    const splitter = wholeMessages((head, body) => {
      answers++;
      this.#receive(head, body);
    });
    this.#keep(socket).on("data", (data: Buffer) => {
      splitter.push(data);
      if (answers > 0) socket.write(ACCEPTED.repeat(answers), "latin1");
      answers = 0;
      this.#flush();
    });
  }

  #receive(head: string, body: Buffer): void {
    const name = MESSAGE_NAME.exec(head)?.[1];
    switch (name) {
      case internal.RunTaskMessage.name:
        this.#run(decode(internal.RunTaskMessage, body));
        break;
      case internal.StatusUpdateAcknowledgementMessage.name:
        this.#onAcknowledged(decode(internal.StatusUpdateAcknowledgementMessage, body));
        break;
      case internal.SlaveRegisteredMessage.name:
        this.#id = decode(internal.SlaveRegisteredMessage, body).slave_id;
        this.#onAdmitted(this.#id, "registered");
        break;
      case internal.SlaveReregisteredMessage.name:
        this.#onAdmitted(decode(internal.SlaveReregisteredMessage, body).slave_id, "reregistered");
        break;
      case internal.PingSlaveMessage.name:
        this.#send(internal.PongSlaveMessage, {}, SENDER.exec(head)?.[1]);
        break;
      case internal.UpdateFrameworkMessage.name:
      case internal.CheckpointResourcesMessage.name:
        break;
      default:
        this.progress.fail(`An agent was sent ${name}`);
    }
  }

  #onAdmitted(id: AgentID, milestone: "registered" | "reregistered"): void {
    this.#send(internal.UpdateSlaveMessage, {
      slave_id: id,
      update_oversubscribed_resources: false,
      operations: {},
      resource_version_uuid: this.#resourceVersion,
      resource_providers: {},
    });
    this.progress.count(milestone);
  }

  #run({ framework, task: info }: internal.RunTaskMessage): void {
    const { name, task_id, agent_id, resources, labels, health_check } = info;
    if (this.isFull || this.#tasks.has(task_id.value) || !framework.id) {
      this.progress.fail(`An agent could not take the task ${task_id.value}`);
      return;
    }
    const task: Task = {
      name,
      task_id,
      framework_id: framework.id,
      agent_id,
      resources,
      labels,
      health_check,
      state: "TASK_STAGING",
    };
    this.#frameworks.set(framework.id.value, framework);
    this.#tasks.set(task_id.value, task);
    this.#report(task, "TASK_RUNNING");
  }

  /** With all that a stock agent puts in a command task's update. */
  #report(task: Task, state: TaskState): void {
    const { task_id, agent_id, framework_id } = task;
    const [uuid, timestamp] = [newUuid(), Date.now() / 1000];
    const status = {
      task_id,
      state,
      agent_id,
      timestamp,
      uuid,
      healthy: task.health_check && true,
      executor_id: task_id,
      source: "SOURCE_EXECUTOR" as const,
      container_status: {
        network_infos: [{ ip_addresses: [{ ip_address: LOOPBACK }] }],
        executor_pid: 3407,
        container_id: { value: randomUUID() },
      },
    };
    this.#tasks.set(task_id.value, {
      ...task,
      state,
      statuses: [status],
      status_update_state: state,
      status_update_uuid: uuid,
    });
    this.#awaitedAcknowledgements.set(task_id.value, uuid);
    this.#send(internal.StatusUpdateMessage, {
      update: {
        framework_id,
        executor_id: task_id,
        slave_id: agent_id,
        status,
        timestamp,
        uuid,
        latest_state: state,
      },
      pid: this.#pid,
    });
  }

  #onAcknowledged({ task_id, uuid }: internal.StatusUpdateAcknowledgementMessage): void {
    const awaited = this.#awaitedAcknowledgements.get(task_id.value);
    this.#awaitedAcknowledgements.delete(task_id.value);
    if (awaited && Buffer.compare(awaited, uuid) === 0) this.progress.count("acknowledged");
    else this.progress.fail(`An update of ${task_id.value} was acknowledged, but never sent`);
  }

  /** Framed as libprocess does it: in one chunk, or not at all if it is empty. */
  #send<T>(type: MessageType<T>, message: T, actor = "master"): void {
    const bytes = encode(type, message);
    const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
    this.#outgoing +=
      `POST /${actor}/${type.name} HTTP/1.1\r\nUser-Agent: libprocess/${this.#pid}\r\n` +
      `Libprocess-From: ${this.#pid}\r\nConnection: Keep-Alive\r\nHost: ${LOOPBACK}:${this.masterPort}\r\n` +
      (body
        ? `Transfer-Encoding: chunked\r\n\r\n${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`
        : "\r\n");
  }

  #flush(): void {
    if (this.#outgoing === "") return;
    this.#uplink ??= this.#keep(dial(this.masterPort));
    this.#uplink.write(this.#outgoing, "latin1");
    this.#outgoing = "";
  }

  #keep(socket: Socket): Socket {
    this.#sockets.add(socket);
    return socket
      .on("error", (error) => this.progress.fail(`An agent's connection failed: ${error.message}`))
      .on("close", () => this.#sockets.delete(socket));
  }
}
