import { some } from "../../collections/sets.js";
import type { HeldOrderName } from "../inputs.js";
import { isConnected } from "./agent.js";
import { isClaimed } from "./claim.js";
import { isRemovalHeld, isRemoving } from "./framework.js";
import { isHeldDown } from "./machine.js";
import type { Agent, Framework, Tenancy, Work } from "./records.js";
import type { State } from "./state.js";
import { isCondemned } from "./task.js";
import { hasWork } from "./tenancy.js";

/**
 * The orders of a backup or an import that wait for an operator. One counts only while a connected agent shows that it
 * would stop something. Most never do: they were carried out long ago.
 */
export type HeldOrder =
  | { readonly kind: "kill"; readonly tenancy: Tenancy }
  | { readonly kind: "teardown"; readonly framework: Framework }
  | { readonly kind: "drain" | "down" | "gone"; readonly agent: Agent };

export function* heldOrders(state: State): Iterable<HeldOrder> {
  for (const framework of state.frameworks.values()) yield* heldFor(framework);
  for (const agent of state.agents.inState("CONNECTED")) yield* heldOn(state, agent);
}

function heldFor(framework: Framework): HeldOrder[] {
  const isLive = (tenancy: Tenancy) => isConnected(tenancy.agent) && hasWork(tenancy);
  return isRemovalHeld(framework) && some(framework.tenancies.values(), isLive)
    ? [{ kind: "teardown", framework }]
    : [];
}

function* heldOn(state: State, agent: Agent): Iterable<HeldOrder> {
  const { drain, tenancies, heldKills } = agent;
  if (agent.isHeldGone) yield { kind: "gone", agent };
  if (isHeldDown(state, agent)) yield { kind: "down", agent };
  if (drain?.held && (drain.info.config.mark_gone || some(tenancies.values(), hasWork)))
    yield { kind: "drain", agent };
  for (const id of heldKills.keys()) {
    const tenancy = tenancies.get(id);
    if (tenancy && !isRemoving(tenancy.framework) && heldWorkOf(tenancy).length > 0)
      yield { kind: "kill", tenancy };
  }
}

export function findHeldOrder(
  state: State,
  { kind, agentId, frameworkId }: HeldOrderName,
): HeldOrder | undefined {
  const agent = agentId && state.agents.get(agentId);
  const framework = frameworkId && state.frameworks.get(frameworkId);
  if (kind === "teardown") return framework && heldFor(framework)[0];
  return (agent && isConnected(agent) ? [...heldOn(state, agent)] : []).find(
    (order) => order.kind === kind && (order.kind !== "kill" || order.tenancy.framework === framework),
  );
}

/** What carrying out the held kills would stop that nobody has since asked to stop. */
export function heldWorkOf({ agent, framework, tasks, executors }: Tenancy): Work[] {
  const ids = agent.heldKills.get(framework.id);
  if (!ids) return [];
  const named = [
    ...Array.from(ids.tasks, (id) => tasks.get(id)).filter((task) => !task?.kill),
    ...Array.from(ids.executors, (id) => executors.get(id)),
  ];
  return named.flatMap((work) => (work && isClaimed(work) && !isCondemned(work) ? work : []));
}
