import type { MasterInfo } from "../wire/generated/mesos.js";
import type { StoredRecord } from "../wire/generated/registry.js";
import type { ClusterConfig } from "./config.js";
import type { Steps } from "./model/lane.js";
import { createState, type State } from "./model/state.js";
import { recoveryBegan } from "./model/stored.js";
import { Views } from "./projections/views.js";
import { Loader } from "./protocol/recovery/load.js";
import { resume } from "./protocol/recovery/start.js";

/** A cluster in the making. It takes the registry's records, and on a standby each change to them, until it is finished. */
export class Recovery {
  readonly state: State;
  readonly views = new Views();
  private readonly loader: Loader;

  /** @param master Its `id` must be a random UUID, new at every start. */
  constructor(config: ClusterConfig, master: MasterInfo) {
    this.state = createState(config, master, 0);
    this.loader = new Loader(this.state, (work) => this.views.copyWork(work));
  }

  /** All at once, for when nothing else has to go on meanwhile. */
  static of(
    config: ClusterConfig,
    master: MasterInfo,
    records: readonly StoredRecord[],
    nowMs: number,
  ): Recovery {
    const recovery = new Recovery(config, master);
    for (const [index, record] of records.entries()) recovery.take(String(index), record);
    Array.from(recovery.finish(nowMs));
    return recovery;
  }

  /** Without a record, the key has been erased. */
  take(key: string, record: StoredRecord | undefined): void {
    this.loader.take(key, record);
  }

  /** After the last step, a `Cluster` can be made of it. */
  *finish(nowMs: number, wasElected = false): Steps {
    const { state, views } = this;
    recoveryBegan(state, nowMs);
    yield* resume(state, yield* this.loader.finish(), wasElected);
    // None is connected, so the first turn would only copy them all again.
    state.turn.agentsToCheck.clear();
    for (const agent of state.agents.values()) {
      views.copyAgent(agent, true);
      yield;
    }
  }
}
