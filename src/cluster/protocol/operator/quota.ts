import { addTo } from "../../../collections/sets.js";
import { Quantities } from "../../../resources/quantities.js";
import type { QuotaConfig, QuotaRequest } from "../../../wire/generated/quota.js";
import type { Quota } from "../../allocator/types.js";
import type { FrameworkId } from "../../ids.js";
import { DONE, type Outcome, refuse } from "../../inputs.js";
import { isRegistered } from "../../model/agent.js";
import type { Steps } from "../../model/lane.js";
import type { Offer } from "../../model/records.js";
import { setQuota } from "../../model/role.js";
import type { State } from "../../model/state.js";
import type { Problem } from "../../validation/problem.js";
import { configOfRequest, quotaOf, validateQuotaConfig } from "../../validation/quota.js";
import { mustYield } from "../lanes.js";
import { withdrawOffers } from "../offers/rescind.js";

const FORCE_HINT = "Set 'force' to go ahead";

const EFFORT_PER_ROLE = 4;

/** UPDATE_QUOTA: replaces the quota of all the roles named, or of none. An empty quota removes the role's. */
export function* updateQuota(state: State, configs: readonly QuotaConfig[], force: boolean): Steps<Outcome> {
  const quotas = new Map<string, Quota>();
  for (const config of configs) {
    const invalid = validateQuotaConfig(state.config, config);
    if (invalid !== undefined) return refuse("invalid", invalid);
    quotas.set(config.role, quotaOf(config));
    if (mustYield(state, state.operatorLane)) yield;
  }
  for (const [role, { limits }] of force ? [] : quotas) {
    const excess = checkConsumption(state, role, limits);
    if (excess !== undefined) return refuse("invalid", excess);
    if (mustYield(state, state.operatorLane)) yield;
  }
  const problem = force ? undefined : checkCapacity(state, quotas);
  if (problem !== undefined) return refuse("invalid", problem);

  for (const [role, quota] of quotas) {
    changeQuota(state, role, quota);
    if (mustYield(state, state.operatorLane, EFFORT_PER_ROLE)) yield;
  }
  let offers = new OffersByRole(state);
  for (const [role, quota] of quotas) {
    makeRoom(state, role, quota, offers);
    if (!mustYield(state, state.operatorLane)) continue;
    yield;
    offers = new OffersByRole(state);
  }
  return DONE;
}

/** SET_QUOTA and POST /quota, which only create. */
export function createQuota(state: State, request: QuotaRequest): Outcome {
  const config = configOfRequest(request);
  if (typeof config === "string") return refuse("invalid", config);
  const invalid = validateQuotaConfig(state.config, config);
  if (invalid !== undefined) return refuse("invalid", invalid);
  const { role } = config;
  if (state.quotas.has(role))
    return refuse("invalid", `The role '${role}' already has a quota. Change it with UPDATE_QUOTA`);
  const quota = quotaOf(config);
  const problem = request.force ? undefined : checkCapacity(state, new Map([[role, quota]]));
  if (problem !== undefined) return refuse("conflict", problem);

  changeQuota(state, role, quota);
  freeWholeAgents(state, role, quota);
  return DONE;
}

export function removeQuota(state: State, role: string): Outcome {
  if (!state.quotas.has(role)) return refuse("invalid", `The role '${role}' has no quota. /quota lists them`);
  changeQuota(state, role, quotaOf({ role }));
  return DONE;
}

function changeQuota(state: State, role: string, quota: Quota): void {
  setQuota(state, role, quota);
  state.turn.log("info", "Quota changed", {
    role,
    guarantees: `${quota.guarantees}`,
    limits: `${quota.limits}`,
  });
}

function checkConsumption(state: State, role: string, limits: Quantities): Problem {
  const consumed = state.allocator.role(role).consumedQuota;
  if (!exceeds(consumed, limits)) return undefined;
  return `The role '${role}' already consumes ${consumed}, which is over the 'limits' ${limits}. ${FORCE_HINT}`;
}

function checkCapacity(state: State, changes: ReadonlyMap<string, Quota>): Problem {
  const quotas = new Map<string, Quota>([...state.quotas, ...changes]);
  const guaranteed = Quantities.of(
    [...quotas.values()].flatMap(({ guarantees }) => [...guarantees.entries()]),
  );
  const capacity = Quantities.of(
    [...state.agents.values()]
      .filter(isRegistered)
      .flatMap(({ total }) => [...total.nonRevocable().scalars().quantities().entries()]),
  );
  if (capacity.contains(guaranteed)) return undefined;
  const missing = guaranteed.minus(capacity);
  return `All guarantees would add up to ${guaranteed}, which is ${missing} more than the agents have. ${FORCE_HINT}`;
}

/** So that many roles' quotas can be set without a walk through all the offers for each. */
class OffersByRole {
  readonly byTopRole = new Map<string, Set<Offer>>();
  readonly open = new Set<Offer>();

  constructor(state: State) {
    for (const offer of state.offers.values()) {
      addTo(this.byTopRole, offer.allocation.role.split("/", 1).join(), offer);
      if (!offer.withdrawal) this.open.add(offer);
    }
  }
}

/** Rescinds the role's offers until it is within its limits, and others' until its guarantees can be met. */
function makeRoom(
  state: State,
  role: string,
  { guarantees, limits }: Quota,
  { byTopRole, open }: OffersByRole,
): void {
  const own = byTopRole.get(role) ?? new Set();
  const take = (offer: Offer) => {
    open.delete(offer);
    return rescind(state, offer);
  };
  const { consumedQuota, offered } = state.allocator.role(role);
  let atHand = consumedQuota.plus(offered);
  // Those that wait to be taken back are as good as gone, and may be making room for another role.
  for (const offer of own)
    if (offer.withdrawal && state.offers.has(offer.id))
      atHand = atHand.minus(offer.allocation.resources.quantities());
  for (const offer of own) {
    if (!exceeds(atHand, limits)) break;
    if (open.has(offer)) atHand = atHand.minus(take(offer));
  }
  for (const offer of open) {
    if (atHand.contains(guarantees)) break;
    if (!own.has(offer)) atHand = atHand.plus(take(offer));
  }
}

/** Rescinds enough agents' offers to cover the guarantees, and one agent's for each framework in the role. */
function freeWholeAgents(state: State, role: string, { guarantees }: Quota): void {
  const isActive = (id: FrameworkId) => state.frameworks.get(id)?.state.name === "ACTIVE";
  let agentsWanted = state.allocator.role(role).frameworks.filter(isActive).length;
  let freed = Quantities.EMPTY;
  for (const { offers } of state.agents.values()) {
    if (agentsWanted <= 0 && freed.contains(guarantees)) break;
    const open = [...offers].filter(({ withdrawal }) => !withdrawal);
    if (open.length > 0) agentsWanted--;
    for (const offer of open) freed = freed.plus(rescind(state, offer));
  }
}

function rescind(state: State, offer: Offer): Quantities {
  withdrawOffers(state, [offer], "rescind");
  return offer.allocation.resources.quantities();
}

function exceeds(amounts: Quantities, limits: Quantities): boolean {
  return [...limits.entries()].some(([name, limit]) => amounts.get(name) > limit);
}
