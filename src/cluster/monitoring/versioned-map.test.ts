import fc from "fast-check";
import { expect, it } from "vitest";
import { VersionedMap } from "./versioned-map.js";

it("shows every frozen view as the map was, whatever is set or deleted afterwards", () => {
  const step = fc.tuple(fc.constantFrom("set", "set", "delete", "freeze"), fc.nat(5));
  const property = fc.property(fc.array(step, { maxLength: 200, size: "max" }), (steps) => {
    const map = new VersionedMap<number, object>();
    const model = new Map<number, object>();
    const views = [];
    for (const [serial, [action, key]] of steps.entries()) {
      if (action === "freeze") views.push({ frozen: map.freeze(), expected: [...model.values()] });
      else if (action === "set") map.set(key, model.set(key, { serial }).get(key));
      else {
        model.delete(key);
        map.set(key, undefined);
      }
      expect(map.get(key)).toBe(model.get(key));
    }
    for (const { frozen, expected } of views) expect([...frozen]).toEqual(expected);
  });
  fc.assert(property);
});
