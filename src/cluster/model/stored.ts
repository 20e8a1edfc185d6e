/** Records as the registry has them. The transitions named `…Recovered` read them back. */

import { amended } from "../../resources/amended.js";
import {
  StoredAgent,
  type StoredExecutor,
  type StoredFramework,
  type StoredRecord,
  type StoredTask,
} from "../../wire/generated/registry.js";
import { equals } from "../../wire/protobuf.js";
import type { Write } from "../effects.js";
import type { AgentId, ExecutorId, FrameworkId, TaskId } from "../ids.js";
import {
  type Agent,
  type Executor,
  type Framework,
  RESTORATION,
  type Storable,
  SUPERSEDED,
  type Task,
  type Work,
} from "./records.js";
import { quotaConfigOf } from "./role.js";
import type { State } from "./state.js";
import { reportedTask } from "./task.js";
import { erase, store, writable } from "./writable.js";

export const HISTORY_KEYS = "history/";

export function writeOf(thing: Storable, exists: boolean): Write {
  return { key: keyOf(thing), record: exists ? recordOf(thing) : undefined };
}

/** Part of the stored format. Ids that agents report can hold any character, so inner ones carry their length. */
function keyOf(thing: Storable): string {
  const inner = (id: string) => `${id.length}:${id}`;
  switch (thing.kind) {
    case "framework":
    case "tombstone":
    case "agent":
      return `${thing.kind}/${thing.id}`;
    case "machine":
      return `machine/${thing.key}`;
    case "task":
    case "executor":
      return `${thing.kind}/${inner(thing.tenancy.agent.id)}/${inner(thing.tenancy.framework.id)}/${thing.id}`;
    case "operation":
      return `operation/${inner(thing.agent.id)}/${thing.key}`;
    case "quota":
    case "weight":
      return `${thing.kind}/${thing.role}`;
    case "issuer":
      return `issuer/${thing.masterId}`;
    case "history":
      return `${HISTORY_KEYS}${String(thing.record.serial).padStart(16, "0")}`;
    case "restoration":
      return `restoration/${thing.name}`;
  }
}

/** The task or executor that has this key. */
export function workAt({ agents }: State, key: string): Work | undefined {
  const [kind] = key.split("/", 1);
  if (kind !== "task" && kind !== "executor") return undefined;
  let rest = key.slice(kind.length + 1);
  const inner = () => {
    const start = rest.indexOf(":") + 1;
    const id = rest.slice(start, start + Number.parseInt(rest, 10));
    rest = rest.slice(start + id.length + 1);
    return id;
  };
  const [agentId, frameworkId] = [inner(), inner()];
  const tenancy = agents.get(agentId as AgentId)?.tenancies.get(frameworkId as FrameworkId);
  return kind === "task" ? tenancy?.tasks.get(rest as TaskId) : tenancy?.executors.get(rest as ExecutorId);
}

function recordOf(thing: Storable): StoredRecord {
  switch (thing.kind) {
    case "framework":
      return { framework: storedFramework(thing) };
    case "tombstone":
      return {
        tombstone: {
          info: thing.info,
          removal: thing.cause,
          removed_ms: thing.removedMs,
          unconfirmed: thing.unconfirmed,
        },
      };
    case "agent":
      return { agent: storedAgent(thing) };
    case "machine":
      return { machine: thing.record };
    case "task":
      return { task: storedTask(thing) };
    case "executor":
      return { executor: storedExecutor(thing) };
    case "operation":
      return { operation: thing.record };
    case "quota":
      return { quota: quotaConfigOf(thing) };
    case "weight":
      return { weight: { role: thing.role, weight: thing.weight } };
    case "issuer":
      return { issuer: { master_id: thing.masterId, forgotten_below: thing.forgottenBelow } };
    case "history":
      return { history: thing.record };
    case "restoration":
      return { restoration: {} };
  }
}

function storedFramework(framework: Framework): StoredFramework {
  const { info, pid, constraints, state } = framework;
  return {
    info,
    registered_ms: framework.registeredMs,
    pid,
    constraints,
    removal: state.name === "REMOVING" ? state.cause : undefined,
    has_subscribed: framework.hasSubscribed,
    predates_registry: framework.predatesRegistry,
  };
}

function storedAgent(agent: Agent): StoredAgent {
  const { profile, state } = agent;
  return {
    info: profile.info,
    pid: agent.pid,
    version: profile.version,
    capabilities: Array.from(profile.capabilities, (type) => ({ type })),
    acknowledges_shutdown: profile.acknowledgesShutdown,
    resource_version: agent.resourceVersion,
    total: agent.total.toWire("post-refinement"),
    providers: listOf(agent.providers, ({ info, resourceVersion }) => ({
      info,
      resource_version: resourceVersion,
    })),
    registered_ms: agent.registeredMs,
    reregistered_ms: agent.reregisteredMs,
    knows_id: agent.knowsId,
    deactivated: agent.deactivated || undefined,
    drain: agent.drain,
    state: "sinceMs" in state ? state.name : "REGISTERED",
    since_ms: "sinceMs" in state ? state.sinceMs : undefined,
    orphan_at_ms: state.name === "UNREACHABLE" ? state.orphanAtMs : undefined,
    written_off: listOf(agent.writtenOff, ({ tasks, executors, nextPing }, framework_id) => ({
      framework_id,
      task_ids: [...tasks],
      executor_ids: [...executors],
      launch_in_flight: nextPing !== undefined || undefined,
    })),
    held_kills: listOf(agent.heldKills, ({ tasks, executors }, framework_id) => ({
      framework_id,
      task_ids: [...tasks],
      executor_ids: [...executors],
    })),
    held_gone: agent.isHeldGone || undefined,
    acknowledgements: listOf(agent.recentAcknowledgements, (each) => each)
      ?.filter(({ durable }) => durable)
      .map(({ message }) => message),
  };
}

/** Most of an agent's maps are empty, and walking one is not free. */
function listOf<Key, Value, Item>(
  map: ReadonlyMap<Key, Value>,
  make: (value: Value, key: Key) => Item,
): Item[] | undefined {
  return map.size > 0 ? Array.from(map, ([key, value]) => make(value, key)) : undefined;
}

function storedTask(task: Task): StoredTask {
  return {
    task: reportedTask(task),
    role: task.allocation.role,
    queued: queuedLaunch(task),
    told: task.loss?.status,
    condemned: task.loss?.isCondemned || undefined,
    kill: task.kill && { policy: task.kill.policy },
    run: task.run,
    ended_ms: task.endedMs,
  };
}

function queuedLaunch(task: Task): StoredTask["queued"] {
  if (task.progress.stage !== "queued") return undefined;
  const { sequence, members, groupExecutor } = task.progress.launch;
  const position = members.findIndex((member) => member.task === task);
  const info = members[position]?.info;
  return info && { sequence, position, info, group_executor: groupExecutor };
}

function storedExecutor({ info, allocation, stage, isCondemned, isPartial }: Executor): StoredExecutor {
  return {
    agent_id: allocation.agentId,
    framework_id: allocation.frameworkId,
    info,
    role: allocation.role,
    sent: stage !== "queued",
    condemned: isCondemned,
    is_partial: isPartial || undefined,
  };
}

export function recoveryBegan(state: State, nowMs: number): void {
  state.nowMs = writable(state).startedMs = nowMs;
}

/** All that has changed so far came from the registry, so none of it needs writing. */
export function recoveryFinished(state: State, isFromBackup: boolean): void {
  writable(state.turn).changed.clear();
  for (const mark of isFromBackup ? [RESTORATION, SUPERSEDED] : []) erase(state, mark);
}

export function registryMarkedOld(state: State, isOld: boolean): void {
  if (isOld) store(state, SUPERSEDED);
  else erase(state, SUPERSEDED);
}

/** For records that were recovered from somewhere other than the registry. */
export function storeAgentsAndFrameworks(state: State): void {
  for (const table of [state.agents, state.frameworks, state.tombstones])
    for (const record of table.values()) store<Storable>(state, record);
}

/**
 * Nearly every agent returns from a failover just as it left, and writing them all again would delay every answer.
 * The result is to be called after its return. It takes the write back if only the time of that return is new.
 */
export function watchReturn({ turn, agents }: State, agent: Agent, pid: string): (() => void) | undefined {
  // The time of a return decides which of two agents has a pid after a restart.
  if (agents.atPid(pid) !== agent || turn.changed.has(agent)) return undefined;
  const before = storedAgent(agent);
  return () => {
    const after = amended(storedAgent(agent), { reregistered_ms: before.reregistered_ms });
    if (equals(StoredAgent, before, after)) writable(turn).changed.delete(agent);
  };
}
