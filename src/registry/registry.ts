import type { Write } from "../cluster/index.js";
import type { StoredRecord } from "../wire/generated/registry.js";
import type { Entry, StoredEntry } from "./batch.js";

/** Where the master's records are kept. */
export interface Registry {
  /** Makes all of the writes durable, or none. The caller waits for each commit before it starts the next. */
  commit(writes: readonly Write[]): Promise<void>;
  /** The room that it takes on disk. */
  sizeBytes(): number;
  close(): Promise<void>;
}

/** Which replicated registry a local one is a copy of, and how far. */
export interface Replica {
  readonly clusterId: string;
  readonly index: number;
  /** The id of the commit at `index`. */
  readonly commitId?: string;
  /** Set while this master founds the cluster on its own records. ZooKeeper may not have them yet. */
  readonly isFounding?: boolean;
}

export interface RegistryContents {
  readonly entries: readonly StoredEntry[];
  readonly replica: Replica | undefined;
}

/** The registry on this master's disk. Every failure is a `FatalError`. */
export interface LocalRegistry extends Registry {
  readonly directory: string;
  /** Is shown what each `write` has stored, and holds it up meanwhile. */
  onWrite?: (entries: readonly Entry[]) => Promise<void>;
  /** Every record with its key, as of one moment, and read only as each is asked for. */
  records(): Iterable<readonly [key: string, record: StoredRecord]>;
  recordCount(): number;
  isEmpty(): boolean;
  has(plainKey: string): boolean;
  /** Undefined for a single master's registry. */
  replica(): Replica | undefined;
  /** Commits records that are encoded already, together with the place in the cluster's log that they lead to. */
  write(entries: readonly Entry[], replica: Replica | undefined): Promise<void>;
  /** The encoded records as they are when this is called, whatever is committed while `use` runs. */
  withView<T>(use: (entries: Iterable<StoredEntry>) => T | Promise<T>): Promise<T>;
}

/** For `--registry=in_memory`. The core has all that it knows in memory anyway. */
export const NO_REGISTRY: Registry = {
  commit: async () => {},
  sizeBytes: () => 0,
  close: async () => {},
};
