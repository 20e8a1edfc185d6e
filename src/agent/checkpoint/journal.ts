import { closeSync, openSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { batches } from "../../collections/iterables.js";
import { syncToDisk } from "../../system/disk.js";
import { type FatalError, fatal } from "../../system/errors.js";

export const DRAFT_SUFFIX = ".draft";

/** Enough to keep the thread pool busy, and far below any limit on open files. */
const MAX_PARALLEL_WRITES = 16;

/** Gives a file's content when it is written, so that many changes in one turn cost one encoding. */
type Content = () => Uint8Array;

/**
 * Replaces the files of one directory atomically and durably, a batch at a time, and holds back effects
 * until the changes behind them are on disk. After a failed write nothing more is written.
 */
export class Journal {
  private changes = new Map<string, Content | undefined>();
  private effects: ((isDurable: boolean) => void)[] = [];
  private flushing: Promise<void> | undefined;
  private isWritable = true;
  /** Shows a later agent that this one still runs, even when the directory and its lock have been removed. */
  private readonly directoryFd: number;

  constructor(
    private readonly directory: string,
    private readonly onFailure: (error: FatalError) => void,
  ) {
    this.directoryFd = openSync(directory, "r");
  }

  /** Without content, deletes the file. */
  put(name: string, content: Content | undefined): void {
    this.changes.set(name, content);
    this.flushing ??= this.flush();
  }

  /** Runs `effect` once this turn's changes and all earlier ones are durable, or never will be. Keeps order. */
  afterWrites(effect: (isDurable: boolean) => void): void {
    this.effects.push(effect);
    this.flushing ??= this.flush();
  }

  /** `afterWrites` as a promise. */
  durable(): Promise<boolean> {
    return new Promise((resolve) => this.afterWrites(resolve));
  }

  async close(): Promise<void> {
    await this.flushing;
    this.isWritable = false;
    closeSync(this.directoryFd);
  }

  private async flush(): Promise<void> {
    do {
      await nextTurn();
      const { changes, effects } = this;
      this.changes = new Map();
      this.effects = [];
      if (this.isWritable && changes.size > 0) await this.commit(changes);
      for (const effect of effects) effect(this.isWritable);
    } while (this.changes.size > 0 || this.effects.length > 0);
    this.flushing = undefined;
  }

  private async commit(changes: ReadonlyMap<string, Content | undefined>): Promise<void> {
    try {
      const files = [...changes].map(([name, content]) => [join(this.directory, name), content?.()] as const);
      for (const some of batches(files, MAX_PARALLEL_WRITES)) {
        await Promise.all(
          some.map(([path, bytes]) => (bytes ? replaceFile(path, bytes) : rm(path, { force: true }))),
        );
      }
      await syncToDisk(this.directory);
    } catch (error) {
      this.isWritable = false;
      this.onFailure(fatal(`Cannot write a checkpoint in ${this.directory}`, error));
    }
  }
}

async function replaceFile(path: string, bytes: Uint8Array): Promise<void> {
  const draft = await open(path + DRAFT_SUFFIX, "w", 0o600);
  try {
    await draft.writeFile(bytes);
    await draft.datasync();
  } finally {
    await draft.close();
  }
  await rename(path + DRAFT_SUFFIX, path);
}
