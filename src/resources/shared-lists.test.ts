import { describe, expect, it } from "vitest";
import { Resource } from "../wire/generated/mesos.js";
import { decode, encode } from "../wire/protobuf.js";
import { MAX_SHARED_LISTS, resourcesIn, sharedList } from "./shared-lists.js";

const scalar = (name: string, value: number): Resource => ({ name, type: "SCALAR", scalar: { value } });
const cpus = scalar("cpus", 1);
const mem = scalar("mem", 32);

describe("a shared list", () => {
  it("is the same for the same resources, however they are spelt", () => {
    const first = sharedList([cpus, mem], "web");
    const allocation_info = { role: "web" };
    expect(first).toEqual([cpus, mem].map((resource) => ({ ...resource, allocation_info })));
    expect(
      sharedList(
        [
          { ...cpus, role: "*" },
          { ...mem, allocation_info },
        ],
        "web",
      ),
    ).toBe(first);
    expect(resourcesIn(first)).toBe(resourcesIn(first));
    expect(resourcesIn(first).equals(resourcesIn([cpus, mem]))).toBe(true);
  });

  it("differs with the role, the order, a name or an amount", () => {
    const lists = [[cpus, mem], [mem, cpus], [cpus], [cpus, scalar("mem", 33)], [cpus, scalar("disk", 32)]];
    for (const role of ["web", "db"]) {
      for (const list of lists)
        expect(sharedList(list, role)).toEqual(list.map((each) => ({ ...each, allocation_info: { role } })));
    }
    expect(sharedList(sharedList([cpus], "web"), "db")).toBeUndefined();
  });

  it.each<[string, Resource]>([
    ["reserved", { ...cpus, role: "web" }],
    ["revocable", { ...cpus, revocable: {} }],
    ["a provider's", { ...cpus, provider_id: { value: "p" } }],
    ["a kind of disk", { ...scalar("disk", 1), disk: { source: { type: "PATH" } } }],
    ["allocated to another role", { ...cpus, allocation_info: { role: "db" } }],
    ["invalid", { ...cpus, type: "SET" }],
    ["from a newer schema", decode(Resource, Buffer.from([...encode(Resource, cpus), 0xf8, 0x07, 0x01]))],
  ])("never stands in for a resource that is %s", (_, resource) => {
    expect(sharedList([scalar(resource.name, 1)], "web")).toBeDefined();
    expect(sharedList([resource], "web")).toBeUndefined();
  });

  it("is forgotten once there are too many", () => {
    const first = sharedList([cpus], "web");
    for (let value = 1; value <= MAX_SHARED_LISTS; value++) sharedList([scalar("mem", value)], "web");
    expect(sharedList([cpus], "web")).not.toBe(first);
    expect(sharedList([cpus], "web")).toEqual(first);
  });
});
