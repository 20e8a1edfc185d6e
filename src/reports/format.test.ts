import { expect, test } from "vitest";
import { formatAmounts, formatDuration, formatList } from "./format.js";

test.each([
  [-5, "0s"],
  [0.9, "0s"],
  [59, "59s"],
  [60, "1m"],
  [3725, "1h 2m"],
  [3605, "1h"],
  [14 * 86_400 - 1, "13d 23h"],
])("%d seconds read as %s", (seconds, text) => {
  expect(formatDuration(seconds)).toBe(text);
});

test("amounts come in the usual order, and sizes in their own unit", () => {
  expect(formatAmounts({ zebras: 2, disk: 3 * 1024 ** 2, apes: 1200, mem: 1536, cpus: 0.001 })).toBe(
    "cpus 0.001, mem 1.5 GB, disk 3 TB, apes 1,200, zebras 2",
  );
  expect(formatAmounts({ mem: 0.5, disk: 1023 })).toBe("mem 0.5 MB, disk 1,023 MB");
});

test("a list says how many it leaves out", () => {
  expect([[], ["a"], ["a", "b", "c"]].map((names) => formatList(names))).toEqual(["", "a", "a, b and c"]);
  expect(formatList(["a", "b"], 1002)).toBe("a, b and 1,000 more");
});
