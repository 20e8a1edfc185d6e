import { setImmediate } from "node:timers/promises";

/** The longest that one read works before the master attends to its sockets and timers again. */
const SLICE_MS = 2;

/** Cuts the work of one read into slices, and ends it when the signal aborts. */
export class Pacer {
  private sliceEndMs = performance.now() + SLICE_MS;

  constructor(readonly signal?: AbortSignal) {}

  async each<T>(items: Iterable<T>, visit: (item: T) => Promise<void> | void): Promise<void> {
    for (const item of items) {
      const visiting = visit(item);
      if (visiting) await visiting;
      if (performance.now() >= this.sliceEndMs) await this.rest();
    }
  }

  private async rest(): Promise<void> {
    await setImmediate(undefined, { signal: this.signal });
    this.sliceEndMs = performance.now() + SLICE_MS;
  }
}
