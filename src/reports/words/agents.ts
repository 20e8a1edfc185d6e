/** Agents and their machines, in sentences. */

import { type Explanation, formatCount, formatDuration, formatList, plural, shortened } from "../format.js";
import type { AgentRow, AgentStanding, MachineRow } from "../shapes.js";

/** Nothing for an agent that answers. */
export function explainSilence({ silence }: AgentStanding, now: number): Explanation | undefined {
  return (
    silence && {
      title: `Not answering for ${formatDuration(now - silence.since)}`,
      detail: `It will count as unreachable in ${formatDuration(silence.unreachable_at - now)}.`,
    }
  );
}

/** Nothing unless a drain waits for a scheduler that is away. */
export function explainDrainWait({ awaited_schedulers = [] }: AgentRow): string | undefined {
  const away = awaited_schedulers.filter(({ is_away }) => is_away);
  if (away.length === 0) return undefined;
  const names = away.map(({ framework }) => shortened(framework?.name ?? "a framework that you may not see"));
  return `The drain waits for ${formatList(names)} to acknowledge what has ended. Bring the scheduler back, or tear its framework down.`;
}

/** `5 tasks, 3 of them hidden from you` */
export function allTasks({
  live_tasks,
  hidden_tasks = 0,
}: Pick<AgentStanding, "live_tasks" | "hidden_tasks">): string {
  return `${plural(live_tasks + hidden_tasks, "task")}${hidden_tasks > 0 ? `, ${formatCount(hidden_tasks)} of them hidden from you` : ""}`;
}

const MAX_NAMED_VOLUMES = 20;

/** A sentence to follow the question whether to mark an agent gone, or nothing. */
export function lostVolumes({ volumes }: AgentStanding): string {
  if (volumes.length === 0) return "";
  const names = formatList(volumes.slice(0, MAX_NAMED_VOLUMES), volumes.length);
  return ` Its ${volumes.length === 1 ? "volume" : "volumes"} ${names} will be lost.`;
}

/** `node-7 (10.0.0.7)` */
export function nameOfMachine({ hostname, ip }: Pick<MachineRow, "hostname" | "ip">): string {
  return hostname && ip ? `${shortened(hostname)} (${ip})` : shortened(hostname || ip || "");
}
