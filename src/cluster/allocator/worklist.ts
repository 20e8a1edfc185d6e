import type { Agent } from "./agent.js";
import { QuotaWaits } from "./quota-waits.js";
import type { Quotas } from "./quotas.js";
import { SpareAgents, Sweep } from "./sweep.js";

/** Changed agents come first, but sweeps get one turn in this many, so that they finish under any load. */
const TURNS_PER_SWEEP_STEP = 8;

/** Finding the due sweeps looks at every wait for quota, so with many of those it is done for many steps at once. */
const WAITS_PER_SWEEP_STEP = 20;

/**
 * Which agents are worth examining. An agent is examined when it changes. If something of it is left over
 * it is kept as spare, and examined again only when a sweep is called for: a framework comes to want more,
 * or quota makes room.
 */
export class Worklist {
  readonly spare = new SpareAgents();
  readonly quotaWaits: QuotaWaits;
  private readonly demandSweep: Sweep;
  /** A queue, as two stacks. */
  private arriving: Agent[] = [];
  private leaving: Agent[] = [];
  private turns = 0;
  /** The next steps of the sweeps that were due, last first. */
  private readonly sweepSteps: Sweep[] = [];

  constructor(quotas: Quotas, longestRestMs: number) {
    const newSweep = () => new Sweep(this.spare, longestRestMs);
    this.demandSweep = newSweep();
    this.quotaWaits = new QuotaWaits(quotas, newSweep);
  }

  agentChanged(agent: Agent): void {
    // Nothing drains this queue in a standby, where no agent is counted.
    if (agent.queued || !agent.counted) return;
    agent.queued = true;
    this.arriving.push(agent);
  }

  demandChanged(): void {
    this.demandSweep.request();
  }

  /** When there is next an agent to examine; 0 if there is one now. */
  dueMs(): number | undefined {
    if (this.anyChanged) return 0;
    let { dueMs } = this.demandSweep;
    for (const sweep of this.quotaWaits.openSweeps()) dueMs = earlierOf(dueMs, sweep.dueMs);
    return dueMs;
  }

  /** Has one agent examined, or returns false if none is due. `examine` says whether it made an offer. */
  step(nowMs: number, examine: (agent: Agent) => boolean): boolean {
    this.turns = this.anyChanged ? this.turns + 1 : 0;
    if (this.turns % TURNS_PER_SWEEP_STEP === 0 && this.stepSweep(nowMs, examine)) return true;
    const agent = this.nextChanged();
    if (agent) examine(agent);
    return agent !== undefined;
  }

  private get anyChanged(): boolean {
    return this.arriving.length + this.leaving.length > 0;
  }

  private nextChanged(): Agent | undefined {
    if (this.leaving.length === 0) [this.leaving, this.arriving] = [this.arriving.reverse(), this.leaving];
    const agent = this.leaving.pop();
    if (agent) agent.queued = false;
    return agent;
  }

  private stepSweep(nowMs: number, examine: (agent: Agent) => boolean): boolean {
    const isDue = ({ dueMs }: Sweep) => dueMs !== undefined && dueMs <= nowMs;
    let sweep = this.sweepSteps.pop();
    while (sweep && !isDue(sweep)) sweep = this.sweepSteps.pop();
    if (!sweep) {
      const due = [this.demandSweep, ...this.quotaWaits.openSweeps()].filter(isDue).reverse();
      const wanted = 1 + this.quotaWaits.watchedCount / WAITS_PER_SWEEP_STEP;
      do for (const each of due) this.sweepSteps.push(each);
      while (due.length > 0 && this.sweepSteps.length + due.length <= wanted);
      sweep = this.sweepSteps.pop();
    }
    sweep?.step(nowMs, examine);
    return sweep !== undefined;
  }
}

export function earlierOf(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || (b !== undefined && b < a) ? b : a;
}
