import fc from "fast-check";
import { expect, it } from "vitest";
import { DeadlineHeap } from "./deadline-heap.js";

it("gives up what is left in order, after any removals", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(50), fc.boolean()), { size: "medium" }), (plan) => {
      const items = plan.map(([untilMs, cancelled]) => ({ untilMs, cancelled, heapIndex: -1 }));
      const heap = new DeadlineHeap<(typeof items)[number]>();
      for (const item of items) heap.add(item);
      for (const item of items) if (item.cancelled) heap.remove(item);

      const drained: number[] = [];
      for (let item = heap.earliest; item; item = heap.earliest) {
        drained.push(item.untilMs);
        heap.remove(item);
      }
      const kept = items.filter(({ cancelled }) => !cancelled).map(({ untilMs }) => untilMs);
      expect(drained).toEqual(kept.sort((a, b) => a - b));
    }),
  );
});
