import { filtered, joined, mapped } from "../../collections/iterables.js";
import type { AgentRef, HeldRow } from "../../reports/shapes.js";
import type { Quantities } from "../../resources/quantities.js";
import { ancestorsOf, DEFAULT_ROLE } from "../../resources/roles.js";
import type { ClusterStatus, Schedule } from "../../wire/generated/maintenance.js";
import type {
  AgentInfo,
  WeightInfo,
  Operation as WireOperation,
  Task as WireTask,
} from "../../wire/generated/mesos.js";
import type { QuotaConfig } from "../../wire/generated/quota.js";
import type { Action } from "../access/acls.js";
import type { Sight } from "../access/sight.js";
import type { Allocation, Books, RoleView } from "../allocator/types.js";
import { type AgentId, agentIdOf, type FrameworkId, type TaskId } from "../ids.js";
import { isUnreachable, isWrittenOff } from "../model/agent.js";
import { heldOrders } from "../model/held-orders.js";
import { isOfferable, type OverdueOffers, overdueOffersOf } from "../model/offer.js";
import type { AgentState, Framework, HistoryEntry } from "../model/records.js";
import { quotaConfigOf } from "../model/role.js";
import type { State } from "../model/state.js";
import { reportedTask } from "../model/task.js";
import { type Finding, offerJudge } from "./explain.js";
import { type FrameworkView, frameworkView, tombstoneView } from "./frameworks.js";
import { agentRef, heldRow } from "./held.js";
import { type MachineView, machineViews, maintenanceSchedule, maintenanceStatus } from "./maintenance.js";
import { factsOf } from "./messages.js";
import { type MetricsView, metricsView } from "./metrics/cluster.js";
import { heldByRemovals, type RemovalView, removalViews } from "./removals.js";
import type { AgentView, Views } from "./views.js";
import { visibleAgent, visibleAgentInfo, visibleFinding } from "./visible.js";
import { type Silence, silenceOf, type Unacknowledging, unacknowledgingOn } from "./waits.js";

export interface AgentsView {
  readonly registered: Iterable<AgentView>;
  readonly recovered: Iterable<AgentInfo>;
  /** Of the whole cluster. */
  readonly activeCount: number;
  readonly inactiveCount: number;
  readonly unreachableCount: number;
}

export interface FrameworksView {
  readonly current: readonly FrameworkView[];
  readonly completed: readonly FrameworkView[];
}

export interface ClusterView {
  readonly agents: AgentsView;
  readonly frameworks: FrameworksView;
}

/** An agent, with how its resources are divided. It is not filtered, so only sums of it may be shown. */
export interface AgentBooks {
  readonly agent: AgentView;
  /** Unset once it is written off. */
  readonly books: Books | undefined;
  readonly isOffered: boolean;
  readonly heldByRemovals: Iterable<Allocation> | undefined;
  readonly silence: Silence | undefined;
  readonly unacknowledging: readonly Unacknowledging[] | undefined;
}

/**
 * The only way from a read to the cluster: one moment of it, as far as one principal may see it. The cluster waits
 * while a method runs, so each takes only references, and leaves the rest for when its lists are walked.
 */
export class Snapshot {
  /** @param lastEventSequence It shows what the operator API's events tell up to this one, and nothing of any later. */
  constructor(
    private readonly state: State,
    private readonly views: Views,
    private readonly sight: Sight,
    readonly lastEventSequence: number,
  ) {}

  cluster(): ClusterView {
    return { agents: this.agents(), frameworks: this.frameworks() };
  }

  /** All agents, or only the one with this id. */
  agents(id?: string): AgentsView {
    const { state, views, sight } = this;
    const only = id === undefined ? undefined : state.agents.get(id as AgentId);
    const all = id === undefined ? views.agents.freeze() : listOf(only && views.agents.get(only));
    const registered = filtered(
      all,
      ({ state }) => state.name === "CONNECTED" || state.name === "DISCONNECTED",
    );
    const recovered = filtered(all, ({ state }) => state.name === "RECOVERED");
    const countOf = (name: AgentState["name"]) => state.agents.inState(name).size;
    return {
      registered: sight.isComplete ? registered : mapped(registered, (agent) => visibleAgent(sight, agent)),
      recovered: mapped(recovered, ({ profile }) => visibleAgentInfo(sight, profile.info)),
      activeCount: views.activeAgentCount,
      inactiveCount: countOf("CONNECTED") + countOf("DISCONNECTED") - views.activeAgentCount,
      unreachableCount: countOf("UNREACHABLE"),
    };
  }

  /** Agents in any state, also those that are unreachable or written off. */
  agentBooks(id?: string): AgentBooks[] {
    const { state, views } = this;
    const chosen = id === undefined ? [...state.agents.values()] : listOf(state.agents.get(id as AgentId));
    return chosen.map((agent) => {
      const view = views.agents.get(agent) as AgentView;
      const books = isWrittenOff(agent) ? undefined : state.allocator.books(agent.id);
      return {
        agent: view,
        books,
        isOffered: isOfferable(state, agent),
        heldByRemovals: heldByRemovals(state, agent, view),
        silence: silenceOf(state, agent),
        unacknowledging: unacknowledgingOn(state, agent, this.sight),
      };
    });
  }

  /** An agent keeps its hostname, so this may be called after the read. */
  readonly hostnameOf = (id: string): string =>
    this.state.agents.get(id as AgentId)?.profile.info.hostname ?? "";

  /** All frameworks whose tasks the master has, or only the one with this id. */
  frameworks(id?: string, completed = this.state.frameworks.latestCompleted()): FrameworksView {
    const { state, views, sight } = this;
    const unreachable = new Set(state.agents.inState("UNREACHABLE"));
    const viewsOf = (frameworks: Iterable<Framework>) =>
      [...frameworks]
        .filter((framework) => (id === undefined || framework.id === id) && sight.framework(framework.info))
        .map((framework) => frameworkView(state, views, sight, unreachable, framework));
    return { current: viewsOf(state.frameworks.values()), completed: viewsOf(completed) };
  }

  /** The same, with those whose id has since been used again. */
  frameworksWithHistory(id?: string): FrameworkView[] {
    return allOf(this.frameworks(id, this.state.frameworks.completed.inOrder()));
  }

  changes(): Iterable<HistoryEntry<"change">["record"]> {
    const all = mapped(this.state.history.changes.inOrder(), ({ record }) => record);
    return filtered(all, ({ change: { needs = [] } }) =>
      needs.every(({ action, object }) => this.sight.may(action as Action, object)),
    );
  }

  /** Those of `frameworks`, and then those of which only a tombstone is left. There can be very many, so they are lazy. */
  frameworksEver(id?: string): Iterable<FrameworkView> {
    const { tombstones } = this.state;
    const known = allOf(this.frameworks(id));
    const ids = new Set(known.map((framework) => framework.id));
    const chosen = id === undefined ? [...tombstones.values()] : listOf(tombstones.get(id as FrameworkId));
    const others = filtered(chosen, (stone) => !ids.has(stone.id) && this.sight.framework(stone.info));
    return joined(known, mapped(others, tombstoneView));
  }

  /** That run of the id, or else its newest, with the user that it runs as and its agent. */
  task(frameworkId: string, taskId: string, agentId?: string, run?: number) {
    const { frameworks, agents } = this.state;
    const owners = [...frameworks.completed, ...listOf(frameworks.get(frameworkId as FrameworkId))];
    const found = owners
      .filter(({ id }) => id === frameworkId)
      .flatMap(({ info, past, tasks }) => [
        ...Array.from(past.runs, ({ record }) => ({ info, task: record.run.task, run: record.run.run })),
        ...(tasks.get(taskId as TaskId) ?? []).map((task) => ({
          info,
          task: reportedTask(task),
          run: task.run,
        })),
      ])
      .findLast(
        ({ task: { task_id, agent_id }, run: own }) =>
          task_id.value === taskId && agent_id.value === (agentId ?? agent_id.value) && own === (run ?? own),
      );
    if (!found || !this.sight.framework(found.info) || !this.sight.task(found.task, found.info))
      return undefined;
    const { task, info } = found;
    const agent = agents.get(agentIdOf(task.agent_id));
    return { task, user: task.user ?? info.user, agent: agent && factsOf(agent) };
  }

  operations(): WireOperation[] {
    return [...this.state.agents.values()]
      .filter((agent) => !isUnreachable(agent))
      .flatMap((agent) => Array.from(agent.operations.values(), ({ record }) => record))
      .filter(({ info }) => this.sight.operation(info));
  }

  /** The roles of `--roles`, or without it all that anything refers to, and those above them. Sorted by name. */
  roles(): RoleView[] {
    const { config, allocator, weights } = this.state;
    const inUse = new Map(allocator.roles().map((view) => [view.name, view]));
    const named = config.roles ? [DEFAULT_ROLE, ...config.roles] : [...inUse.keys(), ...weights.keys()];
    const names = new Set(named.flatMap((name) => [name, ...ancestorsOf(name)]));
    return this.sight.roles([...names].sort().map((name) => inUse.get(name) ?? allocator.role(name)));
  }

  quotas(): QuotaConfig[] {
    return [...this.state.quotas.values()].filter(({ role }) => this.sight.quota(role)).map(quotaConfigOf);
  }

  weights(): WeightInfo[] {
    const visible = [...this.state.weights.values()].filter(({ role }) => this.sight.role(role));
    return visible.map(({ role, weight }) => ({ role, weight }));
  }

  maintenanceSchedule(): Schedule {
    return this.sight.may("get_maintenance_schedules") ? maintenanceSchedule(this.state) : {};
  }

  maintenanceStatus(): ClusterStatus {
    return this.sight.may("get_maintenance_statuses") ? maintenanceStatus(this.state) : {};
  }

  machines(): MachineView[] {
    const { state, sight } = this;
    return sight.may("get_maintenance_schedules")
      ? machineViews(state, sight.may("get_maintenance_statuses"))
      : [];
  }

  removals(): RemovalView[] {
    return removalViews(this.state, this.views, this.sight);
  }

  /** Each framework that sits on offers. The one that has done so for longest is first. */
  overdueOffers(nowMs: number): OverdueOffers[] {
    return [...this.state.frameworks.values()]
      .filter(({ info }) => this.sight.framework(info))
      .flatMap((framework) => overdueOffersOf(framework, nowMs) ?? [])
      .sort((a, b) => a.sinceMs - b.sinceMs);
  }

  heldOrders(): HeldRow[] {
    const visible = [...heldOrders(this.state)].filter((order) => this.sight.heldOrder(order));
    return visible.map((order) => heldRow(order, this.sight));
  }

  /** For each of these agents that is still in the cluster, what keeps it from the framework. */
  findings(
    id: FrameworkId,
    role: string,
    agentIds: readonly AgentId[],
    needs?: Quantities,
  ): [AgentRef, Finding][] {
    const framework = this.state.frameworks.get(id);
    if (!framework) return [];
    const judge = offerJudge(this.state, framework, role, needs);
    return agentIds
      .flatMap((agentId) => this.state.agents.get(agentId) ?? [])
      .filter((agent) => !isWrittenOff(agent))
      .map((agent) => [agentRef(agent), visibleFinding(this.sight, judge(agent))]);
  }

  /** The cluster's totals count everything. */
  metrics(withEachFramework: boolean, nowMs: number): MetricsView {
    return metricsView(this.state, this.views, this.sight, withEachFramework, nowMs);
  }
}

export function allOf({ current, completed }: FrameworksView): FrameworkView[] {
  return [...current, ...completed];
}

export function* everyTaskOf(frameworks: Iterable<FrameworkView>): Iterable<WireTask> {
  for (const { tasks, unreachableTasks, completedTasks } of frameworks) {
    yield* tasks;
    yield* unreachableTasks;
    yield* completedTasks;
  }
}

function listOf<T>(item: T | undefined): T[] {
  return item === undefined ? [] : [item];
}
