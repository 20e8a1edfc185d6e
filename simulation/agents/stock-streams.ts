import type { TaskState, TaskStatus } from "../../src/wire/generated/mesos.js";
import { Violation } from "../stage.js";
import type { ModelAgent } from "./agent.js";
import { isLive, UpdateStream } from "./updates.js";

/** A stock agent's update streams. They are kept by task id, apart from the tasks themselves. */
export class StockStreams {
  private readonly streams = new Map<string, { stream: UpdateStream; isCheckpointed: boolean }>();

  constructor(
    private readonly agent: ModelAgent,
    private readonly forwarding: (frameworkId: string, status: TaskStatus) => TaskState | undefined,
  ) {}

  keys(): string[] {
    return [...this.streams.keys()];
  }

  has(frameworkId: string, taskId: string): boolean {
    return this.streams.has(`${frameworkId}/${taskId}`);
  }

  push(
    frameworkId: string,
    taskId: string,
    { state, source }: Pick<TaskStatus, "state" | "source">,
    isCheckpointed: boolean,
  ): void {
    const key = `${frameworkId}/${taskId}`;
    const entry = this.streams.get(key) ?? {
      stream: new UpdateStream(this.agent, frameworkId, taskId, (sent) => this.forwarding(frameworkId, sent)),
      isCheckpointed,
    };
    if (entry.isCheckpointed !== isCheckpointed)
      throw new Violation("stock agent aborts", `${this.agent.name} has another kind of stream for ${key}`);
    this.streams.set(key, entry);
    entry.stream.push(state, source);
  }

  /** Returns whether that ended the stream. Whatever waited behind a terminal update goes with it. */
  acknowledge(frameworkId: string, taskId: string, uuid: Uint8Array): boolean {
    const key = `${frameworkId}/${taskId}`;
    const stream = this.streams.get(key)?.stream;
    const status = stream?.acknowledge(uuid);
    if (!stream || !status) return false;
    if (isLive(status.state)) stream.resend();
    else this.close((each) => each === stream);
    return !isLive(status.state);
  }

  resend(): void {
    for (const { stream } of this.streams.values()) stream.resend();
  }

  close(matches: (stream: UpdateStream, isCheckpointed: boolean) => boolean): void {
    for (const [key, { stream, isCheckpointed }] of this.streams) {
      if (!matches(stream, isCheckpointed)) continue;
      stream.close();
      this.streams.delete(key);
    }
  }
}
