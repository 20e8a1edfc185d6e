/** Turns what a running master says of its cluster into a registry. */

import {
  HISTORY_KEYS,
  type OperatorCommand,
  RESTORATION,
  SUPERSEDED,
  storeAgentsAndFrameworks,
  type Write,
  writeOf,
} from "../cluster/index.js";
import { idleCluster } from "../master/offline.js";
import { unpackBatch } from "../registry/batch.js";
import { packWrites } from "../registry/format.js";
import type { LocalRegistry } from "../registry/registry.js";
import { convertResources } from "../resources/format.js";
import { FatalError } from "../system/errors.js";
import type { Response_GetAgents_Agent } from "../wire/generated/master.js";
import type { AgentInfo, TimeInfo } from "../wire/generated/mesos.js";
import type { StoredAgent, StoredRecord } from "../wire/generated/registry.js";
import { NO_PID } from "../wire/libprocess/pid.js";
import type { AbsentAgent, Survey } from "./survey.js";

/** The survey goes through the core, so that it is checked and stored just as an operator's calls would be. The result is marked as old. */
export function importedWrites(survey: Survey, orphanTimeoutMs: number, nowMs: number): readonly Write[] {
  const agents = storedAgents(survey, orphanTimeoutMs, nowMs).map((agent) => ({ agent }));
  const cluster = idleCluster([...agents, ...storedFrameworks(survey, nowMs)], nowMs);
  storeAgentsAndFrameworks(cluster.state);
  for (const command of commandsFor(survey)) {
    const outcome = cluster.apply({ type: "operator", command }, nowMs);
    if ("message" in outcome)
      throw new FatalError(`Cannot import the cluster's settings: ${outcome.message}`);
  }
  return [...cluster.endTurn(nowMs).writes.filter(({ record }) => record && !record.history), OLD];
}

const OLD = writeOf(SUPERSEDED, true);

/** Whether an import may take the place of what it holds: no master has started from that, or one has handed it over. */
export function isReplaceable(local: LocalRegistry): boolean {
  return local.isEmpty() || (local.has(OLD.key) && !local.has(writeOf(RESTORATION, true).key));
}

/** Those of the writes that are news to the registry, and the deletion of all else in it but its history. */
export function changesTo(local: LocalRegistry, writes: readonly Write[]): Promise<Write[]> {
  return local.withView((entries) => {
    const stored = new Map(Array.from(entries, ([key, value]) => [String(key), value]));
    const packed = [...unpackBatch(packWrites(writes))];
    const news = writes.filter((_, index) => {
      const [key, value] = packed[index] ?? [];
      const isStored = value && stored.get(String(key))?.equals(value);
      stored.delete(String(key));
      return !isStored;
    });
    const stale = [...stored.keys()].filter((key) => !key.startsWith(HISTORY_KEYS));
    return [...news, ...stale.map((key) => ({ key, record: undefined }))];
  });
}

function* commandsFor({ quotas, weights, schedule, downMachines }: Survey): Generator<OperatorCommand> {
  // The old master has accepted them, and no agent has returned yet to show that they fit.
  if (quotas.length > 0) yield { type: "updateQuota", configs: quotas, force: true };
  if (weights.length > 0) yield { type: "updateWeights", weights };
  yield { type: "updateSchedule", schedule };
  if (downMachines.length > 0) yield { type: "machinesDown", machines: downMachines };
}

function storedAgents(
  { agents, absentAgents }: Survey,
  orphanTimeoutMs: number,
  nowMs: number,
): StoredAgent[] {
  const registered = (agents.agents ?? []).map((agent) => registeredAgent(agent, nowMs));
  const registeredIds = new Set(registered.map(({ info }) => info.id?.value));
  const recovered = new Map(agents.recovered_agents?.map((info) => [info.id?.value, info]));
  const listedIds = new Set(absentAgents.map(({ id }) => id.value));
  const unlisted = [...recovered.values()].flatMap(({ id }): AbsentAgent[] =>
    id && !listedIds.has(id.value) ? [{ id, fate: "RECOVERED" }] : [],
  );
  const absent = [...absentAgents, ...unlisted].filter(({ id }) => !registeredIds.has(id.value));
  return [
    ...registered,
    ...absent.map(({ id, fate, since, drain, deactivated }): StoredAgent => {
      const sinceMs = millisecondsOf(since, nowMs);
      const info: AgentInfo = recovered.get(id.value) ?? { id, hostname: "" };
      return {
        info,
        pid: NO_PID,
        version: "",
        registered_ms: sinceMs,
        knows_id: true,
        state: fate === "RECOVERED" ? "REGISTERED" : fate,
        since_ms: sinceMs,
        orphan_at_ms: sinceMs + orphanTimeoutMs,
        deactivated,
        drain: drain && { info: drain, began_ms: sinceMs },
      };
    }),
  ];
}

function registeredAgent(agent: Response_GetAgents_Agent, nowMs: number): StoredAgent {
  const { agent_info: info, drain_info: drain } = agent;
  const own = (agent.total_resources ?? []).filter(
    ({ provider_id, revocable }) => !provider_id && !revocable,
  );
  return {
    info: { ...info, resources: convertResources(info.resources ?? [], "post-refinement") },
    pid: agent.pid ?? NO_PID,
    version: agent.version,
    capabilities: agent.capabilities,
    total: own,
    registered_ms: millisecondsOf(agent.registered_time, nowMs),
    knows_id: true,
    state: "REGISTERED",
    deactivated: agent.deactivated,
    drain: drain && { info: drain, began_ms: millisecondsOf(agent.estimated_drain_start_time, nowMs) },
  };
}

function storedFrameworks({ frameworks, driverPids, removingIds }: Survey, nowMs: number): StoredRecord[] {
  const { frameworks: listed = [], completed_frameworks: completed = [] } = frameworks;
  const removing = listed.filter(({ framework_info }) => removingIds.has(framework_info.id?.value ?? ""));
  const current = listed
    .filter((each) => !removing.includes(each))
    .map(({ framework_info: info, registered_time, offer_constraints }) => ({
      framework: {
        info,
        registered_ms: millisecondsOf(registered_time, nowMs),
        pid: driverPids.get(info.id?.value ?? ""),
        constraints: offer_constraints,
      },
    }));
  // A tombstone becomes a removal again if an agent reports any of its work.
  const removed = [...completed, ...removing].map(({ framework_info: info, unregistered_time }) => {
    const removedMs = millisecondsOf(unregistered_time, nowMs);
    const removal = { reason: "TEARDOWN", began_ms: removedMs } as const;
    return { tombstone: { info, removal, removed_ms: removedMs } };
  });
  return [...current, ...removed];
}

function millisecondsOf(time: TimeInfo | undefined, otherwiseMs: number): number {
  return time ? Number(time.nanoseconds) / 1e6 : otherwiseMs;
}
