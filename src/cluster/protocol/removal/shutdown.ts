/** Has one agent stop one framework, and gets its confirmation. */

import type { ToAgent } from "../../agent-protocol.js";
import type { FrameworkId } from "../../ids.js";
import type { AgentAnswer, Question } from "../../inputs.js";
import { isListening, workAccountedFor } from "../../model/agent.js";
import { isClaimed } from "../../model/claim.js";
import { Shutdown } from "../../model/contact.js";
import { executorEnded } from "../../model/executor.js";
import { isRemovalHeld, isRemoving } from "../../model/framework.js";
import type { Agent, Tenancy } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { taskEnded } from "../../model/task.js";
import { hasWork } from "../../model/tenancy.js";
import { refreshAvailability } from "../agents/availability.js";
import { requestInventory, USUAL_PATIENCE_MS } from "../agents/forced-inventory.js";
import { ping, send } from "../agents/link.js";
import { stopsFrameworksSilently, wouldLeakFramework } from "../agents/quirks.js";
import { soon } from "../backlog.js";
import { cancelLaunches } from "../tasks/outbox.js";
import { KILLED_DURING_LAUNCH, masterStatus, type Verdict } from "../tasks/statuses.js";

export function startShutdown(state: State, tenancy: Tenancy): void {
  const { agent, contact } = tenancy;
  contact.shutdown ??= new Shutdown();
  const { shutdown } = contact;
  shutdown.pause();
  if (!isListening(agent)) return;
  if (!isRemovalHeld(tenancy.framework)) sendRepeatedly(state, tenancy, shutdown);
  if (!stopsFrameworksSilently(agent)) {
    shutdown.step = { name: "acknowledgement" };
    // Its pong shows operators whether it is stopping the tasks, or has itself stopped.
    if (hasWork(tenancy)) ping(state, agent);
  } else if (hasWork(tenancy)) {
    shutdown.step = { name: "pong", ping: agent.contact.nextPing };
    ping(state, agent);
    shutdown.stepTimer = state.agentTimers.at(state.nowMs + state.config.agentPingTimeoutMs, () =>
      fallBackOnInventory(state, tenancy, shutdown),
    );
  }
}

function sendRepeatedly(state: State, tenancy: Tenancy, shutdown: Shutdown): void {
  const { agent } = tenancy;
  if (isListening(agent)) for (const order of stopOrders(tenancy)) send(state, agent, order);
  shutdown.resendTimer = state.timers.at(state.nowMs + shutdown.resends.next(), () =>
    sendRepeatedly(state, tenancy, shutdown),
  );
}

function stopOrders(tenancy: Tenancy): ToAgent[] {
  const framework_id = tenancy.framework.wireId;
  if (!wouldLeakFramework(tenancy)) return [{ name: "shutdownFramework", body: { framework_id } }];

  const orders: ToAgent[] = [];
  const tasks = [...tenancy.tasks.values()].filter(isClaimed);
  // A command task's executor has the task's id.
  const ofTasks = tasks.map(({ id, description }) => description.executor_id?.value ?? id);
  for (const value of new Set([...tenancy.executors.keys(), ...ofTasks]))
    orders.push({ name: "shutdownExecutor", body: { framework_id, executor_id: { value } } });
  // These may have no executor yet.
  for (const { description } of tasks.filter(({ state }) => state === "TASK_STAGING"))
    orders.push({ name: "killTask", body: { framework_id, task_id: description.task_id } });
  return orders;
}

export function continueShutdownAfterPong(state: State, tenancy: Tenancy): void {
  const { shutdown } = tenancy.contact;
  if (shutdown?.step.name !== "pong" || !tenancy.agent.contact.hasAnswered(shutdown.step.ping)) return;
  shutdown.stepTimer?.cancel();
  ask(state, tenancy, shutdown);
}

function ask(state: State, { agent, framework }: Tenancy, shutdown: Shutdown): void {
  const question = { id: state.ids.next(), agentId: agent.id, frameworkId: framework.id };
  shutdown.step = { name: "asking", questionId: question.id };
  state.turn.emit({ type: "askAgent", pid: agent.pid, question });
}

export function takeAgentAnswer(state: State, question: Question, answer: AgentAnswer): void {
  const tenancy = state.agents.get(question.agentId)?.tenancies.get(question.frameworkId);
  const shutdown = tenancy?.contact.shutdown;
  if (!tenancy || shutdown?.step.name !== "asking" || shutdown.step.questionId !== question.id) return;
  if (answer === "completed") {
    const { step } = shutdown;
    soon(state, shutdown, () => {
      if (shutdown.step === step) confirmShutdown(state, tenancy, "GET_FRAMEWORKS");
    });
  } else if (answer === "unknown") {
    // An ACL can hide a running framework, so being listed nowhere proves nothing.
    fallBackOnInventory(state, tenancy, shutdown);
  } else {
    shutdown.step = { name: "asking", questionId: undefined };
    const dueMs = state.nowMs + shutdown.questions.next();
    shutdown.stepTimer = state.timers.at(dueMs, () => ask(state, tenancy, shutdown));
  }
}

function fallBackOnInventory(state: State, tenancy: Tenancy, shutdown: Shutdown): void {
  shutdown.step = { name: "inventory" };
  requestInventory(state, tenancy.agent, USUAL_PATIENCE_MS);
}

export function takeShutdownAcknowledgement(state: State, agent: Agent, frameworkId: FrameworkId): void {
  const tenancy = agent.tenancies.get(frameworkId);
  if (tenancy && isRemoving(tenancy.framework) && !stopsFrameworksSilently(agent))
    confirmShutdown(state, tenancy, "acknowledgement");
}

const KILLED_WITH_FRAMEWORK: Verdict = {
  state: "TASK_KILLED",
  reason: "REASON_FRAMEWORK_REMOVED",
  message: "The agent has confirmed that the task's framework is shut down",
};

/** Ends the framework's claims on this agent, without waiting for its other agents. */
export function confirmShutdown(
  state: State,
  tenancy: Tenancy,
  by: "acknowledgement" | "GET_FRAMEWORKS" | "inventory",
): void {
  const { agent, framework } = tenancy;
  tenancy.contact.shutdown?.pause();
  tenancy.contact.confirmation = by;
  // The removal may not have come to this agent yet.
  cancelLaunches(state, tenancy, KILLED_DURING_LAUNCH);
  for (const task of tenancy.tasks.values()) {
    if (isClaimed(task))
      taskEnded(state, task, masterStatus(state, task, KILLED_WITH_FRAMEWORK), "shutdown confirmed");
  }
  for (const executor of tenancy.executors.values()) executorEnded(state, executor, "shutdown confirmed");
  if (agent.unaccounted.has(framework.id)) {
    workAccountedFor(agent, [framework.id]);
    refreshAvailability(state, agent);
  }
  state.turn.tenanciesToCheck.add(tenancy);
  state.turn.log("info", "Agent confirmed the shutdown", { agent: agent.id, framework: framework.id, by });
}
