/** The offers that a scheduler holds. Masters cut them differently, so only their sums are shown. */
import type { Json, JsonObject } from "../../replay/recording.js";
import { at, listAt } from "../resource-text.js";
import { select, textOf } from "../show.js";
import type { Stage } from "../stage.js";
import { listOf, summed } from "./agent-resources.js";
import { idAt } from "./agent-work.js";

export class Offers {
  /** The newest that was answered or rescinded. */
  stale = "none";
  private held: JsonObject[] = [];
  /** An offer can come before its agent has heard its id, so the place is worked out later. */
  private news: JsonObject[] = [];
  private rescinded: JsonObject[] = [];

  constructor(private readonly stage: Stage) {}

  /** Where the first is, in the order of the agents' names. */
  get firstPlace(): string | undefined {
    return this.held.map((offer) => this.placeOf(offer)).sort()[0];
  }

  add(offers: readonly Json[]): void {
    for (const offer of offers as JsonObject[]) {
      this.held.push(offer);
      this.news.push(offer);
    }
  }

  rescind(id: string): void {
    const offer = this.held.find((each) => idAt(each, "id") === id);
    if (offer) this.rescinded.push(offer);
    this.drop([id]);
  }

  /** A place is an agent, or `AGENT/ROLE`. The empty one is everywhere. */
  idsAt(place: string): string[] {
    const isThere = (offer: JsonObject) =>
      ["", this.placeOf(offer), this.placeOf(offer).split("/")[0]].includes(place);
    return this.held.filter(isThere).map((offer) => idAt(offer, "id"));
  }

  drop(ids: readonly string[]): void {
    this.stale = this.idsAt("").findLast((id) => ids.includes(id)) ?? this.stale;
    this.held = this.held.filter((offer) => !ids.includes(idAt(offer, "id")));
  }

  beginStep(): void {
    [this.news, this.rescinded] = [[], []];
  }

  /** What has changed in this step, or with `all`, everything that it holds. */
  lines(all = false): string[] {
    const placesOf = (offers: readonly JsonObject[]) => new Set(offers.map((offer) => this.placeOf(offer)));
    const places = placesOf(all ? this.held : [...this.news, ...this.rescinded]);
    return [...places].sort().flatMap((place) => {
      const offers = this.held.filter((offer) => this.placeOf(offer) === place);
      const resources = listOf(
        summed(offers.flatMap((offer) => listAt(offer, "resources"))).withSingleCopies(),
      );
      const newest = this.stage.compact({ offer: offers.at(-1) ?? {} });
      const details = this.stage.selectors.flatMap((selector) => select(newest, selector).map(textOf));
      const offered = ["offered", place, this.stage.compact(resources), ...details].join(" ");
      return [
        ...(placesOf(this.rescinded).has(place) ? [`rescinded ${place}`] : []),
        ...(offers.length > 0 ? [offered] : []),
      ];
    });
  }

  private placeOf(offer: JsonObject): string {
    const [agent, role] = [
      this.stage.names.within(idAt(offer, "agent_id")),
      at(offer, "allocation_info", "role"),
    ];
    return role ? `${agent}/${role}` : agent;
  }
}
