/** Records as the messages of the operator API show them. */

import type { Response_GetAgents_Agent } from "../../wire/generated/master.js";
import type { Resource, TaskStatus, Task as WireTask } from "../../wire/generated/mesos.js";
import { timeInfo } from "../../wire/meanings.js";
import { isActive } from "../model/agent.js";
import { isClaimed } from "../model/claim.js";
import type { Agent, FrameworkState, Task } from "../model/records.js";
import { reportedTask } from "../model/task.js";

/** What operators see of an agent at one moment, apart from what is held on it. */
export type AgentFacts = ReturnType<typeof factsOf>;

export function factsOf(agent: Agent) {
  return {
    id: agent.id,
    pid: agent.pid,
    profile: agent.profile,
    state: agent.state,
    active: isActive(agent),
    deactivated: agent.deactivated,
    drain: agent.drain,
    registeredMs: agent.registeredMs,
    reregisteredMs: agent.reregisteredMs,
    total: agent.total,
    providers: agent.providers,
  };
}

/** An agent as both GET_AGENTS and AGENT_ADDED show it. */
export function agentReport(
  agent: AgentFacts,
  allocated: readonly Resource[],
  offered: readonly Resource[],
): Response_GetAgents_Agent {
  const { profile, total, drain, reregisteredMs } = agent;
  return {
    agent_info: profile.info,
    active: agent.active,
    deactivated: agent.deactivated,
    version: profile.version,
    pid: agent.pid,
    registered_time: timeInfo(agent.registeredMs),
    reregistered_time: reregisteredMs === undefined ? undefined : timeInfo(reregisteredMs),
    total_resources: total.toWire("endpoint"),
    allocated_resources: allocated,
    offered_resources: offered,
    capabilities: Array.from(profile.capabilities, (type) => ({ type })),
    resource_providers: Array.from(agent.providers.values(), ({ info }) => ({
      resource_provider_info: info,
      total_resources: total
        .filter(({ provider_id }) => provider_id !== undefined && provider_id.value === info.id?.value)
        .toWire("post-refinement"),
    })),
    drain_info: drain?.info,
    estimated_drain_start_time: drain && timeInfo(drain.began_ms),
  };
}
/** How Mesos puts a framework's state. One that is REMOVING is none of the three. */
export function standingOf(state: FrameworkState["name"]) {
  return {
    active: state === "ACTIVE",
    connected: state === "ACTIVE" || state === "INACTIVE",
    recovered: state === "RECOVERED",
  };
}

/** What the master has had to say of a task that may still run, and that operators see in place of its state. */
export function outOfReachStatus(task: Task): TaskStatus | undefined {
  return task.loss && isClaimed(task) && !task.loss.isCondemned ? task.loss.status : undefined;
}

export function shownTask(task: Task): WireTask {
  const [reported, status] = [reportedTask(task), outOfReachStatus(task)];
  return status ? { ...reported, state: status.state, statuses: [...task.statuses, status] } : reported;
}

export type Health = "healthy" | "unhealthy";

/** By its latest status, while it is live and within reach. */
export function healthOf(task: Task): Health | undefined {
  const healthy = task.statuses.at(-1)?.healthy;
  if (healthy === undefined || !isClaimed(task) || outOfReachStatus(task)) return undefined;
  return healthy ? "healthy" : "unhealthy";
}
