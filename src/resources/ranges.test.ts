import fc from "fast-check";
import { expect, it } from "vitest";
import { addRanges, rangesContain, rangesOverlap, subtractRanges } from "./ranges.js";

const NUMBERS = Array.from({ length: 40 }, (_, index) => index);

/** The one right spelling of these numbers. */
function rangesOf(has) {
  const begins = NUMBERS.filter((number) => has(number) && !has(number - 1));
  const ends = NUMBERS.filter((number) => has(number) && !has(number + 1));
  return begins.map((begin, index) => ({ begin, end: ends[index] }));
}

const anySet = fc.subarray(NUMBERS).map((numbers) => (number) => numbers.includes(number));

it("agrees with sets of numbers, and never leaves two ranges that touch", () => {
  fc.assert(
    fc.property(anySet, anySet, (inA, inB) => {
      const [a, b] = [rangesOf(inA), rangesOf(inB)];
      expect(addRanges(a, b)).toEqual(rangesOf((number) => inA(number) || inB(number)));
      expect(subtractRanges(a, b)).toEqual(rangesOf((number) => inA(number) && !inB(number)));
      expect(rangesContain(a, b)).toBe(NUMBERS.filter(inB).every(inA));
      expect(rangesOverlap(a, b)).toBe(NUMBERS.filter(inB).some(inA));
    }),
    { seed: 1, numRuns: 3000 },
  );
});
