import { batches } from "../../../collections/iterables.js";
import type { Pacer } from "./pacer.js";

/** As many as can be sorted within a slice. */
const RUN_LENGTH = 2048;

interface Keyed<T> {
  readonly key: number | string;
  readonly item: T;
}

/** A page of the items in the order of their keys, sorted in slices. Equal keys keep their order, so pages join up. */
export async function sortedPage<T>(
  pacer: Pacer,
  items: readonly T[],
  keyOf: (item: T) => number | string,
  { offset, limit }: { readonly offset: number; readonly limit: number },
): Promise<T[]> {
  const runs: Keyed<T>[][] = [];
  await pacer.each(batches(items, RUN_LENGTH), (batch) => {
    const run = batch.map((item) => ({ key: keyOf(item), item }));
    runs.push(run.sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key))));
  });

  const sorted: T[] = [];
  await pacer.each(firstOf(merged(runs), offset + limit), ({ item }) => {
    sorted.push(item);
  });
  return sorted.slice(offset);
}

function* merged<T>(runs: readonly Keyed<T>[][]): Generator<Keyed<T>, void> {
  if (runs.length <= 1) return yield* runs[0] ?? [];
  const middle = runs.length >> 1;
  const later = merged(runs.slice(middle));
  let next = later.next();
  for (const earlier of merged(runs.slice(0, middle))) {
    for (; !next.done && next.value.key < earlier.key; next = later.next()) yield next.value;
    yield earlier;
  }
  for (; !next.done; next = later.next()) yield next.value;
}

function* firstOf<T>(items: Iterable<T>, count: number): Iterable<T> {
  let left = count;
  for (const item of items) {
    if (left-- <= 0) return;
    yield item;
  }
}
