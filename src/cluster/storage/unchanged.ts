/** Nearly every agent returns from a failover just as it left, and writing them all again would delay every answer. */
import { amended } from "../../resources/amended.js";
import { StoredAgent } from "../../wire/generated/registry.js";
import { equals } from "../../wire/protobuf.js";
import type { Agent } from "../agents/agent.js";
import type { State } from "../state.js";
import { storedAgent } from "./records.js";

/**
 * The agent's record, if that is durable and it is returning at the pid that it has. The time of a return decides
 * which of two agents has a pid after a restart.
 */
export function recordBeforeReturn(
  { turn, agents }: State,
  agent: Agent,
  pid: string,
): StoredAgent | undefined {
  return agents.atPid(pid) === agent && !turn.changed.has(agent) ? storedAgent(agent) : undefined;
}

/** Takes back this turn's write of the agent, if it would change only the time of its return. */
export function skipWriteIfUnchanged({ turn }: State, agent: Agent, before: StoredAgent): void {
  const after = amended(storedAgent(agent), { reregistered_ms: before.reregistered_ms });
  if (equals(StoredAgent, before, after)) turn.changed.delete(agent);
}
