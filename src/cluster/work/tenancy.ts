import { resourcesIn } from "../../resources/shared-lists.js";
import type { Resource } from "../../wire/generated/mesos.js";
import type { Agent } from "../agents/agent.js";
import type { Allocation } from "../allocator/allocator.js";
import type { Framework } from "../frameworks/framework.js";
import type { ExecutorId, TaskId } from "../ids.js";
import type { Shutdown } from "../removal/shutdown.js";
import type { State } from "../state.js";
import type { Timer } from "../timers.js";
import type { Executor } from "./executors.js";
import type { OutboxEntry } from "./outbox.js";
import type { Task } from "./task.js";

/** What one framework has on one agent. A removal waits for each of its tenancies separately. */
export interface Tenancy {
  readonly agent: Agent;
  readonly framework: Framework;
  /** Those that hold a claim, and ended ones until their last update is acknowledged. */
  readonly tasks: Map<TaskId, Task>;
  readonly executors: Map<ExecutorId, Executor>;
  claimCount: number;
  /** Its tasks are often all of one size, and can then share this. */
  lastAllocation: Allocation | undefined;

  /** In sending order. */
  readonly outbox: Set<OutboxEntry>;
  /** By sequence, the launches that take up the window, and when each gives up its slot. */
  readonly unanswered: Map<number, number>;
  windowTimer: Timer | undefined;

  shutdown: Shutdown | undefined;
}

/** The tenancy, begun if there is none. One that is empty when a turn ends is dropped. */
export function tenancyOf(state: State, agent: Agent, framework: Framework): Tenancy {
  const existing = agent.tenancies.get(framework.id);
  if (existing) return existing;
  const tenancy: Tenancy = {
    agent,
    framework,
    tasks: new Map(),
    executors: new Map(),
    claimCount: 0,
    lastAllocation: undefined,
    outbox: new Set(),
    unanswered: new Map(),
    windowTimer: undefined,
    shutdown: undefined,
  };
  agent.tenancies.set(framework.id, tenancy);
  framework.tenancies.set(agent.id, tenancy);
  state.turn.unsettledTenancies.add(tenancy);
  return tenancy;
}

export function allocationIn(
  tenancy: Tenancy,
  role: string,
  list: readonly Resource[] | undefined,
): Allocation {
  const { agent, framework, lastAllocation } = tenancy;
  const resources = resourcesIn(list);
  if (lastAllocation?.resources === resources && lastAllocation.role === role) return lastAllocation;
  tenancy.lastAllocation = { agentId: agent.id, frameworkId: framework.id, role, resources };
  return tenancy.lastAllocation;
}
