import type { Allocation } from "../../../cluster/allocator/allocator.js";
import { Resources } from "../../../resources/resources.js";
import type { Resource } from "../../../wire/generated/mesos.js";
import type { Pacer } from "../output/pacer.js";
import type { Holdings } from "./holdings.js";

/** Adding many at once is much cheaper than one by one, and this many still fit in a slice. */
const BATCH_SIZE = 512;

/** Allocations, added up for each role. */
export class Usage {
  private constructor(
    private readonly byRole: ReadonlyMap<string, Resources>,
    private readonly isListed: Holdings["isListed"],
  ) {}

  static async of(
    pacer: Pacer,
    allocations: Iterable<Allocation>,
    isListed?: Holdings["isListed"],
  ): Promise<Usage> {
    const batches = new Map<string, Resources[]>();
    await pacer.each(allocations, ({ role, resources }) => {
      const batch = batches.get(role) ?? [];
      batch.push(resources);
      batches.set(role, batch.length < BATCH_SIZE ? batch : [Resources.sum(batch)]);
    });
    return new Usage(new Map(Array.from(batches, ([role, batch]) => [role, Resources.sum(batch)])), isListed);
  }

  get total(): Resources {
    return Resources.sum(this.byRole.values());
  }

  toWire(): Resource[] {
    const all = [...this.byRole].flatMap(([role, resources]) => resources.toWire("endpoint", role));
    return this.isListed ? all.filter(this.isListed) : all;
  }
}

export interface Usages {
  readonly used: Usage;
  readonly offered: Usage;
}

export async function usagesOf(pacer: Pacer, { claimed, offered, isListed }: Holdings): Promise<Usages> {
  return {
    used: await Usage.of(pacer, claimed, isListed),
    offered: await Usage.of(pacer, offered, isListed),
  };
}
