import fc from "fast-check";
import { expect, it } from "vitest";
import { Resources } from "../../../resources/resources.js";
import { ports, resourcesOf, sharedVolume } from "../../../resources/testing/builders.js";
import { fuzzRuns } from "../../../wire/testing/arbitraries.js";
import { Sum } from "./sum.js";

const shared = fc.constantFrom(
  Resources.EMPTY,
  resourcesOf("cpus:0.001;mem(db):64"),
  resourcesOf("cpus:2;zones:{b,a}"),
  Resources.fromWire([sharedVolume("v", 10)]),
);
const single = fc.nat(2000).map((port) => Resources.fromWire([ports([port, port])]));

it("gives the plain sum, whether parts repeat or fill several batches", () => {
  const lists = fc.array(fc.oneof(shared, single), { maxLength: 3000, size: "max" });
  const property = fc.property(lists, (parts) => {
    const sum = new Sum();
    for (const part of parts) sum.add(part);
    expect(sum.total()).toEqual(Resources.sum(parts));
  });
  fc.assert(property, fuzzRuns(20));
});
