import type { ACLs } from "../../wire/generated/acls.js";
import { StoredRecord } from "../../wire/generated/registry.js";
import { Event } from "../../wire/generated/scheduler.js";
import { decode, encode } from "../../wire/protobuf.js";
import type { MessageType } from "../../wire/schema.js";
import { Sight } from "../access/sight.js";
import { TO_AGENT } from "../agent-protocol.js";
import { Cluster } from "../cluster.js";
import type { ClusterConfig } from "../config.js";
import type { Effect, Write } from "../effects.js";
import type { Input, Outcome } from "../inputs.js";
import { RESTORATION } from "../model/records.js";
import type { State } from "../model/state.js";
import { writeOf } from "../model/stored.js";
import type { Snapshot } from "../projections/snapshot.js";
import { Recovery } from "../recovery.js";
import { withoutSecrets } from "../secrets.js";
import { Follower } from "./follower.js";
import { checkBooks, checkSameFacts, durableFacts } from "./invariants.js";
import { checkViews } from "./views.js";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

/** Mesos's defaults, but weeks are cut to hours, and what a launch leaves over is offered again at once. */
export const CONFIG: ClusterConfig = {
  offerTimeoutMs: undefined,
  allocationIntervalMs: 0,
  roles: undefined,
  weights: undefined,
  minAllocatableResources: [],
  fairSharingExcludedResourceNames: undefined,
  filterGpuResources: true,
  offerConstraintsMaxProgramSize: 100,
  agentPingTimeoutMs: 15 * SECOND,
  maxAgentPingTimeouts: 5,
  agentReregisterTimeoutMs: 10 * MINUTE,
  agentRemovalRateLimit: undefined,
  recoveryAgentRemovalLimit: 1,
  agentOrphanTimeoutMs: HOUR,
  lostTaskPolicy: "keep",
  agentLaunchWindow: 32,
  domain: undefined,
  requireAgentDomain: false,
  rootSubmissions: true,
  frameworkReregisterTimeoutMs: undefined,
  registryGcIntervalMs: 15 * MINUTE,
  registryMaxAgentAgeMs: 2 * HOUR,
  registryMaxAgentCount: 1000,
  maxCompletedFrameworks: 50,
  maxCompletedTasksPerFramework: 1000,
  maxUnreachableTasksPerFramework: 1000,
};

/** A core that still wants another turn after this many, with no time passing, is spinning. */
const MAX_TURNS_AT_ONE_INSTANT = 100;

export interface Peer {
  /** Is shown every effect, and picks out its own. */
  receive(effect: Effect): void;
}

type Backup = ReadonlyMap<string, StoredRecord>;

export interface RestartOptions {
  readonly downMs?: number;
  readonly config?: Partial<ClusterConfig>;
  readonly emptyRegistry?: boolean;
  readonly backup?: Backup;
  /** As after a failover under --zk without credentials. */
  readonly losesSecrets?: boolean;
}

/**
 * The real core on a virtual clock. Each input is a turn of its own, and after every turn the books must
 * balance, all output must encode, and a core recovered from the registry must know the same. So must an
 * operator who follows the events.
 */
export class World {
  nowMs = 1_700_000_000_000;
  readonly registry = new Map<string, StoredRecord>();
  readonly peers: Peer[] = [];
  /** Everything since the start. Tests may empty these. */
  writes: Write[] = [];
  effects: Effect[] = [];

  private config: ClusterConfig;
  private cluster: Cluster;
  private follower: Follower;
  private storedFacts: string[] = [];
  private replies: Input[] = [];
  private isGathering = false;
  private serials = 0;

  constructor(config: Partial<ClusterConfig> = {}) {
    this.config = { ...CONFIG, ...config };
    this.cluster = this.recover(this.serial());
    this.follower = this.follow();
  }

  get state(): State {
    return this.cluster.state;
  }

  snapshot(acls?: ACLs): Snapshot {
    return this.cluster.snapshot(new Sight(acls, undefined));
  }

  /** A number that no other call has returned. */
  serial(): number {
    return ++this.serials;
  }

  uuid(): Uint8Array {
    const bytes = Buffer.from("00000000000040008000000000000000", "hex");
    bytes.writeUInt32BE(this.serial());
    return Uint8Array.from(bytes);
  }

  send(input: Input): Outcome {
    const outcome = this.cluster.apply(input, this.nowMs);
    if (!this.isGathering) this.settle();
    return outcome;
  }

  /** Sends a peer's answer in the turn after the one that is being released. */
  reply(input: Input): void {
    this.replies.push(input);
  }

  /** Leaves the turn open, so that what comes next is a part of it. */
  gather(act: () => void): void {
    this.isGathering = true;
    act();
    this.isGathering = false;
    // As a read does that comes in the middle of a turn.
    this.snapshot();
    checkViews(this.cluster);
  }

  inOneTurn(act: () => void): void {
    this.gather(act);
    this.settle();
  }

  /** Even if the core wants another at once. */
  takeOneTurn(): void {
    for (const effect of this.commit()) this.release(effect);
  }

  /** The turn is committed, and the master dies before any of its effects leave. */
  crashAfterCommitOf(act: () => void): void {
    this.gather(act);
    this.commit();
    this.restart();
  }

  advance(durationMs: number): void {
    const endMs = this.nowMs + durationMs;
    this.settle();
    while (this.nowMs < endMs) {
      this.nowMs = Math.min(endMs, this.cluster.nextWakeMs());
      this.settle();
    }
  }

  /** Time passes while the master cannot act. */
  stall(durationMs: number): void {
    this.nowMs += durationMs;
    this.send({ type: "stalled", durationMs });
  }

  /** As a restore would leave it. */
  backUp(): Backup {
    const { key, record = {} } = writeOf(RESTORATION, true);
    return new Map(this.registry).set(key, record);
  }

  restart({ downMs = 0, config, emptyRegistry, backup, losesSecrets }: RestartOptions = {}): void {
    this.nowMs += downMs;
    this.replies = [];
    this.config = { ...this.config, ...config };
    if (emptyRegistry || backup) {
      this.registry.clear();
      for (const [key, record] of backup ?? []) this.registry.set(key, record);
      this.storedFacts = [];
    }
    if (losesSecrets) {
      for (const [key, record] of this.registry) this.registry.set(key, withoutSecrets(record));
      this.storedFacts = durableFacts(this.recover(0).state);
    }
    this.cluster = this.recover(this.serial());
    this.follower = this.follow();
    this.settle();
  }

  private settle(): void {
    for (let turns = 0; turns < MAX_TURNS_AT_ONE_INSTANT; turns++) {
      for (const effect of this.commit()) this.release(effect);
      const replies = this.replies.splice(0);
      if (replies.length === 0 && this.cluster.nextWakeMs() > this.nowMs) return;
      for (const input of replies) this.cluster.apply(input, this.nowMs);
    }
    throw new Error("The core takes turn after turn without time passing");
  }

  private commit(): readonly Effect[] {
    const { writes, effects } = this.cluster.endTurn(this.nowMs);
    for (const write of writes) {
      const { key, record } = write;
      if (record) this.registry.set(key, decode(StoredRecord, encode(StoredRecord, record)));
      else this.registry.delete(key);
      this.writes.push(write);
    }
    if (writes.length > 0) this.storedFacts = durableFacts(this.recover(0).state);
    checkBooks(this.state);
    checkViews(this.cluster);
    checkSameFacts(durableFacts(this.state), this.storedFacts);
    for (const effect of effects) if (effect.type === "operatorEvent") this.follower.take(effect);
    if (this.state.audience) this.follower.check(this.state);
    return effects;
  }

  private release(effect: Effect): void {
    if (effect.type === "event") decode(Event, encode(Event, effect.event));
    if (effect.type === "message") {
      const type: MessageType = TO_AGENT[effect.message.name];
      decode(type, encode(type, effect.message.body));
      if (effect.link?.broken) return;
    }
    this.effects.push(effect);
    for (const peer of this.peers) peer.receive(effect);
  }

  private follow(): Follower {
    this.cluster.apply({ type: "audience", isPresent: true }, this.nowMs);
    return new Follower(this.state);
  }

  private recover(start: number): Cluster {
    const id = `${start.toString(16).padStart(8, "0")}-0000-4000-8000-ffffffffffff`;
    const recovery = new Recovery(this.config, { id, ip: 0, port: 5050 });
    // The registry gives its records in the order of their keys, not of their writing.
    for (const key of [...this.registry.keys()].sort()) recovery.take(key, this.registry.get(key));
    Array.from(recovery.finish(this.nowMs));
    return new Cluster(recovery);
  }
}
