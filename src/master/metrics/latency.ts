import type { Family, Sample } from "../../cluster/index.js";

/** As in Mesos, percentiles cover an hour, and no more than this many measurements. */
const WINDOW_MS = 60 * 60_000;
const MAX_MEASUREMENTS = 1000;

/** From a fast disk's sync to a stall that agents would notice. */
const BUCKETS_MS = [0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000, Infinity];

const PERCENTILES = { min: 0, p50: 0.5, p90: 0.9, p95: 0.95, p99: 0.99, p999: 0.999, p9999: 0.9999, max: 1 };

/** How long something takes: a histogram since the start for Prometheus, and recent percentiles for Mesos. */
export class Latency {
  count = 0;
  private sumMs = 0;
  private lastMs = 0;
  private readonly buckets = BUCKETS_MS.map((limitMs) => ({ limitMs, count: 0 }));
  private readonly recent: { readonly atMs: number; readonly tookMs: number }[] = [];

  constructor(
    private readonly key: string,
    private readonly name: string,
    private readonly help: string,
  ) {}

  record(fromMs: number, toMs: number): void {
    const tookMs = toMs - fromMs;
    this.recent[this.count++ % MAX_MEASUREMENTS] = { atMs: toMs, tookMs };
    this.sumMs += tookMs;
    this.lastMs = tookMs;
    for (const bucket of this.buckets) if (tookMs <= bucket.limitMs) bucket.count++;
  }

  family(nowMs: number): Family {
    const samples: Sample[] = this.buckets.map(({ limitMs, count }) => ({
      suffix: "_bucket",
      labels: { le: limitMs === Infinity ? "+Inf" : String(limitMs / 1000) },
      value: count,
    }));
    samples.push(
      { suffix: "_sum", labels: {}, value: this.sumMs / 1000 },
      { suffix: "_count", labels: {}, value: this.count },
      ...this.statistics(nowMs),
    );
    return { name: `holdfast_${this.name}_seconds`, type: "histogram", help: this.help, samples };
  }

  private *statistics(nowMs: number): Iterable<Sample> {
    const { key, lastMs } = this;
    yield { key, value: lastMs };
    const inWindow = this.recent.filter(({ atMs }) => nowMs - atMs <= WINDOW_MS);
    const sorted = Float64Array.from(inWindow, ({ tookMs }) => tookMs).sort();
    yield { key: `${key}/count`, value: sorted.length };
    for (const [name, fraction] of Object.entries(PERCENTILES)) {
      const position = fraction * Math.max(0, sorted.length - 1);
      const [below = 0, above = below] = sorted.subarray(Math.floor(position));
      yield { key: `${key}/${name}`, value: below + (above - below) * (position % 1) };
    }
  }
}
