import type { TaskState } from "../../wire/generated/mesos.js";
import type { Agent } from "../agents/agent.js";
import type { Framework } from "../frameworks/framework.js";
import type { Turn } from "../turn.js";
import type { Executor } from "../work/executors.js";
import { isOutOfReach, type Task } from "../work/task.js";
import { Tally } from "./tally.js";
import { VersionedMap } from "./versioned-map.js";

export type Work = Task | Executor;

/** A task or executor as it was. Its `tenancy` is the live one, so only the ids in that may be read. */
export interface Shown<Kind extends Work = Work> {
  readonly work: Readonly<Kind>;
  readonly isAgentUnreachable: boolean;
}

export class FrameworkDisplay {
  readonly tasks = new VersionedMap<Work, Shown<Task>>();
  /** On an unreachable agent, or reported to the framework as out of reach. */
  readonly unreachableTasks = new VersionedMap<Work, Shown<Task>>();
  readonly executors = new VersionedMap<Work, Shown<Executor>>();
  /** How many tasks operators see in each state. */
  readonly taskStates = new Tally<TaskState>();
  /** Thousandths by resource name, wherever they are. A shared volume counts for each of its users. */
  readonly claimed = new Tally();
}

class AgentDisplay {
  readonly work = new VersionedMap<Work, Shown>();
  isUnreachable = false;
}

/**
 * Immutable copies of every task and executor, and totals over them, so that neither a read nor a scrape has
 * to walk them while the cluster waits. It follows what each turn stores and erases.
 */
export class Display {
  private readonly agents = new WeakMap<Agent, AgentDisplay>();
  private readonly frameworks = new WeakMap<Framework, FrameworkDisplay>();

  /** Must come before a read in the middle of a turn, and at the end of each. */
  catchUp({ changed }: Turn): void {
    for (const thing of changed.keys()) {
      if (thing.kind === "task" || thing.kind === "executor") this.show(thing);
      else if (thing.kind === "agent" && isUnreachable(thing) !== this.ofAgent(thing).isUnreachable)
        this.showAllOn(thing);
    }
  }

  showAllOn(agent: Agent): void {
    this.ofAgent(agent).isUnreachable = isUnreachable(agent);
    for (const { tasks, executors } of agent.tenancies.values()) {
      for (const task of tasks.values()) this.show(task);
      for (const executor of executors.values()) this.show(executor);
    }
  }

  workOn(agent: Agent): Iterable<Shown> {
    return this.ofAgent(agent).work.freeze();
  }

  of(framework: Framework): FrameworkDisplay {
    return remembered(this.frameworks, framework, FrameworkDisplay);
  }

  private ofAgent(agent: Agent): AgentDisplay {
    return remembered(this.agents, agent, AgentDisplay);
  }

  private show(work: Work): void {
    const { agent, framework } = work.tenancy;
    const onAgent = this.ofAgent(agent).work;
    const display = this.of(framework);
    const before = onAgent.get(work)?.work;
    const after = work.kind === "task" ? showTask(display, work) : showExecutor(display, work);
    onAgent.set(work, after);

    if (before?.kind === "task") display.taskStates.add(shownState(before), -1);
    if (after?.work.kind === "task") display.taskStates.add(shownState(after.work), 1);
    const [released, claimed] = [claimOf(before), claimOf(after?.work)];
    if (released === claimed) return;
    released?.forEachQuantity(({ name }, amount) => display.claimed.add(name, -amount));
    claimed?.forEachQuantity(({ name }, amount) => display.claimed.add(name, amount));
  }
}

function showTask(display: FrameworkDisplay, task: Task): Shown | undefined {
  const shown = task.tenancy.tasks.get(task.id) === task ? copyOf(task) : undefined;
  const isApart = shown?.isAgentUnreachable || isOutOfReach(task);
  display.tasks.set(task, isApart ? undefined : shown);
  display.unreachableTasks.set(task, isApart ? shown : undefined);
  return shown;
}

function showExecutor(display: FrameworkDisplay, executor: Executor): Shown | undefined {
  const shown = executor.tenancy.executors.get(executor.id) === executor ? copyOf(executor) : undefined;
  display.executors.set(executor, shown);
  return shown;
}

function copyOf<Kind extends Work>(work: Kind): Shown<Kind> {
  return { work: { ...work }, isAgentUnreachable: isUnreachable(work.tenancy.agent) };
}

function shownState(task: Task): TaskState {
  return isOutOfReach(task) ? task.told.state : task.state;
}

function claimOf(work: Work | undefined) {
  return work?.claimed ? work.allocation.resources : undefined;
}

export function isUnreachable(agent: Agent): boolean {
  return agent.state.name === "UNREACHABLE";
}

/** What the map has for the key, made on first use. */
export function remembered<Key extends object, Value>(
  map: WeakMap<Key, Value>,
  key: Key,
  Kind: new () => Value,
): Value {
  const known = map.get(key);
  if (known) return known;
  const made = new Kind();
  map.set(key, made);
  return made;
}
