import fc from "fast-check";
import { expect, it } from "vitest";
import { Resources } from "../../../resources/resources.js";
import { summarizeResources } from "../../../resources/summary.js";
import type { Resource } from "../../../wire/generated/mesos.js";
import { stringifyJson } from "../../../wire/json.js";
import { fuzzRuns } from "../../../wire/testing/arbitraries.js";
import { resourceListJson } from "./resources.js";
import { summaryJson } from "./values.js";

const scalar = fc
  .tuple(fc.constantFrom("cpus", "mem", "disk", "gpus"), fc.nat(4000), fc.constantFrom(1, 1000, 7000))
  .map(
    ([name, amount, divisor]): Resource => ({ name, type: "SCALAR", scalar: { value: amount / divisor } }),
  );

const ports = fc.array(fc.tuple(fc.nat(20), fc.nat(2)), { maxLength: 3 }).map(
  (spans): Resource => ({
    name: "ports",
    type: "RANGES",
    ranges: { range: spans.map(([begin, more]) => ({ begin, end: begin + more })) },
  }),
);

const oddity = fc.constantFrom<Partial<Resource>>(
  { revocable: {} },
  { reservations: [{ type: "STATIC", role: "web" }] },
  { name: "ports" },
  { name: "cpus" },
  { name: 'é"' },
  { type: "SET", scalar: undefined, ranges: undefined, set: { item: ["a"] } },
);

const resource = fc
  .tuple(
    fc.oneof(scalar, scalar, ports),
    fc.oneof({ arbitrary: fc.constant({}), weight: 4 }, { arbitrary: oddity, weight: 1 }),
  )
  .map(([usual, odd]): Resource => ({ ...usual, ...odd }));

it("spells any list as its summary is spelled, the first time and the next", () => {
  const property = fc.property(fc.array(resource, { maxLength: 10 }), (list) => {
    const expected = stringifyJson(summaryJson(summarizeResources(Resources.fromWire(list))));
    expect([resourceListJson(list).text, resourceListJson(list).text]).toEqual([expected, expected]);
  });
  fc.assert(property, fuzzRuns(1000));
});
