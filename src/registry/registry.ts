import type { Write } from "../cluster/effects.js";
import type { StoredRecord } from "../wire/generated/registry.js";

/** Where the master's records are kept. Every failure is a `FatalError`. */
export interface Registry {
  /** Every record, in no particular order. */
  load(): StoredRecord[];
  /** Makes all of the writes durable, or none. The caller waits for each commit before it starts the next. */
  commit(writes: readonly Write[]): Promise<void>;
  /** The room that it takes on disk. */
  sizeBytes(): number;
  close(): Promise<void>;
}
