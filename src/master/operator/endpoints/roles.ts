import type { RoleView } from "../../../cluster/index.js";
import type { Quantities } from "../../../resources/quantities.js";
import type { QuotaConfig, QuotaStatus } from "../../../wire/generated/quota.js";
import { HttpError } from "../../http/exchange.js";
import { LazyList, lazily, Pieces } from "../output/pieces.js";
import { quotaStatus } from "../view/roles.js";

export function rolesJson(roles: readonly RoleView[]) {
  return new Pieces({ roles: lazily(roles, roleJson) });
}

function roleJson(role: RoleView) {
  const { name, weight, quota, consumedQuota, allocated, offered, reserved, frameworks } = role;
  return {
    name,
    weight,
    quota: {
      role: name,
      guarantee: amountsJson(quota.guarantees),
      limit: amountsJson(quota.limits),
      consumed: amountsJson(consumedQuota),
    },
    resources: amountsJson(allocated.plus(offered)),
    allocated: amountsJson(allocated),
    offered: amountsJson(offered),
    reserved: amountsJson(reserved),
    frameworks,
  };
}

function amountsJson(quantities: Quantities): Record<string, number> {
  return Object.fromEntries(Array.from(quantities.toMap(), ([name, { value }]) => [name, value]));
}

/** The role in `/quota/ROLE`, which may itself have slashes. */
export function roleInPath(url: string): string {
  const [, role] = /\/quota\/+(.+?)\/*$/.exec(new URL(url).pathname) ?? [];
  if (role === undefined) throw new HttpError(400, "The path has no role. Use DELETE /quota/ROLE.");
  try {
    return decodeURIComponent(role);
  } catch {
    throw new HttpError(400, "The role in the path is not valid percent-encoding. Write '%' as %25.");
  }
}

export function quotasInPieces(quotas: readonly QuotaConfig[]): QuotaStatus | Pieces<QuotaStatus> {
  const { infos = [], configs = [] } = quotaStatus(quotas);
  return quotas.length === 0
    ? {}
    : new Pieces<QuotaStatus>({ infos: new LazyList(infos), configs: new LazyList(configs) });
}
