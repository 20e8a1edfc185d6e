import fc from "fast-check";
import { expect, it } from "vitest";
import { DeferredList, itemsOf, LazyTask } from "./deferred.js";
import { Task } from "./generated/mesos.js";
import { decode, encode } from "./protobuf.js";
import { arbitraryDamage, arbitraryMessage, fuzzRuns, unlessRefused } from "./testing/arbitraries.js";

const id = { value: "x" };
const status = { task_id: id, state: "TASK_RUNNING" };
const task = { name: "n", task_id: id, framework_id: id, agent_id: id, state: "TASK_RUNNING" };

function readInTwoSteps(bytes) {
  const lazy = decode(LazyTask, bytes);
  return lazy.statuses ? { ...lazy, statuses: itemsOf(lazy.statuses) } : lazy;
}

it("leaves a task's statuses encoded, in a copy of their bytes", () => {
  const bytes = encode(Task, { ...task, statuses: [status, status], user: "u" });
  const lazy = decode(LazyTask, bytes);
  bytes.fill(0);
  expect(lazy).toEqual({ ...task, statuses: expect.any(DeferredList), user: "u" });
  expect(itemsOf(lazy.statuses)).toEqual([status, status]);
});

it("gives in two steps what one would, or refuses in one of them, whatever the damage", () => {
  const damage = fc.option(arbitraryDamage(["\x42\x00", "\xc2\x00\x00", "\x80", "\xf8\x7f\x01"]), {
    freq: 3,
  });
  const property = fc.property(arbitraryMessage(Task), damage, (message, spoil) => {
    const whole = Buffer.from(encode(Task, { statuses: [status], ...message }));
    const bytes = spoil?.(whole) ?? whole;
    expect(unlessRefused(() => readInTwoSteps(bytes))).toEqual(unlessRefused(() => decode(Task, bytes)));
  });
  fc.assert(property, fuzzRuns(1000));
});

it("lets no more objects through than one step would", () => {
  const labels = { labels: Array(2_500_000).fill({ key: "" }) };
  const bytes = encode(Task, { ...task, statuses: [{ ...status, labels }] });
  expect(() => decode(LazyTask, bytes)).toThrow(/millions of nearly empty objects/);
});
