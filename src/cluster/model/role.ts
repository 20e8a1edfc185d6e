/** What an operator has set for a role. */

import type { QuotaConfig } from "../../wire/generated/quota.js";
import type { Quota } from "../allocator/types.js";
import type { RoleQuota, RoleWeight } from "./records.js";
import type { State } from "./state.js";
import { erase, store, writable } from "./writable.js";

export function setQuota(state: State, role: string, quota: Quota): void {
  const { quotas } = writable(state);
  const before = quotas.get(role);
  state.allocator.setQuota(role, quota);
  if (!quota.guarantees.isEmpty || !quota.limits.isEmpty) {
    quotas.set(role, store<RoleQuota>(state, { kind: "quota", role, ...quota }));
  } else if (before) {
    quotas.delete(role);
    erase(state, before);
  }
}

export function setWeight(state: State, role: string, weight: number): void {
  writable(state).weights.set(role, store<RoleWeight>(state, { kind: "weight", role, weight }));
  state.allocator.setWeight(role, weight);
}

export function quotaConfigOf({ role, guarantees, limits }: RoleQuota): QuotaConfig {
  return { role, guarantees: guarantees.toMap(), limits: limits.toMap() };
}
