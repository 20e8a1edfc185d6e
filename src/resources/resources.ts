import { firstIndexWhere } from "../collections/iterables.js";
import type { Resource } from "../wire/generated/mesos.js";
import { amended } from "./amended.js";
import {
  addEntries,
  type Entry,
  entriesOverlap,
  entryContains,
  entryOf,
  firstParts,
  instancesOf,
  partsIn,
  resourceOf,
  subtractEntries,
  thousandthsOf,
} from "./entry.js";
import { convertResource, type ResourceFormat } from "./format.js";
import type { Kind } from "./kind.js";
import { Quantities } from "./quantities.js";
import { isStrictSubroleOf } from "./roles.js";
import { formatResource } from "./text.js";
import { validateResource } from "./validate.js";

const MAX_PARTS_SHOWN = 24;

/**
 * An immutable collection of resources, with exact arithmetic.
 *
 * Scalars and copies of volumes add up. Ranges and sets are unions: adding a port twice gives one port.
 * The role that resources are allocated to is not part of them; whoever holds them knows it.
 */
export class Resources {
  static readonly EMPTY = new Resources([]);

  /** @param entries One for each kind, in the order of their keys. */
  private constructor(private readonly entries: readonly Entry[]) {}

  /** Asked many times of each collection, and nearly always false. */
  private get hasShared(): boolean {
    for (let index = 0; index < this.entries.length; index++)
      if (this.entries[index]?.kind.shared) return true;
    return false;
  }

  /** Reads resources in any format, and leaves out those that are empty or invalid. */
  static fromWire(list: readonly Resource[] | undefined): Resources {
    if (!list?.length) return Resources.EMPTY;
    const entries: Entry[] = [];
    for (const resource of list) {
      const entry = validateResource(resource) === undefined ? entryOf(resource) : undefined;
      if (entry) entries.push(entry);
    }
    return Resources.gather(entries);
  }

  static sum(parts: Iterable<Resources>): Resources {
    const entries: Entry[] = [];
    for (const part of parts) for (const entry of part.entries) entries.push(entry);
    return Resources.gather(entries);
  }

  private static gather(given: readonly Entry[]): Resources {
    const entries = given.toSorted(({ kind: a }, { kind: b }) =>
      a.key === b.key ? 0 : a.key < b.key ? -1 : 1,
    );
    if (entries.every(({ kind }, index) => kind.key !== entries[index + 1]?.kind.key))
      return Resources.of(entries);
    const merged: Entry[] = [];
    for (let start = 0, end = 1; start < entries.length; start = end++) {
      while (entries[end]?.kind.key === entries[start]?.kind.key) end++;
      merged.push(addAll(entries, start, end));
    }
    return Resources.of(merged);
  }

  private static of(entries: readonly Entry[]): Resources {
    return entries.length === 0 ? Resources.EMPTY : new Resources(entries);
  }

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  /** Kinds, ranges and items: what the cost of arithmetic follows. */
  get partCount(): number {
    return this.entries.reduce((count, { amount }) => count + partsIn(amount), 0);
  }

  /** A shared volume is listed once, however many copies there are. */
  toWire(format: ResourceFormat, allocationRole?: string): Resource[] {
    const list: Resource[] = [];
    for (const entry of this.entries) {
      let resource = convertResource(resourceOf(entry), format);
      if (allocationRole !== undefined)
        resource = amended(resource, { allocation_info: { role: allocationRole } });
      for (let left = instancesOf(entry); left > 0; left--) list.push(resource);
    }
    return list;
  }

  plus(other: Resources): Resources {
    if (other.isEmpty) return this;
    if (this.isEmpty) return other;
    if (other.entries.length > this.entries.length) return other.plus(this);
    const sum = this.entries.slice();
    let at = 0;
    for (const theirs of other.entries) {
      at = seek(sum, theirs, at);
      const mine = sum[at];
      if (mine?.kind.key === theirs.kind.key) sum[at++] = addEntries(mine, theirs);
      else sum.splice(at++, 0, theirs);
    }
    return new Resources(sum);
  }

  /** Takes away as much of `other` as there is. */
  minus(other: Resources): Resources {
    if (other.isEmpty) return this;
    if (other === this) return Resources.EMPTY;
    const left: (Entry | undefined)[] = this.entries.slice();
    let at = 0;
    for (const theirs of other.entries) {
      at = seek(this.entries, theirs, at);
      const mine = this.entries[at];
      if (mine?.kind.key === theirs.kind.key)
        left[at++] = mine === theirs ? undefined : subtractEntries(mine, theirs);
    }
    return Resources.of(left.every(isPresent) ? left : left.filter(isPresent));
  }

  /** What both have. */
  intersect(other: Resources): Resources {
    return other.contains(this) ? this : this.minus(this.minus(other));
  }

  contains(other: Resources): boolean {
    if (other === this) return true;
    let at = 0;
    for (const theirs of other.entries) {
      at = seek(this.entries, theirs, at);
      const mine = this.entries[at++];
      if (mine !== theirs && (mine?.kind.key !== theirs.kind.key || !entryContains(mine, theirs)))
        return false;
    }
    return true;
  }

  /** Whether a port or an item of a set is in both. */
  overlaps(other: Resources): boolean {
    let at = 0;
    for (const theirs of other.entries) {
      at = seek(this.entries, theirs, at);
      const mine = this.entries[at];
      if (mine?.kind.key !== theirs.kind.key) continue;
      if (entriesOverlap(mine, theirs)) return true;
      at++;
    }
    return false;
  }

  equals(other: Resources): boolean {
    return this.contains(other) && other.contains(this);
  }

  /** The predicate sees each resource in the post-refinement format. */
  filter(predicate: (resource: Resource) => boolean): Resources {
    return this.keep((entry) => predicate(resourceOf(entry)));
  }

  /** Like `filter`, and cheaper, where the amount does not matter. */
  filterKinds(predicate: (kind: Kind) => boolean): Resources {
    return this.keep((entry) => predicate(entry.kind));
  }

  /** What is unreserved, or reserved for `role` or a role above it. */
  allocatableTo(role: string): Resources {
    return this.filterKinds(
      (kind) => kind.role === undefined || kind.role === role || isStrictSubroleOf(role, kind.role),
    );
  }

  unreserved(): Resources {
    return this.filterKinds((kind) => kind.role === undefined);
  }

  reserved(): Resources {
    return this.filterKinds((kind) => kind.role !== undefined);
  }

  /** The reserved resources, by the role they are reserved for. */
  reservations(): Map<string, Resources> {
    const byRole = new Map<string, Entry[]>();
    for (const entry of this.entries) {
      const { role } = entry.kind;
      if (role === undefined) continue;
      const entries = byRole.get(role);
      if (entries) entries.push(entry);
      else byRole.set(role, [entry]);
    }
    return new Map([...byRole].map(([role, entries]) => [role, new Resources(entries)]));
  }

  shared(): Resources {
    return this.hasShared ? this.filterKinds((kind) => kind.shared) : Resources.EMPTY;
  }

  nonShared(): Resources {
    return this.hasShared ? this.filterKinds((kind) => !kind.shared) : this;
  }

  revocable(): Resources {
    return this.filterKinds((kind) => kind.revocable);
  }

  nonRevocable(): Resources {
    return this.filterKinds((kind) => !kind.revocable);
  }

  scalars(): Resources {
    return this.keep((entry) => typeof entry.amount === "number");
  }

  /** Ranges and sets. */
  nonScalars(): Resources {
    return this.keep((entry) => typeof entry.amount !== "number");
  }

  /** The same, with one copy of each shared volume. */
  withSingleCopies(): Resources {
    if (!this.hasShared) return this;
    return new Resources(this.entries.map((entry) => (entry.kind.shared ? { ...entry, amount: 1 } : entry)));
  }

  /** Totals by name. Ranges and sets count their members; a shared volume counts once. */
  quantities(): Quantities {
    return Quantities.of(this.entries.map((entry) => [entry.kind.name, thousandthsOf(entry)]));
  }

  /** The one figure of `quantities()` that has this name, in thousandths. */
  quantityOf(name: string): number {
    let total = 0;
    for (const entry of this.entries) if (entry.kind.name === name) total += thousandthsOf(entry);
    return total;
  }

  /** Visits the parts that `quantities()` adds up. */
  forEachQuantity(visit: (kind: Kind, thousandths: number) => void): void {
    for (const entry of this.entries) visit(entry.kind, thousandthsOf(entry));
  }

  /**
   * Cuts the scalars down so that each name totals no more than `capOf(name)` thousandths. Something
   * indivisible that does not fit is left out. Ranges and sets are kept.
   */
  shrinkTo(capOf: (name: string) => number): Resources {
    const used = new Map<string, number>();
    const kept: Entry[] = [];
    for (const entry of this.entries) {
      const { kind } = entry;
      const usedBefore = used.get(kind.name) ?? 0;
      const room = capOf(kind.name) - usedBefore;
      const fits = typeof entry.amount !== "number" || thousandthsOf(entry) <= room;
      if (!fits && (kind.indivisible || room <= 0)) continue;
      const part = fits ? entry : { kind, amount: room };
      kept.push(part);
      used.set(kind.name, usedBefore + thousandthsOf(part));
    }
    return Resources.of(kept);
  }

  /** For messages, so it does not grow with the resources. */
  toString(): string {
    const shown = Resources.of(
      this.entries.slice(0, MAX_PARTS_SHOWN).map((each) => firstParts(each, MAX_PARTS_SHOWN)),
    );
    const text = shown.toWire("post-refinement").map(formatResource).join("; ") || "nothing";
    return shown.partCount < this.partCount ? `${text}; and more` : text;
  }

  private keep(predicate: (entry: Entry) => boolean): Resources {
    return this.entries.every(predicate) ? this : Resources.of(this.entries.filter(predicate));
  }
}

const isPresent = (entry: Entry | undefined) => entry !== undefined;

/** Where the entry's kind is or would go, from `start` on. Mostly that is `start`, with the very same kind. */
function seek(entries: readonly Entry[], { kind }: Entry, start: number): number {
  return entries[start]?.kind === kind
    ? start
    : firstIndexWhere(entries, (each) => each.kind.key >= kind.key, start);
}

/** Adds by halves, so that a long list of single ports does not take quadratic time. */
function addAll(entries: readonly Entry[], start: number, end: number): Entry {
  if (end - start === 1) return entries[start] as Entry;
  const middle = (start + end) >>> 1;
  return addEntries(addAll(entries, start, middle), addAll(entries, middle, end));
}
