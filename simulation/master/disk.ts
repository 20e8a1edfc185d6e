import type { Write } from "../../src/cluster/effects.js";
import { type Entry, type StoredEntry, unpackBatch } from "../../src/registry/batch.js";
import { decodeValue, packWrites } from "../../src/registry/format.js";
import type { LocalRegistry, Replica } from "../../src/registry/registry.js";
import { StoredRecord } from "../../src/wire/generated/registry.js";
import type { Stage } from "../stage.js";
import type { Process } from "./process.js";

/** A machine's registry, in place of LMDB. Its records are in the real format. */
export class ModelDisk implements LocalRegistry {
  /** The process that has it open, and what to call when one of its commits is durable. */
  user: { readonly process: Process; onCommitted(): void } | undefined;
  onWrite: LocalRegistry["onWrite"];
  private readonly entries = new Map<string, StoredEntry>();
  private place: Replica | undefined;
  private unfinished: (() => void) | undefined;

  constructor(
    private readonly stage: Stage,
    readonly directory: string,
    private readonly delayMs: () => number,
  ) {}

  has(plainKey: string): boolean {
    return this.entries.has(plainKey);
  }

  isEmpty(): boolean {
    return this.entries.size === 0;
  }

  replica(): Replica | undefined {
    return this.place;
  }

  records(): [string, StoredRecord][] {
    return this.inKeyOrder().map(([key, value]) => [
      key.toString("latin1"),
      decodeValue(StoredRecord, key, value),
    ]);
  }

  recordCount(): number {
    return this.entries.size;
  }

  async withView<T>(use: (entries: Iterable<StoredEntry>) => T | Promise<T>): Promise<T> {
    return use(this.inKeyOrder());
  }

  commit(writes: readonly Write[]): Promise<void> {
    return this.write([...unpackBatch(packWrites(writes))], undefined, this.user?.onCommitted);
  }

  write(entries: readonly Entry[], replica: Replica | undefined, onDurable?: () => void): Promise<void> {
    return new Promise((resolve) => {
      this.unfinished = () => {
        this.unfinished = undefined;
        this.fill(entries);
        this.place = replica;
        void this.onWrite?.(entries);
        onDurable?.();
      };
      this.user?.process.after(this.delayMs(), () => {
        this.unfinished?.();
        resolve();
      });
    });
  }

  fill(entries: Iterable<Entry>): void {
    for (const [key, value] of entries) {
      if (value) this.entries.set(key.toString("latin1"), [key, value]);
      else this.entries.delete(key.toString("latin1"));
    }
  }

  /** A write that was under way is whole or is not there. */
  userDied(): void {
    if (this.stage.random.percent(50)) this.unfinished?.();
    this.unfinished = this.user = undefined;
  }

  sizeBytes(): number {
    return 0;
  }

  async close(): Promise<void> {}

  private inKeyOrder(): StoredEntry[] {
    return [...this.entries.keys()].sort().flatMap((key) => [this.entries.get(key) as StoredEntry]);
  }
}
