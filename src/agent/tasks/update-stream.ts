/** Mesos's intervals. A lost link is mended sooner, by re-registration, so these cover only a silent scheduler. */
export const FIRST_RETRY_MS = 10_000;
export const MAX_RETRY_MS = 600_000;

/** Each change writes the whole queue to disk. Past this many, a new update takes the place of the one before. */
export const MAX_QUEUED_UPDATES = 256;

/** Sends one task's or operation's updates in order: each is repeated until acknowledged, and holds back those behind it. */
export class UpdateStream<Status extends { readonly uuid?: Uint8Array }> {
  private readonly queue: Status[];
  private timer: NodeJS.Timeout | undefined;

  /** @param deliver Returns false if there is no master to send to. The stream then waits for `resend`. */
  constructor(
    private readonly deliver: (status: Status) => boolean,
    unacknowledged: readonly Status[] = [],
  ) {
    this.queue = [...unacknowledged];
  }

  get unacknowledged(): readonly Status[] {
    return [...this.queue];
  }

  push(status: Status): void {
    if (this.queue.length >= MAX_QUEUED_UPDATES) this.queue.pop();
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
