import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { fromJsonValue, parseJson, stringifyJson, toJsonValue } from "./json.js";
import { decode, encode } from "./protobuf.js";
import type { MessageType } from "./schema.js";
import { loadMessageTypes } from "./testing/arbitraries.js";

interface Line {
  readonly kind?: string;
  readonly id?: number;
  readonly to?: string;
  readonly name?: string;
  readonly path?: string;
  readonly body?: unknown;
  readonly bytes?: string;
}

const types = await loadMessageTypes();
const directory = new URL("../../compat-tests/recordings/", import.meta.url);

function typeNameOf(line: Line, request: Line | undefined): string | undefined {
  if (line.kind === "message") return line.name;
  const match = /\/api\/v1(?:\/(scheduler|executor))?/.exec(request?.path ?? "");
  const suffix = line.kind === "request" ? "Call" : line.kind === "event" ? "Event" : "Response";
  const operatorApi = request?.to === "master" ? "master" : "agent";
  return match ? `mesos.v1.${match[1] ?? operatorApi}.${suffix}` : undefined;
}

function readSamples(file: string): (Line & { type: MessageType })[] {
  const text = readFileSync(new URL(file, directory), "utf8");
  const lines = text.trim().split("\n").map(parseJson) as Line[];
  const requests = new Map(lines.filter(({ kind }) => kind === "request").map((line) => [line.id, line]));
  return lines.flatMap((line) => {
    const name = typeNameOf(line, requests.get(line.id));
    if (name === undefined || line.body === undefined) return [];
    const type = types.get(name);
    if (!type) throw new Error(`The schema lacks ${name}.`);
    return [{ ...line, type }];
  });
}

/**
 * Mesos writes some operator responses by hand, from its v0 types. They gain empty lists and
 * `agent_info.checkpoint`, which the v1 schema lacks.
 */
function withinSchema(value: unknown, parentKey = ""): unknown {
  if (Array.isArray(value)) return value.map((item) => withinSchema(item));
  if (typeof value !== "object" || value === null) return value;
  const kept = Object.entries(value)
    .filter(([, member]) => !Array.isArray(member) || member.length > 0)
    .filter(([key]) => parentKey !== "agent_info" || key !== "checkpoint");
  return Object.fromEntries(kept.map(([key, member]) => [key, withinSchema(member, key)]));
}

/** A recorded body has no unknown fields, and its large integers are rounded. Its `bytes` are exact. */
function asRecorded(message: unknown): unknown {
  return JSON.parse(stringifyJson(message));
}

const samples = readdirSync(directory)
  .filter((file) => file.endsWith(".ndjson"))
  .flatMap(readSamples);

describe("what Mesos and its clients really sent", () => {
  const binary = samples.filter(({ bytes }) => bytes !== undefined);

  it("decodes to the recorded body, and encodes to the same bytes", () => {
    expect(binary.length).toBeGreaterThan(600);
    for (const { type, body, bytes = "" } of binary) {
      const message = decode(type, Buffer.from(bytes, "base64"));
      expect(asRecorded(message), type.name).toEqual(asRecorded(fromJsonValue(type, body)));
      expect(Buffer.from(encode(type, message)).toString("base64"), type.name).toBe(bytes);
    }
  });

  it("is written as the same JSON, defaults included", () => {
    const written = samples.filter(({ kind, bytes }) => kind !== "request" && bytes === undefined);
    expect(written.length).toBeGreaterThan(300);
    for (const { type, body } of written) {
      expect(toJsonValue(type, fromJsonValue(type, body)), type.name).toStrictEqual(withinSchema(body));
    }
  });
});
