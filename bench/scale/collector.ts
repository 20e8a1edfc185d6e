import { constants, type NodeGCPerformanceDetail, PerformanceObserver } from "node:perf_hooks";
import { setImmediate } from "node:timers/promises";

/** On the clock of `performance.now`. */
export interface Span {
  readonly startMs: number;
  readonly endMs: number;
}

/** The pauses that end the collections of the whole heap during `work`. They fall on whichever code is running. */
export async function fullCollectionsDuring(work: () => Promise<void> | void): Promise<Span[]> {
  const pauses: Span[] = [];
  const note = (entries: readonly PerformanceEntryWithDetail[]) => {
    for (const { startTime, duration, detail } of entries) {
      if ((detail as NodeGCPerformanceDetail).kind === constants.NODE_PERFORMANCE_GC_MAJOR)
        pauses.push({ startMs: startTime, endMs: startTime + duration });
    }
  };
  const observer = new PerformanceObserver((list) => note(list.getEntries()));
  const startMs = performance.now();
  observer.observe({ type: "gc" });
  await work();
  // Node reports a collection from its event loop.
  await setImmediate();
  note(observer.takeRecords());
  observer.disconnect();
  return pauses.filter((pause) => pause.startMs >= startMs);
}

interface PerformanceEntryWithDetail {
  readonly startTime: number;
  readonly duration: number;
  readonly detail?: unknown;
}
