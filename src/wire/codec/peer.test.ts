/** Compares the codecs with protobufjs's own, which reads `proto/` for itself and shares no table with them. */
import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import protobuf from "protobufjs";
import { expect, it } from "vitest";
import * as internal from "../generated/internal.js";
import { StoredRecord } from "../generated/registry.js";
import * as scheduler from "../generated/scheduler.js";
import { decode, encode } from "../protobuf.js";
import type { MessageType } from "../schema.js";
import { arbitraryMessage, fuzzRuns } from "../testing/arbitraries.js";
import { isWellFormed } from "./text.js";

const BUSIEST_TYPES: MessageType[] = [
  scheduler.Call,
  scheduler.Event,
  internal.RunTaskMessage,
  internal.StatusUpdateMessage,
  internal.StatusUpdateAcknowledgementMessage,
  internal.ReregisterSlaveMessage,
  StoredRecord,
];

const protoDir = fileURLToPath(new URL("../../../proto", import.meta.url));
const files = readdirSync(protoDir, { recursive: true, encoding: "utf8" });
const root = new protobuf.Root();
root.resolvePath = (_origin, target) => resolve(protoDir, target);
root.loadSync(files.filter((file) => file.endsWith(".proto")).sort(), { keepCase: true }).resolveAll();

/** protobufjs takes maps as plain objects, and large integers as text. */
function forPeer(value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(forPeer);
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([key, member]) => [key, forPeer(member)]));
}

/** protobufjs holds only valid UTF-8, and no map key `__proto__`. */
function withPlainText(value: unknown): unknown {
  if (typeof value === "string") return isWellFormed(value) && value !== "__proto__" ? value : "é";
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(withPlainText);
  if (value instanceof Map) return new Map(withPlainText([...value]) as [string, unknown][]);
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withPlainText(member)]));
}

it.each(BUSIEST_TYPES)("reads and writes $name as protobufjs does", (type) => {
  const peer = root.lookupType(type.name);
  const peerReading = (bytes: Uint8Array) =>
    peer.toObject(peer.decode(bytes), { longs: String, bytes: String });
  const property = fc.property(arbitraryMessage(type).map(withPlainText), (message) => {
    const peerBytes = peer.encode(peer.fromObject(forPeer(message) as object)).finish();
    expect(decode(type, peerBytes)).toEqual(message);
    expect(peerReading(encode(type, message))).toEqual(peerReading(peerBytes));
  });
  fc.assert(property, fuzzRuns(30));
});
