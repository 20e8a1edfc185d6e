/** What needs attention in the cluster, a sentence for each kind of trouble. */

import { formatDuration, plural } from "../format.js";
import type { Overview } from "../shapes.js";

/** Nothing if no removal is under way. */
export function summarizeRemovals({
  now,
  frameworks,
  oldest_removal_began_at,
}: Overview): string | undefined {
  if (oldest_removal_began_at === undefined) return undefined;
  const [count = 0, age] = [frameworks.REMOVING, formatDuration(now - oldest_removal_began_at)];
  return count === 1
    ? `1 removal has been waiting for ${age}.`
    : `${plural(count, "removal")} are waiting, the oldest for ${age}.`;
}

/** Nothing if no order is held. */
export function summarizeHeld({ held_orders: count }: Overview): string | undefined {
  if (!count) return undefined;
  return `${plural(count, "order")} from a backup or an import ${count === 1 ? "is" : "are"} held.`;
}

/** Nothing if no framework is awaited. */
export function summarizeAwaited({ awaited_frameworks: awaited }: Overview): string | undefined {
  if (!awaited?.total) return undefined;
  return `${plural(awaited.total, "framework")} ${awaited.total === 1 ? "is" : "are"} awaited.`;
}

/** Nothing if all are well. */
export function summarizeHealth({ unhealthy_tasks: count }: Overview): string | undefined {
  return count ? `${plural(count, "task")} ${count === 1 ? "is" : "are"} unhealthy.` : undefined;
}

/** To follow the framework's name. */
export function describeOverdue({ count, since }: Overview["overdue_offers"][number], now: number): string {
  return `has left ${plural(count, "offer")} unanswered, for up to ${formatDuration(now - since)}.`;
}

export const OVERDUE_DETAIL =
  "Nobody else can have what is in an offer. Restart the scheduler, or set the master's --offer_timeout.";

export const AWAITED_DETAIL =
  "No scheduler has subscribed since the move, the restore or the empty start. Tasks run on. Start the scheduler, or tear its framework down.";
