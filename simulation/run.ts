import type { Cluster } from "../src/cluster/cluster.js";
import type { State } from "../src/cluster/model/state.js";
import { durableFacts } from "../src/cluster/testing/invariants.js";
import { FAULTS, SHARING, tearDownAsOperator, WORKLOAD } from "./actions.js";
import { checkPruning, leftover, misinformed, unsettled } from "./checks/convergence.js";
import { Invariants } from "./checks/invariants.js";
import { hasGuarantee, starved } from "./checks/quota.js";
import { checkRecovery } from "./checks/recovery.js";
import { describe, shortenIds } from "./describe.js";
import { restoreService, setQuota } from "./operator.js";
import type { Reach } from "./reach.js";
import { Stage, Violation } from "./stage.js";
import { World } from "./world.js";

const ACTIONS_PER_RUN = 30;

/** Twice the longest back-off in the system, which is an agent's between repeats of an update. */
const PATIENCE_MS = 1_200_000;

export interface RunOptions {
  readonly reach?: Reach;
  readonly transcript?: (line: string) => void;
  /** Stands in for the real core, to show that a faulty one is caught. */
  readonly core?: typeof Cluster;
}

/** Runs one seed to its end. Returns what went wrong, if anything did. */
export async function runSeed(
  seed: number,
  { reach, transcript, core }: RunOptions = {},
): Promise<Violation | undefined> {
  const stage = new Stage(seed, reach, transcript && ((line) => transcript(shortenIds(line))));
  try {
    await new Run(new World(stage, core)).play();
    return undefined;
  } catch (error) {
    if (error instanceof Violation) return error;
    // Guarantee 6: the real master would have stopped.
    return new Violation(
      "exception",
      error instanceof Error ? (error.stack ?? error.message) : String(error),
    );
  }
}

class Run {
  private readonly stage: Stage;
  private readonly invariants: Invariants;

  constructor(private readonly world: World) {
    this.stage = world.stage;
    this.invariants = new Invariants(world);
  }

  async play(): Promise<void> {
    const { world, stage } = this;
    stage.note?.("master", `is on ${world.master.layout}, with ${describe(world.master.config)}`);
    await this.makeTrouble();
    this.heal();
    await this.demand("every claim matches its agent", () => restoreService(world) ?? unsettled(world));
    for (const scheduler of world.liveSchedulers) scheduler.reconcile();
    await this.demand("schedulers know their tasks", () => misinformed(world) ?? unsettled(world));

    const cluster = world.master.cluster;
    if (!cluster) throw new Violation("no progress", "the master is down");
    await this.contend(cluster.state);
    checkRecovery(durableFacts(cluster.state), world.master.recover().state);
    for (const { id } of cluster.state.frameworks.values()) tearDownAsOperator(world, id);
    for (const scheduler of world.liveSchedulers) scheduler.vanish();
    await this.demand("nothing is left behind", () => unsettled(world) ?? leftover(world));
    checkPruning(cluster, stage.nowMs);
  }

  /** Each run has its own few kinds of fault, so that the rare ones meet each other and are not drowned out. */
  private async makeTrouble(): Promise<void> {
    const { random } = this.stage;
    const share = random.pick([25, 50, 100]);
    const faults = FAULTS.filter(() => random.percent(share));
    const hasQuota = random.percent(50);
    const workload = hasQuota ? [...WORKLOAD, ...SHARING] : WORKLOAD;
    await this.pass(0);
    if (hasQuota) setQuota(this.world);
    await this.pass(random.between(300, 1500));
    for (let left = ACTIONS_PER_RUN; left > 0; left--) {
      const action = random.weighted(random.percent(50) ? faults : workload);
      this.stage.after(0, () => action?.run(this.world));
      await this.pass(random.between(0, random.pick([20, 300, 1000])));
    }
    // Long enough for the last outages to make their agents unreachable.
    if (random.percent(30)) await this.pass(random.between(3000, 6000));
  }

  private heal(): void {
    this.stage.note?.("", "!! everything heals");
    this.stage.isHealed = true;
    for (const { up, down, agent } of this.world.routes) {
      up.heal();
      down.heal();
      agent.setHung(false);
    }
  }

  /** Every scheduler keeps all that it is offered, and the roles without a guarantee have a head start. */
  private async contend(state: State): Promise<void> {
    const { world } = this;
    if (![...state.quotas.keys()].some((role) => hasGuarantee(state, role))) return;
    for (const scheduler of world.liveSchedulers) scheduler.hoard((role) => !hasGuarantee(state, role));
    await this.pass(state.config.allocationIntervalMs * 1.5);
    for (const scheduler of world.liveSchedulers) scheduler.hoard(() => true);
    await this.demand(
      "guarantees are met",
      () =>
        starved(
          state,
          world.liveSchedulers.flatMap(({ roles }) => roles),
          this.stage.reach,
        ) ?? unsettled(world),
    );
  }

  /** It must hold twice running, since once may be a lull with messages still on their way. */
  private async demand(what: string, obstacle: () => string | undefined): Promise<void> {
    const deadlineMs = this.stage.nowMs + PATIENCE_MS;
    for (let clear = 0; clear < 2; ) {
      await this.pass(this.stage.random.between(1500, 2500));
      const found = obstacle();
      clear = found === undefined ? clear + 1 : 0;
      if (found !== undefined && this.stage.nowMs > deadlineMs) throw new Violation(`never: ${what}`, found);
    }
    this.stage.note?.("", `!! ${what}`);
  }

  private pass(durationMs: number): Promise<void> {
    return this.stage.runFor(durationMs, () => this.invariants.check());
  }
}
