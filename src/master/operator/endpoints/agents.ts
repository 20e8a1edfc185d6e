/** Agents as the older endpoints show them. */

import type { AgentsView, AgentView } from "../../../cluster/index.js";
import type { Resources } from "../../../resources/resources.js";
import { summarizeAttributes } from "../../../resources/summary.js";
import { type AgentInfo, DomainInfo, DrainInfo, Resource } from "../../../wire/generated/mesos.js";
import type { Pacer } from "../output/pacer.js";
import { lazily, Pieces } from "../output/pieces.js";
import { type Usages, usagesOf } from "../view/usage.js";
import { resourcesJson } from "./resources.js";
import { messageJson, messagesJson, seconds, summaryJson } from "./values.js";

const DEFAULT_AGENT_PORT = 5051;

/** `/slaves` */
export function slavesJson({ registered, recovered }: AgentsView, pacer: Pacer): Pieces {
  return new Pieces({
    slaves: lazily(registered, async (agent) => {
      const usages = await usagesOf(pacer, agent);
      return Object.assign(agentJson(agent, usages), fullResourcesJson(agent, usages));
    }),
    recovered_slaves: lazily(recovered, agentInfoJson),
  });
}

export function agentInfoJson({ id, hostname, port = DEFAULT_AGENT_PORT, attributes, domain }: AgentInfo) {
  return {
    id: id?.value,
    hostname,
    port,
    attributes: summaryJson(summarizeAttributes(attributes)),
    domain: messageJson(DomainInfo, domain),
  };
}

export function agentJson(agent: AgentView, { used, offered }: Usages) {
  const { profile, total } = agent;
  // Spreading these would cost more than all the rest.
  const { id, hostname, port, attributes, domain } = agentInfoJson(profile.info);
  return {
    id,
    hostname,
    port,
    attributes,
    domain,
    pid: agent.pid,
    registered_time: seconds(agent.registeredMs),
    reregistered_time: seconds(agent.reregisteredMs),
    resources: resourcesJson(agent.capacity),
    used_resources: resourcesJson(used.total),
    offered_resources: resourcesJson(offered.total),
    reserved_resources: byReservation(total, resourcesJson),
    unreserved_resources: resourcesJson(total.unreserved()),
    active: agent.active,
    deactivated: agent.deactivated,
    drain_info: messageJson(DrainInfo, agent.drain?.info),
    estimated_drain_start_time_seconds: seconds(agent.drain?.began_ms),
    version: profile.version,
    capabilities: profile.capabilities,
  };
}

/** With the details that an operator needs to unreserve them, or to destroy a volume. */
function fullResourcesJson({ total }: AgentView, { used, offered }: Usages) {
  const listed = (resources: readonly Resource[]) => messagesJson(Resource, resources) ?? [];
  return {
    reserved_resources_full: byReservation(total, (reserved) => listed(reserved.toWire("endpoint"))),
    unreserved_resources_full: listed(total.unreserved().toWire("endpoint")),
    used_resources_full: listed(used.toWire()),
    offered_resources_full: listed(offered.toWire()),
  };
}

function byReservation<T>(total: Resources, show: (reserved: Resources) => T): ReadonlyMap<string, T> {
  return new Map(Array.from(total.reservations(), ([role, reserved]) => [role, show(reserved)]));
}
