import type { TaskState } from "../../wire/generated/mesos.js";
import type { Agent } from "../agents/agent.js";
import type { Framework } from "../frameworks/framework.js";
import type { Offer } from "../offers/offers.js";
import type { State } from "../state.js";
import type { Storable } from "../storage/records.js";
import type { Claim } from "../work/claims.js";
import type { Executor } from "../work/executors.js";
import { isOutOfReach, type Task } from "../work/task.js";
import { type PlaceOnAgent, ShownAgents } from "./agent-display.js";
import { FreezableList } from "./freezable-list.js";
import { Tally } from "./tally.js";

export type Work = Task | Executor;

/** A task or executor as it was. Its `tenancy` is the live one, so only the ids in that may be read. */
export interface Shown<Kind extends Work = Work> {
  readonly work: Readonly<Kind>;
  readonly isAgentUnreachable: boolean;
}

interface Places extends PlaceOnAgent {
  indexInList: number;
}

/** Each task and executor points at its newest copy, and that at its places in the lists, so none is searched. */
export interface Exhibit<Kind extends Work> extends Shown<Kind>, Places {
  readonly list: FreezableList<Exhibit<Kind>>;
}

function moveInList(places: Places, index: number): void {
  places.indexInList = index;
}

function moveOffer(offer: Offer, index: number): void {
  offer.indexInDisplay = index;
}

export class FrameworkDisplay {
  readonly tasks = new FreezableList<Exhibit<Task>>(moveInList);
  /** On an unreachable agent, or reported to the framework as out of reach. */
  readonly unreachableTasks = new FreezableList<Exhibit<Task>>(moveInList);
  readonly executors = new FreezableList<Exhibit<Executor>>(moveInList);
  readonly offers = new FreezableList<Offer>(moveOffer);
  /** How many tasks operators see in each state. */
  readonly taskStates = new Tally<TaskState>();
  /** Thousandths by resource name, wherever they are. A shared volume counts for each of its users. */
  readonly claimed = new Tally();
}

/**
 * Immutable copies of every agent, task and executor, and totals over them, so that neither a read nor a scrape has
 * to walk them while the cluster waits. It follows what each turn stores and erases.
 */
export class Display {
  readonly agents = new ShownAgents();

  /** Must come before a read in the middle of a turn, and at the end of each. */
  catchUp({ turn, agents }: State): void {
    const { changed, unsettledAgents, agentsWithChangedOffers } = turn;
    const touched = new Set<Agent>();
    for (const thing of changed.keys()) {
      if (thing.kind === "task") showTask(thing);
      else if (thing.kind === "executor") showExecutor(thing);
      else if (thing.kind === "agent" && isUnreachable(thing) !== thing.display.isUnreachable)
        showWorkOn(thing);
      const agent = agentOf(thing);
      if (agent) touched.add(agent);
    }
    // Neither a disconnection nor an offer is stored.
    for (const agent of unsettledAgents) touched.add(agent);
    for (const agent of agentsWithChangedOffers) touched.add(agent);
    for (const agent of touched) {
      if (agents.get(agent.id) === agent) this.agents.show(agent);
      else this.agents.hide(agent);
    }
  }

  showRecovered(agent: Agent): void {
    showWorkOn(agent);
    this.agents.show(agent);
  }

  /** What an offer shows never changes, so it needs no copy. */
  showOffer(offer: Offer): void {
    offer.indexInDisplay = offer.framework.display.offers.add(offer);
  }

  hideOffer(offer: Offer): void {
    offer.framework.display.offers.remove(offer.indexInDisplay);
  }

  workOn(agent: Agent): Iterable<Shown> {
    return agent.display.work.freeze();
  }

  of(framework: Framework): FrameworkDisplay {
    return framework.display;
  }
}

function agentOf(thing: Storable): Agent | undefined {
  if (thing.kind === "task" || thing.kind === "executor") return thing.tenancy.agent;
  if (thing.kind === "operation") return thing.agent;
  return thing.kind === "agent" ? thing : undefined;
}

function showWorkOn(agent: Agent): void {
  agent.display.isUnreachable = isUnreachable(agent);
  for (const { tasks, executors } of agent.tenancies.values()) {
    for (const task of tasks.values()) showTask(task);
    for (const executor of executors.values()) showExecutor(executor);
  }
}

function showTask(task: Task): void {
  const { agent, framework, tasks } = task.tenancy;
  const { display } = framework;
  const before = task.exhibit;
  const list = isUnreachable(agent) || isOutOfReach(task) ? display.unreachableTasks : display.tasks;
  // Or else each copy would keep the one before it alive.
  task.exhibit = undefined;
  if (tasks.get(task.id) === task) task.exhibit = exhibitOf({ ...task }, list);
  exchange(task, before, task.exhibit);
  if (before) display.taskStates.add(shownState(before.work), -1);
  if (task.exhibit) display.taskStates.add(shownState(task), 1);
}

function showExecutor(executor: Executor): void {
  const { framework, executors } = executor.tenancy;
  const before = executor.exhibit;
  executor.exhibit = undefined;
  if (executors.get(executor.id) === executor)
    executor.exhibit = exhibitOf({ ...executor }, framework.display.executors);
  exchange(executor, before, executor.exhibit);
}

function exhibitOf<Kind extends Work>(work: Kind, list: FreezableList<Exhibit<Kind>>): Exhibit<Kind> {
  return {
    work,
    isAgentUnreachable: isUnreachable(work.tenancy.agent),
    list,
    indexInList: 0,
    indexOnAgent: 0,
  };
}

function exchange<Kind extends Work>(
  { tenancy: { agent, framework } }: Kind,
  before: Exhibit<Kind> | undefined,
  after: Exhibit<Kind> | undefined,
): void {
  if (before && before.list === after?.list) {
    after.indexInList = before.indexInList;
    after.list.replace(after.indexInList, after);
  } else {
    before?.list.remove(before.indexInList);
    if (after) after.indexInList = after.list.add(after);
  }

  const onAgent = agent.display.work;
  if (before && after) {
    after.indexOnAgent = before.indexOnAgent;
    onAgent.replace(after.indexOnAgent, after);
  } else if (before) onAgent.remove(before.indexOnAgent);
  else if (after) after.indexOnAgent = onAgent.add(after);

  const released = claimOf(before?.work);
  const claimed = claimOf(after?.work);
  if (released === claimed) return;
  const totals = framework.display.claimed;
  released?.forEachQuantity(({ name }, amount) => totals.add(name, -amount));
  claimed?.forEachQuantity(({ name }, amount) => totals.add(name, amount));
}

function shownState(task: Task): TaskState {
  return isOutOfReach(task) ? task.told.state : task.state;
}

function claimOf(work: Claim | undefined) {
  return work?.claimed ? work.allocation.resources : undefined;
}

export function isUnreachable(agent: Agent): boolean {
  return agent.state.name === "UNREACHABLE";
}
