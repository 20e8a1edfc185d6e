import type { Write } from "../../cluster/index.js";
import { unpackBatch } from "../batch.js";
import type { LocalRegistry, Registry } from "../registry.js";
import { commitFor, snapshotFor } from "./contents.js";
import { damaged, Follower } from "./follower.js";
import type { Fence, Position, SharedLog, Snapshot } from "./shared-log.js";

/** When the log since the last snapshot is long enough for another. */
export interface CompactionLimits {
  /** It is also allowed the snapshot's own size, so that a snapshot never costs more than the log it replaces. */
  readonly bytes: number;
  /** Each commit is a node, and ZooKeeper's tools cannot list a folder of very many. */
  readonly commits: number;
}

const COMPACTION_LIMITS: CompactionLimits = { bytes: 8 * 1024 * 1024, commits: 10_000 };

/** The leader's registry. A commit is in ZooKeeper, and then on this master's disk, before it counts as made. */
export class ReplicatedRegistry implements Registry {
  private compaction: Promise<void> | undefined;
  private compactionFailure: unknown;

  /** Shuts out earlier leaders, and then copies all that they committed. */
  static async takeOver(
    local: LocalRegistry,
    shared: SharedLog,
    candidateNode: string,
    limits = COMPACTION_LIMITS,
    conditions: Fence = [],
  ): Promise<ReplicatedRegistry> {
    const follower = new Follower(local, shared);
    await follower.join(true);
    const fence = await shared.fence(candidateNode, conditions);
    const head = await follower.catchUp();
    if (shared.root !== shared.home) {
      const id = local.replica()?.clusterId ?? "";
      await local.withView((entries) => shared.moveHome(fence, id, head, snapshotFor(shared, entries)));
      await shared.clusterId();
      if (shared.root !== shared.home) throw damaged(shared, `${shared.home} holds a part of another`);
      return ReplicatedRegistry.takeOver(local, shared, candidateNode, limits, conditions);
    }
    await shared.clearFormerRoot();
    const registry = new ReplicatedRegistry(local, shared, fence, limits, head, await shared.snapshot());
    if (!shared.isPublic) await shared.restrictAccess(candidateNode);
    // A leader with credentials wrote secrets here.
    else if (!head.isPublic) await registry.takeSnapshot(head.index);
    return registry;
  }

  private constructor(
    private readonly local: LocalRegistry,
    private readonly shared: SharedLog,
    private readonly fence: Fence,
    private readonly limits: CompactionLimits,
    private head: Position,
    private snapshot: Snapshot,
  ) {}

  sizeBytes(): number {
    return this.local.sizeBytes();
  }

  async commit(writes: readonly Write[]): Promise<void> {
    if (this.compactionFailure) throw this.compactionFailure;
    const batch = commitFor(this.shared, writes);
    this.head = await this.shared.append(this.fence, this.head, batch);
    await this.local.write([...unpackBatch(batch)], {
      clusterId: this.local.replica()?.clusterId ?? "",
      index: this.head.index,
      commitId: this.head.commitId,
    });

    // The log may not outrun compaction for ever.
    if (this.backlog() > 2) await this.compaction;
    if (this.backlog() > 1) this.compaction ??= this.compact();
  }

  /** Waits for a compaction that is under way, which ends at once if the session has. */
  async close(): Promise<void> {
    await this.compaction;
  }

  /** The log since the snapshot, as a multiple of its limit. */
  private backlog(): number {
    const { head, snapshot, limits } = this;
    const byBytes = (head.bytes - snapshot.bytes) / Math.max(limits.bytes, snapshot.size);
    return Math.max(byBytes, (head.index - snapshot.index) / limits.commits);
  }

  private async compact(): Promise<void> {
    try {
      // One stretch of the log is kept behind the snapshot, or every standby would have to copy each snapshot.
      await this.takeSnapshot(this.snapshot.index);
    } catch (error) {
      this.compactionFailure = error;
    }
    this.compaction = undefined;
  }

  /** Begins between two commits, so that the view it takes is of `head`. Commits go on meanwhile. */
  private async takeSnapshot(lastUnwantedIndex: number): Promise<void> {
    const { shared, fence, head } = this;
    this.snapshot = await this.local.withView((entries) =>
      shared.replaceSnapshot(fence, head, snapshotFor(shared, entries)),
    );
    await shared.sweep(fence, lastUnwantedIndex, this.snapshot);
  }
}
