import { expect, test } from "vitest";
import type { ACL_Entity } from "../../wire/generated/acls.js";
import { allows } from "./acls.js";

const ANY: ACL_Entity = { type: "ANY" };
const NONE: ACL_Entity = { type: "NONE" };
const some = (...values: string[]): ACL_Entity => ({ values });

/** "allowed" or "refused" by a rule, or "unmatched" if it is left to `permissive`. */
function verdict(
  rules: [ACL_Entity, ACL_Entity][],
  principal: string | undefined,
  object: string | undefined,
) {
  const update_quotas = rules.map(([principals, roles]) => ({ principals, roles }));
  const [open, closed] = [undefined, false].map((permissive) =>
    allows({ permissive, update_quotas }, principal, { action: "update_quotas", object }),
  );
  return open !== closed ? "unmatched" : open ? "allowed" : "refused";
}

test.each([
  [some("ops"), some("a", "b"), "ops", "b", "allowed"],
  [some("ops"), some("a"), "ops", "b", "unmatched"],
  [some("ops"), some("a"), "app", "a", "unmatched"],
  [some("ops"), NONE, "ops", "a", "refused"],
  [some("ops"), NONE, "app", "a", "unmatched"],
  [NONE, some("a"), "ops", "a", "refused"],
  [NONE, some("a"), "ops", "b", "unmatched"],
  [{ type: "ANY", values: ["app"] }, ANY, "ops", "a", "allowed"],
  [some(), ANY, "ops", "a", "unmatched"],
  [some("ops", ""), ANY, undefined, "a", "unmatched"],
  [ANY, ANY, undefined, undefined, "allowed"],
  [NONE, ANY, undefined, "a", "refused"],
  [ANY, some("a", "a/%"), "ops", undefined, "unmatched"],
  [ANY, NONE, "ops", undefined, "refused"],
  [ANY, some("a/%"), "ops", "a/b/c", "allowed"],
  [ANY, some("a/%"), "ops", "a", "unmatched"],
  [ANY, some("a/%"), "ops", "ab/c", "unmatched"],
  [ANY, some("a"), "ops", "a/b", "unmatched"],
  [NONE, some("x", "a/%"), "ops", "a/b", "refused"],
  [some("a/%"), ANY, "a/b", "a", "unmatched"],
] as const)("a rule for %j and %j leaves %s on %s %s", (principals, roles, principal, role, expected) => {
  expect(verdict([[principals, roles]], principal, role)).toBe(expected);
});

test("the first rule that covers a request decides it", () => {
  const grant: [ACL_Entity, ACL_Entity] = [some("ops"), some("a")];
  expect(verdict([grant, [ANY, NONE]], "ops", "a")).toBe("allowed");
  expect(verdict([[ANY, NONE], grant], "ops", "a")).toBe("refused");
});

test("only roles are hierarchical", () => {
  const acls = { permissive: false, run_tasks: [{ principals: ANY, users: some("a/%") }] };
  expect(allows(acls, "ops", { action: "run_tasks", object: "a/b" })).toBe(false);
});
