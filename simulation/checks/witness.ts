import type { FromAgent, ToAgent } from "../../src/cluster/agent-protocol.js";
import type { Effect, EventEffect, LogFields, TurnResult } from "../../src/cluster/effects.js";
import type { FrameworkId, OfferId } from "../../src/cluster/ids.js";
import type { Input } from "../../src/cluster/inputs.js";
import { isRegistered } from "../../src/cluster/model/agent.js";
import { machineOf } from "../../src/cluster/model/machine.js";
import type { Agent } from "../../src/cluster/model/records.js";
import type { State } from "../../src/cluster/model/state.js";
import { durableFacts } from "../../src/cluster/testing/invariants.js";
import { some } from "../../src/collections/sets.js";
import type { TaskState } from "../../src/wire/generated/mesos.js";
import type { StoredRecord, StoredTask } from "../../src/wire/generated/registry.js";
import { isLive, isPartitionAware } from "../agents/updates.js";
import { type Stage, Violation } from "../stage.js";
import { checkQuota } from "./quota.js";
import { checkRecovery } from "./recovery.js";

const keyOf = (agentId: string | undefined, frameworkId: string | undefined, taskId: string) =>
  `${agentId}/${frameworkId}/${taskId}`;

/** Sees all that enters and leaves the master, and holds it to what it has said. */
export class Witness {
  private readonly subscribed = new Set<string>();
  private readonly removed = new Set<string>();
  /** Tasks whose frameworks were told of an end that is final. */
  private readonly writtenOff = new Set<string>();
  /** Not read from the registry: a framework's record can be erased by the very turn that tells it something. */
  private readonly partitionAware = new Set<string>();
  /** Whether a TASK_LOST for an agent out of reach is final. */
  private lostIsFinal = false;
  /** Unset while the registry is empty. */
  private committed: readonly string[] | undefined;

  constructor(
    private readonly stage: Stage,
    private readonly registry: ReadonlyMap<string, StoredRecord>,
    private readonly storesSecrets: boolean,
  ) {}

  teardownAccepted(frameworkId: string): void {
    this.removed.add(frameworkId);
    this.requireStoredRemoval(frameworkId);
  }

  wasRemoved(frameworkId: string | undefined): boolean {
    return frameworkId !== undefined && this.removed.has(frameworkId);
  }

  /** The registry is lost, and every promise with it. */
  forget(): void {
    for (const set of [this.subscribed, this.removed, this.writtenOff]) set.clear();
    this.committed = undefined;
  }

  turnEnded(state: State, { writes, effects }: TurnResult): void {
    this.noteLaunches(state, effects);
    this.noteCapabilities(state);
    const made = effects
      .flatMap((effect) => (effect.type === "event" && effect.event.offers?.offers) || [])
      .flatMap(({ id }) => state.offers.get(id.value as OfferId) ?? []);
    for (const { agent } of made) {
      if (agent.deactivated || machineOf(state, agent)?.record.down)
        throw new Violation("offer of an agent out of service", agent.id);
    }
    if (made.length + writes.length > 0) checkQuota(state, made, this.stage.reach);
  }

  beforeLastCommit(state: State): () => void {
    // Without its secrets, a queued launch passes for one that was sent.
    const facts = durableFacts(state).map((fact) =>
      this.storesSecrets ? fact : fact.replace("queued=true", "queued=false"),
    );
    return () => {
      this.committed = facts;
    };
  }

  started(state: State): void {
    this.lostIsFinal = state.config.lostTaskPolicy === "kill";
    if (!this.storesSecrets && some(this.registry.values(), ({ task }) => !!task?.queued))
      this.stage.reach.count("unsent launch lost in a failover");
    if (this.committed) checkRecovery(this.committed, state);
    if (state.quotas.size > 0) this.stage.reach.count("quota recovered");
    if (state.weights.has("web")) this.stage.reach.count("weight recovered");
    for (const id of this.subscribed as Set<FrameworkId>) {
      const name = state.frameworks.get(id)?.state.name ?? (state.tombstones.has(id) ? "REMOVED" : undefined);
      if (name === "REMOVING") this.stage.reach.count("master restarted during a removal");
      if (!name || (name === "RECOVERED" && this.removed.has(id)))
        throw new Violation("lost by a restart", `framework ${id} is ${name ?? "unknown"}`);
    }
  }

  applied(input: Input, state: State): void {
    if (input.type === "agentMessage") {
      const agent = state.agents.atPid(input.from);
      if (agent && isRegistered(agent)) checkShownStates(agent, input.message);
    }
    this.noteCapabilities(state);
  }

  private noteCapabilities({ frameworks }: State): void {
    for (const { id, info } of frameworks.values()) if (isPartitionAware(info)) this.partitionAware.add(id);
  }

  /** A new launch of an id is a new task. */
  private noteLaunches(state: State, effects: readonly Effect[]): void {
    const launched = new Set(
      effects.flatMap((effect) => (effect.type === "message" ? launchedBy(effect.message) : [])),
    );
    for (const { id: agentId, tenancies } of state.agents.values()) {
      for (const { framework, tasks } of tenancies.values()) {
        for (const { id, progress } of tasks.values()) {
          const key = keyOf(agentId, framework.id, id);
          if (progress.stage === "queued" || launched.has(key)) this.writtenOff.delete(key);
        }
      }
    }
  }

  released(effect: Effect): void {
    if (effect.type === "message") this.sent(effect.message);
    else if (effect.type === "event") this.told(effect);
    else if (effect.type === "log") this.logged(effect.message, effect.fields);
  }

  private sent({ name, body }: ToAgent): void {
    if (name === "shutdownFramework") this.teardownAccepted(body.framework_id.value);
    else if (name === "runTask" || name === "runTaskGroup") {
      for (const task of name === "runTask" ? [body.task] : (body.task_group.tasks ?? [])) {
        const stored = this.storedTask(task.agent_id.value, body.framework.id?.value, task.task_id.value);
        if (stored?.task.name !== task.name || stored.queued)
          throw new Violation("sent before durable", `the launch of ${task.task_id.value}`);
      }
    }
  }

  private told({ frameworkId, event }: EventEffect): void {
    if (frameworkId === undefined) return;
    if (event.subscribed) {
      this.subscribed.add(frameworkId);
      if (this.removed.has(frameworkId))
        throw new Violation("teardown lost", `${frameworkId} has subscribed`);
    }
    if (!event.update) return;
    const { agent_id, task_id, state, reason, source } = event.update.status;
    const key = keyOf(agent_id?.value, frameworkId, task_id.value);
    if (isLive(state) && this.writtenOff.has(key))
      throw new Violation("written-off task reported alive", `${key} is ${state}`);
    if (source !== "SOURCE_MASTER") return;
    if (reason === "REASON_TASK_KILLED_DURING_LAUNCH")
      this.stage.reach.count("launch cancelled in the outbox");
    const isLost =
      state === "TASK_LOST" && reason?.startsWith("REASON_AGENT_") && reason !== "REASON_AGENT_REREGISTERED";
    // With another reason it passes on an agent's own state, and as in Mesos its earlier updates may still follow.
    const isGone = state === "TASK_GONE_BY_OPERATOR" && reason === "REASON_AGENT_REMOVED_BY_OPERATOR";
    if (isGone || (isLost && this.lostIsFinal && !this.partitionAware.has(frameworkId)))
      this.writtenOff.add(key);
  }

  private logged(message: string, fields: LogFields): void {
    const { reach } = this.stage;
    if (message === "Framework is being removed") {
      reach.countIfKnown(`removal by ${fields.reason}`);
      this.teardownAccepted(String(fields.framework));
    } else if (message === "Agent confirmed the shutdown") reach.countIfKnown(`confirmed by ${fields.by}`);
    else if (message.startsWith("Removal reopened")) reach.count("removal reopened");
    else if (message.startsWith("Framework adopted")) reach.count("framework adopted");
    else if (message === "Agent is drained") reach.count("agent drained");
    else if (message.startsWith("Agent is unreachable")) reach.count("agent unreachable");
    else if (message.startsWith("Agent is written off"))
      reach.countIfKnown(`agent ${this.registry.get(`agent/${fields.agent}`)?.agent?.state ?? "LEFT"}`);
  }

  private requireStoredRemoval(id: string): void {
    if (!this.registry.get(`framework/${id}`)?.framework?.removal && !this.registry.has(`tombstone/${id}`))
      throw new Violation("sent before durable", `the removal of ${id}`);
  }

  private storedTask(agentId: string, frameworkId = "", taskId: string): StoredTask | undefined {
    return this.registry.get(
      `task/${agentId.length}:${agentId}/${frameworkId.length}:${frameworkId}/${taskId}`,
    )?.task;
  }
}

/** Guarantee 4, for live states. An end that is ignored leaves a claim behind, which healing finds. */
function checkShownStates(agent: Agent, { name, body }: FromAgent): void {
  const check = (frameworkId: string, taskId: string, reported: TaskState) => {
    const task = agent.tenancies.get(frameworkId as FrameworkId)?.tasks.get(taskId as never);
    if (task && isLive(reported) && task.state !== reported)
      throw new Violation("state not as reported", `${taskId} is shown as ${task.state}, not ${reported}`);
  };
  if (name === "statusUpdate" && body.update.slave_id?.value === agent.id) {
    const { framework_id, status, latest_state } = body.update;
    // Without it the agent does not hold the task, and only passes on an old update or an executor's word.
    if (latest_state) check(framework_id.value, status.task_id.value, latest_state);
  } else if (name === "reregister" && body.slave.id?.value === agent.id) {
    for (const { framework_id, task_id, state } of body.tasks ?? [])
      check(framework_id.value, task_id.value, state);
  }
}

function launchedBy({ name, body }: ToAgent): string[] {
  if (name !== "runTask" && name !== "runTaskGroup") return [];
  const tasks = name === "runTask" ? [body.task] : (body.task_group.tasks ?? []);
  return tasks.map(({ agent_id, task_id }) =>
    keyOf(agent_id.value, body.framework.id?.value ?? "", task_id.value),
  );
}
