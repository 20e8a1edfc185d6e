import { expect, it } from "vitest";
import { Quantities } from "./quantities.js";

const { parse } = Quantities;

it("adds and subtracts exactly, and never goes below nothing", () => {
  expect(parse("cpus:0.1;mem:32").plus(parse("cpus:0.2")).toString()).toBe("cpus:0.3;mem:32");
  expect(parse("cpus:1;mem:32").minus(parse("cpus:2;mem:2;gpus:1")).toString()).toBe("mem:30");
  expect(parse("cpus:1").contains(parse("cpus:1;gpus:0"))).toBe(true);
  expect(parse("cpus:1").contains(parse("cpus:1.001"))).toBe(false);
});

it("tells a zero from a name that is not listed", () => {
  const limits = Quantities.fromMap(new Map([["gpus", { value: 0 }]]));
  expect([limits.has("gpus"), limits.has("cpus"), limits.isEmpty]).toEqual([true, false, false]);
});

it.each(["cpus", "cpus:1:2", ":1", "cpus:-1", "cpus:1e99", "ports:[1-2]"])("refuses %s", (text) => {
  expect(() => parse(text)).toThrow(/quantity/);
});
