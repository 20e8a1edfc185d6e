import type { Attribute } from "../wire/generated/mesos.js";
import { Resources } from "./resources.js";
import { fromThousandths } from "./scalars.js";
import { formatRanges, formatSet } from "./text.js";

/** Values by name, as `/state` shows them: numbers, or text such as "[31000-32000]". */
export type Summary = Record<string, number | string>;

const ALWAYS_LISTED = ["disk", "mem", "gpus", "cpus"];

const labelOf = (name: string, revocable: boolean): string => (revocable ? `${name}_revocable` : name);

/** Totals by name, whatever their reservation. Revocable resources are listed apart, as "cpus_revocable". */
export function summarizeResources(resources: Resources): Summary {
  const thousandths = new Map(ALWAYS_LISTED.map((name) => [name, 0]));
  resources.scalars().forEachQuantity((kind, amount) => {
    const name = labelOf(kind.name, kind.revocable);
    thousandths.set(name, (thousandths.get(name) ?? 0) + amount);
  });
  const summary = new Map<string, number | string>();
  for (const [name, amount] of thousandths) summary.set(name, fromThousandths(amount));

  const others = resources.nonScalars().toWire("post-refinement");
  const merged = Resources.fromWire(
    others.map(({ name, type, ranges, set, revocable }) => ({
      name: labelOf(name, !!revocable),
      type,
      ranges,
      set,
    })),
  );
  for (const total of merged.toWire("post-refinement")) summary.set(total.name, summarizeValue(total));
  return Object.fromEntries(summary);
}

export function summarizeAttributes(attributes: readonly Attribute[] | undefined): Summary {
  return Object.fromEntries(
    (attributes ?? []).map((attribute) => [attribute.name, summarizeValue(attribute)]),
  );
}

function summarizeValue({ type, scalar, ranges, set, text }: Attribute): number | string {
  switch (type) {
    case "SCALAR":
      return scalar?.value ?? 0;
    case "RANGES":
      return formatRanges(ranges);
    case "SET":
      return formatSet(set);
    case "TEXT":
      return text?.value ?? "";
  }
}
