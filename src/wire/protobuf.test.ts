import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { MAX_DEPTH } from "./codec/limits.js";
import { WireError } from "./errors.js";
import * as mesos from "./generated/mesos.js";
import * as scheduler from "./generated/scheduler.js";
import { fromJson, toJson } from "./json.js";
import { decode, encode, equals } from "./protobuf.js";
import type { MessageType } from "./schema.js";
import {
  arbitraryDamage,
  arbitraryMessage,
  fuzzRuns,
  loadMessageTypes,
  unlessRefused,
} from "./testing/arbitraries.js";

const types = [...(await loadMessageTypes()).values()];
const bytesOf = (hex: string) => Buffer.from(hex.replaceAll(" ", ""), "hex");
const hexOf = (bytes: Uint8Array) => Buffer.from(bytes).toString("hex");
const relay = <T>(type: MessageType<T>, hex: string) =>
  hexOf(encode(type, { ...decode(type, bytesOf(hex)) }));

const task: mesos.TaskInfo = { name: "n", task_id: { value: "t" }, agent_id: { value: "a" } };

describe("decode", () => {
  it("reads back what was encoded, for every type in the schema", () => {
    for (const type of types) {
      const property = fc.property(arbitraryMessage(type), (message) => {
        const decoded = decode(type, encode(type, message));
        expect(decoded).toStrictEqual(message);
        expect(equals(type, decoded, message)).toBe(true);
      });
      fc.assert(property, fuzzRuns(4));
    }
  });

  it("fills in no defaults", () => {
    expect(decode(mesos.Filters, bytesOf(""))).toStrictEqual({});
  });

  it("gives a bigint only beyond 2^53", () => {
    const range = decode(mesos.Value_Range, bytesOf("08 ffffffffffffff0f 10 ffffffffffffffffff01"));
    expect(range).toStrictEqual({ begin: Number.MAX_SAFE_INTEGER, end: 2n ** 64n - 1n });
    expect(decode(mesos.TimeInfo, bytesOf("08 ffffffffffffffffff01"))).toStrictEqual({ nanoseconds: -1 });
  });

  it("keeps unknown fields of every wire type through a spread", () => {
    const hex = hexOf(bytesOf("0a0178 5001 590102030405060708 6202ffff 6b08016c 7501020304"));
    expect(relay(mesos.TaskID, hex)).toBe(hex);
  });

  it("puts an unknown field back where it was", () => {
    for (const hex of ["38010a01684050", "0a016838014050f80101", "0a016840503801"]) {
      expect(relay(mesos.AgentInfo, hex)).toBe(hex);
    }
  });

  it("keeps an unknown enum number, or a field of the wrong wire type, as an unknown field", () => {
    for (const hex of ["087f", "0a0101"]) {
      expect(decode(mesos.FrameworkInfo_Capability, bytesOf(hex)).type).toBeUndefined();
      expect(relay(mesos.FrameworkInfo_Capability, hex)).toBe(hex);
    }
  });

  it("reads a list packed or not, and keeps its unknown enum numbers", () => {
    const hex = "08e807 0a05 e907 7f ea07";
    expect(decode(mesos.CapabilityInfo, bytesOf(hex)).capabilities).toEqual([
      "CHOWN",
      "DAC_OVERRIDE",
      "DAC_READ_SEARCH",
    ]);
    expect(relay(mesos.CapabilityInfo, hex)).toBe("08e80708e90708ea07087f");
  });

  it("passes on a string that is not valid UTF-8 byte for byte", () => {
    const edges = fc.constantFrom(
      0x41,
      0x80,
      0x8f,
      0x90,
      0xa0,
      0xbd,
      0xbf,
      0xc0,
      0xc2,
      0xe0,
      0xed,
      0xef,
      0xf0,
      0xf4,
    );
    const property = fc.property(
      fc.array(fc.oneof(edges, edges, fc.nat(255)), { maxLength: 12 }),
      (bytes) => {
        const hex = hexOf(Uint8Array.of(0x0a, bytes.length, ...bytes));
        expect(relay(mesos.TaskID, hex)).toBe(hex);
      },
    );
    fc.assert(property, fuzzRuns(3000));
    expect(decode(mesos.TaskID, bytesOf("0a07 efbbbf c3a9 e9 41")).value).toBe("\ufeffé\udce9A");
  });

  it("merges repeated occurrences of a message before it looks for required fields", () => {
    const merged = decode(mesos.URL, bytesOf("0a0161 1203 0a0168 1202 1850 0a0162"));
    expect(merged).toStrictEqual({ scheme: "b", address: { hostname: "h", port: 80 } });
  });

  it("keeps the last member of a oneof", () => {
    const predicate = decode(scheduler.AttributeConstraint_Predicate, bytesOf("0a00 1200"));
    expect(predicate).toStrictEqual({ not_exists: {} });
  });

  it("names the path of a missing required field, in lists and maps too", () => {
    expect(() => decode(mesos.Labels, bytesOf("0a030a0161 0a00"))).toThrow("'labels[1].key' is required");
    const limitWithoutValue = Buffer.concat([encode(mesos.TaskInfo, task), bytesOf("7a03 0a0178")]);
    expect(() => decode(mesos.TaskInfo, limitWithoutValue)).toThrow(`'limits["x"].value' is required`);
  });

  it.each([
    ["a string cut short", "0a05 0a03 61"],
    ["a string that runs past its message", "0a02 0a02 1000"],
    ["a tag cut short", "80"],
    ["field number 0", "0000"],
    ["wire type 7", "0f"],
    ["a group that never began", "1c"],
    ["a length beyond 2 GB", "0affffffff0f"],
  ])("refuses %s", (_name, hex) => {
    expect(() => decode(mesos.Labels, bytesOf(hex))).toThrow(/cut short or malformed at byte \d/);
  });

  it("bounds nesting, in messages and in unknown groups", () => {
    let id: mesos.ContainerID = { value: "" };
    for (let depth = 1; depth < MAX_DEPTH; depth++) id = { value: "", parent: id };
    const deepest = encode(mesos.ContainerID, id);
    expect(decode(mesos.ContainerID, deepest)).toStrictEqual(id);

    const length = Uint8Array.of((deepest.length & 127) | 128, deepest.length >> 7);
    const tooDeep = Buffer.concat([bytesOf("0a00 12"), length, deepest]);
    expect(() => decode(mesos.ContainerID, tooDeep)).toThrow("levels deep");
    expect(() => encode(mesos.ContainerID, { value: "", parent: id })).toThrow("levels deep");
    expect(() => decode(mesos.Labels, Buffer.alloc(100_000, 0x1b))).toThrow(WireError);
  });

  it("can write and read a message inside any other, however deep it nests", () => {
    let container_id: mesos.ContainerID = { value: "" };
    for (let depth = 1; depth < MAX_DEPTH; depth++) container_id = { value: "", parent: container_id };
    const status = { container_id };
    expect(decode(mesos.ContainerStatus, encode(mesos.ContainerStatus, status))).toStrictEqual(status);
    expect(fromJson(mesos.ContainerStatus, toJson(mesos.ContainerStatus, status))).toStrictEqual(status);

    const groups = bytesOf(`0a00 ${"7b".repeat(MAX_DEPTH)} ${"7c".repeat(MAX_DEPTH)}`);
    const call = { kill: { task_id: decode(mesos.TaskID, groups) } };
    expect(decode(scheduler.Call, encode(scheduler.Call, call))).toStrictEqual(call);
  });

  it("has no type that holds itself by way of another, whose nesting would have no bound", async () => {
    const cyclesFrom = (type: MessageType, above: MessageType[]): string[] =>
      above.includes(type)
        ? [type.name]
        : type.fields.flatMap(({ type: inner }) =>
            typeof inner === "object" && inner.kind === "message" && inner !== type
              ? cyclesFrom(inner, [...above, type])
              : [],
          );
    expect([...(await loadMessageTypes()).values()].flatMap((type) => cyclesFrom(type, []))).toEqual([]);
  });

  it("refuses input made to fill the heap with empty messages", () => {
    expect(() => decode(mesos.NetworkInfo, Buffer.alloc(3_000_000, "2a00", "hex"))).toThrow(
      "nearly empty objects",
    );
  });

  it("copies bytes out of its input", () => {
    const input = bytesOf("0a020102");
    const { value } = decode(mesos.UUID, input);
    input.fill(0);
    expect(value).toStrictEqual(Uint8Array.of(1, 2));
  });

  it("either refuses damaged and random input, or gives a message that survives another trip", () => {
    const outcomes = new Set<boolean>();
    for (const type of [scheduler.Call, mesos.TaskInfo, mesos.CapabilityInfo] as MessageType[]) {
      const damaged = fc
        .tuple(arbitraryMessage(type, 3), arbitraryDamage())
        .map(([message, damage]) => damage(encode(type, message)));
      const property = fc.property(fc.oneof(damaged, fc.uint8Array()), (bytes) => {
        const message = unlessRefused(() => decode(type, bytes));
        outcomes.add(message === undefined);
        return message === undefined || equals(type, decode(type, encode(type, message)), message);
      });
      fc.assert(property, fuzzRuns(700));
    }
    expect(outcomes.size).toBe(2);
  });
});

describe("encode", () => {
  it.each([
    [{ ...task, name: undefined }, "'name' is required"],
    [{ ...task, name: 7 }, "'name' must be a string, but is 7"],
    [{ ...task, command: null }, "'command' must be an object, but is null"],
    [{ ...task, data: "text" }, "'data' must be a Uint8Array"],
    [{ ...task, resources: {} }, "'resources' must be a list"],
    [{ ...task, resources: [{ name: "r", type: "NOPE" }] }, "'resources[0].type' must be one of SCALAR"],
    [{ ...task, limits: { cpus: { value: 1 } } }, "'limits' must be a Map"],
    [{ ...task, max_completion_time: { nanoseconds: 0.5 } }, "must be a whole number"],
    [{ ...task, max_completion_time: { nanoseconds: 2n ** 63n } }, "to 9223372036854775807"],
  ])("refuses a wrong value: %#", (value, problem) => {
    expect(() => encode(mesos.TaskInfo, value as never)).toThrow(problem);
  });

  it("refuses two members of a oneof", () => {
    const both = { exists: {}, not_exists: {} };
    expect(() => encode(scheduler.AttributeConstraint_Predicate, both)).toThrow("Set only one");
  });

  it("writes half a surrogate pair as the replacement character", () => {
    expect(hexOf(encode(mesos.TaskID, { value: "😀".slice(0, 1) }))).toBe("0a03efbfbd");
  });
});

describe("equals", () => {
  const limits = (...names: string[]) => new Map(names.map((name) => [name, { value: 1 }]));

  it.each<[string, Partial<mesos.TaskInfo>, Partial<mesos.TaskInfo>, boolean]>([
    ["an empty list and none", { resources: [] }, {}, true],
    ["maps in another order", { limits: limits("a", "b") }, { limits: limits("b", "a") }, true],
    [
      "a number and its bigint",
      { max_completion_time: { nanoseconds: 1 } },
      { max_completion_time: { nanoseconds: 1n } },
      true,
    ],
    ["maps with other keys", { limits: limits("a") }, { limits: limits("b") }, false],
    [
      "lists in another order",
      { command: { arguments: ["a", "b"] } },
      { command: { arguments: ["b", "a"] } },
      false,
    ],
    ["a default and nothing", { command: { shell: true } }, { command: {} }, false],
    ["other bytes", { data: Uint8Array.of(1) }, { data: Uint8Array.of(2) }, false],
    ["an unknown field and none", { task_id: decode(mesos.TaskID, bytesOf("0a0174 5001")) }, {}, false],
  ])("compares %s", (_name, a, b, expected) => {
    expect(equals(mesos.TaskInfo, { ...task, ...a }, { ...task, ...b })).toBe(expected);
    expect(equals(mesos.TaskInfo, { ...task, ...b }, { ...task, ...a })).toBe(expected);
  });
});
