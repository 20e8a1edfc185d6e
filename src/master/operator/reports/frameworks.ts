/** `/holdfast/frameworks` */

import {
  type FrameworkView,
  isClaimed,
  rolesOf,
  type Snapshot,
  unconfirmedCount,
} from "../../../cluster/index.js";
import { FRAMEWORK_STATES, type FrameworkRow } from "../../../reports/shapes.js";
import { HttpError } from "../../http/exchange.js";
import type { Pacer } from "../output/pacer.js";
import type { Read } from "../visit.js";
import { keyFor, type LazyPage, type Listing, pageOf, pagingIn, queryIn, select } from "./paging.js";
import { amountsOf, secondsOf } from "./values.js";

const FRAMEWORKS: Listing<FrameworkView> = {
  states: FRAMEWORK_STATES,
  idOf: ({ id }) => id,
  hasName: ({ info }, name) => info.name === name,
  hasState: ({ state }, name) => state === name,
  isLive: ({ state }) => state !== "REMOVED",
  mentions: ({ info }, pattern) =>
    [info.name, info.user, info.principal ?? "", ...rolesOf(info)].some((text) => pattern.test(text)),
};

export function frameworksReport(
  parameters: URLSearchParams,
): Read<Iterable<FrameworkView>, LazyPage<FrameworkRow>> {
  const [query, paging] = [queryIn(parameters, FRAMEWORKS), pagingIn(parameters)];
  const role = parameters.get("role");
  const isWanted = ({ info }: FrameworkView) => role === null || rolesOf(info).includes(role);
  return {
    take: (snapshot) => snapshot.frameworksEver(query.id),
    show: async (frameworks, pacer) => {
      const chosen = await select(pacer, frameworks, FRAMEWORKS, query, isWanted);
      return pageOf(pacer, chosen, paging, keyOf, (framework) => frameworkRow(framework, pacer));
    },
  };
}

/** One that the reader may not see is as unknown as one that never was. */
export function requireFramework(snapshot: Snapshot, id: string): FrameworkView {
  const [framework] = snapshot.frameworksEver(id);
  if (framework) return framework;
  throw new HttpError(404, `Framework ${id} is not known. /holdfast/frameworks lists the frameworks.`);
}

/** Removals under way, the oldest first; then the others by name; then the removed, the latest first. */
function keyOf({ info, cause, removedMs }: FrameworkView): string {
  if (removedMs !== undefined) return keyFor(2, String(Number.MAX_SAFE_INTEGER - Math.round(removedMs)));
  return cause ? keyFor(0, String(Math.round(cause.began_ms))) : keyFor(1, info.name);
}

export async function frameworkRow(framework: FrameworkView, pacer: Pacer): Promise<FrameworkRow> {
  const { id, info, state, cause } = framework;
  // A tombstone that lacks it may never have had it copied.
  const timeout = info.failover_timeout ?? (framework.knownSinceMs === undefined ? undefined : 0);
  let liveTasks = 0;
  await pacer.each(framework.currentTasks, (task) => {
    if (isClaimed(task)) liveTasks++;
  });
  let hiddenTasks = 0;
  await pacer.each(framework.hiddenTasks, () => void hiddenTasks++);
  return {
    id,
    name: info.name,
    state,
    user: info.user,
    unapplied: framework.unapplied,
    principal: info.principal,
    roles: rolesOf(info),
    hostname: info.hostname,
    webui_url: info.webui_url,
    capabilities: (info.capabilities ?? []).flatMap(({ type }) => type ?? []),
    failover_timeout: Number.isFinite(timeout) ? timeout : undefined,
    registered_at: secondsOf(framework.knownSinceMs),
    removal_due_at: secondsOf(framework.removalDueMs),
    live_tasks: liveTasks,
    hidden_tasks: hiddenTasks,
    offers: framework.offerCount,
    resources: amountsOf(framework.claimedAmounts),
    removal: cause && {
      reason: cause.reason,
      principal: cause.principal,
      began_at: secondsOf(cause.began_ms),
      finished_at: secondsOf(framework.removedMs),
      awaited_agents: framework.awaitedAgentCount,
      unconfirmed_agents: framework.unconfirmed ?? unconfirmedCount(framework.releases),
      has_tombstone: framework.hasTombstone,
    },
  };
}
