import { expect, it } from "vitest";
import { ancestorsOf, isStrictSubroleOf, validateRole } from "./roles.js";

it.each(["*", "eng", "eng/web-1", "a.b", "a*", "équipe"])("accepts the role %j", (role) => {
  expect(validateRole(role)).toBeUndefined();
});

it.each(["", "/a", "a/", "a//b", ".", "a/..", "a/*", "-a", "a/-b", "a b", "a\n", "a\x7f"])(
  "refuses the role %j",
  (role) => {
    expect(validateRole(role)).toContain("role");
  },
);

it("nests roles by whole segments", () => {
  expect(ancestorsOf("a/b/c")).toEqual(["a/b", "a"]);
  expect(ancestorsOf("a")).toEqual([]);
  expect(["eng/web", "eng", "engine"].map((role) => isStrictSubroleOf(role, "eng"))).toEqual([
    true,
    false,
    false,
  ]);
});
