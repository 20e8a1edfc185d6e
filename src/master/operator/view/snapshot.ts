/**
 * What a read takes from the cluster, inside `loop.read`. The core's records change, so each view copies
 * references to their immutable values. Whatever costs more than that is left for later.
 */

import type { Agent } from "../../../cluster/agents/agent.js";
import type { RoleView } from "../../../cluster/allocator/types.js";
import { type AgentFacts, factsOf } from "../../../cluster/events/agent-report.js";
import { type Framework, type FrameworkState, isRemoving } from "../../../cluster/frameworks/framework.js";
import type { AgentId, FrameworkId } from "../../../cluster/ids.js";
import { inverseOffersOf } from "../../../cluster/maintenance/inverse-offers.js";
import { maintenanceSchedule, maintenanceStatus } from "../../../cluster/maintenance/machines.js";
import { type Offer, wireOffer } from "../../../cluster/offers/offers.js";
import { operationsOf } from "../../../cluster/operations/operation.js";
import type { RoleQuota } from "../../../cluster/roles/quota.js";
import { knownRoles } from "../../../cluster/roles/role.js";
import type { RoleWeight } from "../../../cluster/roles/weights.js";
import type { State } from "../../../cluster/state.js";
import { claimsOf } from "../../../cluster/work/claims.js";
import { isOutOfReach, reportedTask, shownTask, type Task } from "../../../cluster/work/task.js";
import type { Tenancy } from "../../../cluster/work/tenancy.js";
import type { Resources } from "../../../resources/resources.js";
import type { ClusterStatus, Schedule } from "../../../wire/generated/maintenance.js";
import type {
  AgentInfo,
  ExecutorInfo,
  FrameworkInfo,
  InverseOffer,
  Offer as WireOffer,
  Operation as WireOperation,
  Task as WireTask,
} from "../../../wire/generated/mesos.js";
import type { OfferConstraints } from "../../../wire/generated/scheduler.js";
import { mapped } from "../output/pieces.js";
import { allocationsOf, type Holdings } from "./holdings.js";
import { type RemovalView, removalViews } from "./removals.js";

export interface AgentView extends AgentFacts, Holdings {
  /** The same as `total`, but with what the reader may not see. Only its sums may be shown. */
  readonly capacity: Resources;
}

export interface AgentsView {
  readonly registered: readonly AgentView[];
  readonly recovered: readonly AgentInfo[];
  readonly unreachableCount: number;
}

export interface ExecutorView {
  readonly agentId: AgentId;
  readonly info: ExecutorInfo;
}

export interface FrameworkView extends Holdings {
  readonly id: FrameworkId;
  readonly info: FrameworkInfo;
  readonly constraints: OfferConstraints;
  readonly pid: string | undefined;
  readonly state: FrameworkState["name"];
  readonly registeredMs: number | undefined;
  readonly reregisteredMs: number | undefined;
  readonly removedMs: number | undefined;
  readonly tasks: Iterable<WireTask>;
  readonly unreachableTasks: Iterable<WireTask>;
  readonly completedTasks: Iterable<WireTask>;
  readonly executors: readonly ExecutorView[];
  readonly offers: Iterable<WireOffer>;
  readonly inverseOffers: readonly InverseOffer[];
}

export interface FrameworksView {
  readonly current: readonly FrameworkView[];
  readonly completed: readonly FrameworkView[];
}

export interface ClusterView {
  readonly agents: AgentsView;
  readonly frameworks: FrameworksView;
}

/** The only way from a read to the cluster. It must not be kept beyond `loop.read`, though its views may. */
export class Snapshot {
  constructor(
    private readonly state: State,
    private readonly maxUnreachableTasks: number,
  ) {}

  /** This snapshot shows what the operator API's events tell up to this one, and nothing of any later. */
  get lastEventSequence(): number {
    return this.state.audience.lastSequence;
  }

  cluster(): ClusterView {
    return { agents: this.agents(), frameworks: this.frameworks() };
  }

  /** All agents, or only the one with this id. */
  agents(id?: string): AgentsView {
    const { agents } = this.state;
    const registered: AgentView[] = [];
    const recovered: AgentInfo[] = [];
    for (const agent of selected(agents.values(), id)) {
      const { name } = agent.state;
      if (name === "RECOVERED") recovered.push(agent.profile.info);
      else if (name === "CONNECTED" || name === "DISCONNECTED") registered.push(agentView(agent));
    }
    return { registered, recovered, unreachableCount: agents.inState("UNREACHABLE").size };
  }

  /** All frameworks, or only the one with this id. */
  frameworks(id?: string): FrameworksView {
    const { frameworks } = this.state;
    const view = (framework: Framework) => this.frameworkView(framework);
    return {
      current: selected(frameworks.values(), id).map(view),
      completed: selected(frameworks.completed, id).map(view),
    };
  }

  operations(): WireOperation[] {
    return [...this.state.agents.values()]
      .filter((agent) => !isUnreachable(agent))
      .flatMap((agent) => Array.from(agent.operations.values(), ({ record }) => record));
  }

  roles(): RoleView[] {
    return knownRoles(this.state);
  }

  quotas(): RoleQuota[] {
    return [...this.state.quotas.values()];
  }

  weights(): RoleWeight[] {
    return [...this.state.weights.values()];
  }

  maintenanceSchedule(): Schedule {
    return maintenanceSchedule(this.state);
  }

  maintenanceStatus(): ClusterStatus {
    return maintenanceStatus(this.state);
  }

  removals(): RemovalView[] {
    return removalViews(this.state);
  }

  private frameworkView(framework: Framework): FrameworkView {
    const { id, info, pid, state, registeredMs, reregisteredMs } = framework;
    // As in Mesos, what is on an unreachable agent is not counted as in use.
    const counted = [...framework.tenancies.values()].filter(({ agent }) => !isUnreachable(agent));
    const operations = [...operationsOf(this.state, id)].filter(({ agent }) => !isUnreachable(agent));
    const withExecutors = isRemoving(framework) ? [...framework.tenancies.values()] : counted;
    return {
      id,
      info,
      constraints: framework.constraints ?? {},
      pid,
      state: state.name,
      registeredMs: state.name === "RECOVERED" ? undefined : registeredMs,
      reregisteredMs: state.name === "RECOVERED" ? undefined : reregisteredMs,
      removedMs: state.name === "REMOVED" ? state.removedMs : undefined,
      ...this.taskLists(framework),
      executors: withExecutors.flatMap(({ agent, executors }) =>
        Array.from(executors.values(), (executor) => ({ agentId: agent.id, info: executor.info })),
      ),
      offers: mapped(Array.from(framework.offers, copyOfOffer), (offer) => wireOffer(this.state, offer)),
      inverseOffers: inverseOffersOf(this.state, framework),
      claimed: claimsOf(counted, operations),
      offered: allocationsOf(framework.offers),
    };
  }

  /** A removal waits for its tasks wherever they are, so none of them is set apart, or left out. */
  private taskLists(framework: Framework) {
    const removing = isRemoving(framework);
    const tasks: Task[] = [];
    const unreachable: Task[] = [];
    for (const { agent, tasks: onAgent } of framework.tenancies.values()) {
      for (const task of onAgent.values()) {
        const isApart = !removing && (isUnreachable(agent) || isOutOfReach(task));
        (isApart ? unreachable : tasks).push({ ...task });
      }
    }
    const newest = unreachable
      .sort((a, b) => (a.told?.timestamp ?? 0) - (b.told?.timestamp ?? 0))
      .slice(Math.max(0, unreachable.length - this.maxUnreachableTasks));
    return {
      tasks: mapped(tasks, reportedTask),
      unreachableTasks: mapped(newest, shownTask),
      completedTasks: [...framework.completedTasks],
    };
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

function agentView(agent: Agent): AgentView {
  return {
    ...factsOf(agent),
    capacity: agent.total,
    claimed: claimsOf(agent.tenancies.values(), agent.operations.values()),
    offered: allocationsOf(agent.offers),
  };
}

/** With copies of the records that `wireOffer` reads, which is several times cheaper than calling it now. */
function copyOfOffer(offer: Offer): Offer {
  const { agent, framework } = offer;
  const tenancy = agent.tenancies.get(framework.id);
  const tenancies = new Map<FrameworkId, Tenancy>();
  if (tenancy?.executors.size) {
    const executors = new Map(Array.from(tenancy.executors, ([id, executor]) => [id, { ...executor }]));
    tenancies.set(framework.id, { ...tenancy, executors });
  }
  return { ...offer, agent: { ...agent, tenancies } };
}

function selected<T extends { readonly id: string }>(things: Iterable<T>, id: string | undefined): T[] {
  return [...things].filter((thing) => id === undefined || thing.id === id);
}

function isUnreachable(agent: Agent): boolean {
  return agent.state.name === "UNREACHABLE";
}
