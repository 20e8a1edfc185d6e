import { validateRoleCount } from "../../../resources/roles.js";
import type { WeightInfo } from "../../../wire/generated/mesos.js";
import { DONE, type Outcome, refuse } from "../../inputs.js";
import type { Steps } from "../../model/lane.js";
import { setWeight } from "../../model/role.js";
import type { State } from "../../model/state.js";
import { checkRole } from "../../validation/role.js";
import { mustYield } from "../lanes.js";
import { withdrawOffers } from "../offers/rescind.js";

/** Sets all of the weights or none. Roles that are not named keep theirs. */
export function* updateWeights(state: State, infos: readonly WeightInfo[]): Steps<Outcome> {
  const weights = new Map<string, number>();
  for (const { role: untrimmed = "", weight } of infos) {
    const role = untrimmed.trim();
    const problem = checkRole(state.config, role);
    if (problem !== undefined) return refuse("invalid", problem);
    if (!(weight > 0 && Number.isFinite(weight)))
      return refuse("invalid", `The 'weight' of '${role}' must be a number above 0, not ${weight}`);
    weights.set(role, weight);
    if (mustYield(state, state.operatorLane, 0.2)) yield;
  }
  const tooMany = validateRoleCount(weights.keys());
  if (tooMany !== undefined) return refuse("invalid", `Set fewer weights at once: ${tooMany}`);
  let isInUse = false;
  for (const [role, weight] of weights) {
    setWeight(state, role, weight);
    state.turn.log("info", "Weight set", { role, weight });
    isInUse ||= state.allocator.role(role).frameworks.length > 0;
    if (mustYield(state, state.operatorLane)) yield;
  }
  // Outstanding offers were shared out by the old weights.
  if (isInUse) withdrawOffers(state, state.offers.values(), "rescind");
  return DONE;
}

/** As in Mesos, `--weights` only fills a registry that has no weight at all. */
export function seedWeights(state: State): void {
  const flagged = [...(state.config.weights ?? [])];
  if (state.weights.size === 0) for (const [role, weight] of flagged) setWeight(state, role, weight);
  else if (flagged.some(([role, weight]) => state.weights.get(role)?.weight !== weight)) {
    state.turn.log(
      "warn",
      "Ignored --weights, because the registry has weights. Change them through /weights",
    );
  }
}
