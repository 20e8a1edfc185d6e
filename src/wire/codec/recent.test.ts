import fc from "fast-check";
import { expect, it } from "vitest";
import { fuzzRuns } from "../testing/arbitraries.js";
import { Recent } from "./recent.js";

it("finds only what was kept for the very same bytes, however the slots collide", () => {
  const run = fc.tuple(fc.nat(5), fc.array(fc.nat(1), { maxLength: 14, size: "max" }));
  let hits = 0;
  const property = fc.property(fc.array(run, { maxLength: 200, size: "max" }), (runs) => {
    const recent = new Recent(1, 12);
    for (const [start, bytes] of runs) {
      const view = new DataView(Uint8Array.from([...Array(start).fill(7), ...bytes]).buffer);
      const slot = recent.slotOf(view, start, view.byteLength);
      expect(slot < 0).toBe(bytes.length < 4 || bytes.length > 12);
      if (slot < 0) continue;
      const found = recent.find(slot, view, start, view.byteLength);
      if (found !== undefined) hits++;
      expect(found ?? bytes.join()).toBe(bytes.join());
      recent.keep(slot, view, start, view.byteLength, bytes.join());
      expect(recent.find(slot, view, start, view.byteLength)).toBe(bytes.join());
    }
  });
  fc.assert(property, fuzzRuns(100));
  expect(hits).toBeGreaterThan(0);
});
