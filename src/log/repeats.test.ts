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
