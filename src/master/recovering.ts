/** Recovery takes seconds in a large cluster, so it is done in slices, and `/health` says how far it is. */

import type { Recovery } from "../cluster/index.js";
import { decodeValue } from "../registry/format.js";
import { corruptRegistry } from "../registry/lmdb-registry.js";
import type { LocalRegistry } from "../registry/registry.js";
import { formatCount } from "../reports/format.js";
import { nowMs } from "../system/clock.js";
import { describeError } from "../system/errors.js";
import { StoredRecord } from "../wire/generated/registry.js";
import { Pacer } from "./operator/output/pacer.js";

export class Recovering {
  /** Set while this master is about to lead. New connections wait for it, unless they ask for `/health`. */
  done: Promise<unknown> | undefined;
  private step: (() => string) | undefined;

  /** Nothing if no recovery is under way. */
  get progress(): string | undefined {
    return this.step?.() ?? (this.done && "checking the registry");
  }

  /** Holds new connections until `work`, which ends with this master leading, is over. */
  async holding<T>(work: () => Promise<T>): Promise<T> {
    const working = work();
    this.done = working.catch(() => {});
    try {
      return await working;
    } finally {
      this.done = undefined;
    }
  }

  async read(recovery: Recovery, local: LocalRegistry, signal?: AbortSignal): Promise<void> {
    const total = local.recordCount();
    let count = 0;
    await this.inSlices(
      () => `read ${formatCount(count)} of ${formatCount(total)} records`,
      local.records(),
      ([key, record]) => {
        count++;
        recovery.take(key, record);
      },
      signal,
    );
  }

  finish(recovery: Recovery, wasElected = false): Promise<void> {
    return this.inSlices(
      () => "setting up agents and frameworks",
      recovery.finish(nowMs(), wasElected),
      () => {},
    );
  }

  private async inSlices<Item>(
    step: () => string,
    items: Iterable<Item>,
    visit: (item: Item) => void,
    signal?: AbortSignal,
  ) {
    this.step = step;
    try {
      await new Pacer(signal).each(items, visit);
    } finally {
      this.step = undefined;
    }
  }
}

/** Keeps a standby's recovery level with its registry, so that little is left to do when it is elected. */
export function followWrites(recovery: Recovery, local: LocalRegistry, pacer: Pick<Pacer, "each">): void {
  const decode = (key: Buffer, value: Buffer) => {
    try {
      return decodeValue(StoredRecord, key, value);
    } catch (error) {
      throw corruptRegistry(local.directory, describeError(error));
    }
  };
  local.onWrite = (entries) =>
    pacer.each(entries, ([key, value]) => recovery.take(key.toString("latin1"), value && decode(key, value)));
}
