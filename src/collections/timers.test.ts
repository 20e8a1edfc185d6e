import fc from "fast-check";
import { expect, it } from "vitest";
import { fuzzRuns } from "../wire/testing/arbitraries.js";
import { Backoff, Timers } from "./timers.js";

it("fires what is due and not cancelled, by deadline and then in the order of setting", () => {
  const plans = fc.array(fc.record({ dueMs: fc.nat(20), cancelled: fc.boolean() }), { size: "medium" });
  const property = fc.property(plans, fc.nat(20), (planned, nowMs) => {
    const timers = new Timers();
    const fired: unknown[] = [];
    const set = planned.map((plan, id) => ({
      ...plan,
      id,
      timer: timers.at(plan.dueMs, () => fired.push(id)),
    }));
    for (const { cancelled, timer } of set) if (cancelled) timer.cancel();
    const live = set.filter(({ cancelled }) => !cancelled).sort((a, b) => a.dueMs - b.dueMs);
    expect(timers.size).toBe(live.length);
    timers.fireDue(nowMs, Number.POSITIVE_INFINITY);
    expect(fired).toEqual(live.filter(({ dueMs }) => dueMs <= nowMs).map(({ id }) => id));
    expect(timers.nextDueMs).toBe(live[fired.length]?.dueMs);
  });
  fc.assert(property, fuzzRuns(100));
});

it("ignores the cancelling of a timer that has fired or was cancelled", () => {
  const timers = new Timers();
  const [fired, cancelled] = [1, 2, 3].map((dueMs) => timers.at(dueMs, () => {}));
  timers.fireDue(1, 10);
  for (const timer of [fired, cancelled, cancelled]) timer?.cancel();
  expect([timers.size, timers.nextDueMs]).toEqual([1, 3]);
});

it("stops at its limit, even if each timer sets another that is due", () => {
  const timers = new Timers();
  let fired = 0;
  const again = () => {
    fired++;
    timers.at(0, again);
  };
  timers.at(0, again);
  timers.fireDue(0, 5);
  expect([fired, timers.nextDueMs]).toEqual([5, 0]);
});

it("postpones the timers that are set, and not later ones", () => {
  const timers = new Timers();
  const fired: string[] = [];
  timers.at(10, () => fired.push("before"));
  timers.postpone(100);
  timers.at(50, () => fired.push("after"));
  timers.fireDue(109, 10);
  expect([fired, timers.nextDueMs]).toEqual([["after"], 110]);
});

it("backs off by doubling up to a limit, until it is reset", () => {
  const backoff = new Backoff(2, 10);
  expect(Array.from({ length: 5 }, () => backoff.next())).toEqual([2, 4, 8, 10, 10]);
  backoff.reset();
  expect([backoff.next(), backoff.next()]).toEqual([2, 4]);
});
