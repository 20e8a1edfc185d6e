import type { AgentView, FrameworkView, Sight, Silence } from "../../../cluster/index.js";
import { isClaimed } from "../../../cluster/index.js";
import type { AgentRef, AgentStanding, Amounts, FrameworkRef } from "../../../reports/shapes.js";
import { isPersistentVolume } from "../../../resources/format.js";
import type { Resources } from "../../../resources/resources.js";
import { fromThousandths } from "../../../resources/scalars.js";
import { nowMs } from "../../../system/clock.js";
import type { Pacer } from "../output/pacer.js";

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

export function agentRef({ id, profile }: Pick<AgentView, "id" | "profile">): AgentRef {
  return { id, hostname: profile.info.hostname };
}

export function frameworkRef({ id, info }: Pick<FrameworkView, "id" | "info">): FrameworkRef {
  return { id, name: info.name };
}

/** A pong takes milliseconds, and a busy agent's rather longer. */
const SILENCE_MS = 3000;

export function isLong(silence: Silence | undefined): silence is Silence {
  return !!silence && nowMs() - silence.sinceMs > SILENCE_MS;
}

export async function standingOf(
  { id, profile, state, total, work }: Pick<AgentView, "id" | "profile" | "state" | "total" | "work">,
  silence: Silence | undefined,
  sight: Sight,
  pacer: Pacer,
): Promise<AgentStanding> {
  const tasks = { live_tasks: 0, hidden_tasks: 0 };
  await pacer.each(work, (each) => {
    if (each.kind === "task" && isClaimed(each))
      tasks[sight.isComplete || sight.work(each) ? "live_tasks" : "hidden_tasks"]++;
  });
  const volumes = total.filterKinds(
    ({ template }) => isPersistentVolume(template) && sight.resource(template),
  );
  return {
    id,
    hostname: profile.info.hostname,
    state: state.name,
    since: "sinceMs" in state ? secondsOf(state.sinceMs) : undefined,
    orphaned_at: state.name === "UNREACHABLE" ? secondsOf(state.orphanAtMs) : undefined,
    silence: isLong(silence)
      ? { since: secondsOf(silence.sinceMs), unreachable_at: secondsOf(silence.unreachableAtMs) }
      : undefined,
    ...tasks,
    confirmation: profile.acknowledgesShutdown ? "acknowledgement" : "asking",
    volumes: volumes.toWire("post-refinement").flatMap(({ disk }) => disk?.persistence?.id ?? []),
  };
}
