import fc from "fast-check";
import { expect, it } from "vitest";
import { FreezableList } from "./freezable-list.js";

interface Item {
  index: number;
  readonly serial: number;
}

const serialsOf = (items: Iterable<Item>) => Array.from(items, ({ serial }) => serial);

it("shows every frozen view as the list was, whatever is added, replaced or removed afterwards", () => {
  const step = fc.tuple(fc.constantFrom("set", "set", "remove", "freeze"), fc.nat(5));
  const property = fc.property(fc.array(step, { maxLength: 200, size: "max" }), (steps) => {
    const list = new FreezableList<Item>((item, index) => {
      item.index = index;
    });
    const model = new Map<number, Item>();
    const views = [];
    for (const [serial, [action, key]] of steps.entries()) {
      const known = model.get(key);
      if (action === "freeze") views.push({ frozen: list.freeze(), expected: serialsOf(model.values()) });
      else if (action === "set") {
        const item = { index: known?.index ?? 0, serial };
        if (known) list.replace(known.index, item);
        else item.index = list.add(item);
        model.set(key, item);
      } else if (known) {
        model.delete(key);
        list.remove(known.index);
        for (const { index } of model.values()) expect(index).toBeLessThan(2 * model.size);
      }
    }
    for (const { frozen, expected } of views) expect(serialsOf(frozen)).toEqual(expected);
  });
  fc.assert(property);
});
