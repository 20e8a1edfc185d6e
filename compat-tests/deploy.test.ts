import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect } from "vitest";
import { command, MACHINE, schedule } from "../src/cluster/testing/maintenance.js";
import { idle, numbered } from "../src/cluster/testing/scenes.js";
import { MINUTE } from "../src/cluster/testing/world.js";
import { getOrAdd } from "../src/collections/sets.js";
import { prometheusText } from "../src/master/metrics/formats.js";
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
  HoldfastAgentsAway: /^holdfast_agents_by_service.*unreachable.*in_service/,
  HoldfastTasksLost: /^holdfast_tasks_lost_total.*false/,
  HoldfastTasksUnhealthy: /^holdfast_checked_tasks.*unhealthy/,
  HoldfastOffersOverdue: /^holdfast_(framework_)?overdue_offers/,
  HoldfastWrongSecrets: /^holdfast_authentication_failures_total.*basic/,
};

async function scrape(cluster) {
  const master = await cluster.startMaster();
  await cluster.startStockAgent();
  await run(cluster, ["task"]);
  const { text } = await send(master.port, { path: "/metrics" });
  return { text, samples: samplesIn(text) };
}

function samplesIn(text) {
  return Array.from(text.matchAll(/^(\w\S*) (\S+)$/gm), ([, series, value]) => ({
    series,
    value: Number(value),
  }));
}

/** The core's metrics for each minute of an hour, in the first of which `happen` is called. */
function hourOf(options, happen) {
  const scene = idle({ partitionAware: false, agentInfo: { hostname: MACHINE.hostname }, ...options });
  const { world, agent, app } = scene;
  const tasks = numbered("t", 11);
  app.launch(agent, tasks, { cpus: 0.1 });
  for (const id of tasks) agent.update(app, id, "TASK_RUNNING");
  const values = new Map([["holdfast_elected", ["1x60"]]]);
  for (let minute = 0; minute <= 60; minute++) {
    const { families } = world.snapshot().metrics(options.publishes ?? true, world.nowMs);
    for (const { series, value } of samplesIn([...prometheusText(families)].join("")))
      getOrAdd(values, series, () => Array(minute).fill("_")).push(value);
    if (minute === 0) happen({ ...scene, tasks });
    world.advance(MINUTE);
  }
  const rules = readFileSync(RULES, "utf8");
  return Array.from(values, ([series, list]) => ({ series, values: list.join(" ") })).filter(({ series }) =>
    rules.includes(series.split("{")[0]),
  );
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

  test("a planned reboot fires no alert, and a failure does", async ({ cluster }) => {
    const windowOf = (world, fromMinute, minutes) =>
      schedule(world, [MACHINE], {
        start: { nanoseconds: (world.nowMs + fromMinute * MINUTE) * 1e6 },
        duration: { nanoseconds: minutes * MINUTE * 1e6 },
      });
    const drain = ({ world, agent, app, tasks }) => {
      command(world, { type: "drainAgent", agentId: agent.id, config: {} });
      for (const id of tasks) agent.update(app, id, "TASK_KILLED");
    };
    const takeDown = ({ world }) => {
      windowOf(world, 600, 1);
      command(world, { type: "machinesDown", machines: [MACHINE] });
    };
    const failure = ["HoldfastAgentsAway", "HoldfastTasksLost"];
    const cases = [
      [drain, []],
      [({ world }) => windowOf(world, 0, 120), []],
      [takeDown, []],
      [({ world }) => windowOf(world, 0, 30), ["HoldfastAgentsAway"]],
      [({ world }) => windowOf(world, 600, 30), failure],
      [({ world, agent }) => command(world, { type: "deactivateAgent", agentId: agent.id }), failure],
      [() => {}, failure],
    ];
    const fired = (labels = "") =>
      `count(max_over_time(ALERTS{alertstate="firing",${labels}}[1h])) or vector(0)`;
    const switchedOff = cases.map(([prepare, alerts]) => ({
      input_series: hourOf({}, (scene) => {
        prepare(scene);
        scene.agent.reachable = false;
      }),
      values: [[fired(), alerts.length], ...alerts.map((alert) => [fired(`alertname="${alert}"`), 1])],
    }));
    // Left alone, the scheduler keeps its offer.
    const sitting = [true, false].map((publishes) => ({
      input_series: hourOf({ publishes }, () => {}),
      values: [
        [fired(), 1],
        [fired(`alertname="HoldfastOffersOverdue",framework_name="${publishes ? "app" : ""}"`), 1],
      ],
    }));
    expectValues(cluster, [...switchedOff, ...sitting]);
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
