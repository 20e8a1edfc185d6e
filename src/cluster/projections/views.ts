/**
 * Immutable copies of every agent, task and executor, and totals over them. A read takes a list of them at once, and
 * walks it while the cluster moves on. A copy's `tenancy` is the live one, so only the ids in that may be read.
 */

import { FreezableMap } from "../../collections/freezable-map.js";
import { filtered, joined, mapped } from "../../collections/iterables.js";
import { getOrAdd } from "../../collections/sets.js";
import { Tally } from "../../collections/tally.js";
import type { Resources } from "../../resources/resources.js";
import type { Resource, TaskState } from "../../wire/generated/mesos.js";
import type { Allocation } from "../allocator/types.js";
import { isActive, isUnreachable } from "../model/agent.js";
import { claimsOf, isClaimed } from "../model/claim.js";
import type { Agent, Executor, Framework, Operation, Task, Work } from "../model/records.js";
import type { State } from "../model/state.js";
import { workIn } from "../model/tenancy.js";
import { type AgentFacts, factsOf, type Health, healthOf, outOfReachStatus } from "./messages.js";

/** What is held, not yet added up, since that costs too much for a snapshot. */
export interface Holdings {
  readonly claimed: Iterable<Allocation>;
  readonly offered: Iterable<Allocation>;
  /** Which of them may be listed with their roles, if not all. Sums count the others too. */
  readonly isListed?: (resource: Resource) => boolean;
}

export interface AgentView extends AgentFacts, Holdings {
  /** The same as `total`, but with what the reader may not see. Only its sums may be shown. */
  readonly capacity: Resources;
  /** Everyone's, so only its sums may be shown. */
  readonly work: Iterable<Work>;
}

/** The maps lead from a live record to its newest copy. */
class FrameworkWork {
  readonly tasks = new FreezableMap<Task, Task>();
  /** On an unreachable agent, or reported to the framework as out of reach. */
  readonly unreachableTasks = new FreezableMap<Task, Task>();
  readonly executors = new FreezableMap<Executor, Executor>();
  /** How many tasks operators see in each state. */
  readonly taskStates = new Tally<TaskState>();
  readonly health = new Tally<Health>();
  /** Thousandths by resource name, wherever they are. A shared volume counts for each of its users. */
  readonly claimed = new Tally();

  count(task: Task, amount: number): void {
    this.taskStates.add(outOfReachStatus(task)?.state ?? task.state, amount);
    const health = healthOf(task);
    if (health) this.health.add(health, amount);
  }
}

const NO_WORK = new FrameworkWork();

/** Follows what each turn stores and erases. */
export class Views {
  /** In the order in which they first came. */
  readonly agents = new FreezableMap<Agent, AgentView>();
  activeAgentCount = 0;
  // Only those with work. In a WeakMap, V8 may leave all that work to be marked in a collection's last pause.
  private readonly byAgent = new Map<Agent, FreezableMap<Work, Work>>();
  private readonly byFramework = new Map<Framework, FrameworkWork>();

  /** How many agents and frameworks have work. */
  get ownerCount(): number {
    return this.byAgent.size + this.byFramework.size;
  }

  of(framework: Framework): FrameworkWork {
    return this.byFramework.get(framework) ?? NO_WORK;
  }

  catchUp({ turn, agents }: State): void {
    const touched = new Set<Agent>();
    for (const record of turn.changed.keys()) {
      if (record.kind === "agent") touched.add(record);
      else if (record.kind === "operation") touched.add(record.agent);
      else if (record.kind === "task" || record.kind === "executor") {
        this.copyWork(record);
        touched.add(record.tenancy.agent);
      }
    }
    // Neither a disconnection nor an offer is stored.
    for (const agent of turn.agentsToCheck) touched.add(agent);
    for (const agent of turn.agentsWithChangedOffers) touched.add(agent);
    for (const agent of touched) this.copyAgent(agent, agents.get(agent.id) === agent);
  }

  copyAgent(agent: Agent, exists: boolean): void {
    const before = this.agents.get(agent);
    this.activeAgentCount += Number(exists && isActive(agent)) - Number(before?.active ?? false);
    if ((!!before && isUnreachable(before)) !== isUnreachable(agent))
      for (const work of workIn(agent.tenancies.values())) this.copyWork(work);
    this.agents.set(agent, exists ? agentView(agent, this.byAgent.get(agent)?.freeze() ?? []) : undefined);
  }

  copyWork(work: Work): void {
    const { agent, framework, tasks, executors } = work.tenancy;
    const onAgent = getOrAdd(this.byAgent, agent, () => new FreezableMap());
    const own = getOrAdd(this.byFramework, framework, () => new FrameworkWork());
    const before = onAgent.get(work);
    let after: Work | undefined;
    if (work.kind === "executor") {
      after = executors.get(work.id) === work ? { ...work } : undefined;
      own.executors.set(work, after);
    } else {
      after = tasks.get(work.id) === work ? { ...work } : undefined;
      const isApart = isUnreachable(agent) || outOfReachStatus(work) !== undefined;
      own.tasks.set(work, isApart ? undefined : after);
      own.unreachableTasks.set(work, isApart ? after : undefined);
    }
    onAgent.set(work, after);
    if (onAgent.size === 0) this.byAgent.delete(agent);
    if (own.tasks.size + own.unreachableTasks.size + own.executors.size === 0)
      this.byFramework.delete(framework);

    if (before?.kind === "task") own.count(before, -1);
    if (after?.kind === "task") own.count(after, 1);
    const [released, claimed] = [heldBy(before), heldBy(after)];
    if (released === claimed) return;
    released?.forEachQuantity(({ name }, amount) => own.claimed.add(name, -amount));
    claimed?.forEachQuantity(({ name }, amount) => own.claimed.add(name, amount));
  }
}

function agentView(agent: Agent, work: Iterable<Work>): AgentView {
  return Object.assign(factsOf(agent), {
    capacity: agent.total,
    work,
    claimed: claimsIn(work, agent.operations.values()),
    offered: Array.from(agent.offers, ({ allocation }) => allocation),
  });
}

/** @param work Copies, which are walked later. The operations are looked at now. */
export function claimsIn(work: Iterable<Work>, operations: Iterable<Operation>): Iterable<Allocation> {
  return joined(
    mapped(filtered(work, isClaimed), ({ allocation }) => allocation),
    claimsOf(operations),
  );
}

function heldBy(work: Work | undefined): Resources | undefined {
  return work && isClaimed(work) ? work.allocation.resources : undefined;
}
