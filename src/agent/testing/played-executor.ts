import { randomUUID } from "node:crypto";
import { Call, type Call_Subscribe, Event } from "../../wire/generated/executor.js";
import type { TaskState, TaskStatus } from "../../wire/generated/mesos.js";
import { decodeAs, encodeAs, MediaType } from "../../wire/media.js";
import { RecordReader } from "../../wire/recordio.js";
import { parseUuid } from "../../wire/uuid.js";
import { eventually } from "./scripted-master.js";

export function statusOf(taskId: string, state: TaskState): TaskStatus {
  return { task_id: { value: taskId }, state, source: "SOURCE_EXECUTOR", uuid: parseUuid(randomUUID()) };
}

/** Makes the calls of executor `e` of framework `f`, whose process is a shell that only waits. */
export class PlayedExecutor {
  readonly events: Event[] = [];

  constructor(
    private readonly endpoint: string,
    private readonly mediaType: MediaType = MediaType.json,
  ) {}

  post(call: Partial<Call>): Promise<Response> {
    return fetch(`http://${this.endpoint}/slave(1)/api/v1/executor`, {
      method: "POST",
      headers: { "Content-Type": this.mediaType, Accept: this.mediaType, Connection: "close" },
      body: encodeAs(this.mediaType, Call, {
        framework_id: { value: "f" },
        executor_id: { value: "e" },
        ...call,
      }),
    });
  }

  async subscribe(subscribe: Call_Subscribe = {}): Promise<this> {
    const response = await this.post({ type: "SUBSCRIBE", subscribe });
    if (!response.ok || !response.body) throw new Error(await response.text());
    // The stream breaks when the agent is killed.
    this.record(response.body).catch(() => {});
    await this.event("SUBSCRIBED");
    return this;
  }

  async update(status: TaskStatus): Promise<number> {
    return (await this.post({ type: "UPDATE", update: { status } })).status;
  }

  event(type: Event["type"], index = 0): Promise<Event> {
    return eventually(() => this.events.filter((event) => event.type === type)[index]);
  }

  private async record(body: AsyncIterable<Uint8Array>): Promise<void> {
    const reader = new RecordReader();
    for await (const chunk of body) {
      for (const record of reader.push(chunk)) this.events.push(decodeAs(this.mediaType, Event, record));
    }
  }
}
