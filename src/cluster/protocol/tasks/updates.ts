import { DEFAULT_ROLE } from "../../../resources/roles.js";
import type { StatusUpdate } from "../../../wire/generated/internal.js";
import type { TaskState, TaskStatus } from "../../../wire/generated/mesos.js";
import { isTerminal } from "../../../wire/meanings.js";
import { isUuid } from "../../../wire/uuid.js";
import { type FrameworkId, frameworkIdOf, taskIdOf } from "../../ids.js";
import { workUnaccounted } from "../../model/agent.js";
import { isClaimed } from "../../model/claim.js";
import { cloneStatus } from "../../model/clones.js";
import { executorInferred, executorOf, mayNotBeRunning } from "../../model/executor.js";
import { isRemovalHeld, isRemoving, linkOf } from "../../model/framework.js";
import type { Agent, Task } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { isWrittenOffThere } from "../../model/stop-lists.js";
import { isCondemned, taskAdded, taskReported, taskRetired } from "../../model/task.js";
import { tenancyOf } from "../../model/tenancy.js";
import { refreshAvailability, rescindUnbackedOffers } from "../agents/availability.js";
import { requestInventory, USUAL_PATIENCE_MS } from "../agents/forced-inventory.js";
import { drainedState, isAboutNoTaskOfIts } from "../agents/quirks.js";
import { drop } from "../drop.js";
import { tellStatus } from "../frameworks/tell.js";
import { reopenRemoval } from "../removal/removal.js";
import { startShutdown } from "../removal/shutdown.js";
import { passOnAcknowledgement, repeatAcknowledgement } from "./acknowledgements.js";
import { sendKill } from "./kill.js";
import { sentTask } from "./outbox.js";

export function takeStatusUpdate(state: State, agent: Agent, update: StatusUpdate): void {
  const { framework_id, uuid, executor_id = update.status.executor_id, timestamp } = update;
  const { task_id } = update.status;
  if (!uuid || !isUuid(uuid)) {
    drop(state, "statusUpdate", "it has no valid UUID", { agent: agent.id, task: task_id.value });
    return;
  }
  if (isTerminal(update.status.state) && repeatAcknowledgement(state, agent, uuid)) return;

  const frameworkId = frameworkIdOf(framework_id);
  const owner = state.frameworks.get(frameworkId);
  const status = cloneStatus(update.status);
  status.agent_id = agent.wireId;
  status.executor_id = executor_id;
  status.timestamp = timestamp;
  status.uuid = uuid;
  status.state = drainedState(agent, owner, status.state);
  const latest = update.latest_state && drainedState(agent, owner, update.latest_state);
  const task = findOrNote(state, agent, update, latest ?? status.state);
  const isMisleading = !!task && couldPassForSuccessor(task, status);
  if (task) applyUpdate(state, task, status, uuid, latest);

  // The update may have reopened its removal.
  const framework = state.frameworks.get(frameworkId);
  if (task && framework && linkOf(framework)) state.counters.happenings.add("validStatusUpdate");
  const isUnwanted = task ? isCondemned(task) : isWrittenOffThere(agent, frameworkId, task_id);
  // The agent repeats it, and its scheduler may yet be let back in.
  if (framework && isRemovalHeld(framework)) return;
  if (framework && !isRemoving(framework) && !isUnwanted && !isMisleading)
    tellStatus(state, framework, status, { pid: agent.pid, latestState: latest });
  // An unknown framework's live task is left unacknowledged: the inventory will bring the framework.
  else if (framework || !agent.unaccounted.has(frameworkId)) {
    const unretired = task?.tenancy.tasks.has(task.id) ? task : undefined;
    passOnAcknowledgement(state, agent, unretired, { slave_id: agent.wireId, framework_id, task_id, uuid });
  }
}

/** The task that an update is about, with whatever follows from its being unknown. */
function findOrNote(state: State, agent: Agent, update: StatusUpdate, latest: TaskState): Task | undefined {
  const frameworkId = frameworkIdOf(update.framework_id);
  const { task_id } = update.status;
  const tenancy = agent.tenancies.get(frameworkId);
  const known = tenancy && sentTask(state, tenancy, taskIdOf(task_id));
  if (known) return known;
  if (!isTerminal(latest) && isAboutNoTaskOfIts(agent, update)) {
    const fields = { agent: agent.id, framework: frameworkId, task: task_id.value };
    state.turn.log("warn", "An executor reports a task that its agent does not have", fields);
    return undefined;
  }
  if (!isTerminal(latest)) {
    noteUnaccountedWork(state, agent, frameworkId);
    return undefined;
  }
  const framework = state.frameworks.get(frameworkId);
  if (!framework || isRemoving(framework) || isWrittenOffThere(agent, frameworkId, task_id)) return undefined;
  // It holds nothing, but its id cannot be used on this agent until its last update is acknowledged.
  const ended = {
    name: task_id.value,
    task_id,
    framework_id: framework.wireId,
    agent_id: agent.wireId,
    state: latest,
  };
  return taskAdded(state, tenancyOf(state, agent, framework), DEFAULT_ROLE, ended);
}

/** An update does not say what a task holds, so nothing of the agent is offered until an inventory does. */
function noteUnaccountedWork(state: State, agent: Agent, frameworkId: FrameworkId): void {
  if (agent.unaccounted.has(frameworkId)) return;
  workUnaccounted(agent, frameworkId);
  refreshAvailability(state, agent);
  const fields = { agent: agent.id, framework: frameworkId };
  state.turn.log("warn", "Agent runs a task that the master did not know of", fields);
  const framework = state.frameworks.get(frameworkId) ?? reopenRemoval(state, frameworkId);
  const tenancy = framework && tenancyOf(state, agent, framework);
  if (tenancy && isRemoving(framework) && !tenancy.contact.shutdown) startShutdown(state, tenancy);
  requestInventory(state, agent);
}

/**
 * A task was reported lost, and its id now runs on another agent. If its own agent answers that it lacks the task, the
 * scheduler could take that for the end of the new one.
 */
function couldPassForSuccessor({ id, loss, progress, tenancy }: Task, status: TaskStatus): boolean {
  if (loss?.status.state !== "TASK_LOST" || progress.stage !== "asked" || !isTerminal(status.state))
    return false;
  return tenancy.framework.tasks.get(id)?.some((other) => isClaimed(other) && !other.loss) ?? false;
}

function applyUpdate(
  state: State,
  task: Task,
  status: TaskStatus,
  uuid: Uint8Array,
  latest: TaskState | undefined,
): void {
  const { agent, framework } = task.tenancy;
  const wasAsked = task.progress.stage === "asked";
  const wasClaimed = isClaimed(task);
  const wasCondemned = isCondemned(task);
  taskReported(state, task, status, uuid, latest);

  if (!wasClaimed && isClaimed(task)) rescindUnbackedOffers(state, agent);
  if (wasAsked || isCondemned(task) !== wasCondemned) sendKill(state, task);
  const executor = wasClaimed ? executorOf(task) : undefined;
  if (executor) executorInferred(executor, task, status.source === "SOURCE_EXECUTOR");
  if (isClaimed(task)) return;
  if (executor && mayNotBeRunning(executor)) requestInventory(state, agent, USUAL_PATIENCE_MS);
  if (isRemoving(framework)) taskRetired(state, task);
}
