import { expect, test } from "vitest";
import { requireRules } from "./rules.js";

test("a route with no rule stops the start", () => {
  expect(() => requireRules(["/state", "/holdfast/new"])).toThrow("/holdfast/new has no entry");
});
