import type { Write } from "../../src/cluster/effects.js";
import type { Recovery } from "../../src/cluster/recovery.js";
import type { Pacer } from "../../src/master/operator/output/pacer.js";
import { followWrites } from "../../src/master/recovering.js";
import { unpackBatch } from "../../src/registry/batch.js";
import { packWrites } from "../../src/registry/format.js";
import type { Registry } from "../../src/registry/registry.js";
import { Follower } from "../../src/registry/replication/follower.js";
import { ReplicatedRegistry } from "../../src/registry/replication/replicated-registry.js";
import { type Compression, SharedLog } from "../../src/registry/replication/shared-log.js";
import type { StoredRecord } from "../../src/wire/generated/registry.js";
import type { Stage } from "../stage.js";
import { ModelDisk } from "./disk.js";
import { Process } from "./process.js";
import { ELECTION_PATH, ModelZooKeeper } from "./zookeeper.js";

/** Without credentials, ZooKeeper is given no secrets. */
export type Layout = "one disk" | "ZooKeeper" | "ZooKeeper without credentials";

/** So small that a run compacts often, and that a standby falls behind a snapshot. */
const COMPACTION = { bytes: 20_000, commits: 8 };

/** zlib answers from other threads, at times that no seed decides. */
const UNCOMPRESSED: Compression = { compress: async (data) => data, decompress: async (data) => data };

/** The real pacer goes by the machine's clock. */
const AT_ONCE: Pick<Pacer, "each"> = {
  async each(items, visit) {
    for (const item of items) void visit(item);
  },
};

/** Where a cluster's registry is: on the master's disk, or in ZooKeeper and on the disks of two masters. */
export class Storage {
  /** While it is set, a commit takes seconds. */
  isSlow = false;
  private readonly disks: readonly [ModelDisk, ModelDisk];
  private readonly zooKeeper: ModelZooKeeper;
  private leader: ModelDisk | undefined;
  private standby: Process | undefined;
  private standbysRecovery: Recovery | undefined;

  /** @param restored What `holdfast registry restore` has put on the first disk. */
  constructor(
    private readonly stage: Stage,
    private readonly layout: Layout,
    private readonly newRecovery: () => Recovery,
    restored: readonly Write[] = [],
  ) {
    const delayMs = () => {
      if (stage.isHealed) return stage.random.between(1, 5);
      return this.isSlow ? stage.random.between(300, 3000) : stage.random.delay(10, 700);
    };
    this.disks = [new ModelDisk(stage, "first", delayMs), new ModelDisk(stage, "second", delayMs)];
    this.disks[0].fill(unpackBatch(packWrites(restored)));
    this.zooKeeper = new ModelZooKeeper(stage, delayMs);
  }

  /** As the last leader has them. */
  records(): StoredRecord[] {
    return (this.leader?.records() ?? []).map(([, record]) => record);
  }

  /** @param onCommitted Called when a commit can no longer be lost, which may be after the process has died. */
  async open(process: Process, onCommitted: () => void): Promise<{ registry: Registry; recovery: Recovery }> {
    const isOwnTurn = this.layout === "one disk" || !this.leader || this.stage.random.percent(30);
    const [first, second] = this.disks;
    const last = this.leader ?? first;
    const disk = isOwnTurn ? last : last === first ? second : first;
    if (!isOwnTurn) this.stage.reach.count("standby took over");
    this.leader = disk;
    disk.user = { process, onCommitted };
    const recovery = (isOwnTurn ? undefined : this.standbysRecovery) ?? this.follow(disk);
    this.standbysRecovery = undefined;
    if (this.layout === "one disk") {
      disk.onWrite = undefined;
      return { registry: disk, recovery };
    }

    const log = this.logFor(process, (path) => path.includes("/log/") && onCommitted());
    const registry = await ReplicatedRegistry.takeOver(disk, log, this.zooKeeper.elect(), COMPACTION);
    disk.onWrite = undefined;
    this.stage.watch(this.standBy(disk === first ? second : first));
    return { registry, recovery };
  }

  leaderDied(): void {
    if (this.standby) this.standby.isAlive = false;
    for (const disk of this.disks) disk.userDied();
  }

  private async standBy(disk: ModelDisk): Promise<void> {
    const process = new Process(this.stage);
    this.standby = process;
    disk.user = { process, onCommitted: () => {} };
    this.standbysRecovery = this.follow(disk);
    const follower = new Follower(
      disk,
      this.logFor(process, () => {}),
    );
    while (!this.stage.isHealed) {
      if (await follower.join(false)) await follower.catchUp();
      await new Promise<void>((resolve) => process.after(this.stage.random.delay(2000, 15_000), resolve));
    }
  }

  private follow(disk: ModelDisk): Recovery {
    const recovery = this.newRecovery();
    for (const [key, record] of disk.records()) recovery.take(key, record);
    followWrites(recovery, disk, AT_ONCE);
    return recovery;
  }

  private logFor(process: Process, onCreated: (path: string) => void): SharedLog {
    const credentials = this.layout === "ZooKeeper" ? "master:secret" : undefined;
    const address = { servers: [], path: ELECTION_PATH, credentials };
    return new SharedLog(this.zooKeeper.connect(process, onCreated), address, UNCOMPRESSED);
  }
}
