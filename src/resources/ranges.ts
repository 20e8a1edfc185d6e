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

export function subtractRanges(from: Ranges, taken: Ranges): Ranges {
  const left: Range[] = [];
  let next = 0;
  for (const range of from) {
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
}

export function rangesContain(outer: Ranges, inner: Ranges): boolean {
  let next = 0;
  return inner.every(({ begin, end }) => {
    let candidate = outer[next];
    while (candidate && candidate.end < begin) candidate = outer[++next];
    return candidate !== undefined && candidate.begin <= begin && end <= candidate.end;
  });
}

export function countInRanges(ranges: Ranges): number {
  return ranges.reduce((count, { begin, end }) => count + (end - begin + 1), 0);
}
