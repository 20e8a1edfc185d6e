import { expect, test } from "vitest";
import { hasEnded } from "./task.js";

test("a reconciled failure waits for the agent's update, which has the exit status", () => {
  expect(hasEnded({ state: "TASK_FAILED", reason: "REASON_RECONCILIATION" })).toBe(false);
  expect(hasEnded({ state: "TASK_LOST", reason: "REASON_RECONCILIATION" })).toBe(true);
});
