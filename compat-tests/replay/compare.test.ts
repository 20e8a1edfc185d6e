import { describe, expect, test } from "vitest";
import { compare, Difference } from "./compare.js";
import type { Json } from "./recording.js";
import { Variables } from "./variables.js";

const MASTER_ID = "bf96cec5-0c31-423d-8e66-468e1f8bdc51";
const [OFFER_0, OFFER_1] = [`${MASTER_ID}-O0`, `${MASTER_ID}-O1`];
const OPERATION_UUID = "CvigT0ANRm2V4nXOGNisKg==";
const AGENTS_UUID = "aGOiyjA8TJ+8/hwnlPnChw==";

const variables = Variables.of(
  [
    { number: 2, at: 0, kind: "message", from: "agent-1", to: "master", name: "", body: AGENTS_UUID },
    { number: 3, at: 0, kind: "event", id: 1, body: [OFFER_0, OFFER_1, OPERATION_UUID, AGENTS_UUID] },
  ],
  new Map([["127.0.0.1:1000", "127.0.0.1:2000"]]),
);

function matches(recorded: Json, actual: Json, allowsAddedKeys = false): boolean {
  return !(compare(recorded, actual, { variables, allowsAddedKeys }) instanceof Difference);
}

describe("comparing an output with its recording", () => {
  test.for<[string, Json, Json]>([
    ["a list in another order", { resources: [1, 2] }, { resources: [2, 1] }],
    ["an absent list for an empty one", { a: [] }, { b: [] }],
    [
      "other times, versions and ports",
      { start_time: 1, version: "a", port: 1 },
      { start_time: 2, version: "b", port: 2 },
    ],
    ["other wording", { message: "No" }, { message: "No, because" }],
    ["no agent_info.checkpoint", { agent_info: { checkpoint: true } }, { agent_info: {} }],
    ["the master's own ids", { a: OFFER_0, b: OFFER_0, c: OFFER_1 }, { a: "x", b: "x", c: "y" }],
    ["a bound id inside a string", { a: OFFER_0, b: `/offers/${OFFER_0}` }, { a: "x", b: "/offers/x" }],
    ["ids that only one pairing fits", { a: [OFFER_0, OFFER_1, OFFER_1] }, { a: ["y", "y", "x"] }],
    ["this run's address in a pid", "slave(1)@127.0.0.1:1000", "slave(1)@127.0.0.1:2000"],
  ])("accepts %s", ([, recorded, actual]) => {
    expect(matches(recorded, actual)).toBe(true);
  });

  test.for<[string, Json, Json]>([
    ["statuses in another order", { statuses: [1, 2] }, { statuses: [2, 1] }],
    ["one item standing for two", [1, 1], [1, 2]],
    ["an added item", [1], [1, 1]],
    ["an added key", { a: 1 }, { a: 1, b: 2 }],
    ["a missing key whose value is skipped", { timestamp: 1 }, {}],
    ["a number as a string", { a: 1 }, { a: "1" }],
    ["other ports as a resource", { ports: "[1-2]" }, { ports: "[1-3]" }],
    [
      "other wording where schedulers match on it",
      { message: "Framework failed over" },
      { message: "Failed over" },
    ],
    ["other data in a MESSAGE event", { message: { data: "a" } }, { message: { data: "b" } }],
    ["another framework_info.checkpoint", { framework_info: { checkpoint: true } }, { framework_info: {} }],
    ["one id with two values", { a: OFFER_0, b: OFFER_0 }, { a: "x", b: "y" }],
    ["two ids with one value", { a: OFFER_0, b: OFFER_1 }, { a: "x", b: "x" }],
    ["a UUID of the wrong length", OPERATION_UUID, "c2hvcnQ="],
    ["a change to an agent's UUID", AGENTS_UUID, OPERATION_UUID],
  ])("refuses %s", ([, recorded, actual]) => {
    expect(matches(recorded, actual)).toBe(false);
  });

  test("accepts added keys, but no missing ones, where they are allowed", () => {
    expect(matches({ a: { b: 1 } }, { a: { b: 1, c: 2 } }, true)).toBe(true);
    expect(matches({ a: { b: 1 } }, { a: { c: 2 } }, true)).toBe(false);
  });
});
