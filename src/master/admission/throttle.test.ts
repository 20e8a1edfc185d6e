import { expect, onTestFinished, test, vi } from "vitest";
import { rateLimits } from "./rate-limits.js";
import { MAX_QUEUED_MESSAGES, Throttle } from "./throttle.js";

function start(limits) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const throttle = new Throttle({ rateLimits: rateLimits.parse(JSON.stringify(limits)) });
  const seen = [];
  const note = (what) => () => seen.push(`${what}@${performance.now()}`);
  const pass = (what, framework, pid = `${what[0]}@${what[0]}:1`) =>
    throttle.pass(pid, framework, 1, note(what));
  const finish = () => vi.runAllTimers() && seen;
  return { throttle, note, pass, finish };
}

test("a principal's frameworks share its rate, and the unlisted share the default", () => {
  const { pass, finish } = start({
    limits: [{ principal: "slow", qps: 0.5 }, { principal: "free" }],
    aggregate_default_qps: 10,
  });
  for (const what of ["a1", "b1", "a2"]) pass(what, { principal: "slow" });
  for (const what of ["c1", "c2"]) pass(what, { principal: "free" });
  pass("d1", { principal: "other" });
  pass("e1", {});
  pass("f1", undefined);
  expect(finish()).toEqual(["a1@0", "c1@0", "c2@0", "d1@0", "f1@0", "e1@100", "b1@2000", "a2@4000"]);
});

test("a broken link waits for the messages before it, and those after it wait too", () => {
  const { throttle, note, pass, finish } = start({ aggregate_default_qps: 1 });
  for (const what of ["a1", "a2"]) pass(what, {});
  throttle.afterMessagesFrom("a:1", note("break"));
  throttle.afterMessagesFrom("b:1", note("unrelated"));
  pass("successor", undefined, "new@a:1");
  expect(finish()).toEqual(["a1@0", "unrelated@0", "a2@1000", "break@1000", "successor@2000"]);
});

test.each([
  [2, 2],
  [undefined, MAX_QUEUED_MESSAGES],
])("a capacity of %s lets %i messages wait", (capacity, expected) => {
  const { pass } = start({ aggregate_default_qps: 1, aggregate_default_capacity: capacity });
  const outcomes = Array.from({ length: expected + 2 }, () => pass("a", {}));
  expect(outcomes.slice(-2)).toEqual([undefined, expected]);
});

test.each([
  ['{"limits":[{"principal":"a"},{"principal":"a"}]}', "two limits"],
  ['{"limits":[{"principal":"a","qps":0}]}', "limits[0].qps"],
  ['{"limits":[{"qps":1}]}', "principal"],
  ['{"limits":[{"principal":"a","QPS":1}]}', '"QPS" is not a field'],
  ['{"aggregate_default_qps":1,\n}', "line 2"],
])("%j is refused", (text, cause) => {
  expect(() => rateLimits.parse(text)).toThrow(cause);
});
