/** Tells each framework that has something on a scheduled machine of its window, and takes the answers. */

import { addTo, deleteFrom } from "../../../collections/sets.js";
import type { Filters, InverseOffer, OfferID } from "../../../wire/generated/mesos.js";
import type { StoredMachine_Answer } from "../../../wire/generated/registry.js";
import { timeInfo } from "../../../wire/meanings.js";
import { type OfferId, offerIdOf } from "../../ids.js";
import { isActive } from "../../model/agent.js";
import { isHeldDown, machineOf, setMachine, standingAnswers, unavailabilityOf } from "../../model/machine.js";
import { urlOf } from "../../model/offer.js";
import type { Agent, Framework, Machine } from "../../model/records.js";
import type { Notice, State } from "../../model/state.js";
import { tell } from "../frameworks/tell.js";
import { refusalMs } from "../offers/offers.js";

/** At the end of a turn, in one event for each framework. */
export function makeInverseOffers(state: State, agents: Iterable<Agent>): void {
  const made = new Map<Framework, Set<InverseOffer>>();
  for (const agent of agents) {
    const unavailability = isActive(agent) && !isHeldDown(state, agent) && unavailabilityOf(state, agent);
    if (!unavailability) continue;
    for (const framework of frameworksToAsk(state, agent)) {
      const offer: InverseOffer = {
        id: { value: state.ids.offer() },
        url: urlOf(state, agent.pid, agent.profile.info.hostname),
        framework_id: framework.wireId,
        agent_id: agent.wireId,
        unavailability,
      };
      addNotice(state, { agent, framework, offer, timer: undefined }, offerIdOf(offer.id));
      addTo(made, framework, offer);
    }
  }
  for (const [framework, offers] of made)
    tell(state, framework, { type: "INVERSE_OFFERS", inverse_offers: { inverse_offers: [...offers] } });
}

function frameworksToAsk(state: State, agent: Agent): Framework[] {
  const tenants = [...agent.tenancies.values()].filter(({ claimCount }) => claimCount > 0);
  const holders = new Set([...tenants, ...agent.offers].map(({ framework }) => framework));
  for (const { framework } of state.notices.byAgent.get(agent) ?? []) holders.delete(framework);
  // The v0 driver has no inverse offers.
  return [...holders].filter(({ state }) => state.name === "ACTIVE" && state.link.kind === "http");
}

function addNotice(state: State, notice: Notice, id: OfferId): void {
  const { notices, config } = state;
  addTo(notices.byAgent, notice.agent, notice);
  addTo(notices.byFramework, notice.framework, notice);
  notices.outstanding.set(id, notice);
  if (config.offerTimeoutMs === undefined) return;
  notice.timer = state.timers.at(state.nowMs + config.offerTimeoutMs, () => {
    rescind(state, notice);
    askAgainIn(state, notice, 0);
  });
}

/** Answers to inverse offers that are no longer outstanding are ignored. */
export function answerInverseOffers(
  state: State,
  framework: Framework,
  status: "ACCEPT" | "DECLINE",
  call: { readonly inverse_offer_ids?: readonly OfferID[]; readonly filters?: Filters },
): void {
  for (const id of call.inverse_offer_ids ?? []) {
    const notice = state.notices.outstanding.get(offerIdOf(id));
    const machine = notice?.framework === framework && machineOf(state, notice.agent);
    if (!machine) continue;
    recordAnswer(state, machine, {
      agent_id: notice.agent.id,
      status: { status, framework_id: framework.wireId, timestamp: timeInfo(state.nowMs) },
    });
    close(state, notice);
    askAgainIn(state, notice, refusalMs(call.filters));
  }
}
/** Replaces what that framework last said about that agent. */
function recordAnswer(state: State, machine: Machine, answer: StoredMachine_Answer): void {
  const others = standingAnswers(state, machine.record).filter(
    ({ agent_id, status }) =>
      agent_id !== answer.agent_id || status.framework_id.value !== answer.status.framework_id.value,
  );
  setMachine(state, { ...machine.record, answers: [...others, answer] });
}
/** Takes back the agent's inverse offers, lifts their filters, and makes new ones if any are still due. */
export function askAgainAbout(state: State, agent: Agent): void {
  for (const notice of state.notices.byAgent.get(agent) ?? []) {
    rescind(state, notice);
    removeNotice(state, notice);
  }
  state.turn.agentsToCheck.add(agent);
}

/** The same for a framework whose stream has ended or been replaced, so there is nobody to tell. */
export function askAgain(state: State, framework: Framework): void {
  for (const notice of state.notices.byFramework.get(framework) ?? []) removeNotice(state, notice);
  if (state.machines.size === 0) return;
  for (const { agent } of framework.tenancies.values()) state.turn.agentsToCheck.add(agent);
}

export function liftInverseOfferFilters(state: State, framework: Framework): void {
  for (const notice of state.notices.byFramework.get(framework) ?? []) {
    if (!notice.offer) removeNotice(state, notice);
  }
}

/** Never sooner than the allocation interval, so that a zero filter cannot spin. */
function askAgainIn(state: State, notice: Notice, delayMs: number): void {
  const dueMs = state.nowMs + Math.max(delayMs, state.config.allocationIntervalMs);
  notice.timer = state.timers.at(dueMs, () => removeNotice(state, notice));
}

function rescind(state: State, notice: Notice): void {
  const inverse_offer_id = notice.offer?.id;
  close(state, notice);
  if (!inverse_offer_id) return;
  tell(state, notice.framework, {
    type: "RESCIND_INVERSE_OFFER",
    rescind_inverse_offer: { inverse_offer_id },
  });
}

function close(state: State, notice: Notice): void {
  if (notice.offer) state.notices.outstanding.delete(offerIdOf(notice.offer.id));
  notice.timer?.cancel();
  notice.offer = notice.timer = undefined;
}

function removeNotice(state: State, notice: Notice): void {
  close(state, notice);
  deleteFrom(state.notices.byAgent, notice.agent, notice);
  deleteFrom(state.notices.byFramework, notice.framework, notice);
  state.turn.agentsToCheck.add(notice.agent);
}
