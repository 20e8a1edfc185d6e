import type { RequestListener } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "../log/logger.js";
import { FatalError } from "../system/errors.js";
import type { WorkDirLock } from "../system/work-dir.js";
import type { AgentID, AgentInfo } from "../wire/generated/mesos.js";
import type { Listener } from "../wire/server.js";
import { Access } from "./access.js";
import { CheckpointStore, type Checkpoints } from "./checkpoint/store.js";
import type { AgentContext } from "./context.js";
import type { AgentConfig } from "./flags.js";
import { createHttpHandler } from "./http/routes.js";
import type { MasterDetector } from "./master-detection.js";
import { MasterLink } from "./master-link.js";
import { Outbox } from "./outbox.js";
import type { ProcessSource } from "./process/table.js";
import { endUnrecordedRuns, type UnrecordedRuns } from "./process/unrecorded.js";
import { ProcessWatcher } from "./process/watcher.js";
import { AGENT_ACTOR, Protocol } from "./protocol.js";
import { Operations } from "./storage/operations.js";
import { SandboxCollector } from "./storage/sandbox-collector.js";
import { Volumes } from "./storage/volumes.js";
import { Frameworks } from "./tasks/frameworks.js";
import type { Work } from "./tasks/host.js";
import { Launcher } from "./tasks/launcher.js";

/**
 * How long a restarted agent waits for stopped tasks before it re-registers all the same, listing those that
 * are left. One process that cannot die must not cost the other tasks the master's ten minutes of patience.
 */
const MAX_RECOVERY_WAIT_MS = 60_000;

const WHOLE_GRACE_PERIOD = Number.POSITIVE_INFINITY;

export interface AgentParts {
  readonly config: AgentConfig;
  /** With the id to go on under, if there is one. */
  readonly info: AgentInfo;
  readonly checkpoints: Checkpoints;
  readonly unrecorded: UnrecordedRuns;
  readonly ip: string;
  readonly detectMaster: MasterDetector;
  readonly bootId: string;
  readonly processes: ProcessSource;
  readonly listener: Listener;
  readonly lock: WorkDirLock;
  readonly log: Logger;
}

/** Joins the agent's parts, and leads them through recovery and through each way of ending. */
export class Agent {
  readonly port: number;
  readonly protocol: Protocol;
  readonly access: Access;
  readonly serve: RequestListener;
  private readonly store: CheckpointStore;
  private readonly watcher: ProcessWatcher;
  private readonly launcher: Launcher;
  private readonly master: MasterLink;
  private readonly frameworks: Frameworks;
  private readonly operations: Operations;
  private readonly collector: SandboxCollector;
  private readonly registration = deferred<string>();
  private readonly outcome = deferred<void>();
  readonly registered = this.registration.promise;
  readonly done = this.outcome.promise;
  private info: AgentInfo;
  private failure: Error | undefined;
  /** No inventory can list those runs, so the agent neither registers nor leaves before they have ended. */
  private unrecordedEnded = Promise.resolve();
  private isEnding = false;
  private endsUnderWay = 0;
  private closing: Promise<void> | undefined;

  constructor(private readonly parts: AgentParts) {
    const { config, ip, detectMaster, bootId, processes, log } = parts;
    this.info = parts.info;
    this.port = parts.listener.port;
    this.store = new CheckpointStore(config.workDir, (error) => this.fail(error));
    this.watcher = new ProcessWatcher(processes, log);
    const context: AgentContext = {
      ...{ config, ip, bootId, log },
      ownPid: `${AGENT_ACTOR}@${ip}:${parts.info.port}`,
      store: this.store,
      watcher: this.watcher,
      volumes: new Volumes(config.workDir),
      info: () => this.info,
    };
    this.launcher = new Launcher(context);
    this.master = new MasterLink({
      ...context,
      detectMaster,
      register: () => this.protocol.register(),
      onCredentialRefused: () =>
        this.fail(
          new FatalError("The master refused --credential. Check it against the master's --credentials."),
        ),
    });
    const host = { ...context, launcher: this.launcher, outbox: new Outbox(context, this.master) };
    this.frameworks = new Frameworks(host);
    this.operations = new Operations(parts.checkpoints.resources, {
      ...host,
      resourcesInUse: () => this.frameworks.resourcesInUse(),
      correctMaster: () => this.master.reconnect("an operation that the master counted on has failed"),
    });
    this.collector = new SandboxCollector(host, this.frameworks);
    const view = { ...context, master: this.master, frameworks: this.frameworks };
    this.protocol = new Protocol({
      ...view,
      operations: this.operations,
      onRegistered: (id) => this.onRegistered(id),
      onShutdown: (reason) => this.onShutdown(reason),
    });
    this.access = new Access(context, this.master);
    this.serve = createHttpHandler(this.access, view);
  }

  start(): void {
    const { config, checkpoints, unrecorded, log } = this.parts;
    this.unrecordedEnded = endUnrecordedRuns(unrecorded, config.shutdownGraceMs, this.watcher, log);
    this.frameworks.recover(checkpoints);
    this.operations.recover();
    this.collector.start();
    if (config.recover === "cleanup") void this.stop({ killTasks: true });
    else {
      void Promise.all([this.stopAbandonedTasks(), this.unrecordedEnded]).then(() => {
        if (!this.isEnding) this.master.start();
      });
    }
  }

  stop({ killTasks }: { readonly killTasks: boolean }): Promise<void> {
    const isChosen = (work: Work) => killTasks || !work.outlivesAgent;
    return this.end(() =>
      this.frameworks.stopTasks("AGENT_RESTART", this.parts.config.shutdownGraceMs, isChosen),
    );
  }

  leave(): Promise<void> {
    return this.end(async () => {
      // The master frees everything on hearing that the agent has left, so that must come last.
      await Promise.all([
        this.frameworks.stopTasks("AGENT_REMOVAL", WHOLE_GRACE_PERIOD),
        this.unrecordedEnded,
      ]);
      this.frameworks.retireEnded();
      this.master.stop();
      this.store.deleteAgent();
      this.protocol.unregister();
    });
  }

  /** A stock master has written these tasks off, and offers their resources as soon as the agent is back. */
  private async stopAbandonedTasks(): Promise<void> {
    const graceMs = this.parts.config.shutdownGraceMs;
    if (this.info.id === undefined) {
      // They ran under an id that is gone, so no inventory can ever account for them.
      this.store.deleteAgent();
      await this.frameworks.stopTasks("AGENT_REMOVAL", graceMs);
      this.frameworks.retireEnded();
      return;
    }
    const stopped = this.frameworks.stopTasks("AGENT_RESTART", graceMs, (work) => !work.outlivesAgent);
    await Promise.race([stopped, sleep(MAX_RECOVERY_WAIT_MS, undefined, { ref: false })]);
  }

  private onRegistered(id: AgentID): void {
    this.info = { ...this.info, id };
    this.store.saveAgent({ info: this.info, boot_id: this.parts.bootId });
    this.store.afterWrites((isDurable) => {
      if (isDurable) this.registration.resolve(id.value);
    });
    this.parts.log.info({ agent: id.value, hostname: this.info.hostname }, "Registered with the master");
  }

  private onShutdown(reason: string | undefined): void {
    const because = reason ? `: ${reason.replace(/[\s\p{Cc}]+/gu, " ").replace(/\.$/, "")}` : "";
    this.failure ??= new FatalError(
      `The master shut this agent down${because}. It will start again as a new agent.`,
    );
    this.master.stop();
    // First, so that after a crash the next agent stops whatever is left.
    this.store.deleteAgent();
    void this.end(async () => {
      await this.frameworks.stopTasks("AGENT_REMOVAL", WHOLE_GRACE_PERIOD);
      this.frameworks.retireEnded();
    });
  }

  private fail(error: Error): void {
    this.failure ??= error;
    this.master.stop();
    void this.stop({ killTasks: false });
  }

  /** Ends may overlap, as when Ctrl-C follows SIGUSR1. The last one to finish closes the agent. */
  private async end(stopTasks: () => Promise<void>): Promise<void> {
    this.isEnding = true;
    this.endsUnderWay++;
    this.frameworks.refuseLaunches();
    this.watcher.resume();
    await Promise.all([stopTasks(), this.unrecordedEnded]);
    if (--this.endsUnderWay === 0) {
      this.watcher.pause();
      this.closing ??= this.close().catch(this.outcome.reject);
    }
    await this.done.catch(() => {});
  }

  private async close(): Promise<void> {
    this.master.stop();
    await this.parts.listener.close();
    await Promise.all([this.collector.close(), this.operations.close()]);
    await this.launcher.idle();
    await this.store.close();
    this.frameworks.detach();
    await this.master.close();
    await this.parts.lock.release();
    this.registration.reject(this.failure ?? new Error("The agent ended before it was registered."));
    if (this.failure) throw this.failure;
    this.outcome.resolve();
  }
}

/** A promise that nobody has to listen to. */
function deferred<T>() {
  let resolve: (value: T) => void = () => {};
  let reject: (error: unknown) => void = () => {};
  const promise = new Promise<T>((...settlers) => {
    [resolve, reject] = settlers;
  });
  promise.catch(() => {});
  return { promise, resolve, reject };
}
