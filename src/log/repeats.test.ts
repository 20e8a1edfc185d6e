import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { MAX_LINES_PER_SUBJECT, MAX_WARNINGS_PER_KIND, Repeats, WINDOW_MS } from "./repeats.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const admitted = (tries: number, admits: (index: number) => boolean) =>
  Array.from({ length: tries }, (_, index) => admits(index)).filter(Boolean).length;

it("bounds one peer's repeats, hears other peers, and says how many were left out", () => {
  const report = vi.fn();
  const repeats = new Repeats(report);
  const mistake = (framework: string) => (index: number) =>
    repeats.admits(`Ignored a call: task ${index}`, { framework, agent: `a${index}` }, true);
  expect(admitted(100, mistake("noisy"))).toBe(MAX_LINES_PER_SUBJECT);
  expect(admitted(1, mistake("other"))).toBe(1);

  vi.advanceTimersByTime(WINDOW_MS);
  expect(report.mock.calls).toEqual([["Ignored a call", 100 - MAX_LINES_PER_SUBJECT]]);
  expect(admitted(1, mistake("noisy"))).toBe(1);
});

it("bounds warnings about made-up subjects, but names every agent that registers", () => {
  const repeats = new Repeats(() => {});
  expect(admitted(5000, (from) => repeats.admits("Ignored", { from }, true))).toBe(MAX_WARNINGS_PER_KIND);
  expect(admitted(5000, (agent) => repeats.admits("Agent registered", { agent }, false))).toBe(5000);
});

it("lets neither launches nor another framework crowd out a failure", () => {
  const report = vi.fn();
  const repeats = new Repeats(report);
  const lines = (message: string, framework: string) =>
    admitted(1000, (index) => repeats.admits(message, { framework, agent: `a${index}` }, false));
  expect([..."abcde"].map((framework) => lines("Task launched", framework))).toEqual([500, 500, 500, 500, 0]);
  expect([lines("Task failed: 1", "a"), lines("Task failed: 137", "e")]).toEqual([500, 500]);
  vi.advanceTimersByTime(WINDOW_MS);
  expect(report.mock.calls).toEqual([
    ["Task launched", 3000],
    ["Task failed", 1000],
  ]);
});

it("tells each of an operator's changes", () => {
  const repeats = new Repeats(() => {});
  const change = (index: number) => ({ address: "10.0.0.1", principal: "ops", change: `Took down ${index}` });
  expect(admitted(100, (index) => repeats.admits("An operator made a change", change(index), false))).toBe(
    100,
  );
});
