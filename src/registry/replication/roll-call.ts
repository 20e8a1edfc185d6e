/**
 * When ZooKeeper has lost the registry, the masters found it again on the newest of their copies. A leader has each
 * commit on its disk before it acts on it, so that copy lacks nothing, provided that every master is there to be asked.
 * So each master keeps a list of the others.
 */

import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { RESTORATION, writeOf } from "../../cluster/index.js";
import { replaceFile } from "../../system/disk.js";
import { errorCode, FatalError, fatal } from "../../system/errors.js";
import type { MasterInfo } from "../../wire/generated/mesos.js";
import { formatZooKeeperAddress } from "../../zookeeper/address.js";
import { DeposedError } from "../../zookeeper/election.js";
import * as zk from "../../zookeeper/requests.js";
import { unpackBatch } from "../batch.js";
import { packWrites } from "../format.js";
import type { LocalRegistry, Replica } from "../registry.js";
import { snapshotFor } from "./contents.js";
import { damaged } from "./follower.js";
import type { SharedLog } from "./shared-log.js";

/** A master that has not been seen for this long is taken to be retired. */
const RETIRED_AFTER_MS = 14 * 86_400_000;
/** Far more than a cluster has. Beyond it, those that were seen longest ago are forgotten. */
const MAX_MASTERS = 1000;
/** How often to look whether a lost registry can be founded again. */
export const RECOVERY_INTERVAL_MS = 200;
/** The node by which an operator says to wait for no other master. */
const GO_ON = "go-on";

/** What one master's disk knows. */
interface Roll {
  /** Of this copy, since a master's name and address can change. */
  readonly id: string;
  /** The election in which it last found its cluster. */
  readonly path?: string;
  /** When an operator last had the cluster go on without some copies. Their later commits count for nothing. */
  readonly reseededMs?: number;
  readonly masters: readonly { readonly id: string; readonly name: string; readonly seenMs: number }[];
}

/** What a master says of itself in `copies/`, as it was when its session began. */
export interface Copy extends Roll {
  readonly name: string;
  /** The id under which it stands for election. */
  readonly masterId: string;
  readonly replica?: Replica;
}

/** For an operator. Resolves, with the copy that was furthest on, once the cluster is founded again. */
export async function goOnWithoutAbsent(shared: SharedLog): Promise<Copy> {
  if ((await shared.clusterId()) !== undefined)
    throw new FatalError(`There is a registry at ${shared.location}, so nothing is to be founded again.`);
  let furthest: Copy | undefined;
  do {
    [furthest] = await readCopies(shared);
    if (!furthest)
      throw new FatalError("No master with a copy of the registry is running. Start those that you have.");
    const order = zk.create(`${shared.home}/copies/${GO_ON}`, "", shared.access, zk.EPHEMERAL);
    await shared.session.send(order).catch(zk.tolerate("the node exists"));
    await sleep(RECOVERY_INTERVAL_MS);
  } while ((await shared.clusterId()) === undefined);
  return furthest;
}

/** Those that have data, the furthest on first. */
async function readCopies(shared: SharedLog): Promise<Copy[]> {
  return (await readAll(shared)).filter(({ replica }) => replica && !replica.isFounding).sort(furthestFirst);
}

function furthestFirst(a: Copy, b: Copy): number {
  return (
    (b.reseededMs ?? 0) - (a.reseededMs ?? 0) ||
    (b.replica?.index ?? 0) - (a.replica?.index ?? 0) ||
    (a.id < b.id ? -1 : 1)
  );
}

async function readAll(shared: SharedLog): Promise<Copy[]> {
  const folder = `${shared.home}/copies`;
  const names = await shared.session.send(zk.getChildren(folder)).catch(zk.tolerate("no such node"));
  const nodes = (names ?? [])
    .filter((name) => name !== GO_ON)
    .map((name) => shared.session.send(zk.getData(`${folder}/${name}`)).catch(zk.tolerate("no such node")));
  return (await Promise.all(nodes)).flatMap((data) => (data ? JSON.parse(String(data)) : []));
}

export class RollCall {
  private constructor(
    private readonly local: LocalRegistry,
    private readonly shared: SharedLog,
    private roll: Roll,
    /** Its own node, which ends with its session. */
    readonly node: string,
  ) {}

  /** Says that this master is there, for as long as its session lasts. It must do so before it stands. */
  static async join(
    local: LocalRegistry,
    shared: SharedLog,
    { id: masterId, hostname, port }: MasterInfo,
  ): Promise<RollCall> {
    const stored = await readRoll(local);
    const roll = stored ?? { id: randomUUID(), masters: [] };
    if (!stored) await writeRoll(local, roll);
    const copy: Copy = { ...roll, name: `${hostname}:${port}`, masterId, replica: local.replica() };
    const node = await shared.session.send(
      zk.createMember(
        `${await shared.ensureFolder("copies")}/copy-`,
        JSON.stringify(copy),
        shared.isPublic ? "open" : "readable",
      ),
    );
    return new RollCall(local, shared, roll, node);
  }

  /** Whether no other master that is there has been there longer. */
  async isFirst(): Promise<boolean> {
    const [first] = (await this.shared.session.send(zk.getChildren(posix.dirname(this.node)))).sort();
    return first === posix.basename(this.node);
  }

  /** Whether a candidate keeps a copy. Until the registry has moved, one may do so without answering the roll call. */
  async hasCopy({ id }: MasterInfo): Promise<boolean> {
    const { shared } = this;
    return shared.root !== shared.home || (await readAll(shared)).some(({ masterId }) => masterId === id);
  }

  /** Notes which masters are there, and what they know. Call it only once this copy has caught up. */
  async note(): Promise<void> {
    const { local, shared } = this;
    // Until the registry has moved, releases that answer no roll call may have copies.
    if (shared.root !== shared.home) return;
    const nowMs = Date.now();
    const present = await readAll(shared);
    const own = present.find(({ id }) => id === this.roll.id);
    if (!own) throw new DeposedError("its node in copies/ has been deleted");
    const sightings = [
      ...present.map(({ id, name }) => ({ id, name, seenMs: nowMs })),
      ...[this.roll, ...present].flatMap(({ masters }) => masters),
    ].filter(({ seenMs }) => nowMs - seenMs < RETIRED_AFTER_MS);
    const newest = new Map(sightings.sort((a, b) => a.seenMs - b.seenMs).map((each) => [each.id, each]));
    const masters = [...newest.values()].sort((a, b) => b.seenMs - a.seenMs).slice(0, MAX_MASTERS);
    const reseededMs = Math.max(...[this.roll, ...present].map((each) => each.reseededMs ?? 0));
    this.roll = { id: this.roll.id, path: shared.address.path, reseededMs, masters };
    await writeRoll(local, this.roll);
    if (reseededMs > (own.reseededMs ?? 0))
      await shared.session.send(zk.setData(this.node, JSON.stringify({ ...own, reseededMs })));
  }

  /** Founds the cluster again if that falls to this master. Returns what it is waited for, if it is lost. */
  async recover(): Promise<string | undefined> {
    const { local, shared } = this;
    await shared.session.barrier();
    if ((await shared.clusterId()) !== undefined) return undefined;
    const copies = await readCopies(shared);
    const [furthest] = copies;
    if (!furthest) return undefined;
    const doubt = doubtAbout(copies, shared.address.path);
    const isTold = await shared.session
      .send(zk.getStat(`${shared.home}/copies/${GO_ON}`))
      .catch(zk.tolerate("no such node"));
    if (doubt && !isTold)
      return `${doubt}. To go on from the newest copy that is here, run: holdfast registry reseed --zk=${formatZooKeeperAddress(shared.address)}`;
    let replica = local.replica();
    if (furthest.id !== this.roll.id || !replica) return `The master ${furthest.name} is to found it again`;
    if (doubt) {
      this.roll = { ...this.roll, reseededMs: Date.now() };
      await writeRoll(local, this.roll);
      // It may be out of date, so its orders are held, like those of a backup.
      replica = { ...replica, index: replica.index + 1, commitId: randomUUID() };
      await local.write([...unpackBatch(packWrites([writeOf(RESTORATION, true)]))], replica);
    }
    const from = replica;
    await local.withView((entries) => shared.found(from.clusterId, from, snapshotFor(shared, entries)));
    if ((await shared.clusterId()) === undefined) throw damaged(shared, "only a part of it is left");
    return undefined;
  }
}

/** Why the furthest of these copies may not be the newest. */
function doubtAbout(copies: readonly Copy[], path: string): string | undefined {
  const stray = copies.find((copy) => copy.path !== path);
  if (stray) return `The master ${stray.name} has no list of the masters of ${path}, so check --zk`;
  const absent = copies
    .flatMap(({ masters }) => masters)
    .filter(({ id }) => !copies.some((copy) => copy.id === id));
  const names = [...new Set(absent.map(({ name }) => name))].sort();
  return names.length > 0 ? `Waiting for ${names.join(", ")}, whose copy may be the newest` : undefined;
}

const fileOf = ({ directory }: LocalRegistry) => join(directory, "masters.json");

async function readRoll(local: LocalRegistry): Promise<Roll | undefined> {
  try {
    return JSON.parse(await readFile(fileOf(local), "utf8"));
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    throw fatal(`Cannot read ${fileOf(local)}, which may be deleted`, error);
  }
}

async function writeRoll(local: LocalRegistry, roll: Roll): Promise<void> {
  try {
    await replaceFile(fileOf(local), JSON.stringify(roll));
  } catch (error) {
    throw fatal(`Cannot write ${fileOf(local)}`, error);
  }
}
