/** What a master does about the replicated registry, for the length of one ZooKeeper session. */

import { setTimeout as sleep } from "node:timers/promises";
import { MesosFollower, type MesosFollowerOptions } from "../migration/mesos-follower.js";
import { type LocalRegistry, NO_REGISTRY, type Registry } from "../registry/registry.js";
import { Follower } from "../registry/replication/follower.js";
import { ReplicatedRegistry } from "../registry/replication/replicated-registry.js";
import { RECOVERY_INTERVAL_MS, RollCall } from "../registry/replication/roll-call.js";
import type { SharedLog } from "../registry/replication/shared-log.js";
import { FatalError } from "../system/errors.js";
import type { MasterInfo } from "../wire/generated/mesos.js";
import { currentLeader, type Leader } from "../zookeeper/election.js";

/** The list of masters must stay fresh, though none comes or goes. */
const NOTE_INTERVAL_MS = 3_600_000;

export interface RegistryCopy {
  follow(): Promise<unknown>;
  mastersChanged(leader: Leader | undefined): Promise<void>;
  /** While Mesos leads, the time that the copy of it is from. */
  importedMs(): number | undefined;
  takeOver(candidateNode: string): Promise<Registry>;
  /** Once the session has ended, waits for what it was writing. */
  close(): Promise<void>;
}

/** Resolves once the copy has caught up, or it is known that there is nothing to copy. */
export async function keepCopy(
  local: LocalRegistry,
  shared: SharedLog,
  info: MasterInfo,
  { config, log }: Pick<MesosFollowerOptions, "config" | "log">,
  onFailure: (error: unknown) => void,
): Promise<RegistryCopy> {
  const rollCall = await RollCall.join(local, shared, info);
  for (let said = "", wait = await rollCall.recover(); wait; wait = await rollCall.recover()) {
    if (wait !== said) log.warn(`ZooKeeper has lost the registry. ${wait}`);
    said = wait;
    await sleep(RECOVERY_INTERVAL_MS);
  }
  const follower = new Follower(local, shared);
  const mesos = new MesosFollower({ local, shared, rollCall, config, log });
  const follow = async () => {
    if (await follower.join(false)) await follower.catchUp();
    await mesos.step();
  };
  await follow();
  for (;;) {
    await mesos.noteLeader(await currentLeader(shared.session, shared.address.path));
    await follow();
    if (!mesos.isBehind) break;
    await sleep(RECOVERY_INTERVAL_MS);
  }
  let noting = rollCall.note();
  await noting;
  const note = () => {
    noting = noting.then(() => rollCall.note()).catch(onFailure);
    return noting;
  };
  const timer = setInterval(note, NOTE_INTERVAL_MS).unref();
  return {
    follow,
    mastersChanged(leader) {
      void note();
      return mesos.noteLeader(leader);
    },
    importedMs: () => mesos.importedMs,
    async takeOver(node) {
      await mesos.close();
      if (mesos.importedMs)
        log.info(`Taking over from Mesos, as it was at ${new Date(mesos.importedMs).toISOString()}`);
      mesos.importedMs = undefined;
      const registry = await ReplicatedRegistry.takeOver(local, shared, node);
      await note();
      return registry;
    },
    async close() {
      clearInterval(timer);
      await Promise.all([noting, mesos.close()]);
    },
  };
}

/** For `--registry=in_memory`. */
export async function keepNoCopy(shared: SharedLog): Promise<RegistryCopy> {
  const follow = async () => {
    if ((await shared.clusterId()) === undefined) return;
    throw new FatalError(
      `There is a registry at ${shared.location}, which --registry=in_memory would lead without. Leave that flag out, and give --work_dir.`,
    );
  };
  await follow();
  return {
    follow,
    async mastersChanged() {},
    importedMs: () => undefined,
    async close() {},
    takeOver: () => follow().then(() => NO_REGISTRY),
  };
}
