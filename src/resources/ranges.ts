import { firstIndexWhere } from "../collections/iterables.js";

/** Both ends are included. */
export interface Range {
  readonly begin: number;
  readonly end: number;
}

/** Ascending, and no two ranges overlap or touch, so that equal sets of numbers look the same. */
export type Ranges = readonly Range[];

export function normalizeRanges(ranges: readonly Range[]): Ranges {
  const merged: Range[] = [];
  for (const range of ranges.toSorted((a, b) => a.begin - b.begin)) {
    const last = merged.at(-1);
    if (!last || range.begin > last.end + 1) merged.push(range);
    else if (range.end > last.end) merged[merged.length - 1] = { begin: last.begin, end: range.end };
  }
  return merged;
}

/** A few ranges are often added to thousands, or taken from them, so only the part that they reach is looked at. */
export function addRanges(a: Ranges, b: Ranges): Ranges {
  const [many, few] = a.length >= b.length ? [a, b] : [b, a];
  return withPartReached(many, few, (part) => normalizeRanges(part.concat(few)));
}

export function subtractRanges(from: Ranges, taken: Ranges): Ranges {
  return withPartReached(from, taken, (part) => {
    const left: Range[] = [];
    let next = firstReaching(taken, part[0]?.begin ?? 0);
    for (const range of part) {
      let begin = range.begin;
      for (let hole = taken[next]; hole && hole.begin <= range.end; hole = taken[++next]) {
        if (hole.begin > begin) left.push({ begin, end: hole.begin - 1 });
        begin = Math.max(begin, hole.end + 1);
        // This hole may reach into the next range as well.
        if (hole.end > range.end) break;
      }
      if (begin <= range.end) left.push(begin === range.begin ? range : { begin, end: range.end });
    }
    return left;
  });
}

export function rangesContain(outer: Ranges, inner: Ranges): boolean {
  return inner.every(({ begin, end }) => {
    const candidate = outer[firstReaching(outer, begin)];
    return candidate !== undefined && candidate.begin <= begin && end <= candidate.end;
  });
}

/** Replaces those of `ranges` that may overlap or touch any of `others`. */
function withPartReached(ranges: Ranges, others: Ranges, replace: (part: Ranges) => Ranges): Ranges {
  const start = firstReaching(ranges, (others[0]?.begin ?? 0) - 1);
  const end = firstReaching(ranges, (others.at(-1)?.end ?? 0) + 1) + 1;
  return ranges.slice(0, start).concat(replace(ranges.slice(start, end)), ranges.slice(end));
}

function firstReaching(ranges: Ranges, value: number): number {
  return firstIndexWhere(ranges, ({ end }) => end >= value);
}

export function countInRanges(ranges: Ranges): number {
  return ranges.reduce((count, { begin, end }) => count + (end - begin + 1), 0);
}
