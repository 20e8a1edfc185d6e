/** Where every message from an agent goes. */

import type { AgentID } from "../../../wire/generated/mesos.js";
import { parsePid } from "../../../wire/libprocess/pid.js";
import { denial } from "../../access/acls.js";
import { needsOfAgent } from "../../access/needs.js";
import type { FromAgent } from "../../agent-protocol.js";
import { frameworkIdOf } from "../../ids.js";
import type { Input } from "../../inputs.js";
import { agentUsedItsId, isRegistered, isWrittenOff } from "../../model/agent.js";
import type { Agent } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { drop } from "../drop.js";
import { compareOperations, takeOperationStatus } from "../operations/reports.js";
import { takeShutdownAcknowledgement } from "../removal/shutdown.js";
import { takeExecutorExit, takeExecutorMessage } from "../tasks/executors.js";
import { takeStatusUpdate } from "../tasks/updates.js";
import { catchUpOnConnections } from "./disconnection.js";
import { requestInventory } from "./forced-inventory.js";
import { inviteToRegister } from "./link.js";
import { takePong } from "./pings.js";
import { register, reregister } from "./registration.js";
import { takeResourceUpdate } from "./resources.js";
import { markLeft } from "./write-off.js";

type Report = Exclude<FromAgent, { name: "register" | "reregister" | "pong" }>;

export function takeAgentMessage(state: State, input: Extract<Input, { type: "agentMessage" }>): void {
  const { from, actor, principal, message } = input;
  if (!mayRegister(state, from, principal, message)) return;
  const agent = state.agents.atPid(from);
  if (!agent && !parsePid(from)) {
    drop(state, "agentMessage", "its sender is not a pid", { from });
    return;
  }
  if (agent) catchUpOnConnections(state, agent);
  if (message.name === "register") register(state, from, message.body);
  else if (message.name === "reregister") reregister(state, from, message.body);
  else if (message.name !== "pong") routeReport(state, from, agent, message);
  else if (agent) takePong(state, agent, actor);
}

/** A registration that the ACLs refuse gets no answer, as in Mesos, so the agent keeps its tasks and tries again. */
function mayRegister(state: State, from: string, principal: string | undefined, message: FromAgent): boolean {
  if (message.name !== "register" && message.name !== "reregister") return true;
  const { slave } = message.body;
  const problem = denial(state.config.acls, principal, needsOfAgent(slave));
  if (problem !== undefined) drop(state, "agentMessage", problem, { from, hostname: slave.hostname });
  return problem === undefined;
}

function routeReport(state: State, from: string, sender: Agent | undefined, message: Report): void {
  const subject = subjectOf(message)?.value;
  const isAboutItself = sender !== undefined && sender.id === subject;
  if (isAboutItself && mayReport(sender, message)) takeReport(state, sender, message);
  else if (sender && isRegistered(sender)) {
    drop(state, "agentMessage", "it is about another agent", { from, agent: subject });
    // It may hold an id from an earlier answer, and never have taken this one.
    if (!sender.knowsId) requestInventory(state, sender);
  } else if (message.name !== "unregister") {
    // Its inventory will say the same, and more.
    inviteToRegister(state, from);
  }
}

function mayReport(agent: Agent, message: Report): boolean {
  return message.name === "unregister" ? !isWrittenOff(agent) : isRegistered(agent);
}

/** The agent that a message is about. It counts only when it comes from that agent. */
function subjectOf(message: Report): AgentID | undefined {
  if (message.name === "statusUpdate") return message.body.update.slave_id;
  return message.name === "shutdownAcknowledged" ? message.body.agent_id : message.body.slave_id;
}

function takeReport(state: State, agent: Agent, message: Report): void {
  agentUsedItsId(state, agent);
  switch (message.name) {
    case "statusUpdate":
      takeStatusUpdate(state, agent, message.body.update);
      break;
    case "updateAgent":
      takeResourceUpdate(state, agent, message.body);
      compareOperations(state, agent, message.body);
      break;
    case "operationStatus":
      takeOperationStatus(state, agent, message.body);
      break;
    case "executorExited":
      takeExecutorExit(state, agent, message.body);
      break;
    case "executorMessage":
      takeExecutorMessage(state, message.body);
      break;
    case "shutdownAcknowledged":
      takeShutdownAcknowledgement(state, agent, frameworkIdOf(message.body.framework_id));
      break;
    case "unregister":
      if (isRegistered(agent)) state.counters.happenings.add("agentUnregistered");
      markLeft(state, agent, "it unregistered");
      break;
  }
}
