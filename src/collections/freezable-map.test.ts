import fc from "fast-check";
import { expect, it } from "vitest";
import { FreezableMap } from "./freezable-map.js";

it("shows what was frozen as it was, whatever is set or deleted afterwards", () => {
  const step = fc.tuple(fc.constantFrom("set", "set", "delete", "freeze"), fc.nat(5));
  const property = fc.property(fc.array(step, { maxLength: 200, size: "max" }), (steps) => {
    const [map, model] = [new FreezableMap(), new Map()];
    const views = [];
    for (const [serial, [action, key]] of steps.entries()) {
      if (action === "freeze") views.push({ frozen: map.freeze(), expected: [...model.values()] });
      else map.set(key, action === "set" ? { serial } : undefined);
      if (action === "set") model.set(key, { serial });
      if (action === "delete") model.delete(key);
      expect(map.get(key)).toEqual(model.get(key));
    }
    for (const { frozen, expected } of views) expect([...frozen]).toEqual(expected);
  });
  fc.assert(property);
});
