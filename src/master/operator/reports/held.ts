/** `/holdfast/held`: the orders from a backup or an import that wait for an operator. */

import type { AgentId, FrameworkId } from "../../../cluster/index.js";
import { HELD_KINDS, type HeldDecision, type HeldRow } from "../../../reports/shapes.js";
import { HttpError } from "../../http/exchange.js";
import { type Endpoint, readForm } from "../endpoints/answers.js";
import type { Read, Visit } from "../visit.js";
import { keyFor, type LazyPage, pageOf, pagingIn } from "./paging.js";

const DECISIONS: readonly HeldDecision[] = ["carry-out", "discard"];

export function heldReport(parameters: URLSearchParams, visit: Visit): Read<HeldRow[], LazyPage<HeldRow>> {
  const paging = pagingIn(parameters);
  const fits = (name: string, id: string | undefined) => !parameters.has(name) || parameters.get(name) === id;
  return {
    take: (snapshot) => snapshot.heldOrders(),
    show: (rows, pacer) => {
      const chosen = rows.filter(
        ({ agent, framework }) => fits("agent_id", agent?.id) && fits("framework_id", framework?.id),
      );
      return pageOf(pacer, chosen, paging, keyOf, async (row) => {
        const order = {
          type: "decideHeld",
          kind: row.kind,
          agentId: row.agent?.id as AgentId,
          frameworkId: row.framework?.id as FrameworkId,
        } as const;
        const verdicts = await visit.permits(DECISIONS.map((decision) => ({ ...order, decision })));
        const refused = DECISIONS.filter((_, index) => !verdicts[index]);
        return refused.length > 0 ? { ...row, refused } : row;
      });
    },
  };
}

function keyOf({ kind, agent, framework }: HeldRow): string {
  return keyFor(HELD_KINDS.indexOf(kind), `${agent?.hostname} ${framework?.name}`);
}

export function decideHeld(decision: HeldDecision): Endpoint {
  return async (visit) => {
    const form = await readForm(visit);
    const kind = HELD_KINDS.find((each) => each === form.get("kind"));
    if (!kind) throw new HttpError(400, `'kind' must be one of ${HELD_KINDS.join(", ")}.`);
    const agentId = (form.get("agentId") ?? undefined) as AgentId | undefined;
    const frameworkId = (form.get("frameworkId") ?? undefined) as FrameworkId | undefined;
    return visit.command({ type: "decideHeld", decision, kind, agentId, frameworkId });
  };
}
