import { some } from "../../../collections/sets.js";
import type { RemovalCause_Reason } from "../../../wire/generated/registry.js";
import type { FrameworkId } from "../../ids.js";
import { DONE, type Outcome, refuse } from "../../inputs.js";
import {
  isRemovalHeld,
  isRemoving,
  linkOf,
  removalBegan,
  removalFinished,
  removalReopened,
  tombstoneExpired,
} from "../../model/framework.js";
import { isPending, operationsOf } from "../../model/operation.js";
import type { Framework, Tenancy } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { hasWork } from "../../model/tenancy.js";
import { later, soon } from "../backlog.js";
import { askAgain } from "../maintenance/inverse-offers.js";
import { withdrawOffers } from "../offers/rescind.js";
import { deliverOperationEnds } from "../operations/feedback.js";
import { cancelLaunches } from "../tasks/outbox.js";
import { KILLED_DURING_LAUNCH } from "../tasks/statuses.js";
import { startShutdown } from "./shutdown.js";

/** Makes a framework REMOVING. What has left for its agents keeps its state and its resources. */
export function beginRemoval(
  state: State,
  framework: Framework,
  reason: RemovalCause_Reason,
  principal?: string,
): void {
  const cause = { reason, began_ms: state.nowMs, principal };
  if (isRemovalHeld(framework)) {
    removalBegan(state, framework, cause);
    for (const tenancy of framework.tenancies.values())
      soon(state, tenancy, () => tenancy.contact.shutdown && startShutdown(state, tenancy));
  }
  if (isRemoving(framework)) return;
  const link = linkOf(framework);
  if (link?.kind === "http") state.turn.emit({ type: "closeStream", streamId: link.streamId });
  askAgain(state, framework);
  state.allocator.removeFramework(framework.id);
  removalBegan(state, framework, cause);
  state.turn.log("info", "Framework is being removed", { framework: framework.id, reason, principal });

  for (const tenancy of framework.tenancies.values())
    soon(state, tenancy, () => beginRemovalOn(state, tenancy));
  withdrawOffers(state, framework.offers, "discard");
  deliverOperationEnds(state, framework.id);
}

/** After a restart. An agent's return starts its shutdown, but launches that never left need not wait for that. */
export function resumeRemoval(state: State, framework: Framework): void {
  for (const tenancy of framework.tenancies.values())
    if (tenancy.outbox.size > 0) later(state, tenancy, () => beginRemovalOn(state, tenancy));
}

function beginRemovalOn(state: State, tenancy: Tenancy): void {
  cancelLaunches(state, tenancy, KILLED_DURING_LAUNCH);
  // If this had to wait, a re-registration may have started the shutdown.
  if ((hasWork(tenancy) || tenancy.tasks.size > 0) && !tenancy.contact.shutdown)
    startShutdown(state, tenancy);
  state.turn.tenanciesToCheck.add(tenancy);
}

export function finishRemovalIfDone(state: State, framework: Framework): void {
  const { id, tenancies, offers } = framework;
  if (framework.state.name !== "REMOVING") return;
  if (tenancies.size + offers.size > 0 || some(operationsOf(state, id), isPending)) return;
  const { cause } = framework.state;
  removalFinished(state, framework, cause);
  state.turn.log("info", "Framework removed", {
    framework: id,
    tookMs: Math.round(state.nowMs - cause.began_ms),
  });
}

/** A removed framework's work has turned up on an agent. Returns nothing if the id has no tombstone. */
export function reopenRemoval(state: State, id: FrameworkId): Framework | undefined {
  const tombstone = state.tombstones.get(id);
  if (!tombstone) return undefined;
  state.turn.log("warn", "Removal reopened: an agent still has the framework's work", { framework: id });
  return removalReopened(state, tombstone);
}

/** Lets a removed framework's id be used again, which a framework with a fixed id needs. */
export function dropTombstone(state: State, id: FrameworkId): Outcome {
  const tombstone = state.tombstones.get(id);
  if (!tombstone) {
    return state.frameworks.get(id)
      ? refuse("conflict", `Framework ${id} has no tombstone until its removal has finished`)
      : refuse("notFound", `Framework ${id} has no tombstone, so its id is free already`);
  }
  tombstoneExpired(state, tombstone);
  state.turn.log("info", "Tombstone dropped", { framework: id });
  return DONE;
}
