import { isReserved } from "../../resources/format.js";
import { Quantities } from "../../resources/quantities.js";
import { MAX_SCALAR } from "../../resources/scalars.js";
import { validateResources } from "../../resources/validate.js";
import type { Resource, Value_Scalar } from "../../wire/generated/mesos.js";
import type { QuotaConfig, QuotaRequest } from "../../wire/generated/quota.js";
import { validateQuota } from "../allocator/quotas.js";
import type { Quota } from "../allocator/types.js";
import type { ClusterConfig } from "../config.js";
import { firstProblem, type Problem } from "./problem.js";
import { checkRole } from "./role.js";
import { MAX_SIZE, validateSize } from "./size.js";

/** Mesos takes up to an exbibyte of memory or disk, which is a little more than it takes of anything else. */
const MAX_MEGABYTES = 2 ** 40;

/** A guarantee of 0 is no guarantee, but a limit of 0 allows nothing. */
export function quotaOf({ guarantees, limits }: QuotaConfig): Quota {
  const guaranteed = [...Quantities.fromMap(guarantees).entries()].filter(([, amount]) => amount > 0);
  return { guarantees: Quantities.of(guaranteed), limits: Quantities.fromMap(limits) };
}

/** What is wrong with a quota, whatever the cluster holds. */
export function validateQuotaConfig(config: ClusterConfig, requested: QuotaConfig): Problem {
  const { role, guarantees, limits } = requested;
  return (
    validateSize("A quota", requested, MAX_SIZE.settings) ??
    checkRole(config, role) ??
    validateAmounts("guarantees", role, guarantees) ??
    validateAmounts("limits", role, limits) ??
    validateQuota(role, quotaOf(requested))
  );
}

/** An older request, whose guarantee is also its limit, in today's form; or what is wrong with it. */
export function configOfRequest({ role = "", guarantee = [] }: QuotaRequest): QuotaConfig | string {
  const problem = validateResources(guarantee) ?? firstProblem(guarantee, validatePlain);
  if (problem !== undefined) return `'guarantee' is invalid: ${problem}`;
  const amounts = new Map(guarantee.map(({ name, scalar }) => [name, { value: scalar?.value ?? 0 }]));
  if (amounts.size === 0) return "'guarantee' is empty. List at least one resource";
  if (amounts.size < guarantee.length) return "'guarantee' names a resource twice. Name each once";
  return { role, guarantees: amounts, limits: amounts };
}

function validatePlain(resource: Resource): Problem {
  const { name, type, disk, revocable } = resource;
  if (type === "SCALAR" && !isReserved(resource) && !disk && !revocable) return undefined;
  return `'${name}' must be a SCALAR with no reservation, 'disk' or 'revocable'`;
}

function validateAmounts(
  field: string,
  role: string,
  amounts: ReadonlyMap<string, Value_Scalar> | undefined,
): Problem {
  return firstProblem(amounts ?? [], ([name, { value }]) => {
    const most = name === "mem" || name === "disk" ? MAX_MEGABYTES : MAX_SCALAR;
    if (value >= 0 && value <= most) return undefined;
    return `'${name}' in the '${field}' of '${role}' must be a number from 0 to ${most}, not ${value}`;
  });
}
