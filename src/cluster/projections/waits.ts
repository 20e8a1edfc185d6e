/** What the master is waiting for from an agent. No turn stores these, so each read takes them afresh. */

import { some } from "../../collections/sets.js";
import type { FrameworkRef } from "../../reports/shapes.js";
import type { Sight } from "../access/sight.js";
import { isClaimed } from "../model/claim.js";
import { isRemoving, linkOf } from "../model/framework.js";
import { isPending, ownerOf } from "../model/operation.js";
import type { Agent } from "../model/records.js";
import type { State } from "../model/state.js";

export interface Silence {
  /** When the oldest ping was sent that it has not answered. */
  readonly sinceMs: number;
  readonly unreachableAtMs: number;
}

/** Only for one that still looks healthy. */
export function silenceOf({ config }: State, { state, contact }: Agent): Silence | undefined {
  const { unansweredSinceMs: sinceMs, pingTimer, missedPings, pongDue } = contact;
  if (sinceMs === undefined || !pingTimer || state.name !== "CONNECTED") return undefined;
  const roundsLeft = Math.max(0, config.maxAgentPingTimeouts - missedPings - Number(pongDue));
  return { sinceMs, unreachableAtMs: pingTimer.dueMs + roundsLeft * config.agentPingTimeoutMs };
}

export interface Unacknowledging {
  /** Unset if the reader may not see it. */
  readonly framework: FrameworkRef | undefined;
  readonly isAway: boolean;
}

/** A drain is not over until every end on the agent has been acknowledged. */
export function unacknowledgingOn(state: State, agent: Agent, sight: Sight): Unacknowledging[] | undefined {
  if (agent.drain?.info.state !== "DRAINING") return undefined;
  const tenancies = [...agent.tenancies.values()].filter(({ tasks }) =>
    some(tasks.values(), (task) => !isClaimed(task)),
  );
  const owners = [...agent.operations.values()].flatMap((each) =>
    isPending(each) ? [] : (ownerOf(state, each) ?? []),
  );
  return [...new Set([...tenancies.map(({ framework }) => framework), ...owners])]
    .filter((framework) => !isRemoving(framework))
    .map((framework) => ({
      framework: sight.framework(framework.info)
        ? { id: framework.id, name: framework.info.name }
        : undefined,
      isAway: !linkOf(framework),
    }));
}
