/** What event streams have yet to write. Streams that are sent the same record share it, under one budget. */

export const MAX_QUEUED_BYTES = 256 * 1024 * 1024;

/** What it costs to keep a record beyond its bytes, and to keep it in one more queue. */
const RECORD_BYTES = 200;
const ENTRY_BYTES = 16;

/** The longest that queues are written out before the master attends to anything else. */
const SLICE_MS = 10;

export class SharedRecord {
  holders = 0;

  constructor(readonly bytes: Uint8Array) {}
}

export class StreamQueue {
  /** How far its reader is behind. */
  bytes = 0;
  private newest: SharedRecord[] = [];
  private oldestLast: SharedRecord[] = [];

  /** @param onOverflow All queues together are over the budget, and this is the longest. It has been emptied. */
  constructor(
    private readonly all: StreamQueues,
    readonly onOverflow: () => void,
  ) {}

  push(record: SharedRecord): void {
    this.newest.push(record);
    this.bytes += record.bytes.length;
    this.all.hold(this, record);
  }

  shift(): SharedRecord | undefined {
    if (this.oldestLast.length === 0) [this.oldestLast, this.newest] = [this.newest.reverse(), []];
    const record = this.oldestLast.pop();
    if (!record) return undefined;
    this.bytes -= record.bytes.length;
    this.all.letGo(this, record);
    return record;
  }

  clear(): void {
    while (this.shift());
  }
}

export class StreamQueues {
  private bytes = 0;
  private readonly inUse = new Set<StreamQueue>();
  private sliceEndMs: number | undefined;
  private readonly waiting: (() => void)[] = [];

  constructor(private readonly maxBytes = MAX_QUEUED_BYTES) {}

  hold(queue: StreamQueue, record: SharedRecord): void {
    this.inUse.add(queue);
    this.bytes += ENTRY_BYTES + (record.holders++ === 0 ? RECORD_BYTES + record.bytes.length : 0);
    while (this.bytes > this.maxBytes) {
      const longest = [...this.inUse].reduce((a, b) => (b.bytes > a.bytes ? b : a));
      longest.clear();
      longest.onOverflow();
    }
  }

  letGo(queue: StreamQueue, record: SharedRecord): void {
    if (queue.bytes === 0) this.inUse.delete(queue);
    this.bytes -= ENTRY_BYTES + (--record.holders === 0 ? RECORD_BYTES + record.bytes.length : 0);
  }

  /** Writes now, unless this round of the event loop has had its slice of that. */
  inSlice(write: () => void): void {
    if (this.sliceEndMs === undefined) {
      this.sliceEndMs = performance.now() + SLICE_MS;
      setImmediate(() => {
        this.sliceEndMs = undefined;
        for (const next of this.waiting.splice(0)) this.inSlice(next);
      });
    }
    if (performance.now() < this.sliceEndMs) write();
    else this.waiting.push(write);
  }
}

export const OVERFLOWED = `it was the furthest behind when ${MAX_QUEUED_BYTES / 2 ** 20} MiB of events were unread`;
