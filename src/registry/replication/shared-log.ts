/**
 * The registry as ZooKeeper holds it: a snapshot, and a log of the commits since.
 *
 *   cluster    its id, and the format    epoch      its version fences leaders
 *   head       the newest commit         snapshot   which commit the snapshot is of, and its parts
 *   log/INDEX  a commit                  parts/     the pieces of snapshots and of large commits
 *   term-ID    ends with the session of the leader that made it
 *   copies/    the masters that are there, for the roll call. Its own data is when a Mesos leader was last imported
 */

import { randomBytes } from "node:crypto";
import { posix } from "node:path";
import { promisify } from "node:util";
import { deflate, inflate } from "node:zlib";
import { batches } from "../../collections/iterables.js";
import { formatZooKeeperAddress, type ZooKeeperAddress } from "../../zookeeper/address.js";
import { requireCandidate } from "../../zookeeper/election.js";
import * as zk from "../../zookeeper/requests.js";
import { ensurePath, type Session } from "../../zookeeper/session.js";
import { FORMAT_VERSION, newerFormat } from "../format.js";

/** Before compression. A request must stay under ZooKeeper's 1 MB even if that gains nothing. */
export const PART_BYTES = 512 * 1024;
/** How many nodes are changed together. A heartbeat waits behind no more than these. */
const NODES_PER_BATCH = 500;

/** A point in the log. `bytes` counts all commits up to it, before compression. */
export interface Position {
  readonly index: number;
  readonly bytes: number;
  /** Random, since a ZooKeeper that has lost commits gives their indexes out again. Index 0 has none. */
  readonly commitId?: string;
  /** Whether all that ZooKeeper holds, up to here, is without secrets. */
  readonly isPublic?: boolean;
}

export interface Commit {
  readonly id: string | undefined;
  /** The id of the one before it. */
  readonly after: string | undefined;
  readonly batch: Buffer;
}

/** Where the pieces of something large are: `parts/NAME-0` and on. */
interface Parts {
  readonly name: string;
  readonly count: number;
}

export interface Snapshot extends Position, Parts {
  /** Its size before compression. */
  readonly size: number;
}

/** Conditions that only the current leader meets. Each write carries them. */
export type Fence = readonly zk.Request<unknown>[];

export type Compression = Record<"compress" | "decompress", (data: Buffer) => Promise<Buffer>>;

const ZLIB: Compression = {
  compress: (data) => promisify(deflate)(data, { level: 1 }),
  decompress: (data) => promisify(inflate)(data, { maxOutputLength: PART_BYTES }),
};

/** Something was compacted away while it was being read. */
export class CompactedError extends Error {}

/** Releases that know only the former place refuse this format, and so never found a second cluster there. */
const MOVED = { format: 2, moved: true };

export class SharedLog {
  /**
   * A shared ZooKeeper may allow nothing outside the election's path. Clients take any node in that for a master, but for
   * `log_replicas`, in which Mesos's masters skip a name that does not end in a number.
   */
  readonly home: string;
  /** Where the cluster was last found. It is `home`, unless it has yet to be moved there. */
  root: string;
  readonly access: zk.Access;
  private readonly formerRoot: string;

  constructor(
    readonly session: Pick<Session, "send" | "barrier" | "owns">,
    readonly address: ZooKeeperAddress,
    private readonly compression = ZLIB,
  ) {
    this.home = this.root = `${address.path}/log_replicas/holdfast`;
    this.formerRoot = `${address.path}.holdfast`;
    this.access = address.credentials ? "creatorOnly" : "open";
  }

  /** For messages. */
  get location(): string {
    return formatZooKeeperAddress({ ...this.address, path: this.root });
  }

  /** Whether anyone who reaches ZooKeeper can read it. The caller must then give it no secrets. */
  get isPublic(): boolean {
    return this.access === "open";
  }

  /** Undefined until some master has founded the cluster. */
  async clusterId(): Promise<string | undefined> {
    // It may move between the first two looks.
    for (const root of [this.home, this.formerRoot, this.home]) {
      const data = await this.session.send(zk.getData(`${root}/cluster`)).catch(zk.tolerate("no such node"));
      const cluster: { id: string; format: number; moved?: true } | undefined =
        data && JSON.parse(String(data));
      if (!cluster || cluster.moved) continue;
      this.root = root;
      if (cluster.format > FORMAT_VERSION)
        throw newerFormat(`The registry at ${this.location}`, cluster.format);
      return cluster.id;
    }
    this.root = this.home;
    return undefined;
  }

  head(): Promise<Position> {
    return this.read("head");
  }

  snapshot(): Promise<Snapshot> {
    return this.read("snapshot");
  }

  /** Makes a folder in `home`, and those above it, where they are missing. */
  async ensureFolder(name: string): Promise<string> {
    await ensurePath(this.session, posix.dirname(this.home), this.isPublic ? "open" : "readable");
    await ensurePath(this.session, `${this.home}/${name}`, this.access);
    return `${this.home}/${name}`;
  }

  /**
   * Founds the cluster on these records, unless another master gets there first.
   * @param alongside Is done in the same transaction.
   */
  async found(
    id: string,
    { index, commitId }: Omit<Position, "bytes">,
    contents: Iterable<Buffer>,
    alongside: Fence = [],
  ): Promise<void> {
    this.root = this.home;
    for (const folder of ["log", "parts"]) await this.ensureFolder(folder);
    // Commits that are left of an earlier cluster would pass for this one's.
    if ((await this.session.send(zk.getChildren(this.path("log")))).length > 0) return;
    const start = { index, commitId, bytes: 0, isPublic: this.isPublic };
    const snapshot = await this.upload([], start, contents);
    const nodes = Object.entries({
      cluster: { id, format: FORMAT_VERSION },
      epoch: {},
      head: start,
      snapshot,
    });
    await this.createOnce(
      alongside,
      ...nodes.map(([name, value]) => this.creation(name, JSON.stringify(value))),
    );
  }

  /** For a leader that has found the cluster in its former place. It must then take over again. */
  async moveHome(fence: Fence, id: string, head: Position, contents: Iterable<Buffer>): Promise<void> {
    const departure = [
      zk.setData(this.path("cluster"), JSON.stringify({ id, ...MOVED })),
      ...["epoch", "head", "snapshot"].map((name) => zk.remove(this.path(name))),
    ];
    await this.found(id, head, contents, [...fence, ...departure]);
  }

  /** Each leader does this, since the one that moved the cluster may have stopped half way. */
  async clearFormerRoot(): Promise<void> {
    for (const folder of ["log", "parts"].map((name) => `${this.formerRoot}/${name}`)) {
      const names = await this.session.send(zk.getChildren(folder)).catch(zk.tolerate("no such node"));
      const nodes = names ? [...names.map((name) => `${folder}/${name}`), folder] : [];
      for (const some of batches(nodes, NODES_PER_BATCH))
        await this.session.send(zk.multi(some.map(zk.remove))).catch(zk.tolerate("no such node"));
    }
  }

  /** Shuts out every earlier leader. All that they wrote is then visible to this session. */
  async fence(candidateNode: string, also: Fence = []): Promise<Fence> {
    const { session } = this;
    const [epoch, term] = [this.path("epoch"), this.path(`term-${randomId()}`)];
    // A cluster that is founded again repeats its candidates' names and its epochs, but never this name.
    await this.createOnce([], zk.create(term, "", this.access, zk.EPHEMERAL));
    const conditions = [zk.check(candidateNode), zk.check(term), ...also];
    for (;;) {
      // A transaction cannot check whose a node is. But a master that gets the name after this look at it raises the
      // epoch before it acts, and then `version` is out of date.
      const { version } = await session.send(zk.getStat(epoch));
      await requireCandidate(session, candidateNode);
      const raising = zk.multi([...conditions, zk.setData(epoch, "{}", version)]);
      const results = await session.send(raising).catch(zk.tolerate("wrong version"));
      if (results) return [...conditions, zk.check(epoch, results.at(-1) as number)];
    }
  }

  /** Leaves every node to this session's credentials alone, if it was made under others or under none. */
  async restrictAccess(candidateNode: string): Promise<void> {
    const { session, root } = this;
    const first = this.path("epoch");
    const ownersOf = async (node: string) => (await session.send(zk.getOwners(node))).join();
    const [own, ...ends] = await Promise.all([candidateNode, first, root].map(ownersOf));
    // These two are changed first and last, so they agree only if no leader has stopped half way.
    const isDone = ends.every((owners) => owners === own);
    for (const node of [this.address.path, posix.dirname(root)]) {
      // A shared ZooKeeper's administrator may have given the election an ACL of their own, and kept the right to change it.
      const share = async () => {
        if (!isDone || (await ownersOf(node)).includes("world:anyone"))
          await session.send(zk.setAccess(node, "readable"));
      };
      await share().catch(zk.tolerate("permission denied"));
    }
    if (isDone) return;
    const restrict = (node: string) => session.send(zk.setAccess(node, this.access));
    await restrict(first);
    await restrict(await this.ensureFolder("copies"));
    await Promise.all(["cluster", "head", "snapshot"].map((name) => restrict(this.path(name))));
    for (const folder of [this.path("log"), this.path("parts")]) {
      await restrict(folder);
      const names = await session.send(zk.getChildren(folder));
      for (const some of batches(names, NODES_PER_BATCH))
        await Promise.all(some.map((name) => restrict(`${folder}/${name}`)));
    }
    await restrict(root);
  }

  /** Nothing of a commit can be read until its last request, which is atomic, has succeeded. */
  async append(fence: Fence, after: Position, batch: Buffer): Promise<Position> {
    const { isPublic } = this;
    const head = {
      index: after.index + 1,
      bytes: after.bytes + batch.length,
      commitId: randomId(),
      isPublic,
    };
    const earlier = batch.subarray(0, Math.floor((batch.length - 1) / PART_BYTES) * PART_BYTES);
    const parts =
      earlier.length > 0 ? await this.putParts(fence, `commit-${head.index}`, [earlier]) : undefined;
    const entry = [
      Buffer.from(`${JSON.stringify({ id: head.commitId, after: after.commitId, ...parts })}\n`),
      await this.compression.compress(batch.subarray(earlier.length)),
    ];
    const advance = zk.setData(this.path("head"), JSON.stringify(head));
    await this.createOnce(fence, this.creation(`log/${head.index}`, Buffer.concat(entry)), advance);
    return head;
  }

  async readCommit(index: number): Promise<Commit> {
    const entry = await this.readCompactable(`log/${index}`);
    const newline = entry.indexOf("\n");
    const header = JSON.parse(entry.toString("latin1", 0, newline)) as Omit<Commit, "batch"> & Partial<Parts>;
    const last = await this.compression.decompress(entry.subarray(newline + 1));
    const batch = header.count ? Buffer.concat([await this.readParts(header as Parts), last]) : last;
    return { id: header.id, after: header.after, batch };
  }

  async readParts({ name, count }: Parts): Promise<Buffer> {
    const pieces: Buffer[] = [];
    for (let part = 0; part < count; part++) {
      pieces.push(await this.compression.decompress(await this.readCompactable(`parts/${name}-${part}`)));
    }
    return Buffer.concat(pieces);
  }

  async replaceSnapshot(fence: Fence, at: Position, contents: Iterable<Buffer>): Promise<Snapshot> {
    const snapshot = await this.upload(fence, at, contents);
    await this.session.send(
      zk.multi([...fence, zk.setData(this.path("snapshot"), JSON.stringify(snapshot))]),
    );
    return snapshot;
  }

  /** Deletes commits up to `index`, and every snapshot, whole or not, but `current`. */
  async sweep(fence: Fence, index: number, current: Snapshot): Promise<void> {
    const commits = await this.session.send(zk.getChildren(this.path("log")));
    const parts = await this.session.send(zk.getChildren(this.path("parts")));
    const isStale = (name: string) => {
      const [kind, partIndex] = name.split("-");
      return kind === "commit" ? Number(partIndex) <= index : !name.startsWith(`${current.name}-`);
    };
    const stale = [
      ...commits.filter((name) => Number(name) <= index).map((name) => `log/${name}`),
      ...parts.filter(isStale).map((name) => `parts/${name}`),
    ];
    for (const some of batches(stale, NODES_PER_BATCH)) {
      const deletes = some.map((name) => zk.remove(this.path(name)));
      // A repeat finds them gone. If it is the fence that is gone, the next commit finds that out.
      await this.session.send(zk.multi([...fence, ...deletes])).catch(zk.tolerate("no such node"));
    }
  }

  private async upload(fence: Fence, at: Position, contents: Iterable<Buffer>): Promise<Snapshot> {
    return { ...at, ...(await this.putParts(fence, `snapshot-${at.index}`, contents)) };
  }

  private async putParts(
    fence: Fence,
    label: string,
    contents: Iterable<Buffer>,
  ): Promise<Parts & { size: number }> {
    // So that what a failed leader left of the same commit is never mistaken for this.
    const name = `${label}-${randomId()}`;
    let count = 0;
    let size = 0;
    for (const piece of contents) {
      size += piece.length;
      // Together, because a commit is large when the master is busy, and each round trip is then slow.
      const uploads = Array.from({ length: Math.ceil(piece.length / PART_BYTES) }, async (_, part) => {
        const node = `parts/${name}-${count + part}`;
        const data = await this.compression.compress(
          piece.subarray(part * PART_BYTES, (part + 1) * PART_BYTES),
        );
        await this.createOnce(fence, this.creation(node, data));
      });
      count += uploads.length;
      await Promise.all(uploads);
    }
    return { name, count, size };
  }

  /** Behind the fence only this master writes, so a node that exists is from the same request, sent twice. */
  private async createOnce(fence: Fence, ...steps: zk.Request<unknown>[]): Promise<void> {
    await this.session.send(zk.multi([...fence, ...steps])).catch(zk.tolerate("the node exists"));
  }

  private creation(name: string, data: string | Buffer): zk.Request<string> {
    return zk.create(this.path(name), data, this.access);
  }

  private async read<T>(name: string): Promise<T> {
    return JSON.parse((await this.session.send(zk.getData(this.path(name)))).toString()) as T;
  }

  private async readCompactable(name: string): Promise<Buffer> {
    const data = await this.session.send(zk.getData(this.path(name))).catch(zk.tolerate("no such node"));
    if (!data) throw new CompactedError(`${name} is missing`);
    return data;
  }

  private path(name: string): string {
    return `${this.root}/${name}`;
  }
}

const randomId = (): string => randomBytes(8).toString("hex");
