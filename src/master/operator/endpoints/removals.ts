/** `/holdfast/removals`: what each framework that is REMOVING still waits for. */

import type { AwaitedAgentView, RemovalView } from "../../../cluster/index.js";
import { formatUuid } from "../../../wire/uuid.js";
import type { Pacer } from "../output/pacer.js";
import { lazily, Pieces } from "../output/pieces.js";
import { Usage } from "../view/usage.js";
import { resourcesJson } from "./resources.js";
import { seconds } from "./values.js";

export function removalsJson(removals: readonly RemovalView[], pacer: Pacer): Pieces {
  return new Pieces({
    removals: lazily(
      removals,
      ({ id, info, cause, agents }) =>
        new Pieces({
          framework_id: id,
          name: info.name,
          reason: cause.reason,
          principal: cause.principal,
          began_at: seconds(cause.began_ms),
          agents: lazily(agents, (agent) => awaitedAgentJson(agent, pacer)),
        }),
    ),
  });
}

async function awaitedAgentJson(agent: AwaitedAgentView, pacer: Pacer) {
  const { profile, state } = agent;
  return {
    agent_id: agent.id,
    hostname: profile.info.hostname,
    state: state.name,
    confirmation: profile.acknowledgesShutdown ? "acknowledgement" : "asking",
    tasks: Array.from(agent.tasks, (task) => ({ id: task.id, state: task.state })),
    executors: Array.from(agent.executors, ({ id }) => ({ id })),
    operations: agent.operations.map(({ uuid, info, latest_status }) => ({
      uuid: formatUuid(uuid.value),
      id: info.id?.value,
      type: info.type,
      state: latest_status.state,
    })),
    resources: resourcesJson((await Usage.of(pacer, agent.claimed)).total),
    orphaned_at: state.name === "UNREACHABLE" ? seconds(state.orphanAtMs) : null,
  };
}
