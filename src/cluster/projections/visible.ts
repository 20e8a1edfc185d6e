/** Leaves out of a view or an event what the ACLs hide from its reader. */

import type { Event as OperatorEvent, Response_GetAgents_Agent } from "../../wire/generated/master.js";
import type { AgentInfo } from "../../wire/generated/mesos.js";
import type { Sight } from "../access/sight.js";
import type { OperatorEventEffect } from "../effects.js";
import type { Finding } from "./explain.js";
import type { AgentView } from "./views.js";

export function visibleEvent(
  sight: Sight,
  { event, framework, task }: OperatorEventEffect,
): OperatorEvent | undefined {
  if (sight.isComplete) return event;
  switch (event.type) {
    case "TASK_ADDED":
    case "TASK_UPDATED":
      return framework && task && sight.framework(framework) && sight.task(task, framework)
        ? event
        : undefined;
    case "FRAMEWORK_ADDED":
    case "FRAMEWORK_UPDATED":
    case "FRAMEWORK_REMOVED":
      return framework && sight.framework(framework) ? event : undefined;
    case "AGENT_ADDED":
      return (
        event.agent_added && {
          ...event,
          agent_added: { agent: visibleReport(sight, event.agent_added.agent) },
        }
      );
    case "AGENT_REMOVED":
    case "HEARTBEAT":
      return event;
    case "SUBSCRIBED":
    case "UNKNOWN":
    case undefined:
      return undefined;
  }
}

export function visibleAgent(sight: Sight, agent: AgentView): AgentView {
  const { profile, total } = agent;
  return {
    ...agent,
    profile: { ...profile, info: visibleAgentInfo(sight, profile.info) },
    total: total.filter(sight.resource),
    isListed: sight.resource,
  };
}

export function visibleAgentInfo(sight: Sight, info: AgentInfo): AgentInfo {
  if (sight.isComplete) return info;
  return { ...info, resources: info.resources?.filter(sight.resource) };
}

function visibleReport(sight: Sight, agent: Response_GetAgents_Agent): Response_GetAgents_Agent {
  return {
    ...agent,
    agent_info: visibleAgentInfo(sight, agent.agent_info),
    total_resources: agent.total_resources?.filter(sight.resource),
    allocated_resources: agent.allocated_resources?.filter(sight.resource),
    offered_resources: agent.offered_resources?.filter(sight.resource),
    resource_providers: agent.resource_providers?.map((provider) => ({
      ...provider,
      total_resources: provider.total_resources?.filter(sight.resource),
    })),
  };
}

export function visibleFinding(sight: Sight, finding: Finding): Finding {
  if (sight.isComplete) return finding;
  const isQuota = finding.reason === "quota-limit" || finding.reason === "quota-guarantee";
  const roles = finding.roles?.filter((role) => !isQuota || sight.quota(role));
  // With what a role uses, the news that it is at its limit would give that limit away.
  if (isQuota && !roles?.length) return { reason: "hidden" };
  return {
    ...finding,
    holders: finding.holders?.filter(({ framework }) => sight.framework(framework.info)),
    roles: roles?.filter((role) => sight.role(role)),
  };
}
