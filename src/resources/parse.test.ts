import { expect, it } from "vitest";
import { parseAttributes, parseResources } from "./parse.js";
import { mountDisk, ports, scalar, volume } from "./testing/builders.js";

const forRole = (role: string) => ({ reservations: [{ type: "STATIC", role }] });

it("reads the text form, and keeps zeros", () => {
  expect(parseResources(" cpus: 1.5; mem(db):64;ports:[5-9, 1-4];zones:{a, b};gpus:0;\n", "*")).toEqual([
    scalar("cpus", 1.5),
    { ...scalar("mem", 64), ...forRole("db") },
    ports([1, 9]),
    { name: "zones", type: "SET", set: { item: ["a", "b"] } },
    scalar("gpus", 0),
  ]);
});

it("gives the default role to whatever names none, in both forms", () => {
  const expected = [{ ...mountDisk("/a", 10), ...forRole("web") }, scalar("mem", 1)];
  const json = JSON.stringify([mountDisk("/a", 10), { ...scalar("mem", 1), role: "*" }]);
  expect(parseResources(json, "web")).toEqual(expected);
  expect(parseResources("cpus:1;mem(*):1", "web")).toEqual([
    { ...scalar("cpus", 1), ...forRole("web") },
    scalar("mem", 1),
  ]);
});

it.each([
  ["cpus", "write name:value"],
  ["cpus:1,mem:2", "write name:value"],
  ["cpus(db:1", "write name:value"],
  ["cpus:", "has no value"],
  ["mem:4GB", "not '4GB'"],
  ["cpus:-1", "not '-1'"],
  ["ports:[80]", "bad range '80'"],
  ["ports:[9-1]", "bad range '9-1'"],
  ["ports:[1-2", "stray bracket"],
  ["cpus(a b):1", "whitespace"],
  ["a:1;a:{x}", "both as SCALAR and as SET"],
  ['[{"name":"cpus"', "not a JSON array"],
  ['[{"name":"cpus"}]', "type"],
  [JSON.stringify([volume("v", 1)]), "persistent volume"],
])("refuses the resources %s", (text, cause) => {
  expect(() => parseResources(text, "*")).toThrow(cause);
});

it("reads attributes", () => {
  expect(parseAttributes("rack:row a;url:http://x\nlevel:2.5;slots:[1-4]")).toEqual([
    { name: "rack", type: "TEXT", text: { value: "rowa" } },
    { name: "url", type: "TEXT", text: { value: "http://x" } },
    { name: "level", type: "SCALAR", scalar: { value: 2.5 } },
    { name: "slots", type: "RANGES", ranges: { range: [{ begin: 1, end: 4 }] } },
  ]);
});

it.each([
  ["rack", "write name:value"],
  [":a", "write name:value"],
  ["rack:", "has no value"],
  ["rack:{a,b}", "not a set"],
])("refuses the attributes %s", (text, cause) => {
  expect(() => parseAttributes(text)).toThrow(cause);
});
