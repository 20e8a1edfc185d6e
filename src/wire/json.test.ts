import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { WireError } from "./errors.js";
import * as mesos from "./generated/mesos.js";
import * as scheduler from "./generated/scheduler.js";
import { fromJson, fromJsonValue, parseJson, RawJson, stringifyJson, toJson } from "./json.js";
import { decodeAs } from "./media.js";
import { decode, encode } from "./protobuf.js";
import type { MessageType } from "./schema.js";
import {
  arbitraryDamage,
  arbitraryMessage,
  fuzzRuns,
  loadMessageTypes,
  unlessRefused,
} from "./testing/arbitraries.js";

const types = [...(await loadMessageTypes()).values()];
const SPLINTERS = ['"', "\\", "null", "[", "]", "{", "}", ",", "-", ".5", "e999", "\\ud800", "9".repeat(19)];

describe("toJson", () => {
  it("writes one line of ASCII that reads back, for every type in the schema", () => {
    for (const type of types) {
      const property = fc.property(arbitraryMessage(type), (message) => {
        const text = toJson(type, message);
        expect(text).toMatch(/^[ -~]*$/);
        // Reading back gains the declared defaults, and nothing else.
        const read = fromJson(type, text);
        expect(read).toMatchObject(message as object);
        expect(parseJson(toJson(type, read))).toEqual(parseJson(text));
      });
      fc.assert(property, fuzzRuns(4));
    }
  });

  it("writes declared defaults unless deprecated, and no empty lists", () => {
    expect(
      toJson(mesos.FrameworkInfo, { user: "u", name: "é😀\n", roles: [], offer_filters: new Map() }),
    ).toBe('{"user":"u","name":"\\u00e9\\ud83d\\ude00\\n","failover_timeout":0.0,"checkpoint":false}');
  });

  it("writes 64-bit integers exactly, and infinity as Mesos reads it", () => {
    expect(toJson(mesos.Value_Range, { begin: 2 ** 60, end: 2n ** 64n - 1n })).toBe(
      '{"begin":1152921504606846976,"end":18446744073709551615}',
    );
    expect(toJson(mesos.Value_Scalar, { value: Infinity })).toBe('{"value":"Infinity"}');
  });

  it("refuses what protobuf would refuse", () => {
    expect(() => toJson(mesos.Labels, { labels: [{} as never] })).toThrow("'labels[0].key' is required");
    expect(() => toJson(mesos.Address, { port: 1.5 })).toThrow("'port' must be a whole number");
  });
});

describe("fromJson", () => {
  it.each<[string, MessageType, string, unknown]>([
    ["nulls and unknown fields", mesos.CommandInfo, '{"value":null,"new":[1],"arguments":[null]}', {}],
    ["a boolean in a string", mesos.CommandInfo, '{"shell":"false"}', { shell: false }],
    ["one value for a list", mesos.CommandInfo, '{"arguments":"a"}', { arguments: ["a"] }],
    ["lists in a list", mesos.CommandInfo, '{"arguments":[["a"],"b"]}', { arguments: ["a", "b"] }],
    ["a number in a string", mesos.Value_Scalar, '{"value":"1.5"}', { value: 1.5 }],
    ["a bare infinity", mesos.Value_Scalar, '{"value":Infinity}', { value: Infinity }],
    [
      "that word in a string",
      mesos.Label,
      '{"key":"\\":Infinity,","x":[NaN,-Infinity]}',
      { key: '":Infinity,' },
    ],
    ["infinity", mesos.Value_Scalar, '{"value":"-Infinity"}', { value: -Infinity }],
    ["a long literal for a double", mesos.Value_Scalar, '{"value":10000000000000000}', { value: 1e16 }],
    ["a fraction for an integer", mesos.Address, '{"port":80.9}', { port: 80 }],
    [
      "a large integer",
      mesos.TimeInfo,
      '{"nanoseconds":-9007199254740993}',
      { nanoseconds: -(2n ** 53n) - 1n },
    ],
    [
      "one in a string",
      mesos.TimeInfo,
      '{"nanoseconds":"9007199254740993"}',
      { nanoseconds: 2n ** 53n + 1n },
    ],
    ["one with an exponent", mesos.TimeInfo, '{"nanoseconds":1e18}', { nanoseconds: 10n ** 18n }],
    ["an unknown name for an optional enum", scheduler.Call, '{"type":"NEW"}', {}],
    ["one in a list", mesos.CapabilityInfo, '{"capabilities":["NEW","KILL"]}', { capabilities: ["KILL"] }],
    ["loose base64", mesos.UUID, '{"value":"AQ\\nI"}', { value: Uint8Array.of(1, 2) }],
    ["escaped bytes that spell valid text", mesos.TaskID, '{"value":"\\udcc3\\udca9"}', { value: "é" }],
  ])("takes %s", (_name, type, text, expected) => {
    expect(fromJson(type, text)).toStrictEqual(expected);
  });

  it.each<[MessageType, string, string]>([
    [
      scheduler.Call,
      '{"accept":{"offer_ids":[{"value":"a"},{}]}}',
      "'accept.offer_ids[1].value' is required",
    ],
    [mesos.TaskID, '{"value":12345678901234567890}', "'value' must be a string, but is 12345678901234567890"],
    [mesos.TaskID, '{"value":["a"]}', "'value' must be a string, but is a list"],
    [mesos.TaskID, '{"value":"\\ud800"}', "whole surrogate pairs"],
    [mesos.Value_Scalar, '{"value":"abc"}', `'value' must be a number, but is "abc"`],
    [mesos.Value_Scalar, '{"value":""}', "must be a number"],
    [mesos.Value_Range, '{"begin":-1,"end":1}', "'begin' must be a whole number from 0 to"],
    [mesos.CommandInfo, '{"shell":1}', "'shell' must be true or false"],
    [mesos.Attribute, '{"name":"a","type":"NEW"}', "'type' must be one of SCALAR, RANGES, SET, TEXT"],
    [scheduler.Call, '{"type":1}', "'type' must be one of"],
    [mesos.UUID, '{"value":"a-b"}', "must be a base64 string"],
    [mesos.TaskID, "[]", "the message must be an object"],
    [mesos.TaskID, "", "Invalid JSON"],
    [mesos.TimeInfo, '{"nanoseconds":09007199254740993}', "Invalid JSON"],
  ])("says what is wrong: %#", (type, text, problem) => {
    expect(() => fromJson(type, text)).toThrow(problem);
  });

  it("treats __proto__ as any other key", () => {
    expect(fromJson(mesos.CommandInfo, '{"__proto__":{"user":"root"},"x":1e30}')).toStrictEqual({});
    const { quantities } = fromJson(
      mesos.OfferFilters_ResourceQuantities,
      '{"quantities":{"__proto__":{"value":1}}}',
    );
    expect(quantities).toStrictEqual(new Map([["__proto__", { value: 1 }]]));
  });

  it("bounds nesting, in unknown fields too, but not brackets in strings", () => {
    expect(() => fromJson(mesos.Labels, `{"x":${"[".repeat(1_000_000)}`)).toThrow("levels deep");
    const endless: { value: string; parent?: unknown } = { value: "" };
    endless.parent = endless;
    expect(() => fromJsonValue(mesos.ContainerID, endless)).toThrow("levels deep");
    const value = `\\"${"[".repeat(1000)}`;
    expect(fromJson(mesos.TaskID, JSON.stringify({ value }))).toStrictEqual({ value });
  });

  it("refuses input made to fill the heap with empty objects", () => {
    expect(() => parseJson(`[${"{},".repeat(2_000_000)}0]`)).toThrow("nearly empty objects");
  });

  it("either refuses damaged and random input, or gives a message that protobuf carries unchanged", () => {
    const outcomes = new Set<boolean>();
    for (const type of [scheduler.Call, mesos.TaskInfo, mesos.Resource] as MessageType[]) {
      const damaged = fc
        .tuple(arbitraryMessage(type, 3), arbitraryDamage(SPLINTERS))
        .map(([message, damage]) => damage(Buffer.from(toJson(type, message))));
      const mistyped = fc
        .dictionary(fc.constantFrom(...type.fields.map(({ name }) => name)), fc.jsonValue({ maxDepth: 2 }))
        .map((value) => Buffer.from(JSON.stringify(value)));
      const property = fc.property(fc.oneof(damaged, mistyped, fc.uint8Array()), (bytes) => {
        const message = unlessRefused(() => decodeAs("application/json", type, bytes));
        outcomes.add(message === undefined);
        if (message !== undefined) expect(decode(type, encode(type, message))).toStrictEqual(message);
      });
      fc.assert(property, fuzzRuns(700));
    }
    expect(outcomes.size).toBe(2);
  });
});

describe("parseJson", () => {
  it("agrees with JSON.parse on what is valid and on every value", () => {
    const rounded = (value: unknown) =>
      JSON.stringify(value, (_key, v) => (typeof v === "bigint" ? Number(v) : v));
    const property = fc.property(fc.json(), fc.option(arbitraryDamage(SPLINTERS)), (json, damage) => {
      const text = damage?.(Buffer.from(json)).toString() ?? json;
      let expected: unknown;
      try {
        expected = JSON.parse(text);
      } catch {
        expect(() => parseJson(text)).toThrow(WireError);
        return;
      }
      expect(rounded(parseJson(text))).toBe(rounded(expected));
    });
    fc.assert(property, fuzzRuns(3000));
  });
});

describe("stringifyJson", () => {
  it("writes bigints, maps, bytes and ready-made JSON", () => {
    const value = {
      é: [2n ** 63n, null],
      gone: undefined,
      map: new Map([["k", Uint8Array.of(1)]]),
      raw: new RawJson("2.0"),
    };
    expect(stringifyJson(value)).toBe('{"\\u00e9":[9223372036854775808,null],"map":{"k":"AQ=="},"raw":2.0}');
  });
});
