/** What each framework that is REMOVING still waits for. */

import { filtered } from "../../collections/iterables.js";
import { addTo, some } from "../../collections/sets.js";
import type { FrameworkInfo, Operation as WireOperation } from "../../wire/generated/mesos.js";
import type { RemovalCause } from "../../wire/generated/registry.js";
import type { Sight } from "../access/sight.js";
import type { Allocation } from "../allocator/types.js";
import type { FrameworkId } from "../ids.js";
import { isRemoving } from "../model/framework.js";
import { isPending, operationsOf, ownerOf } from "../model/operation.js";
import type { Agent, Executor, Framework, Operation, Task, Work } from "../model/records.js";
import type { State } from "../model/state.js";
import { type AgentView, claimsIn, type Views } from "./views.js";
import { type Silence, silenceOf } from "./waits.js";

export interface RemovalView {
  readonly id: FrameworkId;
  readonly info: FrameworkInfo;
  readonly cause: RemovalCause;
  readonly agents: readonly AwaitedAgentView[];
}

/** An agent that a removal waits for, and what the framework has there. */
export interface AwaitedAgentView extends Pick<Agent, "id" | "profile" | "state" | "total"> {
  readonly silence: Silence | undefined;
  /** Everyone's, so only its sums may be shown. */
  readonly work: Iterable<Work>;
  readonly tasks: Iterable<Task>;
  readonly executors: Iterable<Executor>;
  readonly operations: readonly WireOperation[];
  readonly claimed: Iterable<Allocation>;
}

export function removalViews(state: State, views: Views, sight: Sight): RemovalView[] {
  return [...state.frameworks.values()].flatMap((framework) => {
    const { id, info } = framework;
    if (framework.state.name !== "REMOVING" || !sight.framework(info)) return [];
    const agents = Array.from(awaitedAgents(state, framework), ([agent, operations]) => {
      const all = views.agents.get(agent)?.work ?? [];
      const work = filtered(all, ({ tenancy }) => tenancy.framework === framework);
      const visible = filtered(work, (each) =>
        each.kind === "task" ? sight.task(each.description, info) : sight.executor(each.info, info),
      );
      return {
        id: agent.id,
        profile: agent.profile,
        state: agent.state,
        total: agent.total,
        silence: silenceOf(state, agent),
        work: all,
        tasks: filtered(visible, ({ kind }) => kind === "task") as Iterable<Task>,
        executors: filtered(visible, ({ kind }) => kind === "executor") as Iterable<Executor>,
        operations: Array.from(operations, ({ record }) => record).filter((each) =>
          sight.operation(each.info),
        ),
        claimed: claimsIn(work, operations),
      };
    });
    return { id, info, cause: framework.state.cause, agents };
  });
}

/** Every agent that the removal waits for, with the framework's pending operations on it. */
function awaitedAgents(state: State, framework: Framework): Map<Agent, Set<Operation>> {
  const awaited = new Map<Agent, Set<Operation>>();
  for (const { agent } of framework.tenancies.values()) awaited.set(agent, new Set());
  for (const operation of operationsOf(state, framework.id)) {
    if (isPending(operation)) addTo(awaited, operation.agent, operation);
  }
  return awaited;
}

export function awaitedAgentCount(state: State, { id, tenancies }: Framework): number {
  const pendingOn = new Set([...operationsOf(state, id)].filter(isPending).map(({ agent }) => agent.id));
  return tenancies.size + [...pendingOn].filter((agentId) => !tenancies.has(agentId)).length;
}

/** What frameworks that are REMOVING hold on an agent, if any does. */
export function heldByRemovals(
  state: State,
  agent: Agent,
  { work }: AgentView,
): Iterable<Allocation> | undefined {
  if (
    agent.operations.size === 0 &&
    !some(agent.tenancies.values(), ({ framework }) => isRemoving(framework))
  )
    return undefined;
  const leaving = Array.from(agent.tenancies.values(), ({ framework }) => framework).filter(isRemoving);
  const operations = [...agent.operations.values()].filter(
    (each) => ownerOf(state, each)?.state.name === "REMOVING",
  );
  return claimsIn(
    filtered(work, ({ tenancy }) => leaving.includes(tenancy.framework)),
    operations,
  );
}
