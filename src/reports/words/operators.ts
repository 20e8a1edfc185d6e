/** Operators' orders, and what the ACLs hide from them. */

import { formatList } from "../format.js";
import type { HeldRow, HistoryRow, Viewer } from "../shapes.js";

/** `Drain node-7` */
export function describeHeld({ kind, agent, framework, ids, tasks, executors }: HeldRow): string {
  const orders: Record<HeldRow["kind"], string> = {
    kill: `Kill ${formatList(ids ?? [], tasks + executors)} of ${framework?.name} on ${agent?.hostname}`,
    teardown: `Tear down ${framework?.name}`,
    drain: `Drain ${agent?.hostname}`,
    down: `Shut down ${agent?.hostname}, whose machine was down for maintenance`,
    gone: `Shut down ${agent?.hostname}, which was marked gone`,
  };
  return orders[kind];
}

/** What to say in place of "there are none", if that may not be so. */
export function explainHidden(viewer: Viewer, list: Viewer["hidden"][number]): string | undefined {
  if (!viewer.hidden.includes(list)) return undefined;
  const why = viewer.reads_as_principal
    ? `from ${viewer.principal}`
    : "from callers who have no principal, and without --authenticate_http_readonly no reader has one";
  return `Nothing that you may see. The master's --acls hide ${list === "maintenance" ? list : `some ${list}`} ${why}.`;
}

/** What an operator agrees to. */
export const WARNINGS = {
  teardown: "Its tasks are stopped, and it can never subscribe with this id again.",
  drain: "Its tasks are killed, and it gets no more until it is reactivated.",
  gone: "Its resources are released without proof that its tasks have stopped, and it is turned away if it returns. Do this only if the machine is off.",
  "carry-out": "What runs there now is stopped, even if it was started after the backup or the import.",
  discard: "Nothing is stopped. An agent is offered again, and a framework may subscribe again.",
  down: "A machine's agents are shut down with their tasks, and turned away until it is up again.",
  destroy: "What is stored in a volume is deleted for good.",
  unreserve: "Any role can then be offered it, and a framework that counts on it may not get it back.",
  dropTombstone: "A scheduler could then subscribe with its id again, and its tasks be adopted.",
} as const;

/** To follow the text of an operator's change. */
export function byWhom({ principal, address }: HistoryRow): string {
  return `${principal === undefined ? "" : `, by ${principal}`}${address === undefined ? "" : `, from ${address}`}`;
}
