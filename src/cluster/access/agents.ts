import type { FromAgent } from "../agent-protocol.js";
import { drop, type State } from "../state.js";
import { denial } from "./denial.js";
import { needsOfAgent } from "./needs.js";

/** A registration that the ACLs refuse gets no answer, as in Mesos, so the agent keeps its tasks and tries again. */
export function admitAgentMessage(
  state: State,
  from: string,
  principal: string | undefined,
  message: FromAgent,
): boolean {
  if (message.name !== "register" && message.name !== "reregister") return true;
  const { slave } = message.body;
  const problem = denial(state.config.acls, principal, needsOfAgent(slave));
  if (problem !== undefined) drop(state, "agentMessage", problem, { from, hostname: slave.hostname });
  return problem === undefined;
}
