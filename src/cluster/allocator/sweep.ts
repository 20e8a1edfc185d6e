import type { Agent } from "./agent.js";

/** Agents that have something to offer that nobody could take when they were last examined. */
export class SpareAgents {
  private readonly agents: Agent[] = [];

  get size(): number {
    return this.agents.length;
  }

  at(index: number): Agent | undefined {
    return this.agents[index];
  }

  setMember(agent: Agent, isMember: boolean): void {
    if (isMember === agent.spareIndex >= 0) return;
    if (isMember) {
      agent.spareIndex = this.agents.push(agent) - 1;
      return;
    }
    // The last one fills the gap. Sweeps run from the end, so none of them misses it.
    const last = this.agents.pop();
    if (last && last !== agent) {
      this.agents[agent.spareIndex] = last;
      last.spareIndex = agent.spareIndex;
    }
    agent.spareIndex = -1;
  }
}

/**
 * After a lap, a sweep rests 1 ms for this many agents that it examined in vain. A small cluster never
 * waits, and in a large one a framework that keeps asking for what is not there cannot keep the master busy.
 */
const VAIN_VISITS_PER_REST_MS = 50;

/** A walk over the spare agents that can be spread over many calls. Any number of requests need one more lap. */
export class Sweep {
  private unvisited = 0;
  private requested = false;
  private vainVisits = 0;
  private restsUntilMs = 0;

  constructor(
    private readonly spare: SpareAgents,
    private readonly longestRestMs: number,
  ) {}

  request(): void {
    this.requested = true;
  }

  /** When it next has an agent to visit, or undefined if it has finished. */
  get dueMs(): number | undefined {
    if (this.unvisited > 0) return 0;
    return this.requested ? this.restsUntilMs : undefined;
  }

  /** Visits one agent. `examine` says whether that led to an offer. */
  step(nowMs: number, examine: (agent: Agent) => boolean): void {
    if (this.unvisited === 0) {
      this.unvisited = this.spare.size;
      this.requested = false;
      this.vainVisits = 0;
    }
    this.unvisited = Math.max(0, Math.min(this.unvisited, this.spare.size) - 1);
    const agent = this.spare.at(this.unvisited);
    if (agent && !examine(agent)) this.vainVisits++;
    const restMs = Math.min(Math.floor(this.vainVisits / VAIN_VISITS_PER_REST_MS), this.longestRestMs);
    this.restsUntilMs = restMs > 0 ? nowMs + restMs : 0;
  }
}
