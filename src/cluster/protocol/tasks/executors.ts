/** Executors' exits, and the messages between them and their schedulers. */

import type { ExecutorToFrameworkMessage, ExitedExecutorMessage } from "../../../wire/generated/internal.js";
import type { Call_Message, Call_Shutdown } from "../../../wire/generated/scheduler.js";
import type { ToAgent } from "../../agent-protocol.js";
import { agentIdOf, executorIdOf, frameworkIdOf } from "../../ids.js";
import { isConnected, isListening } from "../../model/agent.js";
import type { Evidence } from "../../model/evidence.js";
import { executorEnded, executorMissed, executorRequeued, isSent } from "../../model/executor.js";
import { isDormantDriver, linkOf } from "../../model/framework.js";
import type { Agent, Executor, Framework } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { hasQueuedLaunch } from "../../model/tenancy.js";
import { requestInventory } from "../agents/forced-inventory.js";
import { mayBeExitOfEarlierLaunch } from "../agents/quirks.js";
import { drop } from "../drop.js";
import { tell } from "../frameworks/tell.js";
import { sendAfterLaunch } from "./outbox.js";

export function takeExecutorExit(state: State, agent: Agent, message: ExitedExecutorMessage): void {
  const tenancy = agent.tenancies.get(frameworkIdOf(message.framework_id));
  const executor = tenancy?.executors.get(executorIdOf(message.executor_id));
  if (!isSent(executor)) return;
  if (mayBeExitOfEarlierLaunch(state, agent, message.status)) {
    executorMissed(executor, message.status);
    if (isListening(agent)) requestInventory(state, agent);
  } else endExecutor(state, executor, "agent reported the end", message.status);
}

export function endExecutor(state: State, executor: Executor, evidence: Evidence, status?: number): void {
  const { tenancy } = executor;
  if (!executor.isCondemned) {
    const failure = { agent_id: tenancy.agent.wireId, executor_id: executor.info.executor_id, status };
    tell(state, tenancy.framework, { type: "FAILURE", failure });
  }
  if (hasQueuedLaunch(tenancy, executor.id)) executorRequeued(state, executor);
  else executorEnded(state, executor, evidence);
}

export function takeExecutorMessage(state: State, message: ExecutorToFrameworkMessage): void {
  const { slave_id: agent_id, framework_id, executor_id, data } = message;
  const framework = state.frameworks.get(frameworkIdOf(framework_id));
  if (!framework || !(linkOf(framework) || isDormantDriver(framework))) {
    drop(state, "executorMessage", "its framework is not connected", { framework: framework_id.value });
    return;
  }
  state.counters.happenings.add("validExecutorMessage");
  const executor = framework.tenancies.get(agentIdOf(agent_id))?.executors.get(executorIdOf(executor_id));
  if (!executor?.isCondemned)
    tell(state, framework, { type: "MESSAGE", message: { agent_id, executor_id, data } });
}

export function messageExecutor(state: State, framework: Framework, call: Call_Message): void {
  const { agent_id: slave_id, executor_id, data } = call;
  const body = { slave_id, framework_id: framework.wireId, executor_id, data };
  sendToExecutor(state, framework, call, { name: "frameworkMessage", body });
}

export function shutdownExecutor(state: State, framework: Framework, call: Call_Shutdown): void {
  const body = { framework_id: framework.wireId, executor_id: call.executor_id };
  sendToExecutor(state, framework, call, { name: "shutdownExecutor", body });
}

function sendToExecutor(state: State, framework: Framework, to: Call_Shutdown, message: ToAgent): void {
  const agent = state.agents.get(agentIdOf(to.agent_id));
  const fields = { framework: framework.id, agent: to.agent_id.value };
  if (!agent || !isConnected(agent)) drop(state, "frameworkMessage", "its agent is not connected", fields);
  else if (!sendAfterLaunch(state, agent, framework, executorIdOf(to.executor_id), message)) {
    drop(state, "frameworkMessage", "too many are waiting for the executor's launch", fields);
  }
}
