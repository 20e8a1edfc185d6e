/** The metrics of agents' resources. They are added up after the snapshot, a slice at a time. */

import {
  type Books,
  type Family,
  gauge,
  MESOS_RESOURCES,
  resourceSample,
  type Sample,
} from "../../cluster/index.js";
import { Tally } from "../../collections/tally.js";
import type { Resources } from "../../resources/resources.js";
import type { Pacer } from "../operator/output/pacer.js";

/** Thousandths by resource name. */
class Sum {
  readonly firm = new Tally();
  readonly revocable = new Tally();

  add(resources: Resources): void {
    resources.forEachQuantity(({ name, revocable }, amount) =>
      (revocable ? this.revocable : this.firm).add(name, amount),
    );
  }

  of(name: string): number {
    return this.firm.of(name) + this.revocable.of(name);
  }
}

export async function resourceFamilies(books: readonly Books[], pacer: Pacer): Promise<Family[]> {
  const [total, used, offered] = [new Sum(), new Sum(), new Sum()];
  await pacer.each(books, (each) => {
    total.add(each.total);
    used.add(each.claimed);
    offered.add(each.offered);
  });
  const eachResource = (make: (name: string) => Sample[]) => MESOS_RESOURCES.flatMap(make);
  const byKind = (sum: Sum, suffix: string) =>
    eachResource((name) => [
      resourceSample(`master/${name}_${suffix}`, name, sum.firm.of(name), { revocable: "false" }),
      resourceSample(`master/${name}_revocable_${suffix}`, name, sum.revocable.of(name), {
        revocable: "true",
      }),
    ]);
  const derived = eachResource((name) => [
    { key: `master/${name}_percent`, value: ratio(used.firm, total.firm, name) },
    { key: `master/${name}_revocable_percent`, value: ratio(used.revocable, total.revocable, name) },
    { key: `allocator/mesos/resources/${name}/total`, value: total.of(name) / 1000 },
    {
      key: `allocator/mesos/resources/${name}/offered_or_allocated`,
      value: (used.of(name) + offered.of(name)) / 1000,
    },
  ]);
  return [
    gauge("resources_capacity", "What registered agents have.", byKind(total, "total")),
    gauge("resources_used", "What is claimed on registered agents.", [...byKind(used, "used"), ...derived]),
    gauge("resources_offered", "What is in outstanding offers.", byKind(offered, "offered")),
  ];
}

function ratio(part: Tally, whole: Tally, name: string): number {
  return whole.of(name) === 0 ? 0 : part.of(name) / whole.of(name);
}
