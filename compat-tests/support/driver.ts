import * as internal from "../../src/wire/generated/internal.js";
import type { FrameworkID, Offer, TaskState } from "../../src/wire/generated/mesos.js";
import { decode, encode } from "../../src/wire/protobuf.js";
import type { MessageType } from "../../src/wire/schema.js";
import type { TestCluster } from "./cluster.js";
import { AgentEndpoint, type Message } from "./libprocess.js";
import { waitFor } from "./wait.js";

/** A v0 scheduler driver's sockets. It sends only what a test says, and acknowledges as the Go driver does. */
export class ScriptedDriver {
  readonly endpoint: AgentEndpoint;
  framework_id: FrameworkID = { value: "" };
  readonly #unread: Message[] = [];

  private constructor(port: number, masterPort: number) {
    const handlers = {
      onMessage: (message: Message) => this.#onMessage(message),
      onRequest: () => ({ status: 404 }),
    };
    this.endpoint = new AgentEndpoint(port, masterPort, handlers, "scheduler(1)");
  }

  static async start(cluster: TestCluster): Promise<ScriptedDriver> {
    const driver = new ScriptedDriver(await cluster.reservePort(), cluster.master.port);
    cluster.defer(() => driver.endpoint.close());
    await driver.endpoint.listen();
    return driver;
  }

  async send<T>(type: MessageType<T>, body: NoInfer<T>): Promise<void> {
    if (!(await this.endpoint.send(type.name, encode(type, body))))
      throw new Error(`${type.name} got no 202`);
  }

  /** The oldest message of this type, among those that pass `test`, that has not been given yet. */
  next<T>(type: MessageType<T>, test: (body: T) => boolean = () => true): Promise<T> {
    return waitFor(type.name, () => {
      const index = this.#unread.findIndex(
        ({ name, body }) => name === type.name && test(decode(type, body)),
      );
      const [message] = index < 0 ? [] : this.#unread.splice(index, 1);
      return message && decode(type, message.body);
    });
  }

  async nextOffer(): Promise<Offer> {
    const [offer] = (await this.next(internal.ResourceOffersMessage)).offers ?? [];
    if (!offer) throw new Error("A ResourceOffersMessage has no offer");
    return offer;
  }

  nextUpdate(taskId: string, state: TaskState): Promise<internal.StatusUpdateMessage> {
    return this.next(
      internal.StatusUpdateMessage,
      ({ update: { status } }) => status.task_id.value === taskId && status.state === state,
    );
  }

  #onMessage(message: Message): void {
    this.#unread.push(message);
    if (message.name === internal.FrameworkRegisteredMessage.name) {
      this.framework_id = decode(internal.FrameworkRegisteredMessage, message.body).framework_id;
    } else if (message.name === internal.StatusUpdateMessage.name) {
      const { update, pid } = decode(internal.StatusUpdateMessage, message.body);
      const { slave_id, framework_id, uuid, status } = update;
      if (!pid || !slave_id || !uuid) return;
      const body = { slave_id, framework_id, task_id: status.task_id, uuid };
      // If the master is gone, the agent sends the update again.
      this.send(internal.StatusUpdateAcknowledgementMessage, body).catch(() => undefined);
    }
  }
}
