import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Resource } from "../wire/generated/mesos.js";
import { Resources } from "./resources.js";
import {
  mountDisk,
  ports,
  reservedFor,
  resourcesOf,
  revocable,
  scalar,
  sharedVolume,
  volume,
} from "./testing/builders.js";

const of = (...list: Resource[]) => Resources.fromWire(list);

/** A resource, with the smallest units it is made of, so that plain counting can check the arithmetic. */
interface Sample {
  readonly resource: Resource;
  readonly units: readonly string[];
}

const span = (begin: number, count: number) => Array.from({ length: count }, (_, offset) => begin + offset);

const plainSample: fc.Arbitrary<Sample> = fc.oneof(
  fc.tuple(fc.constantFrom("cpus", "mem"), fc.nat(12)).map(([name, thousandths]) => ({
    resource: scalar(name, thousandths / 1000),
    units: span(0, thousandths).map(() => `counted ${name}`),
  })),
  fc.tuple(fc.nat(20), fc.nat(6)).map(([begin, more]) => ({
    resource: ports([begin, begin + more]),
    units: span(begin, more + 1).map((port) => `unique ${port}`),
  })),
  fc.subarray(["a", "b", "c"]).map((item) => ({
    resource: { name: "zones", type: "SET" as const, set: { item } },
    units: item.map((zone) => `unique ${zone}`),
  })),
  fc
    .constantFrom(10, 20)
    .map((sizeMb) => ({ resource: mountDisk("/a", sizeMb), units: [`counted mount ${sizeMb}`] })),
);

const dressings = [
  (resource: Resource) => resource,
  revocable,
  (resource: Resource) => reservedFor("eng", resource),
  (resource: Resource) => reservedFor("eng/web", reservedFor("eng", resource)),
];

const samples = fc.array(
  fc
    .tuple(plainSample, fc.constantFrom(...dressings.entries()))
    .map(([{ resource, units }, [index, dress]]) => ({
      resource: dress(resource),
      units: units.map((unit) => `${unit} #${index}`),
    })),
  { maxLength: 12 },
);

const build = (list: readonly Sample[]) => of(...list.map(({ resource }) => resource));
const anyResources = samples.map(build);

function countUnits(list: readonly Sample[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const unit of list.flatMap(({ units }) => units)) {
    counts.set(unit, unit.startsWith("unique") ? 1 : (counts.get(unit) ?? 0) + 1);
  }
  return counts;
}

/** The size of what `a` has and `b` lacks, in thousandths. */
function sizeOfDifference(a: readonly Sample[], b: readonly Sample[]): number {
  const taken = countUnits(b);
  let size = 0;
  for (const [unit, count] of countUnits(a)) {
    const unitSize = unit.startsWith("unique") ? 1000 : Number(/mount (\d+)/.exec(unit)?.[1] ?? 0.001) * 1000;
    size += Math.max(0, count - (taken.get(unit) ?? 0)) * unitSize;
  }
  return size;
}

const sizeOf = (resources: Resources) =>
  [...resources.quantities().entries()].reduce((sum, [, amount]) => sum + amount, 0);

describe("the arithmetic", () => {
  it("agrees with counting units one by one", () => {
    fc.assert(
      fc.property(samples, samples, (a, b) => {
        expect(sizeOf(build(a).plus(build(b)))).toBe(sizeOfDifference([...a, ...b], []));
        expect(sizeOf(build(a).minus(build(b)))).toBe(sizeOfDifference(a, b));
        expect(build(a).contains(build(b))).toBe(sizeOfDifference(b, a) === 0);
      }),
      { numRuns: 500 },
    );
  });

  it("gives the same sum in any order", () => {
    fc.assert(
      fc.property(anyResources, anyResources, anyResources, (a, b, c) => {
        const sum = Resources.sum([a, b, c]);
        expect(a.plus(b).plus(c).equals(sum)).toBe(true);
        expect(c.plus(b.plus(a)).equals(sum)).toBe(true);
        expect(sum.contains(b)).toBe(true);
      }),
    );
  });

  it("splits into what is shared with another collection and what is not", () => {
    fc.assert(
      fc.property(anyResources, anyResources, (a, b) => {
        const common = a.intersect(b);
        expect(common.equals(b.intersect(a))).toBe(true);
        expect(a.minus(b).plus(common).equals(a)).toBe(true);
        expect(a.overlaps(b)).toBe(!common.nonScalars().isEmpty);
      }),
    );
  });

  it("survives the wire in every format", () => {
    const format = fc.constantFrom(
      "pre-refinement" as const,
      "post-refinement" as const,
      "endpoint" as const,
    );
    fc.assert(
      fc.property(anyResources, format, (resources, format) => {
        expect(Resources.fromWire(resources.toWire(format, "eng")).equals(resources)).toBe(true);
      }),
    );
  });

  it("balances exactly after thousands of 0.1 and 0.3 cpus come and go (MESOS-4071)", () => {
    const total = resourcesOf("cpus:1000");
    const tasks = span(0, 5000).map((index) => of(scalar("cpus", index % 2 ? 0.1 : 0.3)));
    const full = tasks.reduce((free, task) => free.minus(task), total);
    expect(full.isEmpty).toBe(true);
    const freed = tasks.reduce((free, task) => free.plus(task), full);
    expect(freed.toWire("post-refinement")).toEqual([scalar("cpus", 1000)]);
  });
});

describe("what counts as the same resource", () => {
  it("never splits or merges a MOUNT disk or a volume", () => {
    for (const disk of [
      (sizeMb: number) => mountDisk("/a", sizeMb),
      (sizeMb: number) => volume("v", sizeMb),
    ]) {
      expect(of(disk(100)).contains(of(disk(50)))).toBe(false);
      expect(
        of(disk(100))
          .minus(of(disk(50)))
          .toWire("post-refinement"),
      ).toEqual([disk(100)]);
      expect(of(disk(50), disk(50)).toWire("post-refinement")).toEqual([disk(50), disk(50)]);
    }
  });

  it("splits a PATH disk and a RAW pool, but not a RAW disk with an id", () => {
    const splits = (source: NonNullable<Resource["disk"]>["source"]) =>
      of({ ...scalar("disk", 100), disk: { source } }).contains(
        of({ ...scalar("disk", 50), disk: { source } }),
      );
    expect(splits({ type: "PATH", path: { root: "/a" } })).toBe(true);
    expect(splits({ type: "RAW", profile: "fast" })).toBe(true);
    expect(splits({ type: "RAW", id: "d1" })).toBe(false);
  });

  it("counts copies of a shared volume, but lists and measures it once", () => {
    const copy = of(sharedVolume("v", 64));
    const two = copy.plus(copy);
    expect(copy.contains(two)).toBe(false);
    expect(two.minus(copy).equals(copy)).toBe(true);
    expect(two.toWire("post-refinement")).toEqual([sharedVolume("v", 64)]);
    expect(two.quantities().toString()).toBe("disk:64");
    expect(copy.contains(of(volume("v", 64)))).toBe(false);
  });

  it("ignores where a volume is mounted, the allocation, and the order of labels", () => {
    const elsewhere: Resource = {
      ...volume("v", 64),
      disk: { persistence: { id: "v" }, volume: { container_path: "other", mode: "RO" } },
      allocation_info: { role: "db" },
    };
    expect(of(elsewhere).equals(of(volume("v", 64)))).toBe(true);

    const labelled = (...keys: string[]) =>
      of({
        ...scalar("cpus", 1),
        role: "db",
        reservation: { labels: { labels: keys.map((key) => ({ key })) } },
      });
    expect(labelled("a", "b").equals(labelled("b", "a"))).toBe(true);
    expect(labelled("a", "b").equals(labelled("a"))).toBe(false);
  });

  it("tells apart static and dynamic reservations, providers, and types of one name", () => {
    expect(resourcesOf("cpus(db):1").contains(of(reservedFor("db", scalar("cpus", 1))))).toBe(false);
    expect(resourcesOf("disk:1").contains(of({ ...scalar("disk", 1), provider_id: { value: "p" } }))).toBe(
      false,
    );
    expect(
      of(scalar("ports", 5), ports([1, 2]))
        .minus(of(ports([1, 2])))
        .toString(),
    ).toBe("ports:5");
  });

  it("leaves out empty and invalid resources", () => {
    const junk = [0, -1, Number.NaN, Number.POSITIVE_INFINITY].map((value) => scalar("cpus", value));
    expect(of(...junk, ports(), ports([9, 1]), { name: "mem", type: "SCALAR" }).isEmpty).toBe(true);
  });
});

describe("selecting", () => {
  const mixed = resourcesOf("cpus:1;cpus(eng):2;cpus(eng/web):4;cpus(engine):8");

  it("gives a role what is unreserved, its own, and its ancestors'", () => {
    const cpusFor = (role: string) => mixed.allocatableTo(role).quantityOf("cpus") / 1000;
    expect(["*", "eng", "eng/web", "eng/db", "engine"].map(cpusFor)).toEqual([1, 3, 7, 3, 9]);
  });

  it("groups reservations by role", () => {
    expect([...mixed.reservations().keys()].sort()).toEqual(["eng", "eng/web", "engine"]);
    expect(mixed.reservations().get("eng")?.toString()).toBe("cpus(eng):2");
  });

  it("shrinks scalars to a cap, and leaves out a whole disk that does not fit", () => {
    const agent = of(scalar("cpus", 4), scalar("disk", 30), mountDisk("/a", 100), ports([1, 9]));
    expect(agent.shrinkTo((name) => (name === "cpus" ? 1500 : 50_000)).toString()).toBe(
      "cpus:1.5; disk:30; ports:[1-9]",
    );
  });
});
