import { amended } from "../../resources/amended.js";
import type { TaskStatus } from "../../wire/generated/mesos.js";
import { soon } from "../backlog.js";
import { publishTaskUpdated } from "../events/publish.js";
import { isRemoving, tell } from "../frameworks/framework.js";
import { count, countTaskEnd } from "../monitoring/counters.js";
import { announceOperationsOutOfReach } from "../operations/status.js";
import { pauseShutdown } from "../removal/shutdown.js";
import type { State } from "../state.js";
import { cancelLaunches } from "../work/outbox.js";
import { isTerminal, masterStatus, stateFor, tellStatus, timeInfo, type Verdict } from "../work/status.js";
import type { Task } from "../work/task.js";
import type { Agent } from "./agent.js";
import { refreshAvailability } from "./capacity.js";
import { cancelCheck, checkLater } from "./doubts.js";
import { awaitReturn, stopWatching } from "./liveness.js";
import { orphan } from "./write-off.js";

/** A broken link is no evidence, so every claim of a launch that was sent stays. */
export function disconnectAgent(state: State, agent: Agent, cause: string): void {
  state.agents.setState(agent, { name: "DISCONNECTED" });
  refreshAvailability(state, agent);
  awaitReturn(state, agent);
  checkLater(state, agent);
  state.turn.log("info", `Agent disconnected: ${cause}`, { agent: agent.id });

  const verdict: Verdict = {
    state: "TASK_LOST",
    reason: "REASON_AGENT_DISCONNECTED",
    message: `Agent ${agent.profile.info.hostname} disconnected, and the framework does not checkpoint`,
  };
  for (const tenancy of agent.tenancies.values()) {
    pauseShutdown(tenancy);
    if (tenancy.framework.info.checkpoint || isRemoving(tenancy.framework)) continue;
    cancelLaunches(state, tenancy, verdict);
    for (const task of tenancy.tasks.values()) speakForAgent(state, task, verdict);
  }
}

export function markUnreachable(state: State, agent: Agent, cause: string): void {
  count(state, "agentMarkedUnreachable");
  if (agent.state.name === "RECOVERED") count(state, "recoveredAgentMarkedUnreachable");
  const sinceMs = state.nowMs;
  const orphanAtMs = sinceMs + state.config.agentOrphanTimeoutMs;
  state.agents.setState(agent, { name: "UNREACHABLE", sinceMs, orphanAtMs });
  state.turn.store(agent);
  stopContact(state, agent);
  awaitOrphaning(state, agent, orphanAtMs);
  state.turn.log("warn", `Agent is unreachable: ${cause}`, { agent: agent.id });

  const message = `Agent ${agent.profile.info.hostname} is unreachable: ${cause}`;
  const reason = "REASON_AGENT_REMOVED";
  for (const tenancy of agent.tenancies.values()) {
    const { framework } = tenancy;
    cancelLaunches(state, tenancy, { state: stateFor(framework, "TASK_DROPPED"), reason, message });
    // Tasks that are being removed keep the state their agent gave them: no scheduler is left to act on another.
    if (isRemoving(framework)) continue;
    const verdict: Verdict = { state: stateFor(framework, "TASK_UNREACHABLE"), reason, message };
    const details = { unreachable_time: timeInfo(sinceMs) };
    for (const task of tenancy.tasks.values()) speakForAgent(state, task, verdict, details);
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

/** Stops everything that the master does toward an agent that it counts on. */
export function stopContact(state: State, agent: Agent): void {
  stopWatching(state, agent);
  cancelCheck(agent);
  agent.contact.held = [];
  agent.contact.inventoryBackoff.reset();
  for (const tenancy of agent.tenancies.values()) pauseShutdown(tenancy);
  refreshAvailability(state, agent);
}

export function announceAgentFailure(state: State, agent: Agent): void {
  const event = { type: "FAILURE", failure: { agent_id: { value: agent.id } } } as const;
  for (const framework of state.frameworks.values()) tell(state, framework, event);
}

/** Tells the framework, once, that a task is out of reach, or how it ended if the master knows. */
function speakForAgent(state: State, task: Task, verdict: Verdict, details: Partial<TaskStatus> = {}): void {
  if (task.told) return;
  countTaskEnd(state, task, { state: verdict.state, reason: verdict.reason, source: "SOURCE_MASTER" });
  task.told = isTerminal(task.state)
    ? masterStatus(state, task, { ...verdict, state: task.state })
    : amended(masterStatus(state, task, verdict), details);
  state.turn.store(task);
  tellStatus(state, task.tenancy.framework, task.told);
  if (task.claimed) publishTaskUpdated(state, task, task.told);
}
