/** Spaces out v0 frameworks' messages, as `--rate_limits` asks. */
import type { Timer } from "../../collections/timers.js";
import { SYSTEM_CLOCK } from "../../system/clock.js";
import { addressOf } from "../../wire/libprocess/pid.js";
import type { RateLimit, RateLimits } from "./rate-limits.js";

/** What a queue holds at most, whatever its `capacity`: at any useful rate, hours of work. */
export const MAX_QUEUED_MESSAGES = 100_000;
/** Twice the largest message. */
const MAX_QUEUED_BYTES = 128 * 1024 * 1024;

interface Waiting {
  readonly pid: string;
  readonly bytes: number;
  readonly dueMs: number;
  readonly queue: Queue;
  deliver(): void;
  /** Reports that the link to its sender broke after it had arrived. */
  thenBreak?: () => void;
}

interface Queue {
  readonly limit: RateLimit;
  /** Oldest first. */
  readonly waiting: Set<Waiting>;
  bytes: number;
  nextPermitMs: number;
  timer?: Timer;
}

export class Throttle {
  private readonly queues = new Map<RateLimit, Queue>();
  private limits: RateLimits | undefined;
  private readonly lastFromPid = new Map<string, Waiting>();
  private readonly lastFromAddress = new Map<string, Waiting>();
  private readonly breaks = new Map<string, Waiting>();

  constructor(
    /** Its limits can be replaced. Messages that wait by then keep their times. */
    private readonly config: { readonly rateLimits: RateLimits | undefined },
    private readonly clock = SYSTEM_CLOCK,
  ) {}

  /**
   * Calls `deliver` now or when the message's turn comes. If its queue is full, returns the capacity instead.
   * @param framework The framework that `pid` is subscribed as. Nobody else has a limit.
   */
  pass(
    pid: string,
    framework: { readonly principal?: string } | undefined,
    bytes: number,
    deliver: () => void,
  ): number | undefined {
    // A message never overtakes its sender's earlier ones, nor the news that its link broke.
    const ahead = this.lastFromPid.get(pid) ?? this.breaks.get(addressOf(pid));
    const queue = ahead?.queue ?? (framework && this.queueOf(framework.principal));
    if (!queue) {
      deliver();
      return undefined;
    }
    const capacity = Math.min(queue.limit.capacity ?? MAX_QUEUED_MESSAGES, MAX_QUEUED_MESSAGES);
    if (queue.waiting.size >= capacity || queue.bytes + bytes > MAX_QUEUED_BYTES) return queue.waiting.size;

    const dueMs = Math.max(this.clock.nowMs(), queue.nextPermitMs);
    const message = { pid, bytes, dueMs, queue, deliver };
    queue.nextPermitMs = dueMs + 1000 / queue.limit.qps;
    queue.waiting.add(message);
    queue.bytes += bytes;
    this.lastFromPid.set(pid, message);
    const address = addressOf(pid);
    if (dueMs >= (this.lastFromAddress.get(address)?.dueMs ?? 0)) this.lastFromAddress.set(address, message);
    if (!queue.timer) this.drain(queue);
    return undefined;
  }

  /** A scheduler that tears down and exits must have its teardown heard before its exit. */
  afterMessagesFrom(address: string, reportBreak: () => void): void {
    const last = this.lastFromAddress.get(address);
    if (last) {
      last.thenBreak = reportBreak;
      this.breaks.set(address, last);
    } else reportBreak();
  }

  close(): void {
    for (const { timer } of this.queues.values()) timer?.cancel();
  }

  private queueOf(principal: string | undefined): Queue | undefined {
    const { rateLimits: limits } = this.config;
    if (limits !== this.limits)
      for (const [limit, { waiting }] of this.queues) if (waiting.size === 0) this.queues.delete(limit);
    this.limits = limits;
    const isListed = principal !== undefined && limits?.byPrincipal.has(principal);
    const limit = isListed ? limits?.byPrincipal.get(principal) : limits?.others;
    if (!limit) return undefined;
    const queue = this.queues.get(limit) ?? { limit, waiting: new Set(), bytes: 0, nextPermitMs: 0 };
    this.queues.set(limit, queue);
    return queue;
  }

  private drain(queue: Queue): void {
    queue.timer = undefined;
    for (const message of queue.waiting) {
      const delayMs = message.dueMs - this.clock.nowMs();
      if (delayMs > 0) {
        queue.timer = this.clock.after(delayMs, () => this.drain(queue));
        return;
      }
      this.remove(message);
      message.deliver();
      message.thenBreak?.();
    }
  }

  private remove(message: Waiting): void {
    const { pid, queue } = message;
    const address = addressOf(pid);
    queue.waiting.delete(message);
    queue.bytes -= message.bytes;
    if (this.lastFromPid.get(pid) === message) this.lastFromPid.delete(pid);
    if (this.lastFromAddress.get(address) === message) this.lastFromAddress.delete(address);
    if (this.breaks.get(address) === message) this.breaks.delete(address);
  }
}
