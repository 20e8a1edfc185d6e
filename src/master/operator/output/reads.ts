/** Admits the reads whose size follows the cluster's, and lets go of readers that do not keep up. */
import type { ServerResponse } from "node:http";
import { setImmediate } from "node:timers/promises";
import type { Logger } from "../../../log/logger.js";
import { HttpError } from "../../http/exchange.js";
import { Body } from "./body.js";
import { Pacer } from "./pacer.js";

export const READ_LIMITS = {
  /** Each keeps a snapshot, and in protobuf its whole answer: about 50 MB for 100,000 tasks. */
  maxActive: 8,
  /** One that waits costs only its connection, so a DNS or proxy sidecar on every machine may poll at once. */
  maxWaiting: 4096,
  /** A reader that has been waited for this long in all gives up its place, and goes on among the slow ones. */
  patienceMs: 100,
  /** Each of those keeps its snapshot too. */
  maxSlow: 64,
  maxSlowBytes: 256 * 1024 * 1024,
  /** A reader that takes nothing for this long is stuck. */
  stallMs: 30_000,
  /** This is time for 100 MB at 1.5 Mbit/s. */
  totalMs: 10 * 60_000,
};

export type ReadLimits = Readonly<typeof READ_LIMITS>;

export interface Output {
  readonly body: Body;
  readonly pacer: Pacer;
}

interface Reader {
  readonly body: Body;
  cutOff(why: string): void;
}

export class Reads {
  private active = 0;
  private lastStart = Promise.resolve();
  /** Oldest first. Calling one passes a place to its reader. */
  private readonly waiting = new Set<() => void>();
  private readonly slow = new Set<Reader>();

  constructor(
    private readonly log: Pick<Logger, "warn">,
    private readonly limits: ReadLimits = READ_LIMITS,
  ) {}

  /** Runs `write` when its turn comes. Resolves when the answer is out, or the reader is gone. */
  async serve(
    response: ServerResponse,
    contentType: string,
    write: (output: Output) => Promise<void>,
  ): Promise<void> {
    if (response.destroyed) return;
    const gone = new AbortController();
    const { signal } = gone;
    response.once("close", () => gone.abort());
    if (!(await this.enter(signal))) return;

    const { patienceMs, stallMs, totalMs } = this.limits;
    let hasPlace = true;
    const cutOff = (why: string) => {
      const { url, socket } = response.req;
      this.log.warn({ url, remoteAddress: socket.remoteAddress }, `Closed a reader's connection: ${why}`);
      gone.abort();
      socket.destroy();
    };
    const onStall = () => cutOff(`it took nothing for ${stallMs / 1000} s`);
    const onSlow = () => {
      hasPlace = false;
      this.leave();
      this.addSlow(reader);
    };
    const body = new Body(response, { contentType, signal, patienceMs, onSlow, stallMs, onStall });
    const reader = { body, cutOff };
    const deadline = setTimeout(() => cutOff(`its answer took over ${totalMs / 1000} s`), totalMs);
    try {
      // A snapshot is taken in one go. Reads that arrive together start apart, so that those do not add up.
      this.lastStart = this.lastStart.then(() => setImmediate());
      await this.lastStart;
      signal.throwIfAborted();
      await write({ body, pacer: new Pacer(signal) });
      await body.end();
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      clearTimeout(deadline);
      this.slow.delete(reader);
      if (hasPlace) this.leave();
    }
  }

  /** Past the limits, those go that have been waited for longest without taking anything. */
  private addSlow(reader: Reader): void {
    const { maxSlow, maxSlowBytes } = this.limits;
    const all = [...this.slow.add(reader)].sort((a, b) => a.body.waitingSinceMs - b.body.waitingSinceMs);
    let bytes = all.reduce((sum, { body }) => sum + body.heldBytes, 0);
    for (const stuck of all.slice(0, -1)) {
      if (this.slow.size <= maxSlow && bytes <= maxSlowBytes) break;
      this.slow.delete(stuck);
      bytes -= stuck.body.heldBytes;
      stuck.cutOff("there were too many slow readers, and it was the slowest");
    }
  }

  /** False if the reader left before its turn. */
  private enter(signal: AbortSignal): Promise<boolean> | true {
    const { maxActive, maxWaiting } = this.limits;
    if (this.active < maxActive) {
      this.active++;
      return true;
    }
    if (this.waiting.size >= maxWaiting) {
      const message = `${maxWaiting} reads of the cluster's state are waiting already. Try again shortly.`;
      throw new HttpError(503, message, { "Retry-After": 1 });
    }
    return new Promise((resolve) => {
      const admit = () => resolve(true);
      this.waiting.add(admit);
      signal.addEventListener("abort", () => {
        this.waiting.delete(admit);
        resolve(false);
      });
    });
  }

  private leave(): void {
    const [admit] = this.waiting;
    if (admit) {
      this.waiting.delete(admit);
      admit();
    } else this.active--;
  }
}
