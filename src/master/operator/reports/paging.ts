/** Searching, ordering and paging, the same way for every list. */

import type { Page, Paging, Query } from "../../../reports/shapes.js";
import { EVERY_ROW } from "../../../reports/shapes.js";
import { nowMs } from "../../../system/clock.js";
import { HttpError } from "../../http/exchange.js";
import type { Pacer } from "../output/pacer.js";
import { lazily, Pieces } from "../output/pieces.js";
import { sortedPage } from "../output/sorted-page.js";
import { secondsOf } from "./values.js";

const DEFAULT_LIMIT = 100;
const MAX_SEARCH_CHARS = 1000;

export type LazyPage<Row> = Pieces<Page<Row>>;

export interface Listing<Item> {
  /** What `state` may be, besides LIVE and ENDED. */
  readonly states: readonly string[];
  idOf(item: Item): string;
  hasName(item: Item, name: string): boolean;
  hasState(item: Item, state: string): boolean;
  isLive(item: Item): boolean;
  /** Whether a text other than its id has the pattern. */
  mentions(item: Item, pattern: RegExp): boolean;
}

export function pagingIn(parameters: URLSearchParams): Required<Paging> {
  const count = (name: string, byDefault: number) => {
    const text = parameters.get(name) ?? String(byDefault);
    if (/^\d+$/.test(text) && Number(text) <= EVERY_ROW) return Number(text);
    throw new HttpError(400, `'${name}' must be a whole number from 0 to ${EVERY_ROW}.`);
  };
  return { offset: count("offset", 0), limit: count("limit", DEFAULT_LIMIT) };
}

export function queryIn(parameters: URLSearchParams, { states }: Pick<Listing<never>, "states">): Query {
  const [id, match] = [parameters.get("id") ?? undefined, parameters.get("match") ?? undefined];
  const search = parameters.get("search")?.trim() || undefined;
  const state = parameters.get("state") || undefined;
  const allowed = ["LIVE", "ENDED", ...states];
  if (state !== undefined && !allowed.includes(state))
    throw new HttpError(400, `'state' must be one of ${allowed.join(", ")}.`);
  if (search && search.length > MAX_SEARCH_CHARS)
    throw new HttpError(400, `'search' may have up to ${MAX_SEARCH_CHARS} characters.`);
  // An unset variable in a script must not pick the only framework for a teardown.
  if (match === "") throw new HttpError(400, "'match' is empty. Give an id, a name or the start of an id.");
  return { id, search, match, state };
}

export async function select<Item>(
  pacer: Pacer,
  items: Iterable<Item>,
  listing: Listing<Item>,
  { id, search, match, state }: Query,
  isWanted: (item: Item) => boolean = () => true,
): Promise<Item[]> {
  const pattern =
    search === undefined ? undefined : new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  let chosen: Item[] = [];
  let best = Number.MAX_SAFE_INTEGER;
  await pacer.each(items, (item) => {
    if (!isWanted(item) || (id !== undefined && listing.idOf(item) !== id)) return;
    if (state !== undefined && !isIn(listing, item, state)) return;
    if (pattern && !pattern.test(listing.idOf(item)) && !listing.mentions(item, pattern)) return;
    const distance = match === undefined ? 0 : distanceOf(listing, item, match);
    if (distance > best) return;
    if (distance < best) [best, chosen] = [distance, []];
    chosen.push(item);
  });
  return chosen;
}

function isIn<Item>(listing: Listing<Item>, item: Item, state: string): boolean {
  if (state === "LIVE" || state === "ENDED") return listing.isLive(item) === (state === "LIVE");
  return listing.hasState(item, state);
}

/** How well an item fits what a person typed. The least is the best. */
function distanceOf<Item>(listing: Listing<Item>, item: Item, text: string): number {
  const id = listing.idOf(item);
  const ended = listing.isLive(item) ? 0 : 1;
  if (id === text) return ended;
  if (listing.hasName(item, text)) return 2 + ended;
  return abbreviates(text, id) ? 4 + ended : Number.POSITIVE_INFINITY;
}

/** `web.1` is a whole id, perhaps of a task that is forgotten, and must not fall on `web.10`. */
function abbreviates(text: string, id: string): boolean {
  return id.startsWith(text) && !/^\d+$/.test(id.slice(text.length - 1));
}

/** Makes rows only for the items on the page, each as it is written. */
export async function pageOf<Item, Row>(
  pacer: Pacer,
  items: readonly Item[],
  paging: Required<Paging>,
  keyOf: (item: Item) => number | string,
  rowOf: (item: Item) => Row | Promise<Row>,
): Promise<LazyPage<Row>> {
  const rows = lazily(await sortedPage(pacer, items, keyOf, paging), rowOf);
  return new Pieces<Page<Row>>({ now: secondsOf(nowMs()), total: items.length, offset: paging.offset, rows });
}

/** Orders by rank, and then as people do: `node-9` before `node-10`. */
export function keyFor(rank: number, name: string): string {
  return `${rank}${name
    .slice(0, 256)
    .toLowerCase()
    .replace(/\d+/g, (digits) => digits.padStart(12, "0"))}`;
}
