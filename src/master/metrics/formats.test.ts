import { expect, it } from "vitest";
import { prometheusText, snapshotJson } from "./formats.js";
import { Latency } from "./latency.js";
import { processFamilies } from "./process.js";

const snapshotOf = (families) => JSON.parse([...snapshotJson(families)].join(""));

it("shows a standby as not elected, with only the process's own metrics", () => {
  const families = processFamilies(Date.now(), { leads: false, hasRecovered: true, masterCount: 3 });
  const metrics = snapshotOf(families);
  expect(metrics["master/elected"]).toBe(0);
  expect(Object.keys(metrics).filter((name) => !name.startsWith("system/"))).toEqual([
    "master/elected",
    "registrar/log/recovered",
    "registrar/log/ensemble_size",
    "master/uptime_secs",
  ]);
  expect([...prometheusText(families)]).toContain("holdfast_elected 0\n");
});

it("gives a latency's percentiles for the last hour, and its histogram since the start", () => {
  const latency = new Latency("wait_ms", "wait", "");
  latency.record(0, 900);
  for (const tookMs of [30, 10, 20]) latency.record(4_000_000, 4_000_000 + tookMs);
  const families = [latency.family(4_001_000)];
  expect(snapshotOf(families)).toMatchObject({
    wait_ms: 20,
    "wait_ms/count": 3,
    "wait_ms/min": 10,
    "wait_ms/p50": 20,
    "wait_ms/p90": 28,
    "wait_ms/max": 30,
  });
  expect([...prometheusText(families)]).toEqual(
    expect.arrayContaining([
      'holdfast_wait_seconds_bucket{le="0.025"} 2\n',
      "holdfast_wait_seconds_sum 0.96\n",
      "holdfast_wait_seconds_count 4\n",
    ]),
  );
});
