import { resolve } from "node:path";
import { resolveAddress } from "../flags/address.js";
import type { Logger } from "../log/logger.js";
import { describeError, FatalError } from "../system/errors.js";
import { lockWorkDir } from "../system/work-dir.js";
import { HOLDFAST_VERSION } from "../version.js";
import type { AgentRecord } from "../wire/generated/checkpoint.js";
import type { AgentID, AgentInfo } from "../wire/generated/mesos.js";
import { type Listener, listen } from "../wire/server.js";
import { detectMachine, forbiddenChange, resourcesOf } from "./agent-info.js";
import { agentFileOf, readCheckpoints } from "./checkpoint/store.js";
import type { AgentConfig } from "./flags.js";
import { Agent } from "./lifecycle.js";
import { detectorFor } from "./master-detection.js";
import { systemProcesses } from "./process/table.js";
import { findUnrecordedRuns } from "./process/unrecorded.js";

export interface RunningAgent {
  /** The port it listens on. */
  readonly port: number;
  /** The agent's id, once the master has accepted it. Rejects if the agent ends first. */
  readonly registered: Promise<string>;
  /** Settles when the agent has ended. Rejects with one line if it had to. */
  readonly done: Promise<void>;
  /**
   * Ends the agent, which keeps its id. Tasks of checkpointing frameworks run on unless `killTasks` is set.
   * It may be called again, or after `done`, to stop those as well.
   */
  stop(options: { readonly killTasks: boolean }): Promise<void>;
  /** Stops every task, then takes the agent out of the cluster and ends it. */
  leave(): Promise<void>;
}

/** Resolves once the agent listens and has found its tasks again. Rejects with one line if it cannot start. */
export async function startAgent(config: AgentConfig, log: Logger): Promise<RunningAgent> {
  // In place, so that a reload reaches it.
  Object.assign(config, { workDir: resolve(config.workDir) });
  const detectMaster = await detectorFor(config, log);
  const { bindIp, advertisedIp, hostname } = await resolveAddress(config);
  const lock = await lockWorkDir(config.workDir);
  let agent: Agent | undefined;
  let listener: Listener | undefined;
  try {
    const checkpoints = await readCheckpoints(config.workDir);
    const resources = resourcesOf(config, await detectMachine(config.workDir));
    const processes = systemProcesses();
    const bootId = processes.bootId();
    const unrecorded = findUnrecordedRuns(config.workDir, checkpoints, processes);
    listener = await bind(bindIp, config, checkpoints.agent, () => agent, log);

    const { attributes, domain, advertisePort = listener.port } = config;
    const described = { hostname, port: advertisePort, resources, attributes, domain };
    const info = { ...described, id: idToKeep(checkpoints.agent, described, bootId, config, log) };
    const program = { version: HOLDFAST_VERSION, node: process.version, workDir: config.workDir };
    const recovered = {
      agent: info.id?.value,
      tasks: checkpoints.tasks.length,
      executors: checkpoints.executors.length,
    };
    log.info({ ...program, hostname, port: listener.port, ...recovered }, "The agent has started");
    agent = new Agent({
      config,
      info,
      checkpoints,
      unrecorded,
      ip: advertisedIp,
      detectMaster,
      bootId,
      processes,
      listener,
      lock,
      log,
    });
    agent.start();
    return agent;
  } catch (error) {
    await listener?.close();
    await lock.release();
    throw error;
  }
}

/** With --port=0 the last run's port is tried first, since the master and its clients know that one. */
async function bind(
  host: string,
  config: AgentConfig,
  earlier: AgentRecord | undefined,
  agent: () => Agent | undefined,
  log: Logger,
): Promise<Listener> {
  const listenOn = (port: number) =>
    listen({
      host,
      port,
      tls: config.tls,
      requiresAddressMatch: config.requiresAddressMatch,
      onTlsRefused: (remoteAddress, reason) => log.warn({ remoteAddress }, `Refused a connection: ${reason}`),
      onMessageRefused: ({ remoteAddress }, error) =>
        log.warn({ remoteAddress }, `Refused a message: ${error.message}`),
      screen: (envelope) => agent()?.access.screen(envelope) ?? { refusal: "The agent is starting" },
      onMessage: (message) => agent()?.protocol.receive(message),
      onConnectionClosed: () => {},
      onRequest: (request, response) =>
        (agent()?.serve ?? (() => response.writeHead(503).end()))(request, response),
    });
  const lastPort = config.port === 0 && config.advertisePort === undefined ? earlier?.info.port : undefined;
  const reused = lastPort === undefined ? undefined : await listenOn(lastPort).catch(() => undefined);
  return (
    reused ??
    listenOn(config.port).catch((cause: unknown) => {
      throw new FatalError(describeError(cause), { cause });
    })
  );
}

function idToKeep(
  earlier: AgentRecord | undefined,
  now: AgentInfo,
  bootId: string,
  config: AgentConfig,
  log: Logger,
): AgentID | undefined {
  if (earlier === undefined || config.recover === "cleanup") return earlier?.info.id;
  const before = config.port === 0 ? { ...earlier.info, port: now.port } : earlier.info;
  const change = forbiddenChange(before, now, config.reconfigurationPolicy);
  if (change === undefined) return before.id;
  if (earlier.boot_id !== bootId) {
    // No task survives a reboot, and changing the machine may have been the point of it.
    log.warn(`Registering as a new agent: the machine rebooted, and ${change}`);
    return undefined;
  }
  throw new FatalError(
    `This agent cannot keep its id: ${change}, which --reconfiguration_policy=${config.reconfigurationPolicy} forbids. ` +
      `Undo the change, or delete ${agentFileOf(config.workDir)} to stop its tasks and start as a new agent.`,
  );
}
