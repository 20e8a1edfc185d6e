import { expect, test } from "vitest";
import { Pacer } from "./pacer.js";
import { sortedPage } from "./sorted-page.js";

const ALL = Number.POSITIVE_INFINITY;

test.for([
  { count: 0, offset: 0, limit: ALL },
  { count: 10, offset: 3, limit: 0 },
  { count: 10, offset: ALL, limit: 5 },
  { count: 10_000, offset: 0, limit: ALL },
  { count: 10_000, offset: 4000, limit: 100 },
])("a page of $count items from $offset is that of a stable sort", async ({ count, offset, limit }) => {
  const items = Array.from({ length: count }, (_, index) => index);
  const keyOf = (item: number) => (item * 7919) % 101;

  const page = await sortedPage(new Pacer(new AbortController().signal), items, keyOf, { offset, limit });

  expect(page).toEqual(items.sort((a, b) => keyOf(a) - keyOf(b)).slice(offset, offset + limit));
});
