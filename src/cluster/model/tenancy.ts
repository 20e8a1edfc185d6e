import { some } from "../../collections/sets.js";
import { resourcesIn } from "../../resources/shared-lists.js";
import type { Resource } from "../../wire/generated/mesos.js";
import type { Allocation } from "../allocator/types.js";
import type { ExecutorId } from "../ids.js";
import { TenancyContact } from "./contact.js";
import type { Agent, Framework, OutboxEntry, Tenancy, Work } from "./records.js";
import type { State } from "./state.js";
import { writable } from "./writable.js";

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
    contact: new TenancyContact(),
  };
  writable(agent).tenancies.set(framework.id, tenancy);
  writable(framework).tenancies.set(agent.id, tenancy);
  state.turn.tenanciesToCheck.add(tenancy);
  return tenancy;
}

export function tenancyEnded(tenancy: Tenancy): void {
  const { agent, framework, contact } = tenancy;
  contact.shutdown?.pause();
  contact.windowTimer?.cancel();
  writable(agent).tenancies.delete(framework.id);
  if (framework.tenancies.get(agent.id) === tenancy) writable(framework).tenancies.delete(agent.id);
}

export function addToOutbox(tenancy: Tenancy, entry: OutboxEntry): void {
  writable(tenancy).outbox.add(entry);
}

export function takeFromOutbox(tenancy: Tenancy, entry: OutboxEntry): void {
  writable(tenancy).outbox.delete(entry);
}

export function allocationIn(
  tenancy: Tenancy,
  role: string,
  list: readonly Resource[] | undefined,
): Allocation {
  const { agent, framework, lastAllocation } = tenancy;
  const resources = resourcesIn(list);
  if (lastAllocation?.resources === resources && lastAllocation.role === role) return lastAllocation;
  const allocation = { agentId: agent.id, frameworkId: framework.id, role, resources };
  writable(tenancy).lastAllocation = allocation;
  return allocation;
}

/** Whether the framework holds anything on the agent, or runs something there that has no claim yet. */
export function hasWork({ claimCount, agent, framework }: Tenancy): boolean {
  return claimCount > 0 || agent.unaccounted.has(framework.id);
}

export function workIn(tenancies: Iterable<Tenancy>): Work[] {
  const work: Work[] = [];
  for (const { tasks, executors } of tenancies) {
    for (const task of tasks.values()) work.push(task);
    for (const executor of executors.values()) work.push(executor);
  }
  return work;
}

export function hasQueuedLaunch({ outbox }: Tenancy, executorId: ExecutorId): boolean {
  return some(outbox, (entry) => entry.kind === "launch" && entry.executorId === executorId);
}

/** Whether an inventory that arrives now can be older than one of the launches. */
export function hasLaunchInFlight({ agent, tasks }: Tenancy): boolean {
  return some(
    tasks.values(),
    ({ progress }) => "nextPing" in progress && !agent.contact.hasAnswered(progress.nextPing),
  );
}
