/** Why a framework is removed, and what its removal waits for. */

import { type Explanation, formatDuration, plural } from "../format.js";
import type { AwaitedRow, FrameworkRow, Removal } from "../shapes.js";
import { explainSilence } from "./agents.js";

/** Who or what began a removal: `Torn down by the operator ops`. */
export function explainRemoval({ reason, principal }: Pick<Removal, "reason" | "principal">): string {
  switch (reason) {
    case "TEARDOWN":
      return `Torn down by its own scheduler${principal ? `, as ${principal}` : ""}`;
    case "OPERATOR":
      return `Torn down by ${principal ? `the operator ${principal}` : "an operator"}`;
    case "FAILOVER_TIMEOUT":
      return "Its scheduler stayed away past its failover timeout";
  }
}

/** Nothing if every agent confirmed. */
export function explainUnconfirmed({ unconfirmed_agents: count }: Removal): string | undefined {
  if (!count) return undefined;
  return `${plural(count, "agent")} ${count === 1 ? "was" : "were"} written off, and never confirmed that its tasks had stopped.`;
}

/** Nothing unless its scheduler is away and has a deadline. */
export function explainDeadline({ removal_due_at: due }: FrameworkRow, now: number): string | undefined {
  if (due === undefined) return undefined;
  return `Unless its scheduler returns, it will be removed in ${formatDuration(due - now)}, and its tasks killed.`;
}

export interface Wait extends Explanation {
  /** Whether marking the agent gone is the way out, should its machine be dead. */
  readonly mayBeDead: boolean;
}

/** Why a removal still waits for this agent, and the way out. */
export function explainWait({ agent, held }: Pick<AwaitedRow, "agent" | "held">, now: number): Wait {
  const { state, since, orphaned_at } = agent;
  const cure = "Bring the agent back, or mark it gone if its machine is off for good.";
  const silence = explainSilence(agent, now);
  if (silence) return { title: silence.title, detail: `${silence.detail} ${cure}`, mayBeDead: true };
  if (state === "CONNECTED" && held) {
    return {
      title: "Held",
      detail:
        "Only a backup or an import says that the framework was torn down, so the agent has not been told. See holdfast held.",
      mayBeDead: false,
    };
  }
  if (state === "CONNECTED") {
    return {
      title: "Still stopping",
      detail:
        "The agent has been told. A task gets its grace period, and is then killed. If this lasts, look at the processes on that machine.",
      mayBeDead: false,
    };
  }
  const deadline =
    orphaned_at === undefined ? "" : ` The master stops waiting in ${formatDuration(orphaned_at - now)}.`;
  const titles: Partial<Record<typeof state, string>> = {
    UNREACHABLE: `Unreachable for ${formatDuration(now - (since ?? now))}`,
    RECOVERED: "Not heard from since the master started",
  };
  return { title: titles[state] ?? "Disconnected", detail: `${cure}${deadline}`, mayBeDead: true };
}
