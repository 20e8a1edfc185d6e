import { firstIndexWhere } from "../collections/iterables.js";

/** Both ends are included. */
export interface Range {
  readonly begin: number;
  readonly end: number;
}

/** Ascending, and no two ranges overlap or touch, so that equal sets of numbers look the same. */
export type Ranges = readonly Range[];

export function normalizeRanges(ranges: readonly Range[]): Ranges {
  if (ranges.length < 2) return ranges;
  const merged: Range[] = [];
  for (const range of ranges.toSorted((a, b) => a.begin - b.begin)) append(merged, range);
  return merged;
}

/** A few ranges are often added to thousands, or taken from them, so only the part that they reach is looked at. */
export function addRanges(a: Ranges, b: Ranges): Ranges {
  if (a.length < b.length) return addRanges(b, a);
  let next = firstReaching(a, b[0]?.begin ?? 0);
  const sum = a.slice(0, next);
  for (const added of b) {
    for (let own = a[next]; own && own.begin < added.begin; own = a[++next]) append(sum, own);
    append(sum, added);
  }
  for (let own = a[next]; own && touches(sum.at(-1), own); own = a[++next]) append(sum, own);
  // A list that was pushed to has room to spare, and a copy has none.
  return sum.concat(a.slice(next));
}

export function subtractRanges(from: Ranges, taken: Ranges): Ranges {
  let at = firstReaching(from, taken[0]?.begin ?? 0);
  let next = firstReaching(taken, from[at]?.begin ?? 0);
  const left = from.slice(0, at);
  for (let range = from[at]; range && next < taken.length; range = from[++at]) {
    let begin = range.begin;
    for (let hole = taken[next]; hole && hole.begin <= range.end; hole = taken[++next]) {
      if (hole.begin > begin) left.push({ begin, end: hole.begin - 1 });
      begin = Math.max(begin, hole.end + 1);
      // This hole may reach into the next range as well.
      if (hole.end > range.end) break;
    }
    if (begin <= range.end) left.push(begin === range.begin ? range : { begin, end: range.end });
  }
  // As in `addRanges`, it is copied even if nothing follows.
  return left.concat(from.slice(at));
}

export function rangesContain(outer: Ranges, inner: Ranges): boolean {
  for (const { begin, end } of inner) {
    const candidate = outer[firstReaching(outer, begin)];
    if (!candidate || candidate.begin > begin || candidate.end < end) return false;
  }
  return true;
}

export function rangesOverlap(many: Ranges, few: Ranges): boolean {
  return few.some(({ begin, end }) => (many[firstReaching(many, begin)]?.begin ?? Infinity) <= end);
}

/** `range` begins no earlier than any of `ranges`. */
function append(ranges: Range[], range: Range): void {
  const last = ranges.at(-1);
  if (!last || !touches(last, range)) ranges.push(range);
  else if (range.end > last.end) ranges[ranges.length - 1] = { begin: last.begin, end: range.end };
}

function touches(earlier: Range | undefined, later: Range): boolean {
  return earlier !== undefined && later.begin <= earlier.end + 1;
}

function firstReaching(ranges: Ranges, value: number): number {
  return firstIndexWhere(ranges, ({ end }) => end >= value);
}

export function countInRanges(ranges: Ranges): number {
  return ranges.reduce((count, { begin, end }) => count + (end - begin + 1), 0);
}
