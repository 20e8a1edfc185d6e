import { Resources } from "../../../resources/resources.js";

/** Adding many at once is much cheaper than one by one, and this many still fit in a slice. */
const BATCH_SIZE = 512;

/** Adds up resources. Tasks that ask for the same share one object, which is counted rather than added each time. */
export class Sum {
  private readonly counts = new Map<Resources, number>();

  add(resources: Resources): void {
    if (this.counts.size >= BATCH_SIZE) {
      const total = this.total();
      this.counts.clear();
      this.counts.set(total, 1);
    }
    this.counts.set(resources, (this.counts.get(resources) ?? 0) + 1);
  }

  total(): Resources {
    const parts: Resources[] = [];
    for (const [resources, count] of this.counts) parts.push(times(resources, count));
    return Resources.sum(parts);
  }
}

function times(resources: Resources, count: number): Resources {
  if (count === 1) return resources;
  const half = times(resources, count >>> 1);
  const even = half.plus(half);
  return count % 2 === 0 ? even : even.plus(resources);
}
