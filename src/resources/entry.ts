import type { Resource } from "../wire/generated/mesos.js";
import { amended } from "./amended.js";
import { type Kind, kindOf } from "./kind.js";
import {
  addRanges,
  countInRanges,
  normalizeRanges,
  type Ranges,
  rangesContain,
  rangesOverlap,
  subtractRanges,
} from "./ranges.js";
import { fromThousandths, THOUSANDTHS_PER_UNIT, toThousandths } from "./scalars.js";

/** Thousandths of a scalar, copies of something indivisible, ranges, or the items of a set. */
type Amount = number | Ranges | ReadonlySet<string>;

/** Some amount, never none, of one kind. The functions that take two entries expect the same kind. */
export interface Entry {
  readonly kind: Kind;
  readonly amount: Amount;
}

const isRanges = (amount: Amount): amount is Ranges => Array.isArray(amount);

// A key includes the value type, so an entry's partner always holds the same sort of amount.
const numberIn = (entry: Entry) => entry.amount as number;
const rangesIn = (entry: Entry) => entry.amount as Ranges;
const itemsIn = (entry: Entry) => entry.amount as ReadonlySet<string>;

function unlessEmpty(kind: Kind, amount: Amount): Entry | undefined {
  return (typeof amount === "number" ? amount : partsIn(amount)) > 0 ? { kind, amount } : undefined;
}

export function partsIn(amount: Amount): number {
  return typeof amount === "number" ? 1 : isRanges(amount) ? amount.length : amount.size;
}

export function firstParts({ kind, amount }: Entry, count: number): Entry {
  return { kind, amount: isRanges(amount) ? amount.slice(0, count) : amount };
}

/** The entry for a valid resource, unless it is empty. */
export function entryOf(resource: Resource): Entry | undefined {
  const kind = kindOf(resource);
  if (resource.scalar) {
    const thousandths = toThousandths(resource.scalar.value);
    return unlessEmpty(kind, kind.indivisible ? Math.sign(thousandths) : thousandths);
  }
  if (resource.set) return unlessEmpty(kind, new Set(resource.set.item));
  const ranges = (resource.ranges?.range ?? []).map((r) => ({ begin: Number(r.begin), end: Number(r.end) }));
  return unlessEmpty(kind, normalizeRanges(ranges));
}

/** The entry in the post-refinement format; one copy, if it is indivisible. */
export function resourceOf({ kind, amount }: Entry): Resource {
  if (kind.indivisible) return kind.template;
  if (typeof amount === "number")
    return amended(kind.template, { scalar: { value: fromThousandths(amount) } });
  if (isRanges(amount)) return amended(kind.template, { ranges: { range: amount } });
  return amended(kind.template, { set: { item: [...amount] } });
}

/** How many separate things the entry stands for. The copies of a shared volume are all the same one. */
export function instancesOf(entry: Entry): number {
  return entry.kind.indivisible && !entry.kind.shared ? numberIn(entry) : 1;
}

/** The entry's size in thousandths. Each number in a range, and each item in a set, counts as one. */
export function thousandthsOf(entry: Entry): number {
  const { kind, amount } = entry;
  if (kind.indivisible) return toThousandths(kind.template.scalar?.value ?? 0) * instancesOf(entry);
  if (typeof amount === "number") return amount;
  return (isRanges(amount) ? countInRanges(amount) : amount.size) * THOUSANDTHS_PER_UNIT;
}

export function addEntries(a: Entry, b: Entry): Entry {
  const { kind, amount } = a;
  if (typeof amount === "number") return { kind, amount: amount + numberIn(b) };
  if (isRanges(amount)) return { kind, amount: addRanges(amount, rangesIn(b)) };
  return { kind, amount: new Set([...amount, ...itemsIn(b)]) };
}

export function subtractEntries(a: Entry, b: Entry): Entry | undefined {
  const { kind, amount } = a;
  if (typeof amount === "number") return unlessEmpty(kind, amount - numberIn(b));
  if (isRanges(amount)) return unlessEmpty(kind, subtractRanges(amount, rangesIn(b)));
  return unlessEmpty(kind, new Set([...amount].filter((item) => !itemsIn(b).has(item))));
}

/** Whether they have a port or an item in common. Scalars only add up. */
export function entriesOverlap({ amount }: Entry, other: Entry): boolean {
  if (typeof amount === "number") return false;
  if (isRanges(amount)) return rangesOverlap(amount, rangesIn(other));
  return [...itemsIn(other)].some((item) => amount.has(item));
}

export function entryContains({ amount }: Entry, part: Entry): boolean {
  if (typeof amount === "number") return amount >= numberIn(part);
  if (isRanges(amount)) return rangesContain(amount, rangesIn(part));
  return [...itemsIn(part)].every((item) => amount.has(item));
}
