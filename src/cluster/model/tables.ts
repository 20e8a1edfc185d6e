/** Where agents and frameworks are looked up. Their transitions keep the indexes right. */

import type { ReadonlyHistory } from "../../collections/history.js";
import { addressOf } from "../../wire/libprocess/pid.js";
import type { AgentId, FrameworkId } from "../ids.js";
import type { Agent, AgentState, Framework } from "./records.js";

const NONE: ReadonlySet<Agent> = new Set();

export class AgentTable {
  readonly byId: ReadonlyMap<AgentId, Agent> = new Map();
  readonly byPid: ReadonlyMap<string, Agent> = new Map();
  readonly byAddress: ReadonlyMap<string, Set<Agent>> = new Map();
  readonly byState: ReadonlyMap<AgentState["name"], Set<Agent>> = new Map();
  /** They own no pid, but may register from their old one. */
  readonly orphansByPid: ReadonlyMap<string, Set<Agent>> = new Map();

  get(id: AgentId): Agent | undefined {
    return this.byId.get(id);
  }

  values(): Iterable<Agent> {
    return this.byId.values();
  }

  inState(name: AgentState["name"]): ReadonlySet<Agent> {
    return this.byState.get(name) ?? NONE;
  }

  /** The agent that registered from this pid most recently. */
  atPid(pid: string): Agent | undefined {
    return this.byPid.get(pid);
  }

  orphanedAt(pid: string): Agent[] {
    return [...(this.orphansByPid.get(pid) ?? NONE)];
  }

  atAddress(address: string): Agent[] {
    return [...(this.byAddress.get(address) ?? NONE)];
  }

  ownsPid(agent: Agent): boolean {
    return this.byPid.get(agent.pid) === agent;
  }
}

/** Every framework that is not REMOVED, and the newest of those that are. */
export class FrameworkTable {
  readonly byId: ReadonlyMap<FrameworkId, Framework> = new Map();
  readonly byStream: ReadonlyMap<string, Framework> = new Map();
  readonly byDriverAddress: ReadonlyMap<string, Set<Framework>> = new Map();

  constructor(readonly completed: ReadonlyHistory<Framework>) {}

  get(id: FrameworkId): Framework | undefined {
    return this.byId.get(id);
  }

  values(): Iterable<Framework> {
    return this.byId.values();
  }

  /** Those that Mesos would list. Once a tombstone is dropped, a later framework can have the same id. */
  latestCompleted(): Framework[] {
    const latest = new Map(Array.from(this.completed, (framework) => [framework.id, framework]));
    return [...latest.values()].filter(({ id }) => !this.byId.has(id));
  }

  driversAt(address: string): Framework[] {
    return [...(this.byDriverAddress.get(address) ?? [])];
  }

  withDriver(pid: string): Framework | undefined {
    return this.driversAt(addressOf(pid)).find((framework) => framework.pid === pid);
  }
}
