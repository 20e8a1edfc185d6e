import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect } from "vitest";
import { test } from "./support/fixture.js";
import { send } from "./support/http.js";
import { run } from "./support/operator.js";

const lacksPromtool = !process.env.CI && spawnSync("promtool", ["--version"]).error !== undefined;
if (lacksPromtool) console.warn("Skipping the tests of the alert rules: install prometheus.");

const RULES = fileURLToPath(new URL("../deploy/prometheus-alerts.yml", import.meta.url));
const { panels } = JSON.parse(
  readFileSync(new URL("../deploy/grafana-dashboard.json", import.meta.url), "utf8"),
);

/** For each alert, the series whose rise by a hundred a minute must fire it. */
const TROUBLE = {
  HoldfastNoLeader: /^holdfast_elected$/,
  HoldfastRemovalStuck: /^holdfast_removal_oldest_age_seconds$/,
  HoldfastBooksWrong: /^holdfast_unaccounted_releases_total$/,
  HoldfastSlowCommits: /^holdfast_registry_commit_duration_seconds_bucket.*Inf/,
  HoldfastOffersLate: /^holdfast_allocation_wait_seconds_bucket.*Inf/,
  HoldfastAgentsAway: /^holdfast_agents.*unreachable/,
  HoldfastTasksLost: /^holdfast_tasks_ended_total.*lost/,
};

async function scrape(cluster) {
  const master = await cluster.startMaster();
  await cluster.startStockAgent();
  await run(cluster, ["task"]);
  const { text } = await send(master.port, { path: "/metrics" });
  return {
    text,
    samples: Array.from(text.matchAll(/^(\w\S*) (\S+)$/gm), ([, series, value]) => ({
      series,
      value: Number(value),
    })),
  };
}

/** Has promtool find each expression's value after an hour of those series. */
function expectValues(cluster, tests) {
  const file = join(cluster.dir, "test.yml");
  const cases = tests.map(({ input_series, values }) => ({
    interval: "1m",
    input_series,
    promql_expr_test: values.map(([expr, value]) => ({
      expr,
      eval_time: "1h",
      exp_samples: [{ labels: "{}", value }],
    })),
  }));
  writeFileSync(file, JSON.stringify({ rule_files: [RULES], tests: cases }));
  const { status, stdout, stderr } = spawnSync("promtool", ["test", "rules", file], { encoding: "utf8" });
  expect(status, stdout + stderr).toBe(0);
}

describe.skipIf(lacksPromtool)("the files in deploy/, against what a live master shows", () => {
  test("no alert fires on a healthy cluster, and each fires alone on its trouble", async ({ cluster }) => {
    const { text, samples } = await scrape(cluster);
    execFileSync("promtool", ["check", "rules", "--lint-fatal", RULES]);
    const healthy = samples.map(({ series, value }) => ({ series, values: `${value}+0x60` }));
    const rising = (pattern) =>
      samples.map(({ series, value }) => ({
        series,
        values: `${value}+${pattern.test(series) ? 100 : 0}x60`,
      }));
    // Only a standby shows these values, so just the names are the master's.
    const standing = (series, value) => {
      expect(text).toContain(`# TYPE ${series} gauge`);
      return [...healthy, { series: `${series}{instance="standby"}`, values: `${value}+0x60` }];
    };
    const troubles = [
      ...Object.entries(TROUBLE).map(([alert, pattern]) => [alert, rising(pattern)]),
      ["HoldfastStandbyBehind", standing("holdfast_registry_recovered", 0)],
      ["HoldfastImportStale", standing("holdfast_import_age_seconds", 100)],
    ];
    expect(troubles.map(([alert]) => alert).sort()).toEqual(
      readFileSync(RULES, "utf8")
        .match(/(?<=alert: )\w+/g)
        .sort(),
    );
    expectValues(cluster, [
      { input_series: healthy, values: [["absent(ALERTS)", 1]] },
      ...troubles.map(([alert, input_series]) => ({
        input_series,
        values: [
          ["count(ALERTS)", 1],
          [`count(ALERTS{alertname="${alert}",alertstate="firing"})`, 1],
        ],
      })),
    ]);
  });

  test("each query of the dashboard finds a series", async ({ cluster }) => {
    const input_series = (await scrape(cluster)).samples.map(({ series, value }) => ({
      series,
      values: `${value}+1x60`,
    }));
    const queries = panels.flatMap(({ targets }) =>
      targets.map(({ expr }) => expr.replaceAll("$job", ".*").replaceAll("$__rate_interval", "5m")),
    );
    expectValues(cluster, [{ input_series, values: queries.map((query) => [`group(${query})`, 1]) }]);
  });
});
