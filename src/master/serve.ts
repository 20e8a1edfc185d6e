/** Listens, and leads or stands by. */

import { FROM_AGENT, InconsistentRegistryError, Recovery } from "../cluster/index.js";
import { type Address, listenError } from "../flags/address.js";
import type { Logger } from "../log/logger.js";
import { Verbosity } from "../log/verbosity.js";
import type { Probe } from "../registry/checks.js";
import { corruptRegistry, openRegistry, registryDirectory } from "../registry/lmdb-registry.js";
import { NO_REGISTRY } from "../registry/registry.js";
import { requireSingle } from "../registry/replication/follower.js";
import { nowMs } from "../system/clock.js";
import { openFileLimit, RESERVED_FILES } from "../system/open-files.js";
import { TooLargeError, type WireError } from "../wire/errors.js";
import { trustIn, untrusted } from "../wire/networks.js";
import { type Envelope, listen, SERVER_LIMITS } from "../wire/server.js";
import type { Session } from "../zookeeper/session.js";
import { Candidacy, type Term } from "./candidacy.js";
import type { MasterConfig } from "./flags.js";
import { createStandbyHandler } from "./http/standby.js";
import { createMasterInfo } from "./master-info.js";
import { Recovering } from "./recovering.js";
import { WrongSecrets } from "./security/wrong-secrets.js";
import { Service } from "./service.js";
import { SessionFile } from "./session-file.js";
import type { Whitelist } from "./whitelist.js";

export interface ServeOptions extends Address {
  readonly config: MasterConfig;
  readonly log: Logger;
  /** It is locked. Unset if nothing is to be stored. */
  readonly workDir: string | undefined;
  readonly probe: Probe | undefined;
  readonly whitelist: Whitelist | undefined;
  /** Takes each step that will undo what was set up. */
  readonly undo: (() => Promise<void>)[];
  readonly stopped: AbortSignal;
  stop(failure: unknown): void;
}

export async function serve(
  options: ServeOptions,
): Promise<{ address: string; port: number; rulesChanged(): void }> {
  const { config, log, workDir, whitelist, undo, stop, bindIp, advertisedIp, hostname } = options;
  const startedMs = nowMs();
  const recovering = new Recovering();

  const refuseAsStandby = ({ connection: { remoteAddress } }: Envelope) => {
    const refusal = `${untrusted(remoteAddress, "master")}, and only the leader takes its authentication`;
    log.warn({ remoteAddress }, `Refused a message: ${refusal}`);
    return { refusal };
  };

  const openFiles = openFileLimit();
  // Each agent and driver that connects needs a link back as well.
  const maxConnections = Math.min(
    SERVER_LIMITS.maxConnections,
    Math.floor(Math.max(openFiles - RESERVED_FILES, openFiles / 2) / 2),
  );

  /** Set while this master leads. */
  let service: Service | undefined;
  let candidacy: Candidacy | undefined;
  // The port is part of the master's identity, so it is bound first. No socket is read before the rest is set up.
  const listener = await listen({
    host: bindIp,
    port: config.port,
    tls: config.tls,
    trusts: config.tls?.certifiesClients ? () => true : trustIn(config.trustedNetworks),
    screen: (envelope) => service?.peers.screen(envelope) ?? refuseAsStandby(envelope),
    requiresAddressMatch: config.requiresAddressMatch,
    onTlsRefused: (remoteAddress, reason) => log.warn({ remoteAddress }, `Refused a connection: ${reason}`),
    onRequest: (request, response) => (service?.handleRequest ?? standby)(request, response),
    whenReady: () => recovering.done,
    shortCutFor: (head, connection) => service?.shortCutFor(head, connection),
    onMessage: (message) => service?.peers.receive(message),
    onMessageRefused: ({ remoteAddress }, error, envelope) =>
      log.warn({ remoteAddress, from: envelope?.from }, describeRefusal(error, envelope)),
    limits: { maxConnections },
    onClosedForRoom: (remoteAddress) =>
      log.warn(
        { remoteAddress },
        `Closed a connection, to stay within ${maxConnections}. A higher limit on open files allows more`,
      ),
    onConnectionOpened: () => service?.connectionOpened(),
    onConnectionClosed: (connection) => service?.peers.connectionClosed(connection),
  }).catch((error: Error) => Promise.reject(listenError(bindIp, config.port, error.cause)));
  undo.push(() => listener.close());

  const port = config.advertisePort ?? listener.port;
  const createInfo = () => createMasterInfo(advertisedIp, port, hostname, config.domain);
  const standing = () => ({
    leads: service !== undefined,
    hasRecovered: candidacy?.hasCaughtUp ?? service !== undefined,
    recoveryProgress: recovering.progress,
    importedMs: candidacy?.copy?.importedMs(),
    masterCount: candidacy?.masterCount ?? 1,
  });
  const common = {
    config,
    startedMs,
    log,
    standing,
    verbosity: Verbosity.of(log),
    wrongSecrets: new WrongSecrets(config, log),
  };
  const standby = createStandbyHandler({
    ...common,
    info: createInfo(),
    leader: () => candidacy?.leader,
  });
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
  const explain = (failure: unknown) =>
    workDir !== undefined && failure instanceof InconsistentRegistryError
      ? corruptRegistry(registryDirectory(workDir), failure.message)
      : failure;
  const onFailure = (error: unknown) => stop(explain(error));
  const open = async () => {
    const registry = workDir === undefined ? undefined : await openRegistry(workDir, stop, options.probe);
    undo.push(async () => {
      // A scan must let go of its cursor first.
      await recovering.done;
      await registry?.close();
    });
    return registry;
  };
  const leadAlone = async () => {
    const [info, electedMs, local] = [createInfo(), nowMs(), await open()];
    const recovery = new Recovery(config, info);
    if (local) {
      await requireSingle(local);
      await recovering.read(recovery, local, options.stopped);
    }
    await recovering.finish(recovery);
    options.stopped.throwIfAborted();
    undo.push(lead({ info, recovery, electedMs, registry: local ?? NO_REGISTRY, onFailure }));
  };
  if (config.zk) {
    standBy();
    const election = {
      address: { ...config.zk, previousCredentials: config.zkPreviousCredentials },
      timeoutMs: config.zkSessionTimeoutMs,
    };
    const sessions = workDir === undefined ? undefined : new SessionFile(workDir, log);
    if (sessions) undo.push(sessions.endPrevious(election));
    const onSession = (session: Session) => sessions?.note(session);
    const local = await recovering.holding(open);
    candidacy = new Candidacy({
      ...election,
      config,
      local,
      log,
      recovering,
      createInfo,
      onSession,
      lead,
      onFailure,
    });
    undo.push(async () => candidacy?.stop());
  } else await recovering.holding(leadAlone).catch((error: unknown) => Promise.reject(explain(error)));

  return {
    address: `${advertisedIp}:${port}`,
    port: listener.port,
    rulesChanged: () => service?.events.closeAll(),
  };
}

function describeRefusal(error: WireError, envelope: Envelope | undefined): string {
  if (!(error instanceof TooLargeError) || envelope?.name !== FROM_AGENT.reregister.name)
    return `Refused a message: ${error.message}`;
  return (
    `The agent ${envelope.from} cannot re-register: its inventory is too large. Most of that is its history of ended tasks. ` +
    `Restart it with a lower --max_completed_executors_per_framework, such as 10. ${error.message}`
  );
}
