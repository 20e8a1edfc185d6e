import fc from "fast-check";
import { expect, it } from "vitest";
import { Call } from "../generated/scheduler.js";
import { fromJson } from "../json.js";
import { fuzzRuns } from "../testing/arbitraries.js";
import { fromJsonInSteps } from "./json-in-steps.js";

function inSteps(text) {
  const steps = fromJsonInSteps(Call, text);
  for (let count = 0; ; count++) {
    const { done, value } = steps.next();
    if (done) return { value, count };
  }
}

/** The value, or what kind of mistake there is. Where JSON's own is depends on the piece. */
function outcomeOf(read) {
  try {
    return read();
  } catch (error) {
    return error.message.replace(/^Invalid JSON.*/s, "Invalid JSON");
  }
}

const task = (index) => ({
  name: `a "name", with [brackets} \\ ${index}`,
  task_id: { value: `t${index}` },
  agent_id: { value: "a" },
  data: index === 7 ? "QUJD".repeat(10_000) : undefined,
});

const accept = (tasks) => ({
  type: "ACCEPT",
  unknown: tasks.slice(0, 400),
  accept: {
    operations: [{ type: "RESERVE" }, { type: "LAUNCH", launch: { task_infos: tasks } }, { type: "CREATE" }],
  },
  framework_id: { value: "f" },
});

const TASKS = Array.from({ length: 800 }, (_, index) => task(index));

it.each([undefined, 1])("gives what reading at once does, in many steps (indent: %s)", (indent) => {
  const text = JSON.stringify(accept(TASKS), undefined, indent);
  const { value, count } = inSteps(` ${text}\n`);
  expect(value).toEqual(fromJson(Call, text));
  expect(count).toBeGreaterThan(20);
});

it("names the very field that is wrong", () => {
  const text = JSON.stringify(accept(TASKS.with(700, { name: "no id" })));
  expect(() => inSteps(text)).toThrow("'accept.operations[1].launch.task_infos[700].task_id' is required");
});

it("agrees on text that is damaged near its brackets and commas", () => {
  const text = JSON.stringify(accept(TASKS));
  const marks = [...text.matchAll(/\[|\],|\]\}|\}\},|"launch"|"accept"|"data"/g)].filter(
    ({ index }) => text[index - 1] !== " ",
  );
  const places = fc.oneof(
    fc.constantFrom(
      ...marks.map(({ index }) => index).slice(0, 12),
      ...marks.slice(-12).map(({ index }) => index),
    ),
    fc.nat(text.length),
  );
  const damage = fc.constantFrom("", ",", "]", "}", "[", '"', ":", "null,", " ".repeat(40_000));
  fc.assert(
    fc.property(places, fc.nat(2), fc.nat(2), damage, (place, shift, cut, added) => {
      const damaged = text.slice(0, place + shift) + added + text.slice(place + shift + cut);
      expect(outcomeOf(() => inSteps(damaged).value)).toEqual(outcomeOf(() => fromJson(Call, damaged)));
    }),
    fuzzRuns(100),
  );
});
