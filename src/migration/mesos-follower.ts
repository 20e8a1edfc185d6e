/**
 * While Mesos leads the election, the Holdfast master that has been there longest keeps an import of it in the
 * replicated registry. Each of its commits checks that Mesos's node is still there, so none can follow the switch.
 */

import { isRefusal } from "../client/errors.js";
import type { Write } from "../cluster/index.js";
import type { Credential } from "../flags/credentials.js";
import type { Logger } from "../log/logger.js";
import type { LocalRegistry } from "../registry/registry.js";
import { ReplicatedRegistry } from "../registry/replication/replicated-registry.js";
import type { RollCall } from "../registry/replication/roll-call.js";
import type { SharedLog } from "../registry/replication/shared-log.js";
import { describeError } from "../system/errors.js";
import type { Leader } from "../zookeeper/election.js";
import * as zk from "../zookeeper/requests.js";
import { changesTo, importedWrites, isReplaceable } from "./imported.js";
import { pauseAfterSurveyMs, survey, WITHOUT_REGISTRY } from "./survey.js";

const NOT_FOLLOWED =
  "Mesos leads, but it is not followed: Holdfast has led on this registry, and holdfast export has not handed that over. " +
  "If Mesos won by accident, stop it. Otherwise stop Holdfast's masters, and delete their registries here and in ZooKeeper";

export interface MesosFollowerOptions {
  readonly local: LocalRegistry;
  readonly shared: SharedLog;
  readonly rollCall: RollCall;
  readonly config: {
    readonly importCredential: Credential | undefined;
    readonly agentOrphanTimeoutMs: number;
  };
  readonly log: Logger;
}

export class MesosFollower {
  /** When the reading began that the registry is an import of. Unset unless Mesos leads, or did until now. */
  importedMs: number | undefined;
  /** One time throughout, so that a record changes only when Mesos's answers do. */
  private readonly beganMs = Date.now();
  private mesos: Leader | undefined;
  private registry: ReplicatedRegistry | undefined;
  private reading: { readonly startMs: number; writes?: readonly Write[] } | undefined;
  private nextReadingMs = 0;
  private hasTried = false;
  private said = "";

  constructor(private readonly options: MesosFollowerOptions) {}

  /** A master that was elected now would lack what Mesos has. One with an earlier import does not wait for a refusal to end. */
  get isBehind(): boolean {
    const { local } = this.options;
    return !!this.mesos && isReplaceable(local) && (local.isEmpty() || (!!this.reading && !this.hasTried));
  }

  async noteLeader(leader: Leader | undefined): Promise<void> {
    if (leader?.node === this.mesos?.node) return;
    this.mesos = leader && !(await this.options.rollCall.hasCopy(leader.info)) ? leader : undefined;
  }

  /** Call it often, and not while the registry is being written. It never waits for Mesos. */
  async step(): Promise<void> {
    const { local, shared, rollCall } = this.options;
    const { mesos } = this;
    if (!isReplaceable(local)) {
      this.importedMs = undefined;
      if (mesos) this.say("warn", NOT_FOLLOWED);
      return;
    }
    if (!mesos) return;
    const stamp = `${shared.home}/copies`;
    const { writes, startMs } = this.reading ?? {};
    if (writes) {
      this.reading = undefined;
      if (await this.store(writes, mesos)) await shared.session.send(zk.setData(stamp, String(startMs)));
    }
    this.importedMs = Number(await shared.session.send(zk.getData(stamp))) || undefined;
    if (!this.reading && Date.now() >= this.nextReadingMs && (await rollCall.isFirst()))
      void this.read(mesos);
  }

  /** Waits for a compaction that is under way. */
  async close(): Promise<void> {
    await this.registry?.close();
    this.registry = undefined;
  }

  private async read({ info }: Leader): Promise<void> {
    const { importCredential, agentOrphanTimeoutMs } = this.options.config;
    const reading: NonNullable<typeof this.reading> = { startMs: Date.now() };
    this.reading = reading;
    try {
      const found = await survey(`${info.address?.ip ?? info.hostname}:${info.port}`, importCredential);
      if (found.master?.id !== info.id) throw new Error("another master answers in its place");
      reading.writes = importedWrites(found, agentOrphanTimeoutMs, this.beganMs);
      this.say("info", `Following the Mesos leader${found.showsRegistry ? "" : `. ${WITHOUT_REGISTRY}`}`);
    } catch (error) {
      const cure = isRefusal(error, 401, 403) ? ". See --import_credential" : "";
      this.say("warn", `Cannot follow the Mesos leader: ${describeError(error)}${cure}`);
      this.reading = undefined;
      this.hasTried = true;
    }
    this.nextReadingMs = Date.now() + pauseAfterSurveyMs(Date.now() - reading.startMs);
  }

  /** False if that leader has gone meanwhile. */
  private async store(writes: readonly Write[], mesos: Leader): Promise<boolean> {
    const { local, shared, rollCall } = this.options;
    this.hasTried = true;
    try {
      this.registry ??= await ReplicatedRegistry.takeOver(local, shared, rollCall.node, undefined, [
        zk.check(mesos.node),
      ]);
      const changes = isReplaceable(local) ? await changesTo(local, writes) : [];
      if (changes.length > 0) await this.registry.commit(changes);
      return true;
    } catch (error) {
      if (!(error instanceof zk.ZooKeeperError) || !["no such node", "wrong version"].includes(error.problem))
        throw error;
      await this.close();
      return false;
    }
  }

  private say(level: "info" | "warn", message: string): void {
    if (message !== this.said) this.options.log[level](message);
    this.said = message;
  }
}
