import type { Cluster, Effect, Input, Outcome, Write } from "../cluster/index.js";
import type { Timer } from "../collections/timers.js";
import type { Registry } from "../registry/registry.js";
import { type Clock, SYSTEM_CLOCK } from "../system/clock.js";
import { FatalError } from "../system/errors.js";

/** The loop reads the clock at least this often, also during a commit. A longer gap shows that the master was stalled. */
const BEAT_MS = 250;
const STALL_MS = 2 * BEAT_MS;

/** Effects pile up behind a commit, so one that hangs is a failed one. Counted in beats, which a freeze skips. */
const COMMIT_LIMIT_MS = 60_000;
const COMMIT_TOO_SLOW = `A write to the registry has taken over ${COMMIT_LIMIT_MS / 1000} s. Check the disk under --work_dir, and ZooKeeper if --zk is set.`;

/** A commit holds up a ping for about this share of --agent_ping_timeout, if that is less than a beat. */
const PING_DELAY_SHARE = 1 / 10;

/**
 * Node accepts one connection in each round of its event loop. When every agent connects at once, a turn waits up to
 * this long for more of them, or else it would commit for each few.
 */
const GATHER_MS = 25;

export interface LoopOptions {
  readonly cluster: Cluster;
  readonly registry: Pick<Registry, "commit">;
  /** With other masters about, resolves at a moment when this one is sure that it leads. */
  readonly whenLeading?: () => Promise<void>;
  readonly clock?: Clock;
  release(effect: Effect): void;
  /** Called at most once. Nothing of the failed turn, or of any later one, is released. */
  onFailure(error: unknown): void;
}

/** The master is stopping, so whether the input took effect is unknown. */
export class StoppedError extends Error {}

/**
 * Drives the core. Inputs are applied as they come. A turn gathers all that came while the last one was being
 * committed, makes its writes durable in one commit, and only then releases its effects, in order.
 */
export class Loop {
  private durable = new Deferred();
  private running: Promise<void> | undefined;
  private isTurnWanted = false;
  private isMoreExpected = false;
  private isStopped = false;
  private readonly clock: Clock;
  private wakeTimer: Timer | undefined;
  private lastAwakeMs: number;

  constructor(private readonly options: LoopOptions) {
    this.clock = options.clock ?? SYSTEM_CLOCK;
    // Recovery takes seconds in a large cluster, and no agent could be heard meanwhile.
    this.lastAwakeMs = options.cluster.state.nowMs;
    this.wantTurn();
    // Whoever connected meanwhile has waited longest.
    this.expectMore();
  }

  /** Applies an input whose sender expects no answer. */
  post(input: Input): void {
    this.apply(input);
  }

  /** Applies an input, and resolves once what it caused is durable and has been released. */
  submit(input: Input): Promise<Outcome> {
    // An async function would keep its input alive for as long as it waits.
    return this.whenDurable(this.apply(input));
  }

  private async whenDurable(first: Outcome | undefined): Promise<Outcome> {
    const ticket = first && "ticket" in first ? first.ticket : undefined;
    let outcome: Outcome | undefined;
    do {
      // It is read first, since the turn that fills it in has yet to be durable.
      outcome = ticket ? ticket.outcome : first;
      if (ticket && !this.isStopped) this.wantTurn();
      await this.durable.promise;
    } while (ticket && !outcome);
    if (!outcome) throw new StoppedError();
    return outcome;
  }

  /** Takes a view of the cluster now, and resolves with it once all that it can show is durable. */
  async read<T>(view: (cluster: Cluster) => T): Promise<T> {
    if (this.isStopped) throw new StoppedError();
    const result = view(this.options.cluster);
    this.wantTurn();
    await this.durable.promise;
    return result;
  }

  /** Says that a connection was just accepted, so others may be waiting behind it. */
  expectMore(): void {
    this.isMoreExpected = true;
  }

  /** Lets a commit that is under way finish. Inputs that came after it began are dropped unanswered. */
  async stop(): Promise<void> {
    this.halt();
    await this.running;
  }

  private apply(input: Input): Outcome | undefined {
    if (this.isStopped) return undefined;
    try {
      const outcome = this.options.cluster.apply(input, this.clock.nowMs());
      this.wantTurn();
      return outcome;
    } catch (error) {
      // The state in memory may be half changed. The registry's is not, and a restart begins from that.
      this.fail(error);
      return undefined;
    }
  }

  private wantTurn(): void {
    this.isTurnWanted = true;
    this.running ??= this.run();
  }

  private async run(): Promise<void> {
    this.wakeTimer?.cancel();
    do {
      // Sockets are read first: a pong that has arrived must count before the deadline for it does.
      await this.gather();
      if (!this.isStopped) await this.turn();
    } while (this.isTurnWanted && !this.isStopped);
    this.running = undefined;
    if (this.isStopped) return;
    const delayMs = Math.min(BEAT_MS, Math.max(0, this.options.cluster.nextWakeMs() - this.clock.nowMs()));
    if (delayMs === 0) this.wantTurn();
    else this.wakeTimer = this.clock.after(delayMs, () => this.wantTurn());
  }

  private gather(): Promise<void> {
    const untilMs = this.clock.nowMs() + GATHER_MS;
    return new Promise((resolve) => {
      const look = () => {
        if (!this.isMoreExpected || this.clock.nowMs() >= untilMs) return resolve();
        this.isMoreExpected = false;
        this.clock.afterInput(look);
      };
      this.isMoreExpected = false;
      this.clock.afterInput(look);
    });
  }

  private async turn(): Promise<void> {
    const { cluster, release } = this.options;
    const { durable } = this;
    this.durable = new Deferred();
    this.isTurnWanted = false;
    try {
      const { writes, effects } = cluster.endTurn(this.noteStall());
      if (writes.length > 0) await this.commit(writes);
      if (this.options.whenLeading) await this.options.whenLeading();
      for (const effect of effects) release(effect);
      durable.resolve();
    } catch (error) {
      durable.reject(new StoppedError());
      this.fail(error);
    }
  }

  /** Tells the core of any time in which the master could neither ping nor hear. Returns the time. */
  private noteStall(): number {
    const awakeMs = this.clock.nowMs();
    const gapMs = awakeMs - this.lastAwakeMs;
    this.lastAwakeMs = awakeMs;
    if (gapMs > STALL_MS)
      this.options.cluster.apply({ type: "stalled", durationMs: gapMs - BEAT_MS }, awakeMs);
    return awakeMs;
  }

  private async commit(writes: readonly Write[]): Promise<void> {
    const { cluster, registry } = this.options;
    const beatMs = Math.ceil(Math.min(BEAT_MS, cluster.state.config.agentPingTimeoutMs * PING_DELAY_SHARE));
    await withinLimit(this.clock, registry.commit(writes), beatMs, () => {
      this.keepPinging().catch((error: unknown) => this.fail(error));
    });
    this.noteStall();
  }

  /** A slow commit is no stall: pongs are heard meanwhile, so pings go on and their deadlines count. */
  private async keepPinging(): Promise<void> {
    const { cluster, release, whenLeading } = this.options;
    await this.gather();
    await whenLeading?.();
    if (this.isStopped) return;
    for (const ping of cluster.keepPinging(this.noteStall())) release(ping);
    this.wantTurn();
  }

  private fail(error: unknown): void {
    if (this.isStopped) return;
    this.halt();
    this.options.onFailure(error);
  }

  private halt(): void {
    this.isStopped = true;
    this.wakeTimer?.cancel();
    this.durable.reject(new StoppedError());
  }
}

function withinLimit(clock: Clock, commit: Promise<void>, beatMs: number, onBeat: () => void): Promise<void> {
  return new Promise((resolve, reject) => {
    let beats = 0;
    const beat = () => {
      if (++beats * beatMs >= COMMIT_LIMIT_MS) return reject(new FatalError(COMMIT_TOO_SLOW));
      timer = clock.after(beatMs, beat);
      onBeat();
    };
    let timer = clock.after(beatMs, beat);
    commit.then(resolve, reject).finally(() => timer.cancel());
  });
}

class Deferred {
  resolve: () => void = () => {};
  reject: (error: Error) => void = () => {};
  readonly promise = new Promise<void>((resolve, reject) => {
    this.resolve = resolve;
    this.reject = reject;
  });

  constructor() {
    // Often nobody is waiting for a turn.
    this.promise.catch(() => {});
  }
}
