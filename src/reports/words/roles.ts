/** Roles' quota and reservations, in words. */

import { formatAmount, formatList, formatShare, inUsualOrder, shortened } from "../format.js";
import type { ReservationRow, RoleRow } from "../shapes.js";

/** Its use of each resource that it has a quota of, and the bounds. */
export function describeQuota({ guarantee, limit, consumed }: RoleRow["quota"]) {
  return inUsualOrder({ ...guarantee, ...limit }).map(([name]) => {
    const [least, most, used = 0] = [guarantee, limit, consumed].map((amounts) =>
      Object.hasOwn(amounts, name) ? amounts[name] : undefined,
    );
    const bounds = [
      least !== undefined && `guarantee ${formatAmount(name, least)}`,
      most !== undefined && `limit ${formatAmount(name, most)}`,
    ];
    return {
      use: `${name} ${formatShare(name, used, most ?? used)[0]}`,
      bounds: `(${bounds.filter(Boolean).join(", ")})`,
      isAtLimit: most !== undefined && used >= most,
    };
  });
}

export function usersOf({ in_use, used_by }: ReservationRow): string {
  return in_use
    ? formatList(used_by.map(({ name }) => shortened(name))) || "a framework that you may not see"
    : "nothing";
}
