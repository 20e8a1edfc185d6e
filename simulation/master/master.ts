import { pino } from "pino";
import { Cluster } from "../../src/cluster/cluster.js";
import type { ClusterConfig } from "../../src/cluster/config.js";
import type { Effect, TurnResult, Write } from "../../src/cluster/effects.js";
import type { Input, Outcome } from "../../src/cluster/inputs.js";
import type { State } from "../../src/cluster/model/state.js";
import { Recovery } from "../../src/cluster/recovery.js";
import type { AdmissionConfig } from "../../src/master/admission/flags.js";
import { Loop } from "../../src/master/loop.js";
import { type PeerLinks, Peers } from "../../src/master/peers.js";
import type { StoredRecord } from "../../src/wire/generated/registry.js";
import type { LinksOptions } from "../../src/wire/libprocess/links.js";
import { formatUuid } from "../../src/wire/uuid.js";
import { describeInput } from "../describe.js";
import { type Stage, Violation } from "../stage.js";
import { Process } from "./process.js";
import { type Layout, Storage } from "./storage.js";

/** More turns than this with no time passing are a master that spins. */
const MAX_TURNS_AT_ONCE = 1000;

export const MASTER_ADDRESS = "10.0.0.100:5050";

const SILENT = pino({ enabled: false });

export const CRASH_POINTS = ["amid a commit", "before its sends", "amid its sends"] as const;

export interface MasterHost {
  /** The master's links to its peers. */
  links(options: LinksOptions): PeerLinks;
  /** Is shown every effect. The master sends its messages itself, afterwards. */
  release(effect: Effect): void;
  applied(input: Input, state: State): void;
  turnEnded(cluster: Cluster, result: TurnResult): void;
  /** A turn has ended that may be the last to become durable. The result is called if it does. */
  beforeLastCommit(state: State): () => void;
  started(state: State): void;
  died(): void;
}

/** One life of a master, from when it has recovered. */
interface Life {
  readonly process: Process;
  readonly cluster: Cluster;
  readonly loop: Loop;
  readonly peers: Peers;
  /** Whether anything has been applied whose turn has not been released. */
  hasUnendedInput: boolean;
  isCommitting: boolean;
  doom?: { readonly point: (typeof CRASH_POINTS)[number]; readonly downMs: number; turnsLeft: number };
  /** Set in its last turn: how many effects will still leave. */
  sendsLeft?: number;
  /** While it is not sure that it leads, those that wait until it is. */
  unleased?: (() => void)[];
}

/** The real core, loop, libprocess adapter and admission gate, on the stage's time. */
export class ModelMaster {
  /** All that is durable, whatever any one disk has of it. */
  readonly registry = new Map<string, StoredRecord>();
  storage: Storage;
  private life: Life | undefined;
  private lastTurnMs = 0;
  private turnsAtOnce = 0;
  private readonly newRecovery = () =>
    new Recovery(this.config, { id: formatUuid(this.stage.random.uuid()), ip: 0, port: 5050 });

  constructor(
    private readonly stage: Stage,
    readonly config: ClusterConfig & AdmissionConfig,
    readonly layout: Layout,
    private readonly host: MasterHost,
    private readonly core: typeof Cluster = Cluster,
  ) {
    this.storage = new Storage(stage, layout, this.newRecovery);
  }

  get isUp(): boolean {
    return this.life !== undefined;
  }

  get cluster(): Cluster | undefined {
    return this.life?.cluster;
  }

  /** With nothing applied that is not yet durable, and no crash to come. */
  get isAtRest(): boolean {
    const { life } = this;
    return !!life && !life.hasUnendedInput && !life.isCommitting && !life.doom && !life.process.isFrozen;
  }

  /** A core that has only the records on the leader's disk to go on. */
  recover(): Cluster {
    const { master } = this.newRecovery().state;
    return new this.core(Recovery.of(this.config, master, this.storage.records(), this.stage.nowMs));
  }

  async start(): Promise<void> {
    const { stage, host, config } = this;
    const clock = new Process(stage);
    let onCommitted = () => {};
    const { registry, recovery } = await this.storage.open(clock, () => onCommitted());
    Array.from(recovery.finish(stage.nowMs, this.layout !== "one disk"));
    const cluster = new this.core(recovery);
    const { apply, endTurn } = Object.getPrototypeOf(cluster) as Cluster;
    cluster.apply = (input, nowMs) => {
      stage.note?.("master", `<- ${describeInput(input)}`);
      const outcome = apply.call(cluster, input, nowMs);
      life.hasUnendedInput = true;
      host.applied(input, cluster.state);
      return outcome;
    };
    cluster.endTurn = (nowMs) => {
      const result = endTurn.call(cluster, nowMs);
      onCommitted = this.turnEnded(life, result);
      return result;
    };
    const commit = async (writes: readonly Write[]) => {
      const startMs = stage.nowMs;
      await registry.commit(writes);
      if (stage.nowMs - startMs > 2000) stage.reach.count("commit took seconds");
      life.isCommitting = false;
      if (life.sendsLeft === 0) this.crash(life);
    };
    const whenLeading =
      this.layout === "one disk"
        ? undefined
        : () => new Promise<void>((resolve) => (life.unleased ? life.unleased.push(resolve) : resolve()));
    const loop = new Loop({
      cluster,
      registry: { commit },
      clock,
      whenLeading,
      release: (effect) => this.release(life, effect),
      onFailure: (error) => stage.fail(error),
    });
    const frameworkAt = () => undefined;
    const peers = new Peers(MASTER_ADDRESS, loop, SILENT, {
      config: { ...config, tls: undefined },
      clock,
      frameworkAt,
      whenLeading,
      links: host.links,
    });
    const life: Life = { process: clock, cluster, loop, peers, hasUnendedInput: true, isCommitting: false };
    this.life = life;
    stage.note?.("master", `starts as ${cluster.state.master.id}`);
    host.started(cluster.state);
  }

  /** Runs now, or when a stall ends, or never if the master is down. */
  whenRunning(action: (peers: Peers, loop: Loop) => void): void {
    const { life } = this;
    life?.process.run(() => action(life.peers, life.loop));
  }

  post(input: Input, reply?: (outcome: Outcome) => void): void {
    const { life } = this;
    life?.process.run(() => {
      if (!reply) life.loop.post(input);
      else
        this.stage.watch(life.loop.submit(input).then((outcome) => life.process.isAlive && reply(outcome)));
    });
  }

  stall(durationMs: number): void {
    this.stage.reach.count("master stalled");
    this.life?.process.freeze(durationMs);
  }

  /** ZooKeeper's answers are late, so for a while the master must take it that another may lead. */
  loseLease(durationMs: number): void {
    const { life } = this;
    if (!life || life.unleased || this.layout === "one disk") return;
    this.stage.reach.count("lease lapsed");
    const waiting: (() => void)[] = [];
    life.unleased = waiting;
    life.process.after(durationMs, () => {
      life.unleased = undefined;
      for (const resume of waiting) resume();
    });
  }

  /** The master will die at this point of one of its next turns, and another will start `downMs` later. */
  doom(point: (typeof CRASH_POINTS)[number], downMs: number): void {
    if (this.life) this.life.doom ??= { point, downMs, turnsLeft: this.stage.random.between(1, 3) };
  }

  /** Every master and ZooKeeper are thrown away. The new ones have nothing, or the backup. */
  replace(downMs: number, backup: ReadonlyMap<string, StoredRecord> = new Map()): void {
    this.die(downMs);
    this.registry.clear();
    for (const [key, record] of backup) this.registry.set(key, record);
    this.storage = new Storage(
      this.stage,
      this.layout,
      this.newRecovery,
      Array.from(backup, ([key, record]) => ({ key, record })),
    );
  }

  /** Returns what follows from the turn's being durable. */
  private turnEnded(life: Life, result: TurnResult): () => void {
    const { nowMs, random, isHealed } = this.stage;
    const { cluster, doom } = life;
    const { storage } = this;
    this.turnsAtOnce = nowMs === this.lastTurnMs ? this.turnsAtOnce + 1 : 0;
    this.lastTurnMs = nowMs;
    if (this.turnsAtOnce > MAX_TURNS_AT_ONCE) throw new Violation("no progress", "the master spins");
    if (life.hasUnendedInput || result.writes.length + result.effects.length > 0)
      this.host.turnEnded(cluster, result);
    life.hasUnendedInput = false;
    life.isCommitting = result.writes.length > 0;

    const onDurable = doom && this.host.beforeLastCommit(cluster.state);
    if (!life.isCommitting) onDurable?.();
    if (doom && (life.isCommitting || isHealed) && doom.turnsLeft-- === 0) {
      life.sendsLeft = doom.point === "amid its sends" ? random.between(0, result.effects.length) : 0;
      if (!life.isCommitting) this.crash(life);
      else if (doom.point === "amid a commit")
        this.stage.after(random.delay(10, 700), () => this.crash(life));
    }
    return () => {
      if (this.storage !== storage) return;
      for (const { key, record } of result.writes) {
        if (record) this.registry.set(key, record);
        else this.registry.delete(key);
      }
      onDurable?.();
    };
  }

  private release(life: Life, effect: Effect): void {
    if (!life.process.isAlive) return;
    this.host.release(effect);
    if (effect.type === "message") life.peers.send(effect);
    else if (effect.type === "unlink") life.peers.unlink(effect.pid);
    if (life.sendsLeft !== undefined && !life.isCommitting && --life.sendsLeft <= 0) this.crash(life);
  }

  private crash(life: Life): void {
    if (this.life !== life || !life.doom) return;
    this.stage.reach.count(`master crashed ${life.doom.point}`);
    this.die(life.doom.downMs);
  }

  private die(downMs: number): void {
    this.stage.note?.("master", "dies");
    if (this.life) this.life.process.isAlive = false;
    this.life = undefined;
    this.storage.leaderDied();
    this.host.died();
    this.stage.after(downMs, () => this.stage.watch(this.start()));
  }
}
