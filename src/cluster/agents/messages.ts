import type { AgentID } from "../../wire/generated/mesos.js";
import { parsePid } from "../../wire/libprocess/pid.js";
import type { FromAgent } from "../agent-protocol.js";
import { frameworkIdOf } from "../ids.js";
import { count } from "../monitoring/counters.js";
import { takeOperationStatus } from "../operations/status.js";
import { takeShutdownAcknowledgement } from "../removal/shutdown.js";
import { drop, type State } from "../state.js";
import { takeExecutorExit, takeExecutorMessage } from "../work/executors.js";
import { takeStatusUpdate } from "../work/updates.js";
import { type Agent, isRegistered, isWrittenOff } from "./agent.js";
import { takeAgentUpdate } from "./capacity.js";
import { forceInventory } from "./doubts.js";
import { inviteToRegister } from "./link.js";
import { catchUpOnConnections, takePong } from "./liveness.js";
import { register, reregister } from "./registration.js";
import { markLeft } from "./write-off.js";

type Report = Exclude<FromAgent, { name: "register" | "reregister" | "pong" }>;

export function takeAgentMessage(state: State, from: string, actor: string, message: FromAgent): void {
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

function routeReport(state: State, from: string, sender: Agent | undefined, message: Report): void {
  const subject = subjectOf(message)?.value;
  const isAboutItself = sender !== undefined && sender.id === subject;
  if (isAboutItself && mayReport(sender, message)) takeReport(state, sender, message);
  else if (sender && isRegistered(sender)) {
    drop(state, "agentMessage", "it is about another agent", { from, agent: subject });
    // It may hold an id from an earlier answer, and never have taken this one.
    if (!sender.knowsId) forceInventory(state, sender);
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
  if (!agent.knowsId) {
    agent.knowsId = true;
    state.turn.store(agent);
  }
  switch (message.name) {
    case "statusUpdate":
      takeStatusUpdate(state, agent, message.body.update);
      break;
    case "updateAgent":
      takeAgentUpdate(state, agent, message.body);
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
      if (isRegistered(agent)) count(state, "agentUnregistered");
      markLeft(state, agent, "it unregistered");
      break;
  }
}
