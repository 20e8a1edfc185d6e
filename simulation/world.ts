import type { Cluster } from "../src/cluster/cluster.js";
import type { ClusterConfig } from "../src/cluster/config.js";
import type { Effect, TurnResult } from "../src/cluster/effects.js";
import type { Input } from "../src/cluster/inputs.js";
import type { State } from "../src/cluster/model/state.js";
import { checkViews } from "../src/cluster/testing/views.js";
import type { AdmissionConfig } from "../src/master/admission/flags.js";
import type { PeerLinks } from "../src/master/peers.js";
import type { LinksOptions } from "../src/wire/libprocess/links.js";
import { addressOf } from "../src/wire/libprocess/pid.js";
import { AcknowledgingAgent } from "./agents/acknowledging.js";
import { StockAgent } from "./agents/stock.js";
import { Grounds } from "./checks/grounds.js";
import { Witness } from "./checks/witness.js";
import { describe } from "./describe.js";
import { type MasterHost, ModelMaster } from "./master/master.js";
import type { Random } from "./random.js";
import { CREDENTIAL, Route } from "./route.js";
import { ModelScheduler, type Session } from "./schedulers/scheduler.js";
import { type Stage, Violation } from "./stage.js";

const DAY_MS = 86_400_000;

/** Timeouts are seconds long, so that a short run sees all of them pass. */
function drawConfig(random: Random): ClusterConfig & AdmissionConfig {
  const authenticates = random.percent(25);
  return {
    offerTimeoutMs: random.pick([undefined, undefined, 1500]),
    allocationIntervalMs: 1000,
    roles: undefined,
    weights: random.pick([undefined, new Map([["db", 2]])]),
    minAllocatableResources: [],
    fairSharingExcludedResourceNames: undefined,
    filterGpuResources: true,
    offerConstraintsMaxProgramSize: 100,
    agentPingTimeoutMs: random.pick([1500, 3000, 15_000]),
    maxAgentPingTimeouts: 2,
    agentReregisterTimeoutMs: random.pick([3000, 8000, 60_000]),
    agentRemovalRateLimit: random.pick([undefined, undefined, { permits: 1, perMs: 4000 }]),
    recoveryAgentRemovalLimit: 1,
    agentOrphanTimeoutMs: random.pick([1000, 4000, 120_000]),
    lostTaskPolicy: random.pick(["keep", "kill"] as const),
    agentLaunchWindow: random.pick([1, 2, 32]),
    domain: undefined,
    requireAgentDomain: false,
    rootSubmissions: true,
    frameworkReregisterTimeoutMs: random.pick([10_000, 10_000, undefined]),
    registryGcIntervalMs: 20_000,
    registryMaxAgentAgeMs: DAY_MS,
    registryMaxAgentCount: 100,
    maxCompletedFrameworks: 2,
    maxCompletedTasksPerFramework: 4,
    maxUnreachableTasksPerFramework: 4,
    authenticateAgents: authenticates,
    authenticateFrameworks: false,
    credentials: authenticates ? [new Map([[CREDENTIAL.principal, CREDENTIAL.secret]])] : undefined,
    authenticationTimeoutMs: 15_000,
    agentHttpCredential: undefined,
    rateLimits: undefined,
    // Zero puts off every job that can be put off, and does one in each turn.
    sliceSize: random.pick([0, 0, 5, undefined]),
    laneShare: random.pick([0, 10, undefined]),
  };
}

/** A master, its agents and its schedulers, wired together. */
export class World implements MasterHost {
  readonly master: ModelMaster;
  readonly routes: Route[] = [];
  readonly schedulers: ModelScheduler[] = [];
  readonly witness: Witness;
  readonly grounds = new Grounds();
  private readonly sessions = new Map<string, Session>();

  constructor(
    readonly stage: Stage,
    core?: typeof Cluster,
  ) {
    const { random } = stage;
    const layout = random.pick([
      "one disk",
      "one disk",
      "ZooKeeper",
      "ZooKeeper without credentials",
    ] as const);
    this.master = new ModelMaster(stage, drawConfig(random), layout, this, core);
    this.witness = new Witness(stage, this.master.registry, layout !== "ZooKeeper without credentials");
    stage.watch(this.master.start());
    for (let number = random.pick([1, 2, 2, 3]); number > 0; number--) {
      const Agent = random.percent(70) ? StockAgent : AcknowledgingAgent;
      const route = new Route(stage, this.master, (uplink) => new Agent(stage, uplink, number));
      this.routes.push(route);
      stage.note?.(route.agent.name, `is a ${Agent.name} at ${route.agent.pid}`);
      route.agent.start();
    }
    for (let left = random.between(1, 2); left > 0; left--) this.addScheduler();
  }

  get liveSchedulers(): ModelScheduler[] {
    return this.schedulers.filter(({ isGone }) => !isGone);
  }

  addScheduler(): void {
    const name = `sched${this.schedulers.length + 1}`;
    const scheduler = new ModelScheduler(this.stage, this.master, this.sessions, name);
    this.schedulers.push(scheduler);
    scheduler.subscribe();
  }

  readonly links = ({ onBroken }: LinksOptions): PeerLinks => {
    for (const route of this.routes) route.onBroken = onBroken;
    return {
      send: (from, to, name, body) => this.routeTo(to).sendToAgent(from, to, name, body),
      link: () => {},
      drop: (address) => this.routeTo(address).unlink(),
      close: async () => {},
    };
  };

  release(effect: Effect): void {
    if (effect.type === "message" && effect.link?.broken) {
      this.stage.reach.count("message discarded for its broken link");
      return;
    }
    this.witness.released(effect);
    switch (effect.type) {
      case "message":
        this.grounds.check(effect.message, this.routeTo(effect.to).agent);
        break;
      case "event": {
        const session = effect.to.kind === "http" ? this.sessions.get(effect.to.streamId) : undefined;
        session?.events.send(() => session.scheduler.receive(session, effect.event));
        break;
      }
      case "closeStream":
        this.closeStream(effect.streamId);
        break;
      case "askAgent": {
        const { question } = effect;
        const { cluster } = this.master;
        this.routeTo(effect.pid).ask(question, (answer) => {
          if (this.master.cluster === cluster) this.master.post({ type: "agentAnswered", question, answer });
        });
        break;
      }
      case "log":
        this.stage.note?.("master", `"${effect.message}" ${describe(effect.fields)}`);
        break;
      // The master's peers carry it out.
      case "unlink":
        break;
      case "link":
      case "operatorEvent":
      case "halt":
        throw new Violation("unexpected effect", JSON.stringify(effect));
    }
  }

  applied(input: Input, state: State): void {
    this.witness.applied(input, state);
    this.grounds.applied(input, state);
    if (state.backlog.size > 0) this.stage.reach.count("job put off");
  }

  turnEnded(cluster: Cluster, result: TurnResult): void {
    const { state } = cluster;
    this.witness.turnEnded(state, result);
    this.grounds.turnEnded(state, result.effects);
    checkViews(cluster);
    if (state.busyLanes.size > 0) this.stage.reach.count("call left for a later turn");
    if (state.backlog.size > 0) this.stage.reach.count("job left for a later turn");
  }

  beforeLastCommit(state: State): () => void {
    return this.witness.beforeLastCommit(state);
  }

  started(state: State): void {
    this.witness.started(state);
  }

  died(): void {
    for (const route of this.routes) route.masterDied();
    for (const streamId of this.sessions.keys()) this.closeStream(streamId);
  }

  private closeStream(streamId: string): void {
    const session = this.sessions.get(streamId);
    this.sessions.delete(streamId);
    session?.events.send(() => session.scheduler.streamEnded(session));
  }

  private routeTo(pid: string): Route {
    const route = this.routes.find(({ agent }) => pid.endsWith(addressOf(agent.pid)));
    if (!route) throw new Violation("unexpected effect", `nobody is at ${pid}`);
    return route;
  }
}
