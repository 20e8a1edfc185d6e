import { randomUUID } from "node:crypto";
import { FatalError } from "../../system/errors.js";
import { DeposedError } from "../../zookeeper/election.js";
import { type Entry, unpackBatch } from "../batch.js";
import type { LocalRegistry, Replica } from "../registry.js";
import { snapshotFor } from "./contents.js";
import { CompactedError, type Position, type SharedLog } from "./shared-log.js";

/** Fetched together, and applied in one local commit. */
const COMMITS_PER_ROUND = 256;

/** Keeps a master's own registry a copy of the one in ZooKeeper. */
export class Follower {
  private clusterId: string | undefined;

  constructor(
    private readonly local: LocalRegistry,
    private readonly shared: SharedLog,
  ) {}

  /**
   * Makes sure that this master's data belongs to the cluster in ZooKeeper, and founds one on it if there is none.
   * A master with no data founds one only as leader, so that it does not get ahead of one that has data.
   * Returns whether there is a cluster.
   */
  async join(isLeader: boolean): Promise<boolean> {
    if (this.clusterId !== undefined) return true;
    await this.shared.session.barrier();
    let id = await this.shared.clusterId();
    const replica = this.local.replica();
    // The next session begins with a roll call.
    if (id === undefined && replica && !replica.isFounding)
      throw new DeposedError("ZooKeeper has lost the registry");
    if (id === undefined && (isLeader || !this.local.isEmpty())) id = await this.found(replica);
    if (id === undefined) return false;

    const own = this.local.replica();
    if (own?.clusterId !== id && (!this.local.isEmpty() || (own && !own.isFounding))) {
      throw this.refusal("holds the data of another cluster", EMPTY_IT);
    }
    if (own?.clusterId === id && own.isFounding) await this.local.write([], { clusterId: id, index: 0 });
    this.clusterId = id;
    return true;
  }

  /** Copies every commit that ZooKeeper had when this was called. Call `join` first. */
  async catchUp(): Promise<Position> {
    const head = await this.shared.head();
    if ((this.appliedIndex() ?? 0) > head.index) {
      throw this.refusal("is ahead of ZooKeeper, which must have lost data", RESEED);
    }
    if (this.appliedIndex() === head.index) this.requireLastCommit(head.commitId);
    for (
      let index = this.appliedIndex();
      index === undefined || index < head.index;
      index = this.appliedIndex()
    ) {
      const { name } = await this.shared.snapshot();
      try {
        if (index === undefined) await this.copySnapshot();
        else await this.copyCommits(index, Math.min(head.index, index + COMMITS_PER_ROUND));
      } catch (error) {
        // Losing a race with compaction is ordinary. Missing nodes without one are damage.
        if (!(error instanceof CompactedError)) throw error;
        if (name === (await this.shared.snapshot()).name) throw damaged(this.shared, error.message);
      }
    }
    return head;
  }

  private appliedIndex(): number | undefined {
    const replica = this.local.replica();
    return replica?.clusterId === this.clusterId ? replica?.index : undefined;
  }

  private requireLastCommit(id: string | undefined): void {
    if (this.local.replica()?.commitId === id) return;
    throw this.refusal("has commits that ZooKeeper has lost, and the cluster has gone on without", EMPTY_IT);
  }

  private async found(earlier: Replica | undefined): Promise<string> {
    // Noted first: after a crash, this data must be known for the origin of the cluster in ZooKeeper.
    const replica = { clusterId: earlier?.clusterId ?? randomUUID(), index: 0, isFounding: true };
    await this.local.write([], replica);
    await this.local.withView((entries) =>
      this.shared.found(replica.clusterId, replica, snapshotFor(this.shared, entries)),
    );
    const id = await this.shared.clusterId();
    if (id === undefined) throw damaged(this.shared, "only a part of it is left");
    return id;
  }

  private async copyCommits(after: number, last: number): Promise<void> {
    const indexes = Array.from({ length: last - after }, (_, offset) => after + 1 + offset);
    try {
      const commits = await Promise.all(indexes.map((index) => this.shared.readCommit(index)));
      this.requireLastCommit(commits[0]?.after);
      const entries = commits.flatMap(({ batch }) => [...unpackBatch(batch)]);
      await this.apply(entries, { index: last, commitId: commits.at(-1)?.id });
    } catch (error) {
      if (!(error instanceof CompactedError) || (await this.shared.snapshot()).index <= after) throw error;
      await this.copySnapshot();
    }
  }

  private async copySnapshot(): Promise<void> {
    const snapshot = await this.shared.snapshot();
    const contents = await this.shared.readParts(snapshot);
    const deletes = await this.local.withView((entries) =>
      Array.from(entries, ([key]): Entry => [key, undefined]),
    );
    await this.apply([...deletes, ...unpackBatch(contents)], snapshot);
  }

  private apply(entries: readonly Entry[], { index, commitId }: Omit<Position, "bytes">): Promise<void> {
    return this.local.write(entries, { clusterId: this.clusterId ?? "", index, commitId });
  }

  private refusal(problem: string, cure: string): FatalError {
    return new FatalError(
      `The registry in ${this.local.directory} ${problem} (${this.shared.location}). ${cure}`,
    );
  }
}

export function damaged({ location }: SharedLog, how: string): FatalError {
  return new FatalError(`The registry at ${location} is damaged: ${how}. ${RESEED}`);
}

/** Without --zk, a copy of a cluster's registry would act beside that cluster's leader, and part ways with it. */
export async function requireSingle(local: LocalRegistry): Promise<void> {
  const replica = local.replica();
  if (replica?.isFounding) await local.write([], undefined);
  else if (replica) {
    throw new FatalError(
      `The registry in ${local.directory} is a copy of one in ZooKeeper. Give --zk, or make it a single master's ` +
        "with `holdfast registry backup` and `restore`.",
    );
  }
}

const EMPTY_IT = "Check --zk. To join that cluster, move this registry aside: the two are never merged.";
const RESEED = "Check --zk. If it is right, stop every master, delete that node, and start them again.";
