import { Heap, type HeapItem } from "../../collections/heap.js";
import { addTo, deleteFrom } from "../../collections/sets.js";
import type { Resources } from "../../resources/resources.js";
import type { Agent } from "./agent.js";
import type { Account, Framework } from "./role.js";

/** A filter holds for one role of a framework, or for the framework in every role. */
type Owner = Account | Framework;

interface Filter extends HeapItem {
  readonly untilMs: number;
  readonly book: Book;
  readonly agent: Agent;
  readonly refused: Resources;
}

/** The filters that one owner has set since it last cleared them. */
interface Book {
  readonly owner: Owner;
  readonly byAgent: Map<Agent, readonly Filter[]>;
  count: number;
}

/**
 * Filters that do not cover one another, such as those for different ports, could otherwise gather for as
 * long as they last. Forgetting the oldest costs at most one unwanted offer.
 */
export const MAX_FILTERS_PER_OWNER_AND_AGENT = 16;

const NO_FILTERS: readonly Filter[] = [];

/** What frameworks have declined, and until when. A filter stops any offer that holds nothing but what it refused. */
export class Filters {
  private readonly books = new Map<Owner, Book>();
  /** These stop nothing. One can span the cluster, so `expire` takes it apart a little at a time. */
  private readonly cleared = new Set<Book>();
  private readonly booksByAgent = new Map<Agent, Set<Book>>();
  private readonly deadlines = new Heap<Filter>((a, b) => a.untilMs < b.untilMs);

  /** @param onLifted Told of each agent on which a filter expires or is cleared. */
  constructor(private readonly onLifted: (agent: Agent) => void) {}

  get size(): number {
    let size = this.deadlines.size;
    for (const { count } of this.cleared) size -= count;
    return size;
  }

  get nextExpiryMs(): number | undefined {
    return this.cleared.size > 0 ? 0 : this.deadlines.first?.untilMs;
  }

  countOf(owner: Owner): number {
    return this.books.get(owner)?.count ?? 0;
  }

  add(owner: Owner, agent: Agent, refused: Resources, untilMs: number): void {
    const existing = this.listOf(owner, agent);
    if (existing.some((old) => old.untilMs >= untilMs && old.refused.contains(refused))) return;
    const needed = existing.filter((old) => old.untilMs > untilMs || !refused.contains(old.refused));
    const book = this.books.get(owner) ?? { owner, byAgent: new Map(), count: 0 };
    this.books.set(owner, book);
    const filter: Filter = { book, agent, refused, untilMs, heapIndex: -1 };
    this.deadlines.add(filter);
    this.replace(book, agent, [...needed, filter].slice(-MAX_FILTERS_PER_OWNER_AND_AGENT));
  }

  /** When the last of the owner's filters that stop this offer expires; 0 if none does. */
  stopsUntilMs(owner: Owner, agent: Agent, offer: Resources): number {
    let untilMs = 0;
    for (const filter of this.listOf(owner, agent)) {
      if (filter.untilMs > untilMs && filter.refused.contains(offer)) untilMs = filter.untilMs;
    }
    return untilMs;
  }

  expire(nowMs: number, most: number): void {
    let left = most;
    for (const book of this.cleared) {
      for (const agent of book.byAgent.keys()) {
        if (left-- === 0) return;
        this.replace(book, agent, NO_FILTERS);
        this.onLifted(agent);
      }
    }
    for (; left > 0; left--) {
      const due = this.deadlines.first;
      if (!due || due.untilMs > nowMs) return;
      const others = due.book.byAgent.get(due.agent)?.filter((filter) => filter !== due);
      this.replace(due.book, due.agent, others ?? NO_FILTERS);
      this.onLifted(due.agent);
    }
  }

  clearOwner(owner: Owner): void {
    const book = this.books.get(owner);
    if (book) this.cleared.add(book);
    this.books.delete(owner);
  }

  clearAgent(agent: Agent): void {
    for (const book of this.booksByAgent.get(agent) ?? []) this.replace(book, agent, NO_FILTERS);
  }

  private listOf(owner: Owner, agent: Agent): readonly Filter[] {
    return this.books.get(owner)?.byAgent.get(agent) ?? NO_FILTERS;
  }

  /** Makes `filters` all that the book has on the agent, and keeps the indexes in step. */
  private replace(book: Book, agent: Agent, filters: readonly Filter[]): void {
    const before = book.byAgent.get(agent) ?? NO_FILTERS;
    for (const old of before) if (!filters.includes(old)) this.deadlines.remove(old);
    book.count += filters.length - before.length;
    if (filters.length > 0) {
      book.byAgent.set(agent, filters);
      addTo(this.booksByAgent, agent, book);
      return;
    }
    book.byAgent.delete(agent);
    deleteFrom(this.booksByAgent, agent, book);
    if (book.count === 0 && !this.cleared.delete(book)) this.books.delete(book.owner);
  }
}
