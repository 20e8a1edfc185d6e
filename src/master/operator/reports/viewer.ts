/** `/holdfast/viewer`: who is asking, so that a page offers only what they may do, and says what they cannot see. */

import type { OperatorCommand } from "../../../cluster/index.js";
import { agentIdOf, frameworkIdOf } from "../../../cluster/index.js";
import { some } from "../../../collections/sets.js";
import type { Viewer, ViewerAction } from "../../../reports/shapes.js";
import { parameter } from "../endpoints/answers.js";
import type { Visit } from "../visit.js";

const LISTS = {
  frameworks: ["view_frameworks"],
  tasks: ["view_frameworks", "view_tasks"],
  roles: ["view_roles"],
  quotas: ["get_quotas"],
  maintenance: ["get_maintenance_schedules"],
} as const;

export async function viewerOf(visit: Visit): Promise<Viewer> {
  const { sight, exchange } = visit;
  // No ACL tells one agent from another.
  const agentId = agentIdOf({ value: "" });
  const frameworkId = frameworkIdOf({ value: parameter(visit, "framework_id") ?? "" });
  const onAgents: [ViewerAction, OperatorCommand][] = [
    ["drain", { type: "drainAgent", agentId, config: {} }],
    ["reactivate", { type: "reactivateAgent", agentId }],
    ["mark_gone", { type: "markAgentGone", agentId }],
  ];
  const onFramework: typeof onAgents = [
    ["teardown", { type: "teardown", frameworkId }],
    ["drop_tombstone", { type: "dropTombstone", frameworkId }],
  ];
  // What is hidden must answer as what is unknown does.
  const isKnown = await visit.take((snapshot) => some(snapshot.frameworksEver(frameworkId), () => true));
  const asked = isKnown ? [...onAgents, ...onFramework] : onAgents;
  const verdicts = await visit.permits(asked.map(([, command]) => command));
  return {
    principal: exchange.get("principal") ?? visit.changer?.principal,
    reads_as_principal: exchange.get("principal") !== undefined,
    must_sign_in: !visit.changer,
    may: asked.flatMap(([name], index) => (verdicts[index] ? name : [])),
    hidden: (Object.keys(LISTS) as (keyof typeof LISTS)[]).filter((list) =>
      LISTS[list].some((action) => sight.isRefusedAny(action)),
    ),
  };
}
