import { isList, isObject, isOutput, type Json, type Line } from "./recording.js";

const UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
const BASE64_UUID = "[A-Za-z0-9+/]{22}==";

/** A stock master's ids are its own UUID and a counter: `-0000`, `-S0`, `-O0`. */
const ID = new RegExp(`${UUID}(?:-[SO]?\\d+)?|^${BASE64_UUID}$`, "g");
const ADDRESS = /\d+\.\d+\.\d+\.\d+:\d+/g;

/** Where the recording has a UUID, as text or as bytes, the master must make one too. */
const FORMS = [new RegExp(`^${UUID}$`), new RegExp(`^${BASE64_UUID}$`), /./];

/** Translates a recording's ids and addresses to this run's. Immutable, so a failed match binds nothing. */
export class Variables {
  private constructor(
    private readonly masterMade: ReadonlySet<string>,
    private readonly addresses: ReadonlyMap<string, string>,
    private readonly bound: ReadonlyMap<string, string>,
  ) {}

  /** An id is the master's own if it first appears in an output. `addresses` maps recorded ones to actual. */
  static of(lines: readonly Line[], addresses: ReadonlyMap<string, string>): Variables {
    const seen = new Set<string>();
    const masterMade = new Set<string>();
    for (const line of lines) {
      const texts = stringsIn([line.body ?? null, "headers" in line ? line.headers : null]);
      for (const id of texts.flatMap((text) => text.match(ID) ?? [])) {
        if (!seen.has(id) && isOutput(line)) masterMade.add(id);
        seen.add(id);
      }
    }
    return new Variables(masterMade, addresses, new Map());
  }

  /** The variables under which the two strings are the same, if there are any. */
  match(recorded: string, actual: string): Variables | undefined {
    if (!this.masterMade.has(recorded) || this.bound.has(recorded)) {
      return this.translateText(recorded) === actual ? this : undefined;
    }
    const hasForm = FORMS.find((form) => form.test(recorded))?.test(actual);
    // Two ids that differ in the recording must differ here.
    if (!hasForm || [...this.bound.values()].includes(actual)) return undefined;
    return new Variables(this.masterMade, this.addresses, new Map(this.bound).set(recorded, actual));
  }

  translateText(text: string): string {
    return text
      .replace(ADDRESS, (address) => this.addresses.get(address) ?? address)
      .replace(ID, (id) => this.bound.get(id) ?? id);
  }

  translate(value: Json): Json {
    if (typeof value === "string") return this.translateText(value);
    if (isList(value)) return value.map((item) => this.translate(item));
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        key,
        key === "port" ? this.#port(item) : this.translate(item),
      ]),
    );
  }

  #port(recordedPort: Json): Json {
    for (const [recorded, actual] of this.addresses) {
      if (recorded.endsWith(`:${recordedPort}`)) return Number(actual.split(":")[1]);
    }
    return recordedPort;
  }
}

function stringsIn(value: Json): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}
