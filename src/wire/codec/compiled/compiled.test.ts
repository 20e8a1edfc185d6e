import { execFileSync } from "node:child_process";
import { inspect } from "node:util";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import * as mesos from "../../generated/mesos.js";
import * as scheduler from "../../generated/scheduler.js";
import type { MessageType } from "../../schema.js";
import { arbitraryDamage, arbitraryMessage, fuzzRuns, loadMessageTypes } from "../../testing/arbitraries.js";
import { encodingsOf, fixed } from "../fixed.js";
import { parseJson } from "../json-parse.js";
import { readJson } from "../json-reader.js";
import { writeJson } from "../json-writer.js";
import { MAX_DEPTH } from "../limits.js";
import { readProtobuf } from "../protobuf-reader.js";
import { writeProtobuf } from "../protobuf-writer.js";
import { tryReadJson } from "./json-reader.js";
import { tryWriteJson } from "./json-writer.js";
import { tryReadProtobuf } from "./protobuf-reader.js";
import { tryWriteProtobuf } from "./protobuf-writer.js";

const types = [...(await loadMessageTypes()).values()];
/** Between them they have every kind of field, near enough to the top for damage to hit it. */
const VARIED_TYPES: MessageType[] = [
  scheduler.Call,
  scheduler.AttributeConstraint_Predicate,
  mesos.TaskInfo,
  mesos.AgentInfo,
  mesos.TaskStatus,
  mesos.CommandInfo,
  mesos.CapabilityInfo,
  mesos.OfferFilters_ResourceQuantities,
  mesos.Address,
  mesos.Port,
  mesos.TimeInfo,
  mesos.Value_Range,
];
const NO_LIMIT = Number.POSITIVE_INFINITY;
const SPLINTERS = [
  "\x80",
  "\x80\x00",
  "\xff\xff\xff\xff",
  "\x80\x80\x80\x80\x10",
  "\xff".repeat(9),
  "\x0a\x00",
];
const ODD_VALUES: unknown[] = [
  ...[undefined, null, true, "true", "", "1", "KILL", "AQ I=x", "Infinity", "\ud800", "\udcc3\udca9"],
  ...[0, -0, -1, 1.5, 2 ** 31, 2 ** 32, 2 ** 60, 1e30, Number.NaN, 1n, 2n ** 63n, 2n ** 64n],
  ...[{}, [], [null], [{}], [[]], new Map(), new Map([[1, {}]]), Uint8Array.of(1)],
];

/** Tells apart all that a caller could: the order of keys, keys set to undefined, -0, and classes. */
function exactly(value: unknown): string {
  if (Buffer.isBuffer(value)) return value.toString("hex");
  return inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null, compact: true });
}

/**
 * A compiled codec never raises an error of its own, so it is right if it either gives up or gives what the
 * interpreter does. Returns whether it gave a result.
 */
function agrees(compiled: unknown, interpret: () => unknown): boolean {
  if (compiled !== undefined) expect(exactly(compiled)).toBe(exactly(interpret()));
  return compiled !== undefined;
}

const CHECKS = {
  readProtobuf: (type: MessageType, bytes: Uint8Array, maxObjects = NO_LIMIT) =>
    // Later readings find the strings that the first one kept.
    Array.from({ length: 3 }, () => tryReadProtobuf(type, bytes, maxObjects))
      .map((compiled) => agrees(compiled, () => readProtobuf(type, bytes, maxObjects)))
      .every(Boolean),
  writeProtobuf: (type: MessageType, message: unknown) =>
    agrees(tryWriteProtobuf(type, message), () => writeProtobuf(type, message)),
  readJson: (type: MessageType, json: unknown) => agrees(tryReadJson(type, json), () => readJson(type, json)),
  writeJson: (type: MessageType, message: unknown) =>
    agrees(tryWriteJson(type, message), () => writeJson(type, message)),
};

function expectAllCompiled(type: MessageType, message: unknown): void {
  expect(CHECKS.writeProtobuf(type, message)).toBe(true);
  expect(CHECKS.readProtobuf(type, writeProtobuf(type, message))).toBe(true);
  expect(CHECKS.writeJson(type, message)).toBe(true);
  expect(CHECKS.readJson(type, parseJson(writeJson(type, message)))).toBe(true);
}

/** A copy in which the value that `path` leads to is replaced. */
function replaced(value: unknown, [step, ...path]: number[], replace: (old: unknown) => unknown): unknown {
  const isLeaf = typeof value !== "object" || value === null || value instanceof Uint8Array;
  if (step === undefined || isLeaf) return replace(value);
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  const entry = entries[step % entries.length];
  if (entry) entry[1] = replaced(entry[1], path, replace);
  if (value instanceof Map) return new Map(entries);
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

const arbitraryMistake = fc
  .tuple(
    fc.array(fc.noBias(fc.nat()), { minLength: 1, maxLength: 5 }),
    fc.constantFrom<(old: unknown) => unknown>(
      (old) => [old],
      (old) => [old, null],
      (old) => (Array.isArray(old) ? old[0] : old),
      ...ODD_VALUES.map((odd) => () => odd),
    ),
  )
  .map(([path, replace]) => ({ makeIn: (value: unknown) => replaced(value, path, replace) }));

function fuzz<Change>(
  changes: fc.Arbitrary<Change>,
  check: (type: MessageType, message: unknown, change: Change) => boolean,
): void {
  const outcomes = new Set<boolean>();
  for (const type of VARIED_TYPES) {
    const property = fc.property(arbitraryMessage(type, 2), changes, (message, change) => {
      outcomes.add(check(type, message, change));
    });
    fc.assert(property, fuzzRuns(150));
  }
  expect(outcomes.size).toBe(2);
}

describe("the compiled codecs", () => {
  it("take ordinary messages of every type, and give what the interpreters do", () => {
    for (const type of types) {
      const property = fc.property(arbitraryMessage(type, 2), (message) => expectAllCompiled(type, message));
      fc.assert(property, fuzzRuns(4));
    }
  });

  it("agree or give up on damaged protobuf, and on what was read from it", () => {
    fuzz(arbitraryDamage(SPLINTERS), (type, message, damage) => {
      const bytes = damage(writeProtobuf(type, message));
      const wasCompiled = CHECKS.readProtobuf(type, bytes);
      let read: unknown;
      try {
        read = readProtobuf(type, bytes, NO_LIMIT);
      } catch {
        return wasCompiled;
      }
      CHECKS.writeProtobuf(type, read);
      return wasCompiled;
    });
  });

  it("agree or give up on lenient and mistyped JSON", () => {
    fuzz(arbitraryMistake, (type, message, { makeIn }) =>
      CHECKS.readJson(type, makeIn(parseJson(writeJson(type, message)))),
    );
  });

  it("agree or give up on mistyped messages", () => {
    fuzz(arbitraryMistake, (type, message, { makeIn }) => {
      const mistyped = makeIn(message);
      return [CHECKS.writeJson(type, mistyped), CHECKS.writeProtobuf(type, mistyped)].includes(true);
    });
  });

  it("count objects as the interpreter does", () => {
    fuzz(fc.nat(12), (type, message, maxObjects) =>
      CHECKS.readProtobuf(type, writeProtobuf(type, message), maxObjects),
    );
  });

  it("write a fixed list as they wrote it first, under each of its tags, and any other list afresh", () => {
    const listOf = (length: number) => Array.from({ length }, () => ({ name: "cpus", type: "SCALAR" }));
    const [constant, changing] = [fixed(listOf(40)), listOf(1)];
    for (const resources of [constant, changing, constant, changing]) {
      const name = "x".repeat(changing.push(changing[0]) * 20_000);
      const executor = { executor_id: { value: "e" }, resources };
      const task = { name, task_id: { value: "t" }, agent_id: { value: "a" }, resources, executor };
      expect(CHECKS.writeProtobuf(mesos.TaskInfo, task)).toBe(true);
    }
    expect(encodingsOf(constant)?.size).toBe(2);
  });

  it("nest as deep as the interpreters, and no deeper", () => {
    let id: mesos.ContainerID = { value: "" };
    for (let depth = 1; depth < MAX_DEPTH; depth++) id = { value: "", parent: id };
    expectAllCompiled(mesos.ContainerStatus, { container_id: id });
    expect(tryWriteProtobuf(mesos.ContainerID, { value: "", parent: id })).toBeUndefined();
  });

  it("write lengths of every width, and outgrow their buffer at any field", () => {
    const around = (edge: number) => Array.from({ length: 40 }, (_, offset) => edge - 36 + offset);
    for (const length of [...[64, 2 ** 7, 2 ** 14, 2 ** 16].flatMap(around), 2 ** 21]) {
      const labels = [{ key: "x".repeat(length), value: "é" }, { key: "short" }];
      expectAllCompiled(mesos.Port, { number: 2 ** 31, labels: { labels } });
    }
  });

  it("leave everything to the interpreters where code may not be generated", () => {
    const moduleAt = (path: string) => JSON.stringify(new URL(path, import.meta.url).href);
    const script = `
      import { TaskID } from ${moduleAt("../../generated/mesos.ts")};
      import { fromJson, toJson } from ${moduleAt("../../json.ts")};
      import { decode, encode } from ${moduleAt("../../protobuf.ts")};
      console.log(toJson(TaskID, decode(TaskID, encode(TaskID, fromJson(TaskID, '{"value":"a"}')))));`;
    const flags = ["--disallow-code-generation-from-strings", "--import=tsx", "--input-type=module"];
    const printed = execFileSync(process.execPath, [...flags, "--eval", script], { encoding: "utf8" });
    expect(printed).toBe('{"value":"a"}\n');
  });
});
