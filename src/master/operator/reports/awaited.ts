/** `/holdfast/awaited`: the agents that removals wait for, a page at a time. */

import type { AwaitedAgentView, RemovalView, Sight } from "../../../cluster/index.js";
import type { AwaitedRow } from "../../../reports/shapes.js";
import type { Pacer } from "../output/pacer.js";
import { Usage } from "../view/usage.js";
import type { Read } from "../visit.js";
import { keyFor, type LazyPage, pageOf, pagingIn } from "./paging.js";
import { amountsIn, frameworkRef, isLong, secondsOf, standingOf } from "./values.js";

interface Wait {
  readonly removal: RemovalView;
  readonly agent: AwaitedAgentView;
}

export function awaitedReport(
  parameters: URLSearchParams,
  sight: Sight,
): Read<RemovalView[], LazyPage<AwaitedRow>> {
  const [frameworkId, paging] = [parameters.get("framework_id"), pagingIn(parameters)];
  return {
    take: (snapshot) => snapshot.removals().filter(({ id }) => frameworkId === null || id === frameworkId),
    show: (removals, pacer) => {
      const waits = removals.flatMap((removal) => removal.agents.map((agent) => ({ removal, agent })));
      return pageOf(pacer, waits, paging, keyOf, (wait) => awaitedRow(wait, pacer, sight));
    },
  };
}

/** The oldest removal first, and in each the agents that are least likely to answer. */
function keyOf({ removal, agent: { state, profile, silence } }: Wait): string {
  const rank = state.name === "UNREACHABLE" ? 0 : state.name === "CONNECTED" && !isLong(silence) ? 2 : 1;
  return `${Math.round(removal.cause.began_ms)} ${removal.id} ${keyFor(rank, profile.info.hostname)}`;
}

async function awaitedRow({ removal, agent }: Wait, pacer: Pacer, sight: Sight): Promise<AwaitedRow> {
  return {
    framework: frameworkRef(removal),
    began_at: secondsOf(removal.cause.began_ms),
    held: removal.cause.held || undefined,
    agent: await standingOf(agent, agent.silence, sight, pacer),
    tasks: [...agent.tasks].length,
    executors: [...agent.executors].length,
    operations: agent.operations.length,
    resources: amountsIn((await Usage.of(pacer, agent.claimed)).total),
  };
}
