import { expect, it } from "vitest";
import { History } from "./history.js";

function historyOf(limit: number, ...items: number[]): History<number> {
  const history = new History<number>(limit);
  for (const item of items) history.add(item);
  return history;
}

it("keeps the newest, oldest first", () => {
  expect([...historyOf(3, 1, 2, 3, 4, 5)]).toEqual([3, 4, 5]);
});

it("keeps nothing with a limit of zero", () => {
  expect([...historyOf(0, 1)]).toEqual([]);
});

it("gives up the items that match, which makes room", () => {
  const history = historyOf(3, 0, 1, 2, 3);
  expect(history.take((item) => item !== 2)).toEqual([1, 3]);
  history.add(4);
  history.add(5);
  expect([...history]).toEqual([2, 4, 5]);
});
