import type { Allocation, Books } from "../../src/cluster/allocator/types.js";
import type { AgentId, ExecutorId, FrameworkId, TaskId } from "../../src/cluster/ids.js";
import { isConnected, isDependable, isWrittenOff } from "../../src/cluster/model/agent.js";
import { claimsOf, isClaimed } from "../../src/cluster/model/claim.js";
import { isSent } from "../../src/cluster/model/executor.js";
import type { Agent, Task } from "../../src/cluster/model/records.js";
import type { State } from "../../src/cluster/model/state.js";
import { workIn } from "../../src/cluster/model/tenancy.js";
import { Resources } from "../../src/resources/resources.js";
import type { ModelAgent, Work } from "../agents/agent.js";
import { Amounts } from "../amounts.js";
import { Violation } from "../stage.js";
import type { World } from "../world.js";

export function recordOf(state: State, { id }: ModelAgent): Agent | undefined {
  return id === undefined ? undefined : state.agents.get(id as AgentId);
}

export function hasClaim(agent: Agent, { kind, frameworkId, id }: Work): boolean {
  const tenancy = agent.tenancies.get(frameworkId as FrameworkId);
  if (kind === "executor") return isSent(tenancy?.executors.get(id as ExecutorId));
  const task = tenancy?.tasks.get(id as TaskId);
  return !!task && isClaimed(task) && task.progress.stage !== "queued";
}

/** What must hold after every step, checked against what the model agents really run. */
export class Invariants {
  /** The last books that were found to balance, with the number of records that went into them. */
  private readonly balanced = new WeakMap<Agent, { books: Books; records: number }>();
  private readonly counted = new WeakSet<Task>();

  constructor(private readonly world: World) {}

  check(): void {
    const state = this.world.master.cluster?.state;
    if (!state) return;
    if (state.counters.happenings.of("unaccountedRelease") > 0)
      throw new Violation("unaccounted release", "the allocator was given back what it did not hold");
    for (const agent of state.agents.values()) if (!isWrittenOff(agent)) this.checkBooks(state, agent);
    for (const { agent: machine } of this.world.routes) {
      const agent = recordOf(state, machine);
      if (agent && isConnected(agent)) checkWork(state, agent, machine);
      if (agent?.drain?.info.state === "DRAINED" && machine.work.size > 0)
        throw new Violation("drained too soon", `${machine.name} uses ${machine.inUse()}`);
    }
  }

  /** Guarantee 1. The sums are done again only when something in them has changed. */
  private checkBooks(state: State, agent: Agent): void {
    let records = agent.offers.size + agent.operations.size;
    for (const { claimCount, tasks } of agent.tenancies.values()) {
      records += claimCount;
      for (const task of tasks.values()) this.count(state, task);
    }
    const books = state.allocator.books(agent.id);
    const last = this.balanced.get(agent);
    if (last?.records === records && isSame(last.books, books)) return;
    this.balanced.set(agent, { books, records });

    const offered = Resources.sum(Array.from(agent.offers, ({ allocation }) => allocation.resources));
    const claimed = Resources.sum(allocationsOn(agent).map(({ resources }) => resources));
    const isBalanced = books.overcommitted
      ? offered.isEmpty
      : offered.plus(claimed).plus(books.free).equals(agent.total);
    if (isBalanced && offered.equals(books.offered) && claimed.equals(books.claimed)) return;
    const sums = `offered ${offered}, claimed ${claimed}, free ${books.free}, total ${agent.total}`;
    throw new Violation("books do not balance", `${agent.id} has ${sums}`);
  }

  private count(state: State, task: Task): void {
    const { framework } = task.tenancy;
    if (!task.loss || this.counted.has(task)) return;
    const isDouble = (framework.tasks.get(task.id)?.length ?? 0) > 1;
    if (!isDouble && !task.loss.isCondemned) return;
    this.counted.add(task);
    const { reach } = this.world.stage;
    if (isDouble) reach.count("task id on two agents");
    if (!task.loss.isCondemned) return;
    const byPolicy =
      state.config.lostTaskPolicy === "kill" && !task.loss.status.message?.includes("written off");
    reach.count(byPolicy ? "task condemned by --lost_task_policy" : "task condemned after a write-off");
  }
}

function isSame(a: Books, b: Books): boolean {
  return a.total === b.total && a.offered === b.offered && a.claimed === b.claimed;
}

/** What is claimed on the agent. */
export function allocationsOn({ tenancies, operations }: Agent): Allocation[] {
  return claimsOf([...workIn(tenancies.values()), ...operations.values()]);
}

/** Guarantee 2. Work may lack a claim only while the master knows that, and so offers nothing of the agent. */
function checkWork(state: State, agent: Agent, machine: ModelAgent): void {
  for (const work of machine.work) {
    if (hasClaim(agent, work)) continue;
    if (agent.unaccounted.has(work.frameworkId as FrameworkId) && agent.offers.size === 0) continue;
    const which = `${machine.name} runs the ${work.kind} ${work.frameworkId}/${work.id}`;
    const { free, offered } = state.allocator.books(agent.id);
    const available = new Amounts().addResources(free).addResources(offered);
    const inUse = machine.inUse();
    const isDouble = new Amounts().add(available).add(inUse).exceeds(new Amounts().addResources(agent.total));
    if (isDouble && isDependable(agent))
      throw new Violation(
        "double booking",
        `${which} and uses ${inUse}, while ${available} is free or on offer`,
      );
    throw new Violation("work without a claim", which);
  }
}
