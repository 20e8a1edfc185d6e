/** The orders from a backup or an import that wait for an operator. */

import type { HeldRow } from "../../reports/shapes.js";
import type { Sight } from "../access/sight.js";
import { isClaimed } from "../model/claim.js";
import { type HeldOrder, heldWorkOf } from "../model/held-orders.js";
import type { Agent, Framework } from "../model/records.js";
import { workIn } from "../model/tenancy.js";

const MAX_IDS = 5;

/** It counts only the work that the caller may see. */
export function heldRow(order: HeldOrder, sight: Sight): HeldRow {
  const { kind } = order;
  const countsIn = ({ tenancies }: Agent | Framework) =>
    countsOf(workIn(tenancies.values()).filter((each) => isClaimed(each) && sight.work(each)));
  if ("agent" in order) return { kind, agent: agentRef(order.agent), ...countsIn(order.agent) };
  const { id, info } = "framework" in order ? order.framework : order.tenancy.framework;
  const framework = { id, name: info.name };
  if ("framework" in order) return { kind, framework, ...countsIn(order.framework) };

  const work = heldWorkOf(order.tenancy);
  const ids = work.slice(0, MAX_IDS).map((each) => each.id);
  return { kind, agent: agentRef(order.tenancy.agent), framework, ...countsOf(work), ids };
}

export function agentRef({ id, profile }: Agent) {
  return { id, hostname: profile.info.hostname };
}

function countsOf(work: readonly { readonly kind: string }[]) {
  const tasks = work.filter(({ kind }) => kind === "task").length;
  return { tasks, executors: work.length - tasks };
}
