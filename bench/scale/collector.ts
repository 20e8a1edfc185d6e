import { constants, type NodeGCPerformanceDetail, PerformanceObserver } from "node:perf_hooks";
import { setImmediate } from "node:timers/promises";

/** On the clock of `performance.now`. */
export interface Span {
  readonly startMs: number;
  readonly endMs: number;
}

export interface Pause extends Span {
  /** Whether it ends a collection of the whole heap. */
  readonly isFull: boolean;
}

interface Entry {
  readonly startTime: number;
  readonly duration: number;
  readonly detail?: unknown;
}

/** The garbage collector's pauses during `work`. They fall on whichever code is running. */
export async function pausesDuring(work: () => Promise<void> | void): Promise<Pause[]> {
  const entries: Entry[] = [];
  const observer = new PerformanceObserver((list) => entries.push(...list.getEntries()));
  const startMs = performance.now();
  observer.observe({ type: "gc" });
  await work();
  // Node reports a collection from its event loop.
  await setImmediate();
  entries.push(...observer.takeRecords());
  observer.disconnect();
  return entries.map(pauseOf).filter((pause) => pause.startMs >= startMs);
}

function pauseOf({ startTime, duration, detail }: Entry): Pause {
  const isFull = (detail as NodeGCPerformanceDetail).kind === constants.NODE_PERFORMANCE_GC_MAJOR;
  return { startMs: startTime, endMs: startTime + duration, isFull };
}

export function pausedMsIn(span: Span, pauses: readonly Pause[]): number {
  const overlapMs = ({ startMs, endMs }: Span) =>
    Math.min(endMs, span.endMs) - Math.max(startMs, span.startMs);
  return pauses.reduce((sum, pause) => sum + Math.max(0, overlapMs(pause)), 0);
}
