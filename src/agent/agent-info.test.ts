import { describe, expect, it } from "vitest";
import { parseAttributes, parseResources } from "../resources/parse.js";
import { Resources } from "../resources/resources.js";
import type { AgentInfo } from "../wire/generated/mesos.js";
import { forbiddenChange, resourcesOf } from "./agent-info.js";

const GB = 1024 ** 3;

describe("an agent's resources", () => {
  it.each([
    [undefined, "*", 8, 100, "cpus:4;mem:7168;disk:97280;ports:[31000-32000]"],
    [undefined, "*", 1, 8, "cpus:4;mem:512;disk:4096;ports:[31000-32000]"],
    [
      "cpus:0;mem(db):64;gpus:1",
      "web",
      8,
      100,
      "mem(db):64;gpus(web):1;disk(web):97280;ports(web):[31000-32000]",
    ],
  ])(
    "with --resources=%s, role %s, %d GB of memory and %d of disk",
    (resources, defaultRole, mem, disk, expected) => {
      const found = resourcesOf(
        { resources, defaultRole },
        { cpus: 4, memoryBytes: mem * GB, diskBytes: disk * GB },
      );
      expect(String(Resources.fromWire(found))).toBe(String(Resources.fromWire(parseResources(expected))));
    },
  );
});

describe("a change between runs", () => {
  const resources = (text: string) => ({ resources: parseResources(text) });
  const attributes = (text: string) => ({ attributes: parseAttributes(text) });
  const before = {
    hostname: "a",
    port: 1,
    ...resources("cpus:2;ports:[1-5]"),
    ...attributes("rack:a;slots:[1-2]"),
  };
  const domain = { fault_domain: { region: { name: "r" }, zone: { name: "z" } } };

  it.each<[string, Partial<AgentInfo>, string[]]>([
    [
      "another order",
      { ...resources("ports:[1-5];cpus:2"), ...attributes("slots:[1-2];rack:a") },
      ["equal", "additive"],
    ],
    ["more resources", resources("cpus:3;mem:1;ports:[1-9]"), ["additive"]],
    ["more attributes", attributes("rack:a;slots:[1-3];level:2"), ["additive"]],
    ["a first domain", { domain }, ["additive"]],
    ["fewer resources", resources("cpus:2;ports:[1-4]"), []],
    ["a new reservation", resources("cpus(db):2;ports:[1-5]"), []],
    ["another attribute value", attributes("rack:b;slots:[1-2]"), []],
    ["another hostname", { hostname: "b" }, []],
    ["another port", { port: 2 }, []],
  ])("to %s is allowed only by the right policies", (_name, change, allowing) => {
    const policies = ["equal", "additive"] as const;
    expect(policies.filter((policy) => !forbiddenChange(before, { ...before, ...change }, policy))).toEqual(
      allowing,
    );
  });
});
