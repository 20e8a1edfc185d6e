import { expect, test } from "vitest";
import { parseResources } from "../../resources/parse.js";
import { formatResource } from "../../resources/text.js";
import type { TaskState } from "../../wire/generated/mesos.js";
import { hasEnded, outcomeOf, takeFrom, wantedBy } from "./task.js";

test("a task takes what it needs across an offer's reservations, or nothing", () => {
  const offer = { resources: parseResources("cpus(web):0.1;cpus:4;mem:64;ports:[1-9]") };
  expect(takeFrom(offer, wantedBy({ cpus: 0.3, memMb: 64 }))?.map(formatResource)).toEqual(
    parseResources("cpus(web):0.1;cpus:0.2;mem:64").map(formatResource),
  );
  expect(takeFrom(offer, wantedBy({ cpus: 0.3, memMb: 65 }))).toBeUndefined();
});

test.each<[TaskState, string, number, boolean]>([
  ["TASK_FINISHED", "Command exited with status 0", 0, false],
  ["TASK_FAILED", "Command exited with status 3", 3, false],
  ["TASK_FAILED", "Command terminated with signal Killed", 137, true],
  ["TASK_FAILED", "Command terminated with signal Segmentation fault (core dumped)", 139, true],
  ["TASK_KILLED", "Command terminated with signal SIGTERM", 143, true],
  ["TASK_KILLED", "Command exited with status 0", 1, true],
  ["TASK_FAILED", "Command terminated with signal constructor", 1, true],
  ["TASK_LOST", "Agent removed", 1, true],
])("%s with %j exits with %i", (state, message, status, isExplained) => {
  const explanation = isExplained ? `The task ended as ${state}: ${message}` : undefined;
  expect(outcomeOf({ state, message })).toEqual({ status, explanation });
});

test("a reconciled failure waits for the agent's update, which has the exit status", () => {
  expect(hasEnded({ state: "TASK_FAILED", reason: "REASON_RECONCILIATION" })).toBe(false);
  expect(hasEnded({ state: "TASK_LOST", reason: "REASON_RECONCILIATION" })).toBe(true);
});
