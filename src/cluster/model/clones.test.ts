import { expect, it } from "vitest";
import { Task, TaskStatus } from "../../wire/generated/mesos.js";
import { decode, encode } from "../../wire/protobuf.js";
import { cloneStatus, cloneTask } from "./clones.js";

/** Field 1000, with the value 1. */
const UNKNOWN = Uint8Array.of(0xc0, 0x3e, 1);

const id = { value: "a" };

it("copies a status with the fields that the schema lacks", () => {
  const bytes = Buffer.concat([encode(TaskStatus, { task_id: id, state: "TASK_RUNNING" }), UNKNOWN]);
  expect(Buffer.from(encode(TaskStatus, cloneStatus(decode(TaskStatus, bytes))))).toEqual(bytes);
});

it("copies a task with the fields that the schema lacks", () => {
  const task = { name: "a", task_id: id, framework_id: id, agent_id: id, state: "TASK_RUNNING" } as const;
  const bytes = Buffer.concat([encode(Task, task), UNKNOWN]);
  expect(Buffer.from(encode(Task, cloneTask(decode(Task, bytes))))).toEqual(bytes);
});
