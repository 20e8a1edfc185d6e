import type { AgentState, Profile } from "../../../cluster/agents/agent.js";
import type { AgentStanding, Amounts } from "../../../reports/shapes.js";
import type { Resources } from "../../../resources/resources.js";
import { fromThousandths } from "../../../resources/scalars.js";

export function secondsOf(timeMs: number): number;
export function secondsOf(timeMs: number | undefined): number | undefined;
export function secondsOf(timeMs: number | undefined): number | undefined {
  return timeMs === undefined ? undefined : Math.round(timeMs) / 1000;
}

export function amountsOf(thousandths: Iterable<readonly [string, number]>): Amounts {
  const present = [...thousandths].filter(([, amount]) => amount > 0);
  return Object.fromEntries(present.map(([name, amount]) => [name, fromThousandths(amount)]));
}

export function amountsIn(resources: Resources): Amounts {
  return amountsOf(resources.quantities().entries());
}

export function standingOf(agent: { id: string; profile: Profile; state: AgentState }): AgentStanding {
  const { id, profile, state } = agent;
  return {
    id,
    hostname: profile.info.hostname,
    state: state.name,
    since: "sinceMs" in state ? secondsOf(state.sinceMs) : undefined,
    orphaned_at: state.name === "UNREACHABLE" ? secondsOf(state.orphanAtMs) : undefined,
    confirmation: profile.acknowledgesShutdown ? "acknowledgement" : "asking",
  };
}
