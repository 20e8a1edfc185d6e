import { Cluster } from "../src/cluster/cluster.js";
import type { ClusterConfig } from "../src/cluster/config.js";
import type { Effect, TurnResult } from "../src/cluster/effects.js";
import type { Input, Outcome } from "../src/cluster/inputs.js";
import type { State } from "../src/cluster/model/state.js";
import type { Timer } from "../src/collections/timers.js";
import { StoredRecord } from "../src/wire/generated/registry.js";
import { decode, encode } from "../src/wire/protobuf.js";
import { formatUuid } from "../src/wire/uuid.js";
import { describeInput } from "./describe.js";
import { type Stage, Violation } from "./stage.js";

/** As in src/master/loop.ts. */
const BEAT_MS = 250;
const STALL_MS = 2 * BEAT_MS;

/** More turns than this with no time passing are a master that spins. */
const MAX_TURNS_AT_ONCE = 1000;

export type CrashPoint = "before a commit" | "before its sends" | "amid its sends";

export interface MasterHost {
  release(effect: Effect): void;
  applied(input: Input, state: State): void;
  turnEnded(state: State, result: TurnResult): void;
  /** A turn has ended that may be the last to become durable. The result is called if it does. */
  beforeLastCommit(state: State): () => void;
  started(state: State): void;
  died(): void;
}

/** One life of the master's process. */
interface Life {
  readonly cluster: Cluster;
  /** Answers to inputs, which leave after the effects of their turn. */
  replies: (() => void)[];
  isBusy: boolean;
  isTurnWanted: boolean;
  wake: Timer | undefined;
  stalledMs: number;
  /** What has happened to a frozen process, which it sees when it runs again. */
  backlog: (() => void)[] | undefined;
  doom: { readonly point: CrashPoint; readonly downMs: number; turnsLeft: number } | undefined;
}

/** Drives the real core as src/master/loop.ts does, on a registry that is a map. */
export class ModelMaster {
  readonly registry = new Map<string, StoredRecord>();
  private life: Life | undefined;
  private lastTurnMs = 0;
  private turnsAtOnce = 0;

  constructor(
    private readonly stage: Stage,
    readonly config: ClusterConfig,
    private readonly host: MasterHost,
    private readonly core: typeof Cluster = Cluster,
  ) {}

  get isUp(): boolean {
    return this.life !== undefined;
  }

  get cluster(): Cluster | undefined {
    return this.life?.cluster;
  }

  /** With nothing applied that is not yet durable, and no crash to come. */
  get isAtRest(): boolean {
    const { life } = this;
    return !!life && !life.isBusy && !life.doom && !life.backlog;
  }

  /** A core that has only the registry to go on. Every record passes through the real codec. */
  recover(): Cluster {
    const inKeyOrder = [...this.registry].sort(([a], [b]) => (a < b ? -1 : 1));
    const records = inKeyOrder.map(([, record]) => decode(StoredRecord, encode(StoredRecord, record)));
    const info = { id: formatUuid(this.stage.random.uuid()), ip: 0, port: 5050 };
    return new this.core(this.config, info, records, this.stage.nowMs);
  }

  start(): void {
    if (this.life) return;
    const life: Life = {
      cluster: this.recover(),
      replies: [],
      isBusy: false,
      isTurnWanted: false,
      wake: undefined,
      stalledMs: 0,
      backlog: undefined,
      doom: undefined,
    };
    this.life = life;
    this.stage.note?.("master", `starts as ${life.cluster.state.master.id}`);
    this.host.started(life.cluster.state);
    this.wantTurn(life);
  }

  /** Runs now, or when a stall ends, or never if the master is down. */
  whenRunning(action: () => void): void {
    if (this.life?.backlog) this.life.backlog.push(action);
    else if (this.life) action();
  }

  post(input: Input, reply?: (outcome: Outcome) => void): void {
    const { life } = this;
    this.whenRunning(() => {
      if (!life) return;
      this.stage.note?.("master", `<- ${describeInput(input)}`);
      const outcome = life.cluster.apply(input, this.stage.nowMs);
      this.host.applied(input, life.cluster.state);
      if (reply) life.replies.push(() => reply(outcome));
      this.wantTurn(life);
    });
  }

  stall(durationMs: number): void {
    const { life } = this;
    if (!life || life.backlog) return;
    life.backlog = [];
    this.stage.reach.count("master stalled");
    this.stage.after(durationMs, () => {
      const backlog = life.backlog ?? [];
      life.backlog = undefined;
      life.stalledMs += durationMs;
      for (const action of backlog) if (this.life === life) action();
      this.wantTurn(life);
    });
  }

  /** The master will die at this point of one of its next turns, and start again `downMs` later. */
  doom(point: CrashPoint, downMs: number): void {
    if (this.life) this.life.doom ??= { point, downMs, turnsLeft: this.stage.random.between(1, 3) };
  }

  die(downMs: number): void {
    this.stage.note?.("master", "dies");
    this.life = undefined;
    this.host.died();
    this.stage.after(downMs, () => this.start());
  }

  private later(life: Life, delayMs: number, action: () => void): Timer {
    return this.stage.after(delayMs, () => {
      if (this.life === life) this.whenRunning(action);
    });
  }

  private wantTurn(life: Life): void {
    life.isTurnWanted = true;
    if (life.isBusy) return;
    life.isBusy = true;
    life.wake?.cancel();
    this.later(life, 0, () => this.turn(life));
  }

  private turn(life: Life): void {
    const { cluster, replies, doom } = life;
    const { nowMs, random, isHealed } = this.stage;
    this.turnsAtOnce = nowMs === this.lastTurnMs ? this.turnsAtOnce + 1 : 0;
    this.lastTurnMs = nowMs;
    if (this.turnsAtOnce > MAX_TURNS_AT_ONCE) throw new Violation("no progress", "the master spins");
    life.replies = [];
    life.isTurnWanted = false;
    this.noteStall(life);
    const result = cluster.endTurn(nowMs);
    this.host.turnEnded(cluster.state, result);
    const onDurable = doom && this.host.beforeLastCommit(cluster.state);
    const commitMs = result.writes.length > 0 ? random.delay(10, isHealed ? 10 : 700) : 0;
    const isLast = !!doom && (commitMs > 0 || isHealed) && doom.turnsLeft-- === 0;
    const beats = Array.from({ length: Math.ceil(commitMs / BEAT_MS) - 1 }, (_, beat) =>
      this.later(life, (beat + 1) * BEAT_MS, () => this.keepPinging(life)),
    );
    const finish = () => {
      for (const beat of beats) beat.cancel();
      if (isLast) this.crash(doom.point, doom.downMs, result, onDurable);
      else {
        this.commit(result, onDurable);
        for (const effect of result.effects) this.host.release(effect);
        for (const reply of replies) reply();
        this.rest(life);
      }
    };
    if (commitMs > 0) this.later(life, commitMs, finish);
    else finish();
  }

  private noteStall(life: Life): void {
    if (life.stalledMs > STALL_MS)
      life.cluster.apply({ type: "stalled", durationMs: life.stalledMs - BEAT_MS }, this.stage.nowMs);
    life.stalledMs = 0;
  }

  private keepPinging(life: Life): void {
    this.noteStall(life);
    for (const ping of life.cluster.keepPinging(this.stage.nowMs)) this.host.release(ping);
    life.isTurnWanted = true;
  }

  private crash(point: CrashPoint, downMs: number, result: TurnResult, onDurable?: () => void): void {
    this.stage.reach.count(`master crashed ${point}`);
    if (point !== "before a commit") this.commit(result, onDurable);
    const sent = point === "amid its sends" ? this.stage.random.between(1, result.effects.length) : 0;
    for (const effect of result.effects.slice(0, sent)) this.host.release(effect);
    this.die(downMs);
  }

  private commit({ writes }: TurnResult, onDurable: (() => void) | undefined): void {
    for (const { key, record } of writes) {
      if (record) this.registry.set(key, record);
      else this.registry.delete(key);
    }
    onDurable?.();
  }

  private rest(life: Life): void {
    life.isBusy = false;
    const delayMs = Math.ceil(life.cluster.nextWakeMs() - this.stage.nowMs);
    if (life.isTurnWanted || delayMs <= 0) this.wantTurn(life);
    else life.wake = this.later(life, delayMs, () => this.wantTurn(life));
  }
}
