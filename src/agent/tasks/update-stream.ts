import type { TaskStatus } from "../../wire/generated/mesos.js";

/** Mesos's intervals. A lost link is mended sooner, by re-registration, so these cover only a silent scheduler. */
export const FIRST_RETRY_MS = 10_000;
export const MAX_RETRY_MS = 600_000;

/** Sends one task's updates in order: each is repeated until acknowledged, and holds back those behind it. */
export class UpdateStream {
  private readonly queue: TaskStatus[];
  private timer: NodeJS.Timeout | undefined;

  /** @param deliver Returns false if there is no master to send to. The stream then waits for `resend`. */
  constructor(
    private readonly deliver: (status: TaskStatus) => boolean,
    unacknowledged: readonly TaskStatus[] = [],
  ) {
    this.queue = [...unacknowledged];
  }

  get unacknowledged(): readonly TaskStatus[] {
    return [...this.queue];
  }

  push(status: TaskStatus): void {
    if (this.queue.push(status) === 1) this.resend();
  }

  /** Returns false for a repeated or stray acknowledgement. */
  acknowledge(uuid: Uint8Array): boolean {
    const expected = this.queue[0]?.uuid;
    if (expected === undefined || Buffer.compare(expected, uuid) !== 0) return false;
    this.queue.shift();
    this.resend();
    return true;
  }

  /** Gives up on all but the newest update, for when nobody is left to acknowledge the others. */
  skipToNewest(): void {
    if (this.queue.splice(0, this.queue.length - 1).length > 0) this.resend();
  }

  resend(retryMs = FIRST_RETRY_MS): void {
    this.pause();
    const [oldest] = this.queue;
    if (oldest === undefined || !this.deliver(oldest)) return;
    this.timer = setTimeout(() => this.resend(Math.min(retryMs * 2, MAX_RETRY_MS)), retryMs).unref();
  }

  pause(): void {
    clearTimeout(this.timer);
  }
}
