import { expect, it } from "vitest";
import type { Resource } from "../wire/generated/mesos.js";
import { convertResource } from "./format.js";
import { mountDisk, ports, reservedFor, scalar, sharedVolume } from "./testing/builders.js";
import { validateResources } from "./validate.js";

const cpu = scalar("cpus", 1);
const dynamic = reservedFor("db", cpu);
const refined = reservedFor("db/hot", dynamic);
const staticDb = { type: "STATIC", role: "db" } as const;

it("accepts what Mesos accepts", () => {
  const valid = [scalar("gpus", 0), ports([1, 2], [3, 4]), ports([5, 10], [1, 7]), mountDisk("/a", 1)];
  const reserved = [refined, sharedVolume("v", 1), convertResource(dynamic, "endpoint")];
  expect(validateResources([...valid, ...reserved])).toBeUndefined();
});

it.each<[string, Resource]>([
  ["'name' is empty", scalar("", 1)],
  ["not -1", scalar("cpus", -1)],
  ["not 0.0001", scalar("cpus", 0.0001)],
  ["not NaN", scalar("cpus", Number.NaN)],
  ["not Infinity", scalar("cpus", Number.POSITIVE_INFINITY)],
  ["not 1e+300", scalar("cpus", 1e300)],
  ["needs 'scalar'", { ...cpu, set: {} }],
  ["needs 'ranges'", { ...cpu, type: "RANGES" }],
  ["needs 'set'", { name: "zones", type: "SET" }],
  ["not TEXT", { name: "rack", type: "TEXT" }],
  ["begins after it ends", ports([9, 1])],
  ["1-7 and 5-10 overlap", ports([1, 7], [20, 30], [5, 10])],
  ["is not within", { ...ports(), ranges: { range: [{ begin: 0, end: 2n ** 64n - 1n }] } }],
  ["an item twice", { name: "zones", type: "SET", set: { item: ["a", "a"] } }],
  ["may have 'disk'", { ...cpu, disk: {} }],
  ["'disk.source.type'", { ...scalar("disk", 1), disk: { source: { type: "UNKNOWN" } } }],
  ["a BLOCK disk", { ...scalar("disk", 1), disk: { source: { type: "BLOCK", mount: {} } } }],
  ["only for persistent volumes", { ...scalar("disk", 1), shared: {} }],
  ["whitespace", { ...cpu, role: "a b" }],
  ["whitespace", reservedFor("a b", cpu)],
  ["needs a 'role'", { ...cpu, reservation: {} }],
  ["neither 'type' nor 'role'", { ...cpu, role: "db", reservation: { type: "DYNAMIC" } }],
  ["needs type", { ...cpu, reservations: [{ role: "db" }] }],
  ["needs a role", reservedFor("*", cpu)],
  ["only the first", { ...cpu, reservations: [staticDb, { type: "STATIC", role: "db/hot" }] }],
  ["not to 'web'", reservedFor("web", dynamic)],
  ["'reservations' alone", { ...refined, role: "db/hot" }],
  ["'role' is 'web'", { ...dynamic, role: "web" }],
  ["STATIC reservation has no", { ...cpu, reservations: [staticDb], reservation: {} }],
  ["or neither", { ...dynamic, role: "db" }],
  ["'reservation.principal'", { ...dynamic, role: "db", reservation: { principal: "other" } }],
  [
    "'reservation.labels'",
    { ...dynamic, role: "db", reservation: { principal: "ops", labels: { labels: [{ key: "a" }] } } },
  ],
])("refuses a bad resource with: %s", (cause, resource) => {
  expect(validateResources([cpu, resource])).toContain(cause);
});
