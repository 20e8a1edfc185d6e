/** `/state-summary` */

import { type ClusterView, everyTaskOf } from "../../../cluster/index.js";
import type { Task, TaskState } from "../../../wire/generated/mesos.js";
import type { MasterContext } from "../../context.js";
import type { Pacer } from "../output/pacer.js";
import { lazily, Pieces } from "../output/pieces.js";
import { usagesOf } from "../view/usage.js";
import { agentJson } from "./agents.js";
import { frameworkSummaryJson } from "./frameworks.js";

/** Mesos shows no count for the other states. */
const COUNTED_STATES: readonly TaskState[] = [
  "TASK_STAGING",
  "TASK_STARTING",
  "TASK_RUNNING",
  "TASK_KILLING",
  "TASK_FINISHED",
  "TASK_KILLED",
  "TASK_FAILED",
  "TASK_LOST",
  "TASK_ERROR",
  "TASK_UNREACHABLE",
];

/** The tasks of each agent or of each framework: how many are in each state, and whom they are shared with. */
class Tallies {
  private readonly byId = new Map<string, { counts: Map<TaskState, number>; partners: Set<string> }>();

  add(id: string, partnerId: string, { state }: Task): void {
    const tally = this.byId.get(id) ?? { counts: new Map(), partners: new Set() };
    tally.counts.set(state, (tally.counts.get(state) ?? 0) + 1);
    tally.partners.add(partnerId);
    this.byId.set(id, tally);
  }

  json(id: string, partnersKey: string) {
    const tally = this.byId.get(id);
    const counts = COUNTED_STATES.map((state) => [state, tally?.counts.get(state) ?? 0]);
    return { ...Object.fromEntries(counts), [partnersKey]: tally?.partners ?? [] };
  }
}

export async function stateSummaryJson(
  { info, config }: MasterContext,
  { agents, frameworks }: ClusterView,
  pacer: Pacer,
): Promise<Pieces> {
  const byAgent = new Tallies();
  const byFramework = new Tallies();
  await pacer.each(everyTaskOf(frameworks.current), (task) => {
    byAgent.add(task.agent_id.value, task.framework_id.value, task);
    byFramework.add(task.framework_id.value, task.agent_id.value, task);
  });
  return new Pieces({
    hostname: info.hostname,
    cluster: config.cluster,
    slaves: lazily(agents.registered, async (agent) => ({
      ...agentJson(agent, await usagesOf(pacer, agent)),
      ...byAgent.json(agent.id, "framework_ids"),
    })),
    frameworks: lazily(frameworks.current, async (framework) => ({
      ...frameworkSummaryJson(framework, await usagesOf(pacer, framework)),
      ...byFramework.json(framework.id, "slave_ids"),
    })),
  });
}
