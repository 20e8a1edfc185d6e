import { expect, it } from "vitest";
import { parseAttributes } from "./parse.js";
import { Resources } from "./resources.js";
import { summarizeAttributes, summarizeResources } from "./summary.js";
import { resourcesOf, revocable, scalar, sharedVolume } from "./testing/builders.js";

it("totals resources by name, across reservations", () => {
  const extras = Resources.fromWire([
    revocable(scalar("cpus", 4)),
    sharedVolume("v", 64),
    sharedVolume("v", 64),
  ]);
  const resources = resourcesOf("cpus:0.1;cpus(db):0.2;ports:[1-5,20-30];ports(db):[6-9];zones:{a,b}");
  expect(summarizeResources(resources.plus(extras))).toEqual({
    cpus: 0.3,
    cpus_revocable: 4,
    mem: 0,
    disk: 64,
    gpus: 0,
    ports: "[1-9, 20-30]",
    zones: "{a, b}",
  });
});

it("shows attributes by name, whatever the name", () => {
  const summary = summarizeAttributes(parseAttributes("__proto__:a;level:2;slots:[1-4]"));
  expect(JSON.stringify(summary)).toBe('{"__proto__":"a","level":2,"slots":"[1-4]"}');
});
