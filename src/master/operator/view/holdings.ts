import type { Allocation } from "../../../cluster/allocator/allocator.js";
import type { Shown } from "../../../cluster/monitoring/display.js";
import type { Resource } from "../../../wire/generated/mesos.js";

/** Not yet added up, since that costs too much for a snapshot. */
export interface Holdings {
  readonly claimed: Iterable<Allocation>;
  readonly offered: Iterable<Allocation>;
  /** Which of them may be listed with their roles, if not all. Sums count the others too. */
  readonly isListed?: (resource: Resource) => boolean;
}

export function claimsIn(work: Iterable<Shown>, ofOperations: readonly Allocation[]): Iterable<Allocation> {
  return {
    *[Symbol.iterator]() {
      for (const shown of work) if (shown.work.claimed) yield shown.work.allocation;
      yield* ofOperations;
    },
  };
}
