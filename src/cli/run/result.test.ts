import { expect, test } from "vitest";
import type { TaskState, TaskStatus } from "../../wire/generated/mesos.js";
import { endingOfTask } from "./result.js";

const EXITED_1 = "Command exited with status 1";

test.each<[TaskState, TaskStatus["reason"], string, string, number]>([
  ["TASK_FINISHED", undefined, "Command exited with status 0", "exited", 0],
  ["TASK_FAILED", undefined, EXITED_1, "exited", 1],
  ["TASK_FAILED", undefined, "Command exited with status 123", "exited", 123],
  [
    "TASK_FAILED",
    undefined,
    "Command terminated with signal Segmentation fault (core dumped)",
    "exited",
    139,
  ],
  ["TASK_KILLED", undefined, "Command terminated with signal Killed", "killed", 137],
  ["TASK_KILLED", undefined, "Command exited with status 0", "killed", 143],
  ["TASK_FAILED", "REASON_CONTAINER_LIMITATION_MEMORY", "Memory limit exceeded", "killed", 137],
  ["TASK_KILLED", "REASON_AGENT_DRAINING", EXITED_1, "drained", 123],
  ["TASK_FAILED", "REASON_MAX_COMPLETION_TIME_REACHED", EXITED_1, "timed_out", 124],
  ["TASK_FAILED", "REASON_CONTAINER_LAUNCH_FAILED", "The fetcher exited with status 1", "not_started", 122],
  ["TASK_ERROR", "REASON_TASK_UNAUTHORIZED", "Not authorized", "refused", 122],
  ["TASK_FAILED", "REASON_EXECUTOR_TERMINATED", "Executor exited with status 1", "lost", 123],
  ["TASK_FAILED", undefined, "Command terminated with signal constructor", "lost", 123],
  ["TASK_LOST", "REASON_AGENT_RESTARTED", EXITED_1, "lost", 123],
])("%s for %s with %j is %s, %i", (state, reason, message, outcome, status) => {
  expect(endingOfTask({ state, reason, message })).toMatchObject({ outcome, status });
});
