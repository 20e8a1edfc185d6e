import type { AgentView, Sight } from "../../../cluster/index.js";
import type { AgentStanding, Amounts } from "../../../reports/shapes.js";
import { isPersistentVolume } from "../../../resources/format.js";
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

export function standingOf(
  { id, profile, state, total }: Pick<AgentView, "id" | "profile" | "state" | "total">,
  sight: Sight,
): AgentStanding {
  const volumes = total.filterKinds(
    ({ template }) => isPersistentVolume(template) && sight.resource(template),
  );
  return {
    id,
    hostname: profile.info.hostname,
    state: state.name,
    since: "sinceMs" in state ? secondsOf(state.sinceMs) : undefined,
    orphaned_at: state.name === "UNREACHABLE" ? secondsOf(state.orphanAtMs) : undefined,
    confirmation: profile.acknowledgesShutdown ? "acknowledgement" : "asking",
    volumes: volumes.toWire("post-refinement").flatMap(({ disk }) => disk?.persistence?.id ?? []),
  };
}
