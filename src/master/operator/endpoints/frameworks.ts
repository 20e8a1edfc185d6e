/** Frameworks as the older endpoints show them. */

import { type FrameworksView, type FrameworkView, standingOf } from "../../../cluster/index.js";
import { DEFAULT_ROLE } from "../../../resources/roles.js";
import { OfferConstraints } from "../../../wire/generated/scheduler.js";
import { hasCapability } from "../../../wire/meanings.js";
import type { Pacer } from "../output/pacer.js";
import { lazily, Pieces } from "../output/pieces.js";
import { type Usages, usagesOf } from "../view/usage.js";
import { resourcesJson } from "./resources.js";
import { taskJson } from "./task.js";
import { double, labelsJson, messageJson, seconds } from "./values.js";
import { executorJson, offerJson } from "./work.js";

/** `/frameworks`, and that part of `/state`. */
export function frameworksJson({ current, completed }: FrameworksView, pacer: Pacer): Pieces {
  const show = async (framework: FrameworkView) => frameworkJson(framework, await usagesOf(pacer, framework));
  return new Pieces({
    frameworks: lazily(current, show),
    completed_frameworks: lazily(completed, show),
    unregistered_frameworks: [],
  });
}

export function frameworkSummaryJson(framework: FrameworkView, { used, offered }: Usages) {
  const { id, info, pid, state } = framework;
  return {
    id,
    name: info.name,
    pid,
    used_resources: resourcesJson(used.total),
    offered_resources: resourcesJson(offered.total),
    capabilities: (info.capabilities ?? []).map(({ type }) => type ?? "UNKNOWN"),
    hostname: info.hostname ?? "",
    webui_url: info.webui_url ?? "",
    ...standingOf(framework.state),
    state,
  };
}

function frameworkJson(framework: FrameworkView, usages: Usages): Pieces {
  const { info } = framework;
  return new Pieces({
    ...frameworkSummaryJson(framework, usages),
    user: info.user,
    failover_timeout: double(info.failover_timeout ?? 0),
    checkpoint: info.checkpoint ?? false,
    registered_time: seconds(framework.registeredMs ?? 0),
    unregistered_time: seconds(framework.removedMs ?? 0),
    reregistered_time: seconds(framework.reregisteredMs),
    principal: info.principal,
    resources: resourcesJson(usages.used.total.plus(usages.offered.total)),
    ...(hasCapability(info, "MULTI_ROLE")
      ? { roles: info.roles ?? [] }
      : { role: info.role ?? DEFAULT_ROLE }),
    labels: labelsJson(info.labels),
    offer_constraints: messageJson(OfferConstraints, framework.constraints),
    tasks: lazily(framework.tasks, taskJson),
    unreachable_tasks: lazily(framework.unreachableTasks, taskJson),
    completed_tasks: lazily(framework.completedTasks, taskJson),
    offers: lazily(framework.offers, offerJson),
    executors: lazily(framework.executors, executorJson),
  });
}
