/** What the peers of one case share. */
import { setImmediate } from "node:timers/promises";
import type { Json, JsonObject } from "../replay/recording.js";
import type { TestCluster } from "../support/cluster.js";
import { expand } from "./expand.js";
import type { Names } from "./names.js";
import { compact, select, textOf } from "./show.js";

/** Every principal has this one. */
export const SECRET = "secret";
export const PRINCIPALS = ["admin", "alice", "bob", "carol"];

interface Heard {
  /** Lines with the same one keep their order. A master may reorder the others. */
  readonly topic: string;
  readonly line: string;
}

type Words = readonly (Json | undefined)[];

export class Stage {
  /** Added to every request. A null takes one away. */
  headers: JsonObject = {};
  /** Parts of events and messages that are shown with them. */
  selectors: readonly string[] = [];
  /** Kinds of message that are shown, although they are routine. */
  readonly watched = new Set<string>();
  /** Grows with everything that a peer hears or does. */
  activity = 0;
  /** Worded only when asked for, since a name may be bound after something has been heard of it. */
  private heard: (() => Heard)[] = [];
  private readonly underWay = new Set<Promise<unknown>>();

  constructor(
    readonly cluster: TestCluster,
    readonly names: Names,
  ) {}

  get port(): number {
    return this.cluster.master.port;
  }

  get lines(): string[] {
    return this.heard
      .map((word) => word())
      .sort((a, b) => a.topic.localeCompare(b.topic, "en"))
      .map(({ line }) => line);
  }

  expand(typeName: string, short: Json): JsonObject {
    return expand(typeName, short, this.names);
  }

  compact(value: Json): Json {
    return compact(value, this.names);
  }

  /** @param wordsOf Gives the kind of thing, and then what it is about. The first `topicLength` are its topic. */
  hear(peer: string, whole: Json, wordsOf: (shown: Json) => Words, topicLength = 2): void {
    this.heard.push(() => {
      const shown = this.compact(whole);
      return this.word(peer, wordsOf(shown), shown, topicLength);
    });
  }

  private word(peer: string, words: Words, whole: Json, topicLength: number): Heard {
    const details = this.selectors.flatMap((selector) => {
      const found = select(whole, selector);
      return found.length > 0
        ? [
            `${selector
              .replace(/\.\{.*/, "")
              .split(".")
              .at(-1)}=${found.map(textOf)}`,
          ]
        : [];
    });
    const texts = words.filter((word) => word !== undefined && word !== "").map(textOf);
    const topic = [peer, ...texts.slice(0, topicLength)].join(" ");
    return { topic, line: [peer, "<", ...texts, ...details].join(" ") };
  }

  beginStep(): void {
    this.heard = [];
  }

  /** For what a peer does by itself. The master may be gone by then. */
  track(work: Promise<unknown>): void {
    this.activity++;
    const done = work.catch(() => {}).finally(() => this.underWay.delete(done));
    this.underWay.add(done);
  }

  async finishWork(): Promise<void> {
    while (this.underWay.size > 0) await Promise.all(this.underWay);
    await setImmediate();
  }

  headersFor(principal = "admin", own: Record<string, string> = {}): Record<string, string> {
    const credential = principal.includes(":") ? principal : `${principal}:${SECRET}`;
    const Authorization =
      principal === "nobody" ? null : `Basic ${Buffer.from(credential).toString("base64")}`;
    const all = Object.entries({ Authorization, ...own, ...this.headers });
    return Object.fromEntries(
      all.flatMap(([name, value]) => (value === null ? [] : [[name, String(value)]])),
    );
  }
}
