import { isListening } from "../model/agent.js";
import { isRemoving } from "../model/framework.js";
import { historyTrimmed, releaseRecorded } from "../model/history.js";
import { isOfferable } from "../model/offer.js";
import type { Tenancy } from "../model/records.js";
import type { State } from "../model/state.js";
import { forgetEndedHeldKills } from "../model/stop-lists.js";
import { taskRetired } from "../model/task.js";
import { hasWork, tenancyEnded } from "../model/tenancy.js";
import { finishJobOf, workOffBacklog } from "./backlog.js";
import { workOffLanes } from "./lanes.js";
import { advanceDrain } from "./maintenance/drain.js";
import { finishRemovalIfDone } from "./removal/removal.js";
import { sendLaunches } from "./tasks/outbox.js";

/** Works off what the turn's inputs have left to be looked at. Offers are made afterwards. */
export function followUpTurn(state: State): void {
  const { turn } = state;
  workOffLanes(state);
  workOffBacklog(state);
  for (const tenancy of turn.tenanciesToCheck) advanceTenancy(state, tenancy);
  for (const agent of turn.agentsToCheck) {
    if (isListening(agent)) forgetEndedHeldKills(state, agent);
    advanceDrain(state, agent);
  }
  for (const framework of turn.removalsToCheck) finishRemovalIfDone(state, framework);
  historyTrimmed(state);
}

/** Sends what the tenancy's window allows, and drops the tenancy if nothing is left. */
function advanceTenancy(state: State, tenancy: Tenancy): void {
  const { agent, framework } = tenancy;
  sendLaunches(state, tenancy);
  if (state.config.maxExecutorsPerAgent !== undefined)
    state.allocator.setAgentOfferable(agent.id, isOfferable(state, agent));
  if (agent.drain || agent.heldKills.size > 0) state.turn.agentsToCheck.add(agent);
  if (hasWork(tenancy)) return;
  if (isRemoving(framework)) {
    // The agent must hear of the removal before the tenancy is dropped.
    finishJobOf(state, tenancy);
    // No scheduler is left to acknowledge their last updates.
    for (const task of tenancy.tasks.values()) taskRetired(state, task);
    if (agent.tenancies.get(framework.id) === tenancy)
      releaseRecorded(state, tenancy, tenancy.contact.confirmation ?? "each claim");
    state.turn.removalsToCheck.add(framework);
  }
  if (tenancy.tasks.size === 0) tenancyEnded(tenancy);
}
