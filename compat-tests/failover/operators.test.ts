import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { Program } from "../../src/cli/testing/program.js";
import { Operator, Scheduler } from "../../src/client/index.js";
import { serve } from "../../src/client/testing/fake-master.js";
import { parseZooKeeperAddress } from "../../src/zookeeper/address.js";
import { stand } from "../../src/zookeeper/election.js";
import { Session } from "../../src/zookeeper/session.js";
import { lacksZooKeeper, ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import { lacksChromium, launchBrowser, openConsole } from "../console/browser.js";
import { HOLDFAST } from "../support/daemon.js";
import { test } from "../support/fixture.js";
import { SMALL } from "../support/operator.js";
import { shellTask, TestScheduler } from "../support/scheduler.js";
import { deleteLeadersNode, Ensemble } from "./ensemble.js";

describe.skipIf(lacksZooKeeper() || lacksChromium)("an operator's tools", () => {
  test("carry on through an election, though the old leader is frozen and closes nothing", async ({
    cluster,
  }) => {
    const [zookeeper, browser] = await Promise.all([ZooKeeperServer.launch(), launchBrowser()]);
    cluster.defer(() => zookeeper.close());
    cluster.defer(() => browser.close());
    const ensemble = new Ensemble(cluster, zookeeper, "/operators");
    const flags = { zk_session_timeout: "60secs" };
    const { master: old } = await ensemble.startMaster({ flags });
    await ensemble.leader();
    const { master: next } = await ensemble.startMaster({ flags });
    await ensemble.startAgent("node", { resources: "cpus:2;mem:1024" });

    const stop = join(cluster.dir, "stop");
    const scheduler = await TestScheduler.subscribe(old.port, {
      name: "app",
      user: "root",
      checkpoint: true,
    });
    const offer = await scheduler.nextOffer();
    // It also ends when the test's directory goes.
    const script = `trap '' TERM; echo before; while [ -d ${cluster.dir} -a ! -e ${stop} ]; do sleep 0.1; done; echo after`;
    const kill_policy = { grace_period: { nanoseconds: 3600e9 } };
    await scheduler.launch(offer, shellTask(offer, "t", script, { resources: SMALL, kill_policy }));
    await scheduler.waitForUpdate("t", "TASK_RUNNING");

    const holdfast = (...args: string[]) => new Program([...HOLDFAST, ...args, `--master=${ensemble.url}`]);
    const follower = holdfast("logs", "t", "--follow");
    await follower.says(/before/);
    const teardown = holdfast("teardown", "app", "--wait", "--yes");
    const events = new Operator({ master: ensemble.url }).events();
    cluster.defer(() => events.return());
    const eventsUntil = async (type: string) => {
      while ((await events.next()).value?.type !== type);
    };
    await Promise.all([teardown.says(/Waiting for 1 agent: node/), eventsUntil("SUBSCRIBED")]);
    const { page } = await openConsole(browser, cluster, "/#/removals", { baseURL: `http://${old.address}` });
    await page.getByText("Still stopping").waitFor();

    process.kill(old.pid, "SIGSTOP");
    await deleteLeadersNode(ensemble.url);
    await eventsUntil("SUBSCRIBED");
    writeFileSync(stop, "");

    await eventsUntil("FRAMEWORK_REMOVED");
    await teardown.says(/is REMOVED/);
    await follower.says(/after/);
    expect([await teardown.result, await follower.result]).toMatchObject([
      { status: 0 },
      { status: 0, stdout: "before\nafter\n" },
    ]);

    process.kill(old.pid, "SIGCONT");
    await page.getByRole("button", { name: "Go to the leader" }).click();
    await page.getByText("Torn down by an operator").waitFor();
    expect(page.url()).toBe(`http://${next.address}/master/#/removals`);
  });
});

describe.skipIf(lacksZooKeeper())("a master that ZooKeeper names, and that has yet to hear of it", () => {
  test("is not followed to the leader before it, which may be frozen", async ({ cluster }) => {
    const zookeeper = await ZooKeeperServer.launch();
    cluster.defer(() => zookeeper.close());
    const frozen = await serve(() => {});
    const elected = await serve((_, response) => response.writeHead(307, { Location: `//${frozen}/` }).end());
    const master = new Ensemble(cluster, zookeeper, "/late").url;
    const address = parseZooKeeperAddress(master);
    const session = new Session({ address, timeoutMs: 60_000 });
    cluster.defer(() => session.close());
    await stand(session, address, {
      id: "new",
      ip: 0,
      hostname: "127.0.0.1",
      port: Number(elected.split(":")[1]),
    });

    const attempts = [
      () => new Operator({ master }).call({ type: "GET_HEALTH" }),
      () => new Operator({ master }).events().next(),
      () => Scheduler.subscribe({ master, framework: { user: "u", name: "n" } }),
    ];
    for (const attempt of attempts) await expect(attempt()).rejects.toMatchObject({ status: 503 });
  });
});
