/** `/holdfast/reservations`: reservations and volumes, which outlive the frameworks that made them. */

import {
  type AgentBooks,
  type AgentView,
  isClaimed,
  rolesOf,
  type Sight,
  type Task,
} from "../../../cluster/index.js";
import { filtered } from "../../../collections/iterables.js";
import { addTo, getOrAdd } from "../../../collections/sets.js";
import type { ReservationRow } from "../../../reports/shapes.js";
import { reservationsOf } from "../../../resources/format.js";
import { Resources } from "../../../resources/resources.js";
import type { Resource } from "../../../wire/generated/mesos.js";
import type { Read } from "../visit.js";
import { requireFramework } from "./frameworks.js";
import { keyFor, type LazyPage, pageOf, pagingIn } from "./paging.js";
import { agentRef, amountsIn, frameworkRef } from "./values.js";

export function reservationsReport(
  parameters: URLSearchParams,
  sight: Sight,
): Read<{ roles: Set<string> | undefined; agents: AgentBooks[] }, LazyPage<ReservationRow>> {
  const [frameworkId, onlyRole] = [parameters.get("framework_id"), parameters.get("role")];
  const paging = pagingIn(parameters);
  return {
    take: (snapshot) => ({
      roles:
        frameworkId === null ? undefined : new Set(rolesOf(requireFramework(snapshot, frameworkId).info)),
      agents: snapshot.agentBooks(parameters.get("agent_id") ?? undefined),
    }),
    show: async ({ roles, agents }, pacer) => {
      const rows: ReservationRow[] = [];
      await pacer.each(agents, ({ agent, books }) => {
        if (!books) return;
        const reserved = agent.total.filterKinds(
          ({ role }) => role !== undefined && role === (onlyRole ?? role) && (roles?.has(role) ?? true),
        );
        const visible = reserved.toWire("post-refinement").filter(sight.resource);
        for (const row of rowsOf(agent, visible, books.claimed, sight)) rows.push(row);
      });
      const keyOf = ({ agent, volume_id }: ReservationRow) =>
        keyFor(volume_id === undefined ? 1 : 0, agent.hostname);
      return pageOf(pacer, rows, paging, keyOf, (row) => row);
    },
  };
}

/** One for each volume, and one for all else that one principal has reserved for one role. */
function rowsOf(
  agent: AgentView,
  reserved: readonly Resource[],
  claimed: Resources,
  sight: Sight,
): ReservationRow[] {
  const users = new Map<string, Set<Task["tenancy"]["framework"]>>();
  for (const { allocation, tenancy } of reserved.length > 0 ? filtered(agent.work, isClaimed) : []) {
    const parts = allocation.resources
      .filterKinds(({ role }) => role !== undefined)
      .toWire("post-refinement");
    for (const part of parts) addTo(users, JSON.stringify(labelOf(part)), tenancy.framework);
  }
  const groups = new Map<string, { label: ReturnType<typeof labelOf>; parts: Resource[] }>();
  for (const resource of reserved) {
    const label = labelOf(resource);
    getOrAdd(groups, JSON.stringify(label), () => ({ label, parts: [] })).parts.push(resource);
  }
  return Array.from(groups, ([key, { label, parts }]) => ({
    agent: agentRef(agent),
    ...label,
    resources: amountsIn(Resources.fromWire(parts)),
    in_use: users.has(key),
    used_by: [...(users.get(key) ?? [])].filter(({ info }) => sight.framework(info)).map(frameworkRef),
    unused: Resources.fromWire(parts).minus(claimed).toWire("post-refinement"),
  }));
}

function labelOf(resource: Resource) {
  const { role = "", type, principal } = reservationsOf(resource).at(-1) ?? {};
  return { role, dynamic: type === "DYNAMIC", principal, volume_id: resource.disk?.persistence?.id };
}
