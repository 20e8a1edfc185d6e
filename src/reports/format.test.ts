import { expect, test } from "vitest";
import { formatAmounts, formatDuration, formatList, formatShare, shortened } from "./format.js";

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

test("what differs reads differently", () => {
  expect(formatDuration(24 * 3600 + 45 * 60)).toBe("1d 45m");
  expect([formatShare("mem", 2030, 2040), formatShare("mem", 2039, 2040)]).toEqual([
    ["1.98 GB", "1.99 GB"],
    ["2,039 MB", "2,040 MB"],
  ]);
  expect(shortened(`${"a".repeat(60)}-1`)).toMatch(/^a+\.\.\.a+-1$/);
});
