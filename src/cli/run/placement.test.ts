import { expect, test } from "vitest";
import { parseAttributes, parseResources } from "../../resources/parse.js";
import { formatResource } from "../../resources/text.js";
import { isInPlace, takeFrom } from "./placement.js";

const formatted = (text: string) => parseResources(text).map(formatResource);

test("a task takes what it needs across an offer's reservations, or nothing", () => {
  const offer = { resources: parseResources("cpus(web):0.1;cpus:4;mem:64;disk:9;gpus:2;ports:[1-9]") };
  expect(
    takeFrom(offer, { cpus: 0.3, memMb: 64, diskMb: 5, gpus: 1 })?.resources.map(formatResource),
  ).toEqual(formatted("cpus(web):0.1;cpus:0.2;mem:64;disk:5;gpus:1"));
  expect(takeFrom(offer, { cpus: 0.3, memMb: 65 })).toBeUndefined();
});

test("a persistent volume is not taken for disk", () => {
  const resources = parseResources("cpus:1;mem:1;disk(db):9").map((resource) =>
    resource.name === "disk" ? { ...resource, disk: { persistence: { id: "data" } } } : resource,
  );
  expect(takeFrom({ resources }, { cpus: 1, memMb: 1, diskMb: 1 })).toBeUndefined();
});

test("ports come in the order asked for, and any never takes one that is named", () => {
  const offer = { resources: parseResources("cpus:1;mem:1;ports(web):[80-80];ports:[81-82]") };
  const take = (...ports: (number | "any")[]) => takeFrom(offer, { cpus: 1, memMb: 1, ports });
  expect(take("any", 80, "any")?.ports).toEqual([81, 80, 82]);
  expect(take("any", 80)?.resources.map(formatResource)).toEqual(
    formatted("cpus:1;mem:1;ports(web):[80-80];ports:[81-81]"),
  );
  expect([take(83), take("any", "any", "any", 81)]).toEqual([undefined, undefined]);
});

test.each<[string | undefined, string, boolean]>([
  ["S1", "", true],
  ["node", "rack:a level:2.0", true],
  ["10.0.0.6:5051", "", true],
  ["other", "rack:a", false],
  [undefined, "rack:a level:3", false],
  [undefined, "zone:a", false],
])("an offer is in the place of agent %s with %j: %s", (agent, pairs, expected) => {
  const offer = {
    agent_id: { value: "S1" },
    hostname: "node",
    url: { scheme: "http", address: { ip: "10.0.0.6", port: 5051 } },
    attributes: parseAttributes("rack:a;level:2"),
  };
  const attributes = [...pairs.matchAll(/(\w+):(\S+)/g)].map(([, name = "", value = ""]) => ({
    name,
    value,
  }));
  expect(isInPlace(offer, { agent, attributes })).toBe(expected);
});
