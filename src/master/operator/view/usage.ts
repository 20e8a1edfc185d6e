import type { Allocation, Holdings } from "../../../cluster/index.js";
import { Resources } from "../../../resources/resources.js";
import type { Resource } from "../../../wire/generated/mesos.js";
import type { Pacer } from "../output/pacer.js";
import { Sum } from "./sum.js";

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
    const sums = new Map<string, Sum>();
    await pacer.each(allocations, ({ role, resources }) => {
      let sum = sums.get(role);
      if (!sum) {
        sum = new Sum();
        sums.set(role, sum);
      }
      sum.add(resources);
    });
    const byRole = new Map<string, Resources>();
    await pacer.each(sums, ([role, sum]) => {
      byRole.set(role, sum.total());
    });
    return new Usage(byRole, isListed);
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
