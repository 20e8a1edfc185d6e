/** Can be walked any number of times. A snapshot makes thousands, and a generator of its own for each is slow. */
class Rewalkable<Item, Step, T> implements Iterable<T> {
  constructor(
    private readonly walk: (items: Iterable<Item>, step: Step) => Iterable<T>,
    private readonly items: Iterable<Item>,
    private readonly step: Step,
  ) {}

  [Symbol.iterator](): Iterator<T> {
    return this.walk(this.items, this.step)[Symbol.iterator]();
  }
}

/** Makes each item afresh on every pass, so that none is kept. */
export function mapped<T, U>(items: Iterable<T>, make: (item: T) => U): Iterable<U> {
  return new Rewalkable(mapOnce<T, U>, items, make);
}

export function filtered<T>(items: Iterable<T>, keep: (item: T) => boolean): Iterable<T> {
  return new Rewalkable(filterOnce<T>, items, keep);
}

export function joined<T>(...lists: Iterable<T>[]): Iterable<T> {
  return new Rewalkable(flatMapped<Iterable<T>, T>, lists, (list) => list);
}

function* mapOnce<T, U>(items: Iterable<T>, make: (item: T) => U): Iterable<U> {
  for (const item of items) yield make(item);
}

function* filterOnce<T>(items: Iterable<T>, keep: (item: T) => boolean): Iterable<T> {
  for (const item of items) if (keep(item)) yield item;
}

export function* flatMapped<T, U>(items: Iterable<T>, make: (item: T) => Iterable<U>): Iterable<U> {
  for (const item of items) yield* make(item);
}

/** For a list in which all the items that pass the test come last. Gives the length if none does. */
export function firstIndexWhere<T>(items: readonly T[], test: (item: T) => boolean, from = 0): number {
  let [low, high] = [from, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function* batches<T>(items: readonly T[], size: number): Iterable<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}
