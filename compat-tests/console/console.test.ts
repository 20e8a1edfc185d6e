import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect } from "vitest";
import { Operator } from "../../src/client/index.js";
import { lacksZooKeeper, ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import { lacking, runFramework, secretOf, startGuardedMaster } from "../access/scene.js";
import { Ensemble } from "../failover/ensemble.js";
import { restoreAfter } from "../support/commands.js";
import { test } from "../support/fixture.js";
import { send } from "../support/http.js";
import { run, SMALL } from "../support/operator.js";
import { scalar, shellTask } from "../support/scheduler.js";
import { waitFor } from "../support/wait.js";
import { lacksChromium, launchBrowser, openConsole } from "./browser.js";

const ALL_OF_IT = { resources: [scalar("cpus", 2), scalar("mem", 1024)] };

/** Waits for the text, with its white space made single. */
const reads = (locator: Locator, text: string | RegExp) =>
  expect.poll(async () => (await locator.allInnerTexts()).join(" ").replace(/\s+/g, " ")).toMatch(text);

const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const goTo = (page: Page, name: string) => page.getByLabel("Sections").getByRole("link", { name }).click();

async function confirm(page: Page, label: string) {
  await page.getByRole("button", { name: `${label}…` }).click();
  await page.getByRole("dialog").getByRole("button", { name: label }).click();
}

describe.skipIf(lacksChromium)("the console", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());

  test("shows what a restore has left open, and discards a held order", async ({ cluster }) => {
    const master = await cluster.startMaster();
    const agent = await cluster.startStockAgent({ hostname: "node" });
    const operator = new Operator({ master: master.address });
    await operator.drainAgent(agent.id.value);
    await restoreAfter(cluster, async () => {
      await operator.reactivateAgent(agent.id.value);
      await run(cluster, ["web"], { name: "shop" });
    });
    const { page, faults } = await openConsole(browser, cluster);
    await reads(region(page, "Held orders"), /1 order .* is held.* Drain node 1/);
    await page.getByRole("img", { name: /^cpus over the last .* at most 0.01 claimed/ }).waitFor();
    await reads(region(page, "Awaited frameworks"), /1 framework is awaited.* shop/);

    await confirm(page, "Discard");
    await expect.poll(() => region(page, "Held orders").count()).toBe(0);
    expect((await operator.tasks()).rows).toMatchObject([{ id: "web", state: "TASK_RUNNING" }]);
    expect(faults).toEqual([]);
  });

  test("follows a stuck teardown to its end, without a reload", async ({ cluster }) => {
    await cluster.startMaster();
    const [live, dead] = [await cluster.startAgent(), await cluster.startAgent()];
    const stop = join(cluster.dir, "stop");
    const stubborn = {
      ...ALL_OF_IT,
      command: { value: `trap '' TERM; echo ready; until [ -e ${stop} ]; do sleep 0.1; done` },
      kill_policy: { grace_period: { nanoseconds: 3600e9 } },
    };
    const doomed = await run(cluster, ["first"], { name: "doomed" }, stubborn);
    const offer = await doomed.nextOffer();
    await doomed.launch(offer, shellTask(offer, "second", "", stubborn));
    await doomed.waitForUpdate("second", "TASK_RUNNING");
    const operator = new Operator({ master: cluster.master.address });
    for (const task_id of ["first", "second"]) {
      const log = () => operator.readLog({ framework_id: doomed.frameworkId, task_id });
      await waitFor("the trap", async () => (await log()).data.includes("ready"));
    }
    const waiting = await cluster.subscribe({ name: "waiting" });
    const { page, faults } = await openConsole(browser, cluster);
    const cpus = page.getByRole("figure", { name: "cpus" });
    await reads(cpus, "Used 4 Held by removals 0");

    await dead.kill();
    await goTo(page, "Frameworks");
    await page.getByRole("link", { name: "doomed" }).click();
    await confirm(page, "Tear down");
    await reads(page.locator("main"), /doomed removing .*Torn down by an operator/);
    await reads(
      page.getByRole("table", { name: "tasks" }),
      /(stopping|killing) doomed.*(stopping|killing) doomed/,
    );

    await goTo(page, "Frameworks");
    await page.getByRole("link", { name: "waiting" }).click();
    await reads(page.getByRole("table", { name: "causes" }), /Held by a removal .* shutdown of doomed/);

    await goTo(page, "Overview");
    await reads(cpus, "Used 0 Held by removals 4 Offered 0");
    await page.getByRole("link", { name: "See what is being waited for" }).click();
    const awaited = region(page, "Under way");
    await reads(
      awaited,
      new RegExp(`${dead.name} .* Disconnected .* Mark gone… doomed ${live.name} .* Still stopping`),
    );
    expect(waiting.offers).toEqual([]);

    writeFileSync(stop, "");
    await expect.poll(() => awaited.getByRole("row").count()).toBe(2);
    await confirm(page, "Mark gone");
    await reads(awaited, "No removal is waiting");
    await reads(region(page, "Finished"), "doomed Torn down by an operator");
    await goTo(page, "Overview");
    await reads(cpus, "cpus 2 Used 0 Held by removals 0 Offered 2");
    expect(faults).toEqual([]);
  });

  test("shows a task's history and its growing log, and kills it, by keyboard alone", async ({ cluster }) => {
    await cluster.startMaster();
    await cluster.startAgent();
    const go = join(cluster.dir, "go");
    const value = `seq 30000; echo oops >&2; until [ -e ${go} ]; do sleep 0.1; done; echo héllo; sleep 1000`;
    const scheduler = await run(cluster, ["web", "db"], {}, { command: { value } });
    const { page, faults } = await openConsole(browser, cluster, "/#/tasks");
    const press = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
    };

    await reads(page.getByRole("table"), "db");
    await press("/", "w", "e");
    await expect.poll(() => page.getByRole("row").count()).toBe(2);
    await press("Tab", "Tab", "Enter");
    await reads(page.getByRole("log"), /29999 30000 $/);
    writeFileSync(go, "");
    await reads(page.getByRole("log"), /30000 héllo $/);

    const dialog = page.getByRole("dialog");
    await page.getByRole("button", { name: "Kill…" }).waitFor();
    await press("Tab", "Enter");
    await dialog.waitFor();
    await press("Enter");
    await dialog.waitFor({ state: "detached" });
    expect(await new Operator({ master: cluster.master.address }).tasks({ id: "web" })).toMatchObject({
      rows: [{ stopping: false }],
    });
    await press("Enter");
    await dialog.waitFor();
    await press("Tab", "Enter");
    await scheduler.waitForUpdate("web", "TASK_KILLED");
    await reads(
      region(page, "History"),
      /released: agent reported the end .* Killed: .* Killed the task web .* Running/,
    );

    await page.getByRole("button", { name: "Show more" }).click();
    await reads(page.getByRole("log"), / 10000 .* héllo $/);
    await page.getByRole("link", { name: "stderr" }).click();
    await page.reload();
    await reads(page.getByRole("log"), "oops");
    expect(faults).toEqual([]);
  });

  test("asks again when the button is pressed right after Cancel", async ({ cluster }) => {
    await cluster.startMaster();
    await cluster.startAgent();
    const scheduler = await run(cluster, ["web"], {}, { command: { value: "sleep 1000" } });
    const { page, faults } = await openConsole(browser, cluster, "/#/tasks");
    await page.getByRole("link", { name: "web" }).click();
    const kill = page.getByRole("button", { name: "Kill…" });
    await kill.click();
    const cancel = await page.getByRole("button", { name: "Cancel" }).elementHandle();

    // In one turn, so that the press comes before the dialog's close event.
    await kill.evaluate((button, first) => {
      const closed = new Promise((resolve) => first.closest("dialog").addEventListener("close", resolve));
      first.click();
      button.click();
      return closed.then(() => undefined);
    }, cancel);

    await page.getByRole("dialog").getByRole("button", { name: "Kill" }).click();
    await scheduler.waitForUpdate("web", "TASK_KILLED");
    expect(faults).toEqual([]);
  });

  test("holds one page of a long list, and keeps the page and the search in the address", async ({
    cluster,
  }) => {
    await cluster.startMaster();
    const agent = await cluster.startStockAgent({ resources: [scalar("cpus", 100), scalar("mem", 10_000)] });
    const planted = Array.from({ length: 2000 }, (_, index) => ({
      name: "n",
      task_id: { value: `task-${index}` },
      agent_id: agent.id,
      resources: SMALL,
    }));
    agent.plant({ id: { value: "f" }, name: "big", user: "root", checkpoint: true }, planted);
    const { page } = await openConsole(browser, cluster, "/#/tasks");
    const pager = page.getByLabel("Pages of tasks");

    await reads(pager, "1–50 of 2,000");
    expect(await page.getByRole("row").count()).toBe(51);
    await page.getByRole("link", { name: "Next" }).click();
    await reads(pager, "51–100 of 2,000");
    await page.getByRole("searchbox").fill("TASK-19");
    await reads(pager, "1–50 of 111");
    await page.getByRole("link", { name: "Next" }).click();
    await page.reload();
    await reads(pager, "51–100 of 111");
    expect(await page.getByRole("searchbox").inputValue()).toBe("TASK-19");
    await page.getByLabel("State").selectOption("TASK_FAILED");
    await reads(page.locator("main"), "No tasks match.");
  });

  test("keeps a framework's text as text, and links only to http and https", async ({ cluster }) => {
    await cluster.startMaster();
    const markup = '<img src=x onerror="alert(1)">';
    const agent = await cluster.startStockAgent({ hostname: markup });
    const id = "a&b=c?#%";
    const evil = await run(
      cluster,
      [id],
      { name: markup, webui_url: " javascript:alert(1)" },
      { name: markup },
    );
    agent.sandboxes.write(evil.frameworkId, id, "stdout", markup);
    const good = await cluster.subscribe({ name: "good", webui_url: "https://127.0.0.1:1/ui" });
    const { page, faults } = await openConsole(browser, cluster, `/#/framework?id=${evil.frameworkId}`);

    await reads(page.getByRole("heading", { level: 1 }), markup);
    await reads(page.locator("main"), "javascript:alert(1)");
    expect(await page.locator("main a:not([href^='#/']), main img").count()).toBe(0);
    await region(page, "Tasks").getByRole("link", { name: id }).click();
    await reads(page.getByRole("log"), markup);
    expect(await page.locator("main img").count()).toBe(0);

    await page.goto(`/#/framework?id=${good.frameworkId}`);
    expect(await page.getByRole("link", { name: "/ui" }).getAttribute("href")).toBe("https://127.0.0.1:1/ui");
    expect(faults).toEqual([]);
  });

  test("shows roles with their quota, maintenance, and an agent's drain", async ({ cluster }) => {
    const operator = new Operator({ master: (await cluster.startMaster()).address });
    await cluster.startStockAgent();
    await run(cluster, ["t"], { role: "web" });
    const limits = new Map([
      ["mem", { value: 2048 }],
      ["constructor", { value: 1 }],
    ]);
    await operator.call({ type: "UPDATE_QUOTA", update_quota: { quota_configs: [{ role: "web", limits }] } });
    const unavailability = { start: { nanoseconds: 4e18 }, duration: { nanoseconds: 3600e9 } };
    const schedule = { windows: [{ machine_ids: [{ hostname: "rack-9" }], unavailability }] };
    await operator.call({ type: "UPDATE_MAINTENANCE_SCHEDULE", update_maintenance_schedule: { schedule } });
    const { page, faults } = await openConsole(browser, cluster, "/master/#/roles", {
      locale: "en-US",
      timezoneId: "Africa/Johannesburg",
    });

    await reads(
      page.getByRole("table"),
      /web 1 1 cpus 0.01 mem 1 MB .*mem 1 MB \(limit 2 GB\) constructor 0 \(limit 1\)/,
    );
    await goTo(page, "Agents");
    await page.getByRole("link", { name: "agent-1" }).click();
    await confirm(page, "Drain");
    await reads(page.getByRole("status"), "Draining agent-1.");
    await goTo(page, "Maintenance");
    await reads(
      region(page, "Scheduled windows"),
      /rack-9 coming Oct 2, 2096, 09:06:40 AM GMT\+2 Oct 2, 2096, 10:06:40 .* It matches no agent/,
    );
    await reads(region(page, "Agents out of service"), "agent-1 draining connected 1");
    expect(faults).toEqual([]);
  });

  test("says when there is nothing, no such thing, or no master, and recovers by itself", async ({
    cluster,
  }) => {
    const master = await cluster.startMaster();
    const { page, faults } = await openConsole(browser, cluster, "/", { colorScheme: "dark" });
    const main = page.locator("main");
    await reads(main, "No agent has registered");
    for (const [address, text] of [
      ["removals", "No removal is waiting"],
      ["maintenance", "Nothing is scheduled"],
      ["agent?id=x", "No such agent"],
      ["constructor", "No such page"],
      ["tasks?state=x", "'state' must be one of"],
      ["agents", "No agent has registered"],
    ] as const) {
      await page.goto(`/#/${address}`);
      await reads(main, text);
    }

    process.kill(master.pid, "SIGSTOP");
    await reads(page.getByRole("alert"), "The master does not answer");
    await master.kill();
    await master.start();
    await cluster.startStockAgent();
    await reads(main, /^Agents .*agent-1 connected/);

    const background = () => page.evaluate("getComputedStyle(document.documentElement).backgroundColor");
    const dark = await background();
    await page.getByLabel("Theme").selectOption("light");
    await page.reload();
    await expect.poll(background).not.toBe(dark);
    expect(faults).toEqual([]);
  });

  test("shows who is signed in, offers only what they may do, says what is hidden, and signs out", async ({
    cluster,
  }) => {
    await startGuardedMaster(cluster);
    await cluster.startStockAgent();
    const { frameworkId } = await runFramework(cluster, "the");
    const { page } = await openConsole(browser, cluster, "/health");
    // In place of a person at the browser's prompt, which comes only while the browser has no password that works.
    let typed = lacking("teardown_frameworks");
    const devTools = await page.context().newCDPSession(page);
    const reply = (method, fields) => devTools.send(method, fields).catch(() => {});
    devTools.on("Fetch.requestPaused", ({ requestId }) => reply("Fetch.continueRequest", { requestId }));
    devTools.on("Fetch.authRequired", ({ requestId }) => {
      const authChallengeResponse = {
        response: "ProvideCredentials",
        username: typed,
        password: secretOf(typed),
      };
      return reply("Fetch.continueWithAuth", { requestId, authChallengeResponse });
    });
    await devTools.send("Fetch.enable", { handleAuthRequests: true });
    await page.goto(`/#/framework?id=${frameworkId.value}`);

    await reads(page.locator("header"), `Signed in as ${typed}`);
    await reads(region(page, "Tasks"), "the-task");
    expect(await page.getByRole("button", { name: "Tear down…" }).count()).toBe(0);
    typed = lacking("view_tasks");
    await page.reload();
    await reads(page.locator("header"), `Signed in as ${lacking("teardown_frameworks")}`);
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByRole("button", { name: "Open the console again" }).click();
    await reads(region(page, "Tasks"), "Nothing that you may see");
    await page.getByRole("button", { name: "Tear down…" }).click();
    await reads(page.getByRole("dialog"), "1 task, 1 of them hidden from you");
    await page.getByRole("dialog").getByRole("button", { name: "Tear down" }).click();
    await reads(page.locator("main"), `Torn down by the operator ${lacking("view_tasks")}`);
  });

  test("opens each run of an id at its own address, through a restart of the master, and on a phone", async ({
    cluster,
  }) => {
    const master = await cluster.startMaster();
    await cluster.startAgent();
    const scheduler = await cluster.subscribe({ name: "shop", role: "web", failover_timeout: 3600 });
    const coloured = String.raw`printf '\033[1;31mfirst\033[?25l\033]0;title\007\033(B\n'; exit 3`;
    for (const [value, state] of [
      [coloured, "TASK_FAILED"],
      ["echo second; sleep 1000", "TASK_RUNNING"],
    ]) {
      await expect.poll(async () => (await master.state()).frameworks[0].tasks).toEqual([]);
      const offer = await scheduler.nextOffer();
      await scheduler.launch(offer, shellTask(offer, "job", value, { resources: SMALL }));
      await expect.poll(async () => (await master.get("/holdfast/tasks")).rows[0]?.state).toBe(state);
    }
    await cluster.subscribe({ name: "hooks", role: "webhook-engine" });
    const { page, faults } = await openConsole(browser, cluster, "/#/roles", {
      viewport: { width: 375, height: 700 },
    });
    await page.getByRole("row", { name: /web / }).getByRole("link").click();
    await reads(page.getByRole("table", { name: "frameworks" }), /^shop (?!.*hooks)/);

    await page.goto("/#/tasks?search=+web+");
    await page
      .getByRole("row", { name: /failed/ })
      .getByRole("link", { name: "job" })
      .click();
    await reads(page.getByRole("log"), /^first $/);
    await master.restart();
    await page.reload();
    await reads(region(page, "History"), /released: agent reported the end.*status 3/);
    expect(await page.getByRole("button", { name: "Kill…" }).count()).toBe(0);
    await page.goBack();
    await reads(page.getByRole("table"), "running");
    expect(await page.getByRole("table").evaluate((table) => table.scrollWidth)).toBeLessThan(375);
    expect(faults).toEqual([]);
  });

  test("shows the top of the next page, and goes back to the same place", async ({ cluster }) => {
    await cluster.startMaster({ agent_launch_window: 100 });
    await cluster.startStockAgent();
    await run(
      cluster,
      Array.from({ length: 100 }, (_, index) => `t${index}`),
    );
    const { page } = await openConsole(browser, cluster, "/#/tasks");
    const top = () => page.evaluate("Math.round(scrollY)");
    await page.getByRole("link", { name: "Next" }).click();
    await reads(page.getByLabel("Pages of tasks"), "51–100");
    expect(await top()).toBe(0);
    const link = page.getByRole("row").nth(40).getByRole("link").first();
    await link.scrollIntoViewIfNeeded();
    const place = await top();
    await link.click();
    await region(page, "Logs").waitFor();
    await page.goBack();
    await expect.poll(top).toBe(place);
    expect(place).toBeGreaterThan(500);
  });

  test.skipIf(lacksZooKeeper())("goes to the new leader, which has the history", async ({ cluster }) => {
    const zookeeper = await ZooKeeperServer.launch();
    cluster.defer(() => zookeeper.close());
    const ensemble = new Ensemble(cluster, zookeeper, "/console");
    const flags = { zk_session_timeout: "60secs" };
    const { master: first } = await ensemble.startMaster({ flags });
    await ensemble.leader();
    const { master: second } = await ensemble.startMaster({ flags });
    await expect.poll(() => second.log).toContain("Standing by");
    await send(first.port, { method: "PUT", path: "/weights", body: '[{"role":"web","weight":2}]' });
    const { page, faults } = await openConsole(browser, cluster, "/#/history", {
      baseURL: `http://${first.address}`,
    });
    await reads(page.getByRole("table"), "Set the weight of web (2), from 127.0.0.1");

    await first.kill("SIGTERM");
    await first.start();
    await page.getByRole("button", { name: "Go to the leader" }).click();
    await expect.poll(() => page.url()).toBe(`http://${second.address}/master/#/history`);
    await reads(page.getByRole("table"), "Set the weight of web (2)");
    expect(faults).toEqual([]);
  });

  test("cannot be framed or driven by a page on another origin", async ({ cluster }) => {
    const master = await cluster.startMaster();
    const { frameworkId } = await cluster.subscribe();
    const html = `<iframe src="http://${master.address}/"></iframe>
      <form method="post" action="http://${master.address}/teardown">
        <button name="frameworkId" value="${frameworkId}">Go</button>
      </form>`;
    const port = await cluster.reservePort();
    const other = createServer((_, response) =>
      response.writeHead(200, { "Content-Type": "text/html" }).end(html),
    );
    await new Promise<void>((resolve) => other.listen(port, "127.0.0.1", resolve));
    cluster.defer(() => other.close().closeAllConnections());
    const { page, faults } = await openConsole(browser, cluster, `http://127.0.0.1:${port}/`);

    await expect.poll(() => faults.join()).toContain("frame-ancestors");
    await page.getByRole("button").click();
    await reads(page.locator("body"), "only from the master's own pages");
    expect((await master.state()).frameworks).toMatchObject([{ id: frameworkId, active: true }]);
  });
});
