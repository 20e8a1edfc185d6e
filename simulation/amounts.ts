import type { Resources } from "../src/resources/resources.js";
import type { Resource } from "../src/wire/generated/mesos.js";

const NAMES = ["cpus", "mem", "disk"] as const;

export function portsOf(resource: Resource | undefined): number[] {
  return (resource?.ranges?.range ?? []).flatMap(({ begin, end }) =>
    Array.from({ length: Number(end) - Number(begin) + 1 }, (_, index) => Number(begin) + index),
  );
}

/** Hardware in whole thousandths, whoever it is reserved for. It shares no arithmetic with the master. */
export class Amounts {
  cpus = 0;
  mem = 0;
  disk = 0;
  /** Of one piece of work. Sums leave them out. */
  ports: readonly number[] = [];

  static ofWire(resources: readonly Resource[] = []): Amounts {
    const amounts = new Amounts();
    for (const { name, scalar } of resources) amounts.addTo(name, Math.round((scalar?.value ?? 0) * 1000));
    amounts.ports = resources.flatMap(portsOf);
    return amounts;
  }

  add({ cpus, mem, disk }: Amounts): this {
    this.cpus += cpus;
    this.mem += mem;
    this.disk += disk;
    return this;
  }

  addResources(resources: Resources): this {
    resources.forEachQuantity(({ name }, thousandths) => this.addTo(name, thousandths));
    return this;
  }

  exceeds({ cpus, mem, disk }: Amounts): boolean {
    return this.cpus > cpus || this.mem > mem || this.disk > disk;
  }

  equals(other: Amounts): boolean {
    return !this.exceeds(other) && !other.exceeds(this);
  }

  toString(): string {
    return NAMES.map((name) => `${name}:${this[name] / 1000}`).join(";");
  }

  private addTo(name: string, thousandths: number): void {
    if (name === "cpus") this.cpus += thousandths;
    else if (name === "mem") this.mem += thousandths;
    else if (name === "disk") this.disk += thousandths;
  }
}
