/** An agent that stays silent is marked unreachable, and later orphaned. Until then its claims stay. */

import { amended } from "../../../resources/amended.js";
import type { TaskStatus } from "../../../wire/generated/mesos.js";
import { stateFor, timeInfo } from "../../../wire/meanings.js";
import { agentWentUnreachable } from "../../model/agent.js";
import { isClaimed } from "../../model/claim.js";
import { isRemoving } from "../../model/framework.js";
import type { Agent, Task } from "../../model/records.js";
import { mayBeAway, serviceOf } from "../../model/service.js";
import type { Lapse, State } from "../../model/state.js";
import { countEnd, taskReportedLost } from "../../model/task.js";
import { soon } from "../backlog.js";
import { tellStatus } from "../frameworks/tell.js";
import { announceOperationsOutOfReach } from "../operations/feedback.js";
import { cancelLaunches } from "../tasks/outbox.js";
import { masterStatus, type Verdict } from "../tasks/statuses.js";
import { announceAgentFailure, orphan, stopContact } from "./write-off.js";

/** Answering pings is not enough: an agent that is asked to re-register must do so. */
export function awaitReturn(state: State, agent: Agent): void {
  agent.contact.absenceTimer ??= state.agentTimers.at(
    state.nowMs + state.config.agentReregisterTimeoutMs,
    () => giveUpOn(state, agent, "it did not re-register in time"),
  );
}

export function giveUpOn(state: State, agent: Agent, lapse: Lapse): void {
  const { waiting } = state.unreachableQueue;
  if (!waiting.has(agent)) state.counters.happenings.add("agentQueuedAsUnreachable");
  // A pong withdraws only the first kind of lapse, so the second must not be replaced by it.
  if (waiting.get(agent) !== "it did not re-register in time") waiting.set(agent, lapse);
  workThroughQueue(state);
}

function workThroughQueue(state: State): void {
  const queue = state.unreachableQueue;
  if (queue.waiting.size > 0) soon(state, queue, () => markNextUnreachable(state));
}

function markNextUnreachable(state: State): void {
  const queue = state.unreachableQueue;
  const [next] = queue.waiting;
  if (!next) return;
  if (state.nowMs < queue.nextPermitMs) {
    queue.timer ??= state.agentTimers.at(queue.nextPermitMs, () => {
      queue.timer = undefined;
      workThroughQueue(state);
    });
    return;
  }
  const limit = state.config.agentRemovalRateLimit;
  if (limit) queue.nextPermitMs = state.nowMs + limit.perMs / limit.permits;
  markUnreachable(state, ...next);
  workThroughQueue(state);
}

function markUnreachable(state: State, agent: Agent, cause: string): void {
  state.counters.happenings.add("agentMarkedUnreachable");
  if (agent.state.name === "RECOVERED") state.counters.happenings.add("recoveredAgentMarkedUnreachable");
  const orphanAtMs = state.nowMs + state.config.agentOrphanTimeoutMs;
  agentWentUnreachable(state, agent, orphanAtMs);
  stopContact(state, agent);
  awaitOrphaning(state, agent, orphanAtMs);
  const service = serviceOf(state, agent);
  const level = mayBeAway(service) ? "info" : "warn";
  state.turn.log(level, `Agent is unreachable: ${cause}`, { agent: agent.id, service });

  const message = `Agent ${agent.profile.info.hostname} is unreachable: ${cause}`;
  const reason = "REASON_AGENT_REMOVED";
  const details = { unreachable_time: timeInfo(state.nowMs) };
  for (const tenancy of agent.tenancies.values()) {
    const { framework } = tenancy;
    cancelLaunches(state, tenancy, { state: stateFor(framework.info, "TASK_DROPPED"), reason, message });
    // Tasks that are being removed keep the state their agent gave them: no scheduler is left to act on another.
    if (isRemoving(framework)) continue;
    const verdict: Verdict = { state: stateFor(framework.info, "TASK_UNREACHABLE"), reason, message };
    for (const task of tenancy.tasks.values()) reportLoss(state, task, verdict, details);
  }
  announceOperationsOutOfReach(state, agent, "OPERATION_UNREACHABLE", message);
  announceAgentFailure(state, agent);
}

export function awaitOrphaning(state: State, agent: Agent, atMs: number): void {
  const absence = agent.state;
  agent.contact.absenceTimer = state.agentTimers.at(atMs, () =>
    soon(state, agent, () => {
      if (agent.state === absence) orphan(state, agent);
    }),
  );
}

/** Tells the framework, once, that a task is out of reach, or how it ended if the master knows. */
export function reportLoss(
  state: State,
  task: Task,
  verdict: Verdict,
  details: Partial<TaskStatus> = {},
): void {
  if (task.loss) return;
  const status = isClaimed(task)
    ? amended(masterStatus(state, task, verdict), details)
    : masterStatus(state, task, { ...verdict, state: task.state });
  countEnd(state, task, status);
  taskReportedLost(state, task, status);
  tellStatus(state, task.tenancy.framework, status);
}
