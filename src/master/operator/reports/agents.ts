/** `/holdfast/agents` */

import type { AgentBooks, AgentView, Sight } from "../../../cluster/index.js";
import { AGENT_SERVICES, AGENT_STATES, type AgentRow, type AgentService } from "../../../reports/shapes.js";
import { summarizeAttributes } from "../../../resources/summary.js";
import { addressOf } from "../../../wire/libprocess/pid.js";
import type { Pacer } from "../output/pacer.js";
import type { Read } from "../visit.js";
import { keyFor, type LazyPage, type Listing, pageOf, pagingIn, queryIn, select } from "./paging.js";
import { splitOf } from "./split.js";
import { isLong, secondsOf, standingOf } from "./values.js";

const AGENTS: Listing<AgentBooks> = {
  states: [...AGENT_STATES, ...AGENT_SERVICES, "OUT_OF_SERVICE"],
  idOf: ({ agent }) => agent.id,
  hasName: ({ agent }, name) => agent.profile.info.hostname === name || addressOf(agent.pid) === name,
  hasState: ({ agent }, name) =>
    name === "OUT_OF_SERVICE" ? !!serviceOf(agent) : agent.state.name === name || serviceOf(agent) === name,
  isLive: ({ books }) => books !== undefined,
  mentions: ({ agent }, pattern) =>
    pattern.test(agent.profile.info.hostname) || pattern.test(addressOf(agent.pid)),
};

export function agentsReport(
  parameters: URLSearchParams,
  sight: Sight,
): Read<AgentBooks[], LazyPage<AgentRow>> {
  const [query, paging] = [queryIn(parameters, AGENTS), pagingIn(parameters)];
  return {
    take: (snapshot) => snapshot.agentBooks(query.id),
    show: async (agents, pacer) => {
      const chosen = await select(pacer, agents, AGENTS, query);
      return pageOf(pacer, chosen, paging, keyOf, (agent) => agentRow(agent, pacer, sight));
    },
  };
}

/** Those in trouble come first, and those that are written off last. */
function keyOf({ agent: { state, profile }, books, silence }: AgentBooks): string {
  if (!books) return keyFor(2, profile.info.hostname);
  return keyFor(state.name === "CONNECTED" && !isLong(silence) ? 1 : 0, profile.info.hostname);
}

async function agentRow(books: AgentBooks, pacer: Pacer, sight: Sight): Promise<AgentRow> {
  const { agent } = books;
  const { pid, profile, registeredMs } = agent;
  return {
    ...(await standingOf(agent, books.silence, sight, pacer)),
    address: addressOf(pid),
    service: serviceOf(agent),
    version: profile.version,
    attributes: summarizeAttributes(profile.info.attributes),
    registered_at: secondsOf(registeredMs),
    resources: await splitOf(pacer, [books]),
    awaited_schedulers: books.unacknowledging?.map(({ framework, isAway }) => ({
      framework,
      is_away: isAway,
    })),
  };
}

function serviceOf({ drain, deactivated }: AgentView): AgentService | undefined {
  if (drain) return drain.info.state === "DRAINED" ? "DRAINED" : "DRAINING";
  return deactivated ? "DEACTIVATED" : undefined;
}
