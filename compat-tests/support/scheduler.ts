import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import type {
  FrameworkInfo,
  Offer,
  Resource,
  TaskInfo,
  TaskState,
  TaskStatus,
} from "../../src/wire/generated/mesos.js";
import { Call, Event } from "../../src/wire/generated/scheduler.js";
import { fromJson, toJson } from "../../src/wire/json.js";
import { JSON_TYPE, open, readRecords, send } from "./http.js";
import { waitFor } from "./wait.js";

export const SCHEDULER_PATH = "/api/v1/scheduler";

export function scalar(name: string, value: number): Resource {
  return { name, type: "SCALAR", scalar: { value } };
}

/** How much of a scalar resource the offers hold together. */
export function offered(offers: readonly Offer[], name: string): number {
  return offers
    .flatMap((offer) => offer.resources ?? [])
    .filter((resource) => resource.name === name)
    .reduce((sum, resource) => sum + (resource.scalar?.value ?? 0), 0);
}

/** A shell task with one cpu and a little memory, unless `fields` says otherwise. */
export function shellTask(
  offer: Offer,
  id: string,
  command: string,
  fields: Partial<TaskInfo> = {},
): TaskInfo {
  return {
    name: id,
    task_id: { value: id },
    agent_id: offer.agent_id,
    resources: [scalar("cpus", 1), scalar("mem", 32)],
    command: { value: command },
    ...fields,
  };
}

/** One subscription to the scheduler API. It records every event, and leaves offers to the test. */
export class TestScheduler {
  readonly events: Event[] = [];
  /** Turn it off to acknowledge updates by hand. */
  acknowledgesUpdates = true;
  #streamEnded = false;
  #offersTaken = 0;

  private constructor(
    private readonly masterPort: number,
    private readonly stream: IncomingMessage,
  ) {}

  /** Resolves on the first event, which is SUBSCRIBED or ERROR. */
  static async subscribe(masterPort: number, framework_info: FrameworkInfo): Promise<TestScheduler> {
    const body = toJson(Call, {
      type: "SUBSCRIBE",
      framework_id: framework_info.id,
      subscribe: { framework_info },
    });
    const stream = await open(masterPort, {
      path: SCHEDULER_PATH,
      headers: { "Content-Type": JSON_TYPE },
      body,
    });
    if (stream.statusCode !== 200)
      throw new Error(`SUBSCRIBE got ${stream.statusCode}: ${await text(stream)}`);
    const scheduler = new TestScheduler(masterPort, stream);
    void scheduler.#record();
    await waitFor("the answer to SUBSCRIBE", () => scheduler.events[0]);
    return scheduler;
  }

  get frameworkId(): string {
    const id = this.events[0]?.subscribed?.framework_id.value;
    if (id === undefined) throw new Error(`Not subscribed: ${JSON.stringify(this.events[0])}`);
    return id;
  }

  /** Every offer so far, answered or not. */
  get offers(): Offer[] {
    return this.events.flatMap((event) => event.offers?.offers ?? []);
  }

  get updates(): TaskStatus[] {
    return this.events.flatMap((event) => event.update?.status ?? []);
  }

  /** The oldest offer that this method has not given yet. */
  async nextOffer(): Promise<Offer> {
    const index = this.#offersTaken++;
    return waitFor("an offer", () => this.offers[index]);
  }

  waitForUpdate(taskId: string, state: TaskState): Promise<TaskStatus> {
    return waitFor(`${state} of ${taskId}`, () =>
      this.updates.find((status) => status.task_id.value === taskId && status.state === state),
    ).catch((error: Error) => {
      const heard = this.updates.map(
        (status) => `${status.task_id.value} ${status.state} ${status.message ?? ""}`,
      );
      throw new Error(`${error.message}. It heard:\n${heard.slice(-20).join("\n")}`);
    });
  }

  async waitForStreamEnd(): Promise<void> {
    await waitFor("the end of the stream", () => this.#streamEnded);
  }

  /** The headers that a call needs. */
  get headers(): Record<string, string> {
    return { "Content-Type": JSON_TYPE, "Mesos-Stream-Id": String(this.stream.headers["mesos-stream-id"]) };
  }

  /** Adds the framework id, and throws unless the master accepts the call. */
  async call(call: Call): Promise<void> {
    const body = toJson(Call, { framework_id: { value: this.frameworkId }, ...call });
    const response = await send(this.masterPort, { path: SCHEDULER_PATH, headers: this.headers, body });
    if (response.status !== 202) throw new Error(`${call.type} got ${response.status}: ${response.text}`);
  }

  /** What the tasks leave of the offer is refused for an hour. */
  launch(offer: Offer, ...task_infos: TaskInfo[]): Promise<void> {
    const operations = [{ type: "LAUNCH", launch: { task_infos } }] as const;
    const filters = { refuse_seconds: 3600 };
    return this.call({ type: "ACCEPT", accept: { offer_ids: [offer.id], operations, filters } });
  }

  disconnect(): void {
    this.stream.destroy();
  }

  async #record(): Promise<void> {
    try {
      for await (const record of readRecords(this.stream)) {
        const event = fromJson(Event, record.toString());
        this.events.push(event);
        if (event.update && this.acknowledgesUpdates) this.#acknowledge(event.update.status);
      }
    } catch (error) {
      // A broken connection ends the stream. Anything else is a record that no client could read.
      if (this.stream.errored !== error && !isPrematureClose(error)) throw error;
    } finally {
      this.#streamEnded = true;
    }
  }

  #acknowledge({ agent_id, task_id, uuid }: TaskStatus): void {
    if (!agent_id || !uuid) return;
    // The master may be dead or the framework torn down by now. The agent then sends the update again.
    this.call({ type: "ACKNOWLEDGE", acknowledge: { agent_id, task_id, uuid } }).catch(() => undefined);
  }
}

function isPrematureClose(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === "ERR_STREAM_PREMATURE_CLOSE";
}
