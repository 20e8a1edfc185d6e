import { describe, expect, it } from "vitest";
import type { Offer_Operation, Resource } from "../wire/generated/mesos.js";
import { convertResource } from "./format.js";
import { applyCheckpointed, applyOperation, consumedBy } from "./operations.js";
import { Resources } from "./resources.js";
import { mountDisk, reservedFor, resourcesOf, scalar, sharedVolume, volume } from "./testing/builders.js";

const of = (...list: Resource[]) => Resources.fromWire(list);
const disk = (sizeMb: number) => reservedFor("db", scalar("disk", sizeMb));
const reserve = (...resources: Resource[]): Offer_Operation => ({ type: "RESERVE", reserve: { resources } });
const destroy = (...volumes: Resource[]): Offer_Operation => ({ type: "DESTROY", destroy: { volumes } });
const shrink = (volume: Resource, value: number): Offer_Operation => ({
  type: "SHRINK_VOLUME",
  shrink_volume: { volume, subtract: { value } },
});

describe("applying operations", () => {
  it("takes a disk through its whole life and back", () => {
    const steps: [Offer_Operation, string][] = [
      [reserve(convertResource(disk(100), "pre-refinement")), "disk(db by ops):100"],
      [
        { type: "CREATE", create: { volumes: [volume("v", 60)] } },
        "disk(db by ops)[volume v]:60; disk(db by ops):40",
      ],
      [
        { type: "GROW_VOLUME", grow_volume: { volume: volume("v", 60), addition: disk(40) } },
        "disk(db by ops)[volume v]:100",
      ],
      [shrink(volume("v", 100), 0.1), "disk(db by ops)[volume v]:99.9; disk(db by ops):0.1"],
      [destroy(volume("v", 99.9)), "disk(db by ops):100"],
      [{ type: "UNRESERVE", unreserve: { resources: [disk(100)] } }, "disk:100"],
    ];
    let resources = resourcesOf("disk:100");
    for (const [operation, expected] of steps) {
      const result = applyOperation(resources, operation);
      expect(String(result)).toBe(expected);
      if (typeof result !== "string") resources = result;
    }
  });

  it("refines a reservation, or replaces the one named as its source", () => {
    expect(consumedBy(reserve(reservedFor("db/hot", disk(10)))).equals(of(disk(10)))).toBe(true);
    const resources = [reservedFor("web", scalar("disk", 10))];
    const moved = applyOperation(of(disk(10)), {
      type: "RESERVE",
      reserve: { source: [disk(10)], resources },
    });
    expect(String(moved)).toBe("disk(web by ops):10");
  });

  it("keeps the source of a MOUNT disk under its volume", () => {
    const mount = reservedFor("db", mountDisk("/a", 50));
    const onMount = { ...mount, disk: { ...mount.disk, persistence: { id: "v" } } };
    expect(applyOperation(of(onMount), destroy(onMount))).toEqual(of(mount));
  });

  it.each<[string, Resources, Offer_Operation]>([
    ["needs disk:200", resourcesOf("disk:100"), reserve(disk(200))],
    [
      "not the same resources",
      of(disk(1)),
      { type: "RESERVE", reserve: { source: [disk(1)], resources: [disk(9)] } },
    ],
    ["not the same resources", of(volume("v", 10)), shrink(volume("v", 10), 11)],
    ["nothing else holds", of(sharedVolume("v", 1), sharedVolume("v", 1)), destroy(sharedVolume("v", 1))],
    ["names no resources", resourcesOf("disk:100"), { type: "RESERVE" }],
    ["names no resources", resourcesOf("disk:100"), { type: "LAUNCH" }],
  ])("refuses with: %s", (cause, resources, operation) => {
    expect(applyOperation(resources, operation)).toContain(cause);
  });
});

describe("an agent's checkpointed resources", () => {
  const declared = resourcesOf("cpus(db):2;disk:100");

  it("come out of what it declares, under any static reservation", () => {
    const refined = reservedFor("db/hot", { ...scalar("cpus", 2), role: "db" });
    expect(applyCheckpointed(declared, [sharedVolume("v", 60), refined])).toEqual(
      of(scalar("disk", 40), sharedVolume("v", 60), refined),
    );
  });

  it("are refused if they do not fit, or need no checkpoint", () => {
    expect(applyCheckpointed(declared, [volume("v", 101)])).toContain("needs disk:101");
    expect(applyCheckpointed(declared, [scalar("disk", 1)])).toContain("neither a dynamic reservation");
  });
});
