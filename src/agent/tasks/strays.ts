import type { TaskStatus } from "../../wire/generated/mesos.js";
import type { Outbox } from "../outbox.js";
import { UpdateStream } from "./update-stream.js";

/** Far more than one agent runs. Past it the oldest answer is no longer repeated; the master can ask again. */
const MAX_STRAYS = 10_000;

const keyOf = (frameworkId: string, taskId: string) => JSON.stringify([frameworkId, taskId]);

/**
 * Answers about tasks that this agent does not have, repeated until acknowledged. They are not checkpointed:
 * the master asks again when a restarted agent re-registers.
 */
export class Strays {
  private readonly answers = new Map<string, { frameworkId: string; updates: UpdateStream<TaskStatus> }>();

  constructor(private readonly outbox: Outbox) {}

  answer(frameworkId: string, status: TaskStatus): void {
    const key = keyOf(frameworkId, status.task_id.value);
    const earlier = this.answers.get(key);
    if (earlier) {
      earlier.updates.resend();
      return;
    }
    const updates = new UpdateStream<TaskStatus>((next) => this.outbox.sendUpdate(frameworkId, next));
    this.answers.set(key, { frameworkId, updates });
    updates.push(status);
    const [oldest] = this.answers.keys();
    if (oldest !== undefined && this.answers.size > MAX_STRAYS) this.delete(oldest);
  }

  acknowledge(frameworkId: string, taskId: string, uuid: Uint8Array): void {
    const key = keyOf(frameworkId, taskId);
    if (this.answers.get(key)?.updates.acknowledge(uuid)) this.delete(key);
  }

  withdraw(frameworkId: string, taskId: string): void {
    this.delete(keyOf(frameworkId, taskId));
  }

  withdrawFramework(frameworkId: string): void {
    for (const [key, answer] of this.answers) if (answer.frameworkId === frameworkId) this.delete(key);
  }

  resend(): void {
    for (const { updates } of this.answers.values()) updates.resend();
  }

  private delete(key: string): void {
    this.answers.get(key)?.updates.pause();
    this.answers.delete(key);
  }
}
