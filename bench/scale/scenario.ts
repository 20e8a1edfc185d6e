import assert from "node:assert/strict";
import type { FrameworkId } from "../../dist/cluster/ids.js";
import type { AgentState } from "../../dist/cluster/model/records.js";
import { CONFIG } from "./config.js";
import { Fleet } from "./fleet.js";
import type { Meter } from "./meter.js";
import type { Rig } from "./rig.js";
import { type Scheduler, Schedulers } from "./schedulers.js";
import { TASK_CPUS, TASK_MEM, TASKS_PER_AGENT } from "./tasks.js";

export interface Size {
  readonly agents: number;
  readonly frameworks: number;
  readonly roles: number;
}

/** The things that happen to one cluster. Each is measured, and checked to have really happened. */
export class Scenario {
  readonly tasks: number;
  private readonly fleet: Fleet;
  private readonly schedulers: Schedulers;

  constructor(
    private readonly rig: Rig,
    private readonly size: Size,
    /** For a registry that a real master will open, since that calls its agents. */
    agentPort = 5051,
  ) {
    this.tasks = size.agents * TASKS_PER_AGENT;
    this.fleet = new Fleet(rig, agentPort);
    this.schedulers = new Schedulers(rig);
  }

  /** Each role is guaranteed half of an even share, and limited to twice that share. */
  async setQuotas(): Promise<void> {
    const share = (times: number) => {
      const tasks = Math.ceil((times * this.tasks) / this.size.roles);
      return new Map(
        Object.entries({ cpus: { value: tasks * TASK_CPUS }, mem: { value: tasks * TASK_MEM } }),
      );
    };
    const configs = Array.from({ length: this.size.roles }, (_, index) => ({
      role: `role-${index}`,
      guarantees: share(0.5),
      limits: share(2),
    }));
    this.rig.post({ type: "operator", command: { type: "updateQuota", configs, force: true } });
    await this.rig.settle();
    assert.equal(this.rig.cluster.state.quotas.size, this.size.roles);
  }

  async registerAgents(): Promise<Meter> {
    this.fleet.add(this.size.agents);
    const meter = await this.settle();
    assert.equal(this.agentsIn("CONNECTED"), this.size.agents);
    return meter;
  }

  /** From the offer to the acknowledgement of TASK_RUNNING. */
  async fill(): Promise<Meter> {
    this.subscribe();
    // Setting quota has the allocator look at every agent in vain, after which it rests for up to this long.
    const meter = await this.rig.measure(() => this.rig.advance(CONFIG.allocationIntervalMs));
    assert.equal(this.schedulers.timesHeard("TASK_RUNNING"), this.tasks);
    assert.equal(this.fleet.acknowledged, this.tasks);
    assert.equal(this.claims(), this.tasks);
    return meter;
  }

  async recover(): Promise<Meter> {
    const meter = await this.rig.measure(() => this.rig.start());
    assert.equal(this.claims(), this.tasks);
    return meter;
  }

  async reregisterAgents(): Promise<Meter> {
    const meter = await this.settle();
    assert.equal(this.fleet.reregistered, this.size.agents);
    assert.equal(this.agentsIn("CONNECTED"), this.size.agents);
    assert.equal(this.claims(), this.tasks);
    this.schedulers.resubscribe();
    await this.settle();
    return meter;
  }

  /** Of one more framework, which fills this many more agents. */
  async tearDown(agents: number): Promise<Meter> {
    const scheduler = this.schedulers.add("doomed");
    this.fleet.add(agents);
    await this.settle();
    assert.equal(this.fleet.running, this.tasks + agents * TASKS_PER_AGENT);
    return this.remove(scheduler, agents);
  }

  /** Of another, whose launches wait for those same agents to re-register. */
  async tearDownUnsent(agents: number): Promise<Meter> {
    this.fleet.holdsRegistrations = true;
    this.fleet.closeNewest(agents);
    await this.settle();
    const scheduler = this.schedulers.add("doomed");
    await this.rig.advance(CONFIG.allocationIntervalMs);
    assert.equal(this.fleet.running, this.tasks);
    const meter = await this.remove(scheduler, agents);
    this.fleet.holdsRegistrations = false;
    await this.settle();
    assert.equal(this.fleet.running, this.tasks);
    return meter;
  }

  private async remove(scheduler: Scheduler, agents: number): Promise<Meter> {
    assert.equal(this.claims(), this.tasks + agents * TASKS_PER_AGENT);
    this.schedulers.call(scheduler, { type: "TEARDOWN" });
    const meter = await this.settle();
    assert(this.rig.cluster.state.tombstones.has(scheduler.id?.value as FrameworkId));
    assert.equal(this.claims(), this.tasks);
    assert.equal(this.fleet.running, this.tasks);
    return meter;
  }

  /** Of a framework that runs nothing on an idle cluster, and has been offered every agent. */
  async tearDownIdle(offers: "held" | "declined"): Promise<Meter> {
    const { rig, schedulers } = this;
    schedulers.wanted = 0;
    const scheduler = schedulers.add("idle");
    await rig.advance(CONFIG.allocationIntervalMs);
    assert.equal(schedulers.offersHeld, this.size.agents);
    if (offers === "declined") schedulers.declineAll();
    else schedulers.forgetOffers();
    await rig.settle();
    const { state } = rig.cluster;
    assert.equal(offers === "held" ? state.offers.size : state.allocator.filterCount, this.size.agents);
    schedulers.call(scheduler, { type: "TEARDOWN" });
    const meter = await this.settle();
    assert(state.tombstones.has(scheduler.id?.value as FrameworkId));
    assert.equal(state.offers.size + state.allocator.filterCount, 0);
    return meter;
  }

  async lose(agents: number): Promise<Record<"disconnected" | "unreachable" | "orphaned", Meter>> {
    const { rig, schedulers } = this;
    this.fleet.lose(agents);
    const disconnected = await this.settle();
    assert.equal(this.agentsIn("DISCONNECTED"), agents);
    const unreachable = await rig.measure(async () => {
      while (this.agentsIn("DISCONNECTED") > 0) await rig.advance(CONFIG.agentPingTimeoutMs);
    });
    const told = schedulers.timesHeard("TASK_LOST") + schedulers.timesHeard("TASK_UNREACHABLE");
    assert.equal(told, agents * TASKS_PER_AGENT);
    const orphaned = await rig.measure(() => rig.advance(CONFIG.agentOrphanTimeoutMs));
    assert.equal(this.agentsIn("ORPHANED"), agents);
    assert.equal(schedulers.timesHeard("TASK_GONE_BY_OPERATOR"), told);
    assert.equal(this.claims(), this.tasks - told);
    return { disconnected, unreachable, orphaned };
  }

  /** Yields after each batch of tasks has run and finished. */
  async *runShortTasks(batches: number, tasksPerBatch: number): AsyncIterable<Meter> {
    this.fleet.runsShortTasks = true;
    this.subscribe();
    for (let batch = 1; batch <= batches; batch++) {
      this.schedulers.wanted = tasksPerBatch;
      const meter = await this.rig.measure(async () => {
        while (this.schedulers.wanted > 0) await this.rig.advance(CONFIG.allocationIntervalMs);
      });
      assert.equal(this.schedulers.timesHeard("TASK_FINISHED"), batch * tasksPerBatch);
      assert.equal(this.claims(), 0);
      yield meter;
    }
  }

  private subscribe(): void {
    const { frameworks, roles } = this.size;
    for (let index = 0; index < frameworks; index++) this.schedulers.add(`role-${index % roles}`);
  }

  private settle(): Promise<Meter> {
    return this.rig.measure(() => this.rig.settle());
  }

  private agentsIn(state: AgentState["name"]): number {
    return this.rig.cluster.state.agents.inState(state).size;
  }

  private claims(): number {
    let claims = 0;
    for (const { tenancies } of this.rig.cluster.state.agents.values())
      for (const { claimCount } of tenancies.values()) claims += claimCount;
    return claims;
  }
}
