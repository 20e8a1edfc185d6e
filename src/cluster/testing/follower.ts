import { deepStrictEqual } from "node:assert";
import { Event } from "../../wire/generated/master.js";
import type { Task as WireTask } from "../../wire/generated/mesos.js";
import { isTerminal } from "../../wire/meanings.js";
import { decode, encode } from "../../wire/protobuf.js";
import type { OperatorEventEffect } from "../effects.js";
import { isConnected } from "../model/agent.js";
import type { State } from "../model/state.js";
import { shownTask } from "../projections/messages.js";

/** An operator who takes one view of the cluster, and from then on knows only what its events say. */
export class Follower {
  private readonly frameworks: Set<string>;
  private readonly agents: Set<string>;
  private readonly liveTasks: Map<string, string>;

  constructor(state: State) {
    this.frameworks = new Set(Array.from(state.frameworks.values(), ({ id }) => id));
    this.agents = new Set(connectedAgents(state));
    this.liveTasks = liveTasks(state);
  }

  take(effect: OperatorEventEffect): void {
    const event = decode(Event, encode(Event, effect.event));
    const { framework_added, framework_removed, agent_added, agent_removed, task_added, task_updated } =
      event;
    if (framework_added) this.frameworks.add(framework_added.framework.framework_info.id?.value ?? "");
    if (framework_removed) this.frameworks.delete(framework_removed.framework_info.id?.value ?? "");
    if (agent_added) this.agents.add(agent_added.agent.agent_info.id?.value ?? "");
    if (agent_removed) this.agents.delete(agent_removed.agent_id.value);
    if (task_added) this.note(keyOf(task_added.task), task_added.task.state);
    if (task_updated) this.note(keyOf({ ...task_updated, ...task_updated.status }), task_updated.state);
  }

  /** No event tells that an agent is unreachable or gone, so it may know of more agents than there are. */
  check(state: State): void {
    const actual = new Follower(state);
    deepStrictEqual(this.frameworks, actual.frameworks);
    deepStrictEqual(this.liveTasks, actual.liveTasks);
    deepStrictEqual(
      [...actual.agents].filter((id) => !this.agents.has(id)),
      [],
    );
  }

  private note(key: string, state: WireTask["state"]): void {
    if (isTerminal(state)) this.liveTasks.delete(key);
    else this.liveTasks.set(key, state);
  }
}

function keyOf(task: Partial<Pick<WireTask, "agent_id" | "framework_id" | "task_id">>): string {
  return JSON.stringify([task.agent_id?.value, task.framework_id?.value, task.task_id?.value]);
}

function connectedAgents(state: State): string[] {
  return [...state.agents.values()].filter(isConnected).map(({ id }) => id);
}

function liveTasks(state: State): Map<string, string> {
  const tasks = [...state.frameworks.values()].flatMap(({ tasks }) => [...tasks.values()].flat());
  const live = tasks.map(shownTask).filter((task) => !isTerminal(task.state));
  return new Map(live.map((task) => [keyOf(task), task.state]));
}
