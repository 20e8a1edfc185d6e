import { type Effect, type Input, isConnected, type Recovery } from "../cluster/index.js";
import type { Logger } from "../log/logger.js";
import type { Verbosity } from "../log/verbosity.js";
import type { Registry } from "../registry/registry.js";
import { FatalError } from "../system/errors.js";
import { addressOf } from "../wire/libprocess/pid.js";
import type { Connection, PlainHead, ShortCut } from "../wire/server.js";
import type { AgentAccess } from "./agent-http.js";
import { AgentQuestions } from "./agent-questions.js";
import type { ProcessContext } from "./context.js";
import { createRequestHandler, type RequestHandler } from "./http/app.js";
import { SchedulerApi } from "./http/scheduler-api.js";
import { schedulerShortCut } from "./http/short-cut.js";
import { StreamQueues } from "./http/stream-queues.js";
import { Loop } from "./loop.js";
import { MeteredCluster } from "./metrics/meters.js";
import { UsageLog } from "./operator/reports/usage.js";
import { EventFeed } from "./operator/v1/event-feed.js";
import { Peers } from "./peers.js";
import { Sandboxes } from "./sandboxes.js";
import type { Whitelist } from "./whitelist.js";

export interface ServiceOptions extends ProcessContext {
  /** It has been finished. */
  readonly recovery: Recovery;
  readonly electedMs: number;
  readonly registry: Registry;
  readonly whitelist: Whitelist | undefined;
  readonly whenLeading?: () => Promise<void>;
  readonly onProgress?: () => void;
  onFailure(error: unknown): void;
}

/** The core, with the loop that drives it and the adapters around that. */
export class Service {
  readonly peers: Peers;
  readonly handleRequest: RequestHandler;
  readonly shortCutFor: (head: PlainHead, connection: Connection) => ShortCut | undefined;
  private readonly loop: Loop;
  private readonly schedulerApi: SchedulerApi;
  private readonly questions: AgentQuestions;
  private readonly sandboxes: Sandboxes;
  private readonly usage: UsageLog;
  readonly events: EventFeed;
  private readonly verbosity: Verbosity;
  private readonly log: Logger;

  constructor(options: ServiceOptions) {
    const { config, info, startedMs, registry, whitelist, log, whenLeading, onProgress, onFailure } = options;
    const { recovery, electedMs } = options;
    const cluster = new MeteredCluster(recovery, registry, electedMs, onProgress);
    const post = (input: Input) => this.loop.post(input);
    this.log = log;
    this.verbosity = options.verbosity;
    const { wrongSecrets } = options;
    this.loop = new Loop({
      cluster,
      registry: cluster,
      whenLeading,
      release: (effect) => this.release(effect),
      onFailure,
    });
    this.peers = new Peers(addressOf(info.pid ?? ""), this.loop, log, {
      config,
      whenLeading,
      wrongSecrets,
      frameworkAt: (pid) => cluster.state.frameworks.withDriver(pid)?.info,
    });
    const agentAccess: AgentAccess = {
      tls: config.tls,
      credentialFor: (address) =>
        cluster.state.agents.atAddress(address).some(isConnected) ? config.agentHttpCredential : undefined,
    };
    this.sandboxes = new Sandboxes(agentAccess);
    this.questions = new AgentQuestions(
      (question, answer) => post({ type: "agentAnswered", question, answer }),
      log,
      agentAccess,
    );
    this.usage = new UsageLog(this.loop);
    const queues = new StreamQueues();
    this.schedulerApi = new SchedulerApi(this.loop, log, queues);
    this.shortCutFor = (head, connection) => schedulerShortCut(this.loop, config, head, connection);
    this.events = new EventFeed(this.loop, log, config.maxOperatorSubscribers, queues);
    whitelist?.watch((hostnames) => post({ type: "whitelist", hostnames }), log);
    this.handleRequest = createRequestHandler(
      {
        config,
        info,
        startedMs,
        electedMs,
        standing: options.standing,
        loop: this.loop,
        meters: cluster,
        peerCounts: this.peers.counts,
        log,
        verbosity: this.verbosity,
        wrongSecrets,
        events: this.events,
        sandboxes: this.sandboxes,
        usage: this.usage,
      },
      this.schedulerApi,
    );
  }

  connectionOpened(): void {
    this.loop.expectMore();
  }

  /** The loop stops first, so that closing sockets is not taken for frameworks and agents going away. */
  async stop(): Promise<void> {
    this.usage.close();
    await this.loop.stop();
    this.verbosity.revert();
    this.questions.close();
    this.sandboxes.close();
    await this.peers.close();
  }

  private release(effect: Effect): void {
    switch (effect.type) {
      case "message":
        this.peers.send(effect);
        break;
      case "event":
        if (effect.to.kind === "http") this.schedulerApi.send(effect.to.streamId, effect.event);
        else this.peers.tellDriver(effect.to.pid, effect);
        break;
      case "operatorEvent":
        this.events.publish(effect);
        break;
      case "closeStream":
        this.schedulerApi.close(effect.streamId);
        break;
      case "link":
        this.peers.link(effect.pid);
        break;
      case "unlink":
        this.peers.unlink(effect.pid);
        break;
      case "askAgent":
        this.questions.ask(effect.pid, effect.question);
        break;
      case "log":
        this.log[effect.level](effect.fields, effect.message);
        break;
      case "halt":
        throw new FatalError(effect.message);
    }
  }
}
