import type { ResourceVersionUUID } from "../../wire/generated/internal.js";
import type { ExecutorInfo, TaskInfo } from "../../wire/generated/mesos.js";
import { fixed } from "../../wire/protobuf.js";
import type { ToAgent } from "../agent-protocol.js";
import { type Agent, isDependable } from "../agents/agent.js";
import { hasLanded, isListening, markOf, send, sendWhenListening } from "../agents/link.js";
import { some } from "../collections.js";
import { type Framework, isRemoving, pidForAgents } from "../frameworks/framework.js";
import type { ExecutorId } from "../ids.js";
import type { State } from "../state.js";
import { downgradeExecutor, downgradeTask } from "../validation/prepare.js";
import { awaitsNamesake, rememberNamesakes } from "./acknowledgements.js";
import { executorOf, removeExecutor } from "./executors.js";
import { masterStatus, stateFor, tellStatus, type Verdict } from "./status.js";
import { endTask, SEEN, type Task } from "./task.js";
import type { Tenancy } from "./tenancy.js";

/** A task can be silent for minutes while its image is pulled, and must not hold up the next for that long. */
const SLOT_TIMEOUT_MS = 1000;

/** Launches are bounded by the agent's resources. This bounds the messages that wait behind them. */
const MAX_OUTBOX_FOR_MESSAGES = 10_000;

/** One task, or one task group. */
export interface Launch {
  readonly kind: "launch";
  readonly sequence: number;
  readonly members: readonly { readonly task: Task; readonly info: TaskInfo }[];
  readonly groupExecutor: ExecutorInfo | undefined;
  /** A command task's executor has the task's id. */
  readonly executorId: ExecutorId;
}

export type OutboxEntry =
  Launch | { readonly kind: "message"; readonly executorId: ExecutorId; readonly message: ToAgent };

/** Queues the launch of tasks that hold their claims already. It leaves at the end of the turn at the earliest. */
export function queueLaunch(
  state: State,
  tenancy: Tenancy,
  { sequence, members, groupExecutor }: Pick<Launch, "sequence" | "members" | "groupExecutor">,
): void {
  const first = members[0]?.info;
  const executorId = (first?.executor?.executor_id ?? first?.task_id)?.value as ExecutorId;
  const launch: Launch = { kind: "launch", sequence, members, groupExecutor, executorId };
  for (const { task } of launch.members) task.progress = { stage: "queued", launch };
  tenancy.outbox.add(launch);
  state.turn.unsettledTenancies.add(tenancy);
}

/** Sends a message to an executor, but never ahead of its launch. False if there is no room for it to wait. */
export function sendAfterLaunch(
  state: State,
  agent: Agent,
  framework: Framework,
  executorId: ExecutorId,
  message: ToAgent,
): boolean {
  const outbox = agent.tenancies.get(framework.id)?.outbox;
  if (!outbox || !some(outbox, (entry) => entry.executorId === executorId)) {
    sendWhenListening(state, agent, message);
  } else if (outbox.size < MAX_OUTBOX_FOR_MESSAGES) outbox.add({ kind: "message", executorId, message });
  else return false;
  return true;
}

export function hasQueuedLaunch({ outbox }: Tenancy, executorId: ExecutorId): boolean {
  return some(outbox, (entry) => entry.kind === "launch" && entry.executorId === executorId);
}

/** Whether an inventory that arrives now can be older than one of the launches. */
export function hasLaunchInFlight({ agent, tasks }: Tenancy): boolean {
  return some(tasks.values(), ({ progress }) => "mark" in progress && !hasLanded(agent, progress.mark));
}

export function cancelLaunches(state: State, tenancy: Tenancy, verdict: Verdict): void {
  if (tenancy.outbox.size === 0) return;
  const entries = [...tenancy.outbox];
  tenancy.outbox.clear();
  for (const entry of entries) if (entry.kind === "launch") cancelLaunch(state, tenancy, entry, verdict);
}

/** Takes back a launch that has not left, the whole group if it is one, and tells the framework. */
export function cancelLaunch(state: State, tenancy: Tenancy, launch: Launch, verdict: Verdict): void {
  tenancy.outbox.delete(launch);
  for (const { task } of launch.members) {
    const status = masterStatus(state, task, verdict);
    tellStatus(state, tenancy.framework, status);
    endTask(state, task, status, "launch never left");
  }
  const executor = tenancy.executors.get(launch.executorId);
  if (executor && !executor.sent && !hasQueuedLaunch(tenancy, executor.id)) {
    removeExecutor(state, executor, "launch never left");
  }
}

/** The agent has spoken of this task, which frees its launch's slot in the window. */
export function markSeen(state: State, task: Task): void {
  const { progress, tenancy } = task;
  task.progress = SEEN;
  if (progress.stage === "sent" && tenancy.unanswered.delete(progress.sequence) && tenancy.outbox.size > 0) {
    state.turn.unsettledTenancies.add(tenancy);
  }
}

/** Sends from the front of the outbox for as long as the window has room. */
export function sendLaunches(state: State, tenancy: Tenancy): void {
  const { agent, outbox, unanswered } = tenancy;
  if (outbox.size === 0 || !isListening(agent) || !isDependable(agent)) return;
  // These wait in the backlog to be cancelled.
  if (isRemoving(tenancy.framework)) return;
  for (const [sequence, freeAtMs] of unanswered) if (freeAtMs <= state.nowMs) unanswered.delete(sequence);

  for (const entry of outbox) {
    if (entry.kind === "message") send(state, agent, entry.message);
    else if (state.allocator.books(agent.id).overcommitted) dropForLackOfRoom(state, tenancy, entry);
    else if (entry.members.some(({ task }) => awaitsNamesake(state, task))) return;
    else if (unanswered.size < state.config.agentLaunchWindow) sendLaunch(state, tenancy, entry);
    else {
      awaitSlot(state, tenancy);
      return;
    }
    outbox.delete(entry);
  }
}

/** While the launch waited, the agent turned out to have less, or to run more, than its offer assumed. */
function dropForLackOfRoom(state: State, tenancy: Tenancy, launch: Launch): void {
  cancelLaunch(state, tenancy, launch, {
    state: stateFor(tenancy.framework, "TASK_DROPPED"),
    reason: "REASON_INVALID_OFFERS",
    message: "The agent no longer has room for the task",
  });
}

function awaitSlot(state: State, tenancy: Tenancy): void {
  const [freeAtMs = state.nowMs] = tenancy.unanswered.values();
  tenancy.windowTimer ??= state.timers.at(freeAtMs, () => {
    tenancy.windowTimer = undefined;
    state.turn.unsettledTenancies.add(tenancy);
  });
}

function sendLaunch(state: State, tenancy: Tenancy, launch: Launch): void {
  const { agent } = tenancy;
  const first = launch.members[0]?.task;
  const executor = first && executorOf(first);
  // Decided only now: the executor may have started or exited while the launch waited.
  const launchExecutor = !executor?.sent;
  if (executor && launchExecutor) {
    executor.sent = true;
    executor.doubt = "never started";
    state.turn.store(executor);
  }
  // From now on these ids mean the new work.
  const writtenOff = agent.writtenOff.get(tenancy.framework.id);
  if (writtenOff?.executors.delete(launch.executorId)) state.turn.store(agent);
  for (const { task } of launch.members) {
    if (writtenOff?.tasks.delete(task.id)) state.turn.store(agent);
    rememberNamesakes(state, task);
    task.progress = { stage: "sent", sequence: launch.sequence, mark: markOf(agent) };
    state.turn.store(task);
  }
  tenancy.unanswered.set(launch.sequence, state.nowMs + SLOT_TIMEOUT_MS);
  for (const message of launchMessages(tenancy, launch, launchExecutor)) send(state, agent, message);
}

function launchMessages({ agent, framework }: Tenancy, launch: Launch, launch_executor: boolean): ToAgent[] {
  const refines = agent.profile.capabilities.has("RESERVATION_REFINEMENT");
  const tasks = launch.members.map((member) => (refines ? member.info : downgradeTask(member.info)));
  const info = fixed(framework.info);
  const resource_version_uuids = resourceVersions(agent);
  if (!launch.groupExecutor) {
    return tasks.map((task) => ({
      name: "runTask",
      body: { framework: info, resource_version_uuids, launch_executor, pid: pidForAgents(framework), task },
    }));
  }
  const executor = refines ? launch.groupExecutor : downgradeExecutor(launch.groupExecutor);
  const body = { framework: info, resource_version_uuids, launch_executor, executor, task_group: { tasks } };
  return [{ name: "runTaskGroup", body }];
}

function resourceVersions({ resourceVersion, providers }: Agent): ResourceVersionUUID[] {
  const versions: ResourceVersionUUID[] = resourceVersion ? [{ uuid: resourceVersion }] : [];
  if (providers.size === 0) return versions;
  for (const [value, provider] of providers) {
    versions.push({ resource_provider_id: { value }, uuid: provider.resourceVersion });
  }
  return versions;
}
