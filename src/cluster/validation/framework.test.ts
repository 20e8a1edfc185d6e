import { describe, expect, test } from "vitest";
import type { FrameworkInfo } from "../../wire/generated/mesos.js";
import {
  rolesOf,
  sameFrameworkInfo,
  validateFrameworkInfo,
  validateFrameworkUpdate,
  validateNamedRoles,
} from "./framework.js";
import { testRules } from "./testing/fixtures.js";

const info = (more: Partial<FrameworkInfo> = {}): FrameworkInfo => ({ user: "root", name: "f", ...more });
const multiRole = (...roles: string[]) => ({ roles, capabilities: [{ type: "MULTI_ROLE" }] }) as const;
const subscribe = (more: Partial<FrameworkInfo>) => () => validateFrameworkInfo(info(more));
const update = (more: Partial<FrameworkInfo>) => () => validateFrameworkUpdate(info(), info(more));

function minimumOf(...values: number[]) {
  const quantities = new Map(values.map((value) => ["cpus", { value }]));
  return subscribe({
    offer_filters: new Map([["a", { min_allocatable_resources: { quantities: [{ quantities }] } }]]),
  });
}

describe("a framework's description", () => {
  testRules([
    ["the least", subscribe({})],
    ["an empty id and principal", subscribe({ id: { value: "" }, principal: "" })],
    ["several roles", subscribe(multiRole("a", "b/c", "*"))],
    ["no roles", subscribe(multiRole())],
    ["'role' with MULTI_ROLE", subscribe({ ...multiRole(), role: "*" }), "use 'roles'"],
    ["'roles' without MULTI_ROLE", subscribe({ roles: ["a"] }), "needs the MULTI_ROLE capability"],
    ["a repeated role", subscribe(multiRole("a", "b", "a")), 'must list "a" only once'],
    ["a bad one of its roles", subscribe(multiRole("a", "b c")), "'framework_info.roles' is invalid"],
    ["an empty role", subscribe({ role: "" }), "'framework_info.role' is invalid"],
    ["a bad id", subscribe({ id: { value: "a/b" } }), "'framework_info.id' must have no slash"],
    ["a minimum of 0", minimumOf(0)],
    ["a minimum of nothing", minimumOf(), "must name at least one resource"],
    ["a negative minimum", minimumOf(-1), 'the quantity of "cpus" must be 0 or an ordinary positive number'],
    ["an infinite minimum", minimumOf(Number.POSITIVE_INFINITY), "not Infinity"],
    ["a subnormal minimum", minimumOf(Number.MIN_VALUE), "not 5e-324"],
    ["a negative failover timeout", subscribe({ failover_timeout: -1 })],
    ["a failover timeout of 292 years", subscribe({ failover_timeout: 9.2e9 })],
    [
      "a longer failover timeout",
      subscribe({ failover_timeout: 9.3e9 }),
      "failover_timeout' must be from 0 to",
    ],
    ["a failover timeout of NaN", subscribe({ failover_timeout: Number.NaN }), "not NaN"],
  ]);
});

describe("an update", () => {
  testRules([
    [
      "a new name and roles, and a spelt-out default",
      update({ name: "g", checkpoint: false, ...multiRole("a") }),
    ],
    [
      "a new principal, even an empty one",
      update({ principal: "" }),
      "'framework_info.principal' cannot change",
    ],
    ["a new user", update({ user: "bob" }), `'framework_info.user' cannot change; send "root"`],
    [
      "a new checkpoint",
      update({ checkpoint: true }),
      "'framework_info.checkpoint' cannot change; send false",
    ],
    ["suppressing an own role", () => validateNamedRoles(["a", "b"], { suppressed_roles: ["b"] })],
    [
      "suppressing another role",
      () => validateNamedRoles(["a"], { suppressed_roles: ["a", "c"] }),
      `'suppressed_roles' may name only the framework's own roles, not "c"`,
    ],
    ["no constraints", () => validateNamedRoles([], {})],
    [
      "constraints for an own role",
      () => validateNamedRoles(["a"], { offer_constraints: { role_constraints: new Map([["a", {}]]) } }),
    ],
    [
      "constraints for another role",
      () => validateNamedRoles(["a"], { offer_constraints: { role_constraints: new Map([["c", {}]]) } }),
      "'offer_constraints.role_constraints' may name only",
    ],
  ]);
});

test("the MULTI_ROLE capability decides where the roles are read", () => {
  const infos = [info(), info({ role: "a" }), info(multiRole()), info(multiRole("a", "b"))];
  expect(infos.map(rolesOf)).toEqual([["*"], ["a"], [], ["a", "b"]]);
});

test("descriptions are the same in any order of roles, capabilities and filters", () => {
  const capabilities = [{ type: "MULTI_ROLE" }, { type: "GPU_RESOURCES" }] as const;
  const filtersOf = (...roles: string[]) => new Map(roles.map((role) => [role, {}]));
  const a = info({ roles: ["a", "b"], capabilities, offer_filters: filtersOf("a", "b") });
  const b = info({
    roles: ["b", "a"],
    capabilities: capabilities.toReversed(),
    offer_filters: filtersOf("b", "a"),
  });
  expect(sameFrameworkInfo(a, b)).toBe(true);
  expect(sameFrameworkInfo(a, { ...b, roles: ["a"] })).toBe(false);
  expect(sameFrameworkInfo(a, { ...b, name: "g" })).toBe(false);
});
