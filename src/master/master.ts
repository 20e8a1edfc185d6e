import { InconsistentRegistryError } from "../cluster/storage/recover.js";
import type { Logger } from "../log/logger.js";
import { corruptRegistry, openRegistry, registryDirectory } from "../registry/lmdb-registry.js";
import { requireSingle } from "../registry/replication/follower.js";
import { listenError, resolveAddress } from "../system/address.js";
import { lockWorkDir } from "../system/work-dir.js";
import { listen } from "../wire/server.js";
import { Candidacy, type Term } from "./candidacy.js";
import type { MasterConfig } from "./flags.js";
import { createStandbyHandler } from "./http/standby.js";
import { nowMs } from "./loop.js";
import { createMasterInfo } from "./master-info.js";
import { exposureWarning } from "./security/exposure.js";
import { Service } from "./service.js";
import { Whitelist } from "./whitelist.js";

export interface RunningMaster {
  /** The `ip:port` that peers should use. */
  readonly address: string;
  /** The port that it listens on. */
  readonly port: number;
  /** Resolves after `stop`. Rejects, after releasing everything, if the master cannot go on. */
  readonly done: Promise<void>;
  /** Stops no task, and removes no framework. */
  stop(): Promise<void>;
}

export async function startMaster(config: MasterConfig, log: Logger): Promise<RunningMaster> {
  const startedMs = nowMs();
  /** Undone newest first. */
  const undo: (() => Promise<void>)[] = [];
  let stopping: Promise<void> | undefined;
  let finish: (failure: unknown) => void = () => {};
  const done = new Promise<void>((resolve, reject) => {
    finish = (failure) => (failure === undefined ? resolve() : reject(explain(failure, config)));
  });
  const stop = (failure?: unknown): Promise<void> => {
    stopping ??= (async () => {
      for (const step of undo.reverse()) await step();
    })().finally(() => finish(failure));
    return stopping;
  };

  try {
    const { bindIp, advertisedIp, hostname } = await resolveAddress(config);
    // Mesos takes "*" for no whitelist.
    const { whitelist: whitelistPath = "*" } = config;
    const whitelist = whitelistPath === "*" ? undefined : await Whitelist.open(whitelistPath);
    undo.push(async () => whitelist?.close());
    const lock = await lockWorkDir(config.workDir);
    undo.push(() => lock.release());
    const registry = await openRegistry(config.workDir);
    undo.push(() => registry.close());

    if (!config.zk) await requireSingle(registry);

    /** Set while this master leads. */
    let service: Service | undefined;
    let candidacy: Candidacy | undefined;
    // The port is part of the master's identity, so it is bound first. No socket is read before the rest is set up.
    const listener = await listen({
      host: bindIp,
      port: config.port,
      tls: config.tls,
      requiresAddressMatch: config.requiresAddressMatch,
      onTlsRefused: (remoteAddress, reason) => log.warn({ remoteAddress }, `Refused a connection: ${reason}`),
      onRequest: (request, response) => (service?.handleRequest ?? standby)(request, response),
      shortCutFor: (head) => service?.shortCutFor(head),
      onMessage: (message) => service?.receive(message),
      onMessageRefused: ({ remoteAddress }, reason) =>
        log.warn({ remoteAddress }, `Refused a message: ${reason}`),
      onConnectionClosed: (connection) => service?.peers.connectionClosed(connection),
    }).catch((error: Error) => Promise.reject(listenError(bindIp, config.port, error.cause)));
    undo.push(() => listener.close());

    const port = config.advertisePort ?? listener.port;
    const createInfo = () => createMasterInfo(advertisedIp, port, hostname, config.domain);
    const common = { config, startedMs, log };
    const standby = createStandbyHandler({ ...common, info: createInfo(), leader: () => candidacy?.leader });
    // The list must be fresh at the moment of an election.
    const standBy = () => whitelist?.watch(() => {}, { info: () => {}, warn: log.warn.bind(log) });
    const lead = (term: Term) => {
      const leading = new Service({ ...common, ...term, whitelist });
      service = leading;
      return async () => {
        service = undefined;
        standBy();
        await leading.stop();
        // Streams and links from peers must end, so that those peers look for the next leader.
        listener.closeConnections();
      };
    };
    const onFailure = (error: unknown) => void stop(error);
    if (config.zk) {
      standBy();
      const election = { address: config.zk, timeoutMs: config.zkSessionTimeoutMs };
      candidacy = new Candidacy({ ...election, local: registry, log, createInfo, lead, onFailure });
      undo.push(async () => candidacy?.stop());
    } else undo.push(lead({ info: createInfo(), registry, onFailure }));

    const address = `${advertisedIp}:${port}`;
    log.info({ address, workDir: config.workDir }, "Master is listening");
    const exposure = exposureWarning(bindIp, config);
    if (exposure !== undefined) log.warn(exposure);
    return { address, port: listener.port, done, stop: () => stop() };
  } catch (error) {
    await stop();
    throw explain(error, config);
  }
}

function explain(failure: unknown, { workDir }: MasterConfig): unknown {
  if (!(failure instanceof InconsistentRegistryError)) return failure;
  return corruptRegistry(registryDirectory(workDir), failure.message);
}
