import { Resources } from "../../resources/resources.js";

const NO_REPEATS: readonly Resources[] = [];

/**
 * A running sum of resources that stays exact when the same port is added twice, as happens when an agent
 * reports tasks that overlap. In a plain sum, the first release would free the port under the other task.
 */
export class Ledger {
  /** Everything held, with each port once. */
  sum = Resources.EMPTY;
  /** The ranges and sets that are held a second time, then those held a third time, and so on. */
  repeats = NO_REPEATS;

  add(resources: Resources): void {
    const before = this.sum;
    this.sum = before.plus(resources);
    if (!before.overlaps(resources)) return;

    let overlap = resources.nonScalars().intersect(before);
    const layers = [...this.repeats, Resources.EMPTY].map((layer) => {
      const grown = layer.plus(overlap);
      overlap = overlap.intersect(layer);
      return grown;
    });
    this.repeats = layers.filter((layer) => !layer.isEmpty);
  }

  remove(resources: Resources): void {
    let left = resources;
    if (this.repeats.length > 0) {
      const layers = this.repeats.toReversed().map((layer) => {
        const shrunk = layer.minus(left);
        left = left.minus(layer);
        return shrunk;
      });
      this.repeats = layers.filter((layer) => !layer.isEmpty).reverse();
    }
    this.sum = this.sum.minus(left);
  }
}
