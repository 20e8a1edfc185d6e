import type { Cluster } from "../../src/cluster/cluster.js";
import type { FrameworkId } from "../../src/cluster/ids.js";
import { isDependable, isWrittenOff } from "../../src/cluster/model/agent.js";
import { isClaimed } from "../../src/cluster/model/claim.js";
import type { Agent } from "../../src/cluster/model/records.js";
import type { State } from "../../src/cluster/model/state.js";
import { isCondemned } from "../../src/cluster/model/task.js";
import { Resources } from "../../src/resources/resources.js";
import type { ModelAgent } from "../agents/agent.js";
import { StockAgent } from "../agents/stock.js";
import { Violation } from "../stage.js";
import type { World } from "../world.js";
import { recordOf } from "./invariants.js";

/** Guarantee 5: the first thing that has not yet settled, if any. */
export function unsettled(world: World): string | undefined {
  const state = world.master.cluster?.state;
  if (!state || !world.master.isAtRest) return "the master is not at rest";
  const subscribed = new Set<string | undefined>();
  for (const { name, isSubscribed, frameworkId } of world.liveSchedulers) {
    if (!isSubscribed) return `${name} is not subscribed`;
    subscribed.add(frameworkId);
  }
  for (const { id, state: phase, predatesRegistry } of state.frameworks.values()) {
    if (phase.name !== "ACTIVE" || !subscribed.has(id)) return `framework ${id} is ${phase.name}`;
    if (predatesRegistry) return `framework ${id} is not yet told of unseen agents`;
  }

  const present = new Set<Agent>();
  for (const { agent: machine } of world.routes) {
    const agent = recordOf(state, machine);
    if (!agent || machine.state !== "RUNNING") return `${machine.name} is not registered`;
    present.add(agent);
    const difference = differenceOn(agent, machine);
    if (difference) return `${machine.name}: ${difference}`;
  }
  for (const agent of state.agents.values())
    if (!present.has(agent) && !isWrittenOff(agent)) return `agent ${agent.id} is ${agent.state.name}`;
  return undefined;
}

function differenceOn(agent: Agent, machine: ModelAgent): string | undefined {
  if (!isDependable(agent) || agent.contact.awaitingInventory) return "the master does not rely on it";
  const running = new Set(Array.from(machine.work, (each) => `${each.kind} ${each.frameworkId}/${each.id}`));
  for (const { framework, tasks, executors } of agent.tenancies.values()) {
    for (const each of [...tasks.values(), ...executors.values()]) {
      const which = `${each.kind} ${framework.id}/${each.id}`;
      if (!running.has(which))
        return `the master keeps ${isClaimed(each) ? "a claim for" : "the ended"} ${which}`;
      if (isCondemned(each)) return `the condemned ${which} still runs`;
      if (each.kind === "task" && (each.kill || each.loss || each.state !== "TASK_RUNNING"))
        return `${which} is ${each.kill ? "still to be killed" : (each.loss?.status ?? each).state}`;
    }
  }
  for (const { record } of agent.operations.values())
    return `the master keeps a ${record.info.type} that is ${record.latest_status.state}`;
  if (!(machine instanceof StockAgent)) return undefined;
  const total = machine.operations.own.plus(Resources.fromWire(machine.operations.provided));
  return total.equals(agent.total) ? undefined : `it has ${total}, and the master says ${agent.total}`;
}

/** After a reconciliation, each scheduler knows just the tasks that really run. */
export function misinformed(world: World): string | undefined {
  for (const { name, frameworkId, beliefs } of world.liveSchedulers) {
    const running = world.routes.flatMap(({ agent }) =>
      [...agent.work]
        .filter((each) => each.kind === "task" && each.frameworkId === frameworkId)
        .map(({ id }) => `${agent.id}/${id}`),
    );
    const unknown = running.find((key) => !beliefs.has(key));
    if (unknown) return `${name} does not know of ${unknown}`;
    // As in Mesos, a question about an id that runs elsewhere is answered with the task that runs.
    const idOf = (key: string) => key.split("/")[1];
    const runningIds = running.map(idOf);
    const imagined = [...beliefs.keys()].find((key) => !runningIds.includes(idOf(key)));
    if (imagined) return `${name} takes ${imagined} to be alive`;
  }
  return undefined;
}

/** With every framework removed, what is still there. */
export function leftover(world: World): string | undefined {
  const state = world.master.cluster?.state;
  if (!state) return "the master is down";
  for (const { agent } of world.routes)
    for (const each of agent.leftovers()) return `${agent.name} keeps ${each}`;
  for (const [key, { framework, task, executor, operation }] of world.master.registry)
    if (framework || task || executor || operation) return `the registry keeps ${key}`;
  return piledUp(state, world.routes.length);
}

function piledUp(state: State, agentCount: number): string | undefined {
  const agents = [...state.agents.values()].filter((agent) => !isWrittenOff(agent));
  const sum = (size: (agent: Agent) => number) => agents.reduce((total, agent) => total + size(agent), 0);
  const excess = {
    // One timer prunes the registry, and one pings each agent. One more may be waiting out a restart.
    timers: state.timers.size - 1,
    "agent timers":
      state.agentTimers.size -
      agentCount -
      sum(({ contact }) => (contact.inventory.check ? 1 : 0)) -
      (state.isNewlyStarted ? 2 : 1),
    offers: state.offers.size,
    filters: state.allocator.filterCount,
    "operation indexes": state.operationsByFramework.size,
    tenancies: sum(({ tenancies }) => tenancies.size),
    "deferred messages": sum(({ contact }) => contact.deferred.length),
    acknowledgements: sum((agent) => agent.recentAcknowledgements.size + agent.acknowledgedEnds.size),
  };
  const found = Object.entries(excess).find(([, count]) => count > 0);
  return found && `the master keeps ${found[1]} ${found[0]} too many`;
}

/** A turn may prune only one agent, and no run leaves this many. */
const MAX_PRUNING_TURNS = 50;

/** Lets the age limit pass at a stroke. Only what an absent agent may still run is to be remembered then. */
export function checkPruning(cluster: Cluster, nowMs: number): void {
  const { state } = cluster;
  const durationMs = 2 * state.config.registryMaxAgentAgeMs;
  cluster.apply({ type: "stalled", durationMs }, nowMs + durationMs);
  for (let turns = 0; turns < MAX_PRUNING_TURNS; turns++) cluster.endTurn(nowMs + durationMs);
  const mayRun = new Set<FrameworkId>();
  for (const agent of state.agents.values()) {
    const ids = [...agent.writtenOff.keys(), ...agent.heldKills.keys()];
    for (const id of ids) mayRun.add(id);
    if (isWrittenOff(agent) && (agent.state.name !== "ORPHANED" || ids.length === 0))
      throw new Violation("not pruned", `agent ${agent.id}`);
  }
  for (const id of state.tombstones.keys())
    if (!mayRun.has(id)) throw new Violation("not pruned", `tombstone ${id}`);
}
