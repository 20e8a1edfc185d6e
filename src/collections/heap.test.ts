import fc from "fast-check";
import { expect, it } from "vitest";
import { Heap } from "./heap.js";

it("gives up what is left in order, after any removals", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(50), fc.boolean()), { size: "medium" }), (plan) => {
      const items = plan.map(([untilMs, cancelled]) => ({ untilMs, cancelled, heapIndex: -1 }));
      const heap = new Heap<(typeof items)[number]>((a, b) => a.untilMs < b.untilMs);
      for (const item of items) heap.add(item);
      for (const item of items) if (item.cancelled) heap.remove(item);

      const drained: number[] = [];
      for (let item = heap.first; item; item = heap.first) {
        drained.push(item.untilMs);
        heap.remove(item);
      }
      const kept = items.filter(({ cancelled }) => !cancelled).map(({ untilMs }) => untilMs);
      expect(drained).toEqual(kept.sort((a, b) => a - b));
    }),
  );
});
