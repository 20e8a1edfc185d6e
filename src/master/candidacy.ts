import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Recovery } from "../cluster/index.js";
import type { Logger } from "../log/logger.js";
import type { LocalRegistry, Registry } from "../registry/registry.js";
import { SharedLog } from "../registry/replication/shared-log.js";
import { nowMs } from "../system/clock.js";
import { FatalError } from "../system/errors.js";
import type { MasterInfo } from "../wire/generated/mesos.js";
import { formatZooKeeperAddress, type ZooKeeperAddress } from "../zookeeper/address.js";
import { DeposedError, type Leader, leaders, requireCandidate, stand } from "../zookeeper/election.js";
import { ZooKeeperError } from "../zookeeper/requests.js";
import { Session, SessionEndedError } from "../zookeeper/session.js";
import type { MasterConfig } from "./flags.js";
import { Pacer } from "./operator/output/pacer.js";
import { followWrites, type Recovering } from "./recovering.js";
import type { RegistryCopy } from "./registry-copy.js";
import { keepCopy, keepNoCopy } from "./registry-copy.js";

/** How often a standby copies new commits. Whatever it lacks when it wins, it copies before it acts. */
const FOLLOW_INTERVAL_MS = 200;
/** Between sessions, so that a lasting refusal does not spin. */
const RETRY_PAUSE_MS = 250;

/** What a master has for as long as it leads. */
export interface Term {
  readonly info: MasterInfo;
  readonly recovery: Recovery;
  readonly electedMs: number;
  readonly registry: Registry;
  /** With other masters about, resolves at a moment when no other master can have been elected, nor can be for a while. */
  readonly whenLeading?: () => Promise<void>;
  /** With other masters about, work that may hold up the event loop for long calls this often, to keep the lead. */
  readonly onProgress?: () => void;
  onFailure(error: unknown): void;
}

export interface CandidacyOptions {
  readonly config: MasterConfig;
  readonly address: ZooKeeperAddress;
  readonly timeoutMs: number;
  /** Without it the masters only hold an election, and each leader starts afresh. */
  readonly local: LocalRegistry | undefined;
  readonly log: Logger;
  readonly recovering: Recovering;
  /** Is shown each session, before anything is created in it. */
  onSession(session: Session): void;
  /** A new identity for each session, since a leader's ids derive from it. */
  createInfo(): MasterInfo;
  /** Starts acting as the leader. Returns how to stop. */
  lead(term: Term): () => Promise<void>;
  onFailure(error: unknown): void;
}

/** Stands by, leads when elected, and stands by again whenever its ZooKeeper session ends. */
export class Candidacy {
  /** Another master that leads now. */
  leader: MasterInfo | undefined;
  /** Whether it has copied the registry in this session, and stands for election. */
  hasCaughtUp = false;
  masterCount = 0;
  copy: RegistryCopy | undefined;
  private readonly stopping = new AbortController();
  private readonly running: Promise<void>;

  constructor(private readonly options: CandidacyOptions) {
    this.running = this.run();
  }

  /** Gives up its place at once, so that the next master need not wait for a timeout. */
  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }

  private async run(): Promise<void> {
    const { address, timeoutMs, log, onFailure } = this.options;
    const { signal } = this.stopping;
    while (!signal.aborted) {
      const session = new Session({ address, timeoutMs, leased: true });
      const ending = await this.serve(session);
      this.leader = undefined;
      this.hasCaughtUp = false;
      this.masterCount = 0;
      if (signal.aborted) return;
      const failure = this.failureIn(ending);
      if (failure) {
        onFailure(failure);
        return;
      }
      log.warn(`Standing for election again: ${(ending as Error).message}`);
      await sleep(RETRY_PAUSE_MS, undefined, { signal }).catch(() => {});
    }
  }

  /** Resolves with whatever ended the session's usefulness, once this master has stopped acting on it. */
  private async serve(session: Session): Promise<unknown> {
    const over = new AbortController();
    const end = (reason: unknown) => over.abort(reason);
    for (const cause of [this.stopping.signal, session.ended]) {
      cause.addEventListener("abort", () => end(cause.reason), { signal: over.signal });
    }
    let stepDown: (() => Promise<void>) | undefined;
    const elected = this.standAndWait(session, over, (term) => {
      if (!over.signal.aborted) stepDown = this.options.lead(term);
    }).catch(end);
    await once(over.signal, "abort");
    await stepDown?.();
    // This makes whatever is still waiting for ZooKeeper fail, so that nothing writes to the disk afterwards.
    await session.close();
    await (await elected)?.close();
    await this.copy?.close();
    if (this.options.local) this.options.local.onWrite = undefined;
    return over.signal.reason;
  }

  private async standAndWait(
    session: Session,
    over: AbortController,
    lead: (term: Term) => void,
  ): Promise<Registry> {
    const { address, config, local, log, recovering } = this.options;
    const info = this.options.createInfo();
    const recovery = new Recovery(config, info);
    // While ZooKeeper is away, each attempt would read the registry in vain.
    await session.barrier();
    this.options.onSession(session);
    if (local) {
      await recovering.read(recovery, local, over.signal);
      followWrites(recovery, local, new Pacer());
    }
    const shared = new SharedLog(session, address);
    // A master with the wrong data must never win, and one with none should not win before it has caught up.
    const copy = local
      ? await keepCopy(local, shared, info, this.options, (error) => over.abort(error))
      : await keepNoCopy(shared);
    this.copy = copy;
    const node = await stand(session, address, info);
    this.hasCaughtUp = true;
    const elected = new AbortController();
    this.watch(session, node, info, elected).catch((error: unknown) => over.abort(error));
    while (!elected.signal.aborted) {
      await copy.follow();
      await sleep(FOLLOW_INTERVAL_MS, undefined, { signal: elected.signal }).catch(() => {});
    }
    const electedMs = nowMs();
    const whenLeading = async () => {
      await session.whenLeased();
      // The session of a master whose node has been deleted lives on.
      if (over.signal.reason instanceof DeposedError) throw over.signal.reason;
    };
    return recovering.holding(async () => {
      const registry = await copy.takeOver(node);
      log.info({ id: info.id }, "Elected as the leading master");
      if (local) local.onWrite = undefined;
      await recovering.finish(recovery, true);
      const onFailure = (error: unknown) => over.abort(error);
      lead({
        info,
        recovery,
        electedMs,
        registry,
        whenLeading,
        onProgress: () => session.keepAlive(),
        onFailure,
      });
      return registry;
    });
  }

  private async watch(
    session: Session,
    node: string,
    own: MasterInfo,
    elected: AbortController,
  ): Promise<void> {
    for await (const leader of leaders(session, this.options.address.path)) {
      // Asked second: a node that is its own now was its own when the leader was read.
      await requireCandidate(session, node);
      if (leader?.node === node) elected.abort();
      this.masterCount = leader?.candidateCount ?? 0;
      if (leader) this.noteLeader(leader, own);
      await this.copy?.mastersChanged(leader);
    }
  }

  private noteLeader({ info }: Leader, own: MasterInfo): void {
    // The node of a killed master outlives it, and sending anyone to this address would send them in a circle.
    const leader = info.pid === own.pid ? undefined : info;
    if (leader && leader.id !== this.leader?.id) this.options.log.info({ leader: leader.pid }, "Standing by");
    this.leader = leader;
  }

  /** What another session would not cure. */
  private failureIn(ending: unknown): unknown {
    if (ending instanceof SessionEndedError || ending instanceof DeposedError) return undefined;
    if (!(ending instanceof ZooKeeperError)) return ending;
    if (ending.problem !== "permission denied" && ending.problem !== "authentication failed")
      return undefined;
    const location = formatZooKeeperAddress({ ...this.options.address, path: ending.path });
    return new FatalError(
      `ZooKeeper refuses ${location}: ${ending.problem}. Check the user:password in --zk. To change it, give the old one as --zk_previous_credentials.`,
    );
  }
}
