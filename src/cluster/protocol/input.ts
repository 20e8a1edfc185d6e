import { ACCEPTED, type Input, type Outcome } from "../inputs.js";
import type { State } from "../model/state.js";
import { setWhitelist } from "./agents/availability.js";
import { agentConnectionClosed, agentLinkBroken } from "./agents/disconnection.js";
import { takeAgentMessage } from "./agents/messages.js";
import { takeSchedulerCall } from "./frameworks/calls.js";
import { deactivateDriver, driverLinkBroken, streamClosed } from "./frameworks/connection.js";
import { enterLane, setReaderPace } from "./lanes.js";
import { takeOperatorCommand } from "./operator/commands.js";
import { takeAgentAnswer } from "./removal/shutdown.js";

/** Where every input goes. */
export function takeInput(state: State, input: Exclude<Input, { type: "audience" }>): Outcome {
  switch (input.type) {
    case "schedulerCall":
      return takeSchedulerCall(state, input.from, input.call, input.bytes ?? 0);
    case "operator":
      return enterLane(
        state,
        state.operatorLane,
        takeOperatorCommand(state, input.command),
        input.bytes ?? 0,
      );
    case "streamClosed":
      streamClosed(state, input.streamId);
      break;
    case "streamPace": {
      const framework = state.frameworks.byStream.get(input.streamId);
      if (framework) setReaderPace(state, framework, input.isBehind);
      break;
    }
    case "linkPace":
      for (const driver of state.frameworks.driversAt(input.address))
        setReaderPace(state, driver, input.isBehind);
      break;
    case "driverDeactivated":
      deactivateDriver(state, input.pid, input.frameworkId);
      break;
    case "agentMessage":
      takeAgentMessage(state, input);
      break;
    case "linkBroken":
      agentLinkBroken(state, input.address);
      driverLinkBroken(state, input.address);
      break;
    case "connectionClosed":
      agentConnectionClosed(state, input.pid);
      break;
    case "agentAnswered":
      takeAgentAnswer(state, input.question, input.answer);
      break;
    case "whitelist":
      setWhitelist(state, input.hostnames);
      break;
    case "stalled":
      state.agentTimers.postpone(input.durationMs);
      break;
  }
  return ACCEPTED;
}
