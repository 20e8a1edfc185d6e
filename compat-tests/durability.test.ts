import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { RunTaskMessage } from "../src/wire/generated/internal.js";
import { HOLDFAST } from "./support/daemon.js";
import { test } from "./support/fixture.js";
import { send } from "./support/http.js";
import { Master } from "./support/master.js";
import { scalar, shellTask, TestScheduler } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

const failover_timeout = 3600;

test("whatever anyone was told of survives a kill -9 in the middle of a burst", async ({ cluster }) => {
  const master = await cluster.startMaster({ agent_launch_window: 1000 });
  const agent = await cluster.startStockAgent({ resources: [scalar("cpus", 1000), scalar("mem", 100_000)] });
  const subscribed = [];
  const tornDown = [];

  for (const killAfter of [1, 5, 12]) {
    const launcher = await cluster.subscribe({ failover_timeout, checkpoint: true });
    const offer = await launcher.nextOffer();
    const tasks = Array.from({ length: 50 }, (_, index) => shellTask(offer, `${killAfter}-${index}`, "true"));
    const goal = subscribed.length + killAfter;
    const visit = async (index) => {
      const scheduler = await cluster.subscribe({ failover_timeout });
      if (subscribed.push(scheduler.frameworkId) === goal) void master.kill();
      if (index % 2 === 0)
        await scheduler.call({ type: "TEARDOWN" }).then(() => tornDown.push(scheduler.frameworkId));
    };
    // Calls that the kill cuts off fail or never settle, and nobody was told anything by those.
    for (const call of [
      launcher.launch(offer, ...tasks),
      ...Array.from({ length: 20 }, (_, index) => visit(index)),
    ]) {
      call.catch(() => {});
    }
    await waitFor("the kill", () => master.pid === undefined);
    await master.start();

    const launched = agent.messages(RunTaskMessage).map(({ task }) => task.task_id.value);
    const { frameworks } = await master.state();
    const claimed = frameworks.flatMap((framework) => framework.tasks.map(({ id }) => id));
    expect(claimed).toEqual(expect.arrayContaining(launched));
    const live = frameworks.filter(({ state }) => state === "RECOVERED").map(({ id }) => id);
    for (const value of subscribed.filter((id) => !live.includes(id))) {
      const { events } = await cluster.subscribe({ id: { value } });
      expect(events[0].error?.message).toBe("Framework has been removed");
    }
    expect(live.filter((id) => tornDown.includes(id))).toEqual([]);
  }
  expect(agent.messages(RunTaskMessage).length).toBeGreaterThan(0);
});

test("a clean stop removes no framework, even one with no failover timeout", async ({ cluster }) => {
  const master = await cluster.startMaster();
  const { frameworkId } = await cluster.subscribe();
  await master.kill("SIGTERM");
  await master.start();
  expect((await master.state()).frameworks).toMatchObject([{ id: frameworkId, state: "RECOVERED" }]);
});

test("a write that does not fit ends the master in one line, and nobody hears of it", async ({ cluster }) => {
  const workDir = join(cluster.dir, "master");
  const port = await cluster.reservePort();
  const command = ["/bin/sh", "-c", 'ulimit -f 1024; exec "$@"', "sh", ...HOLDFAST, "master"];
  const cramped = new Master({ port, workDir, command, flags: { quiet: true } });
  cluster.defer(() => cramped.kill());
  await cramped.start();
  const subscribe = (name) => TestScheduler.subscribe(port, { user: "u", name, failover_timeout });
  await subscribe("fits");
  await expect(subscribe("x".repeat(2_000_000))).rejects.toThrow();
  await waitFor("the master to end", () => cramped.pid === undefined);
  expect(cramped.log).toMatch(
    /^holdfast: Cannot write the registry in .*: the file has reached its size limit\n\[master ended: status 1\]\n$/,
  );

  const master = await cluster.startMaster();
  expect((await master.state()).frameworks).toMatchObject([{ name: "fits" }]);
});

test("a registry that grows to its size limit page by page says so on a line of its own", async ({
  cluster,
}) => {
  const command = ["/bin/sh", "-c", 'ulimit -f 512; exec "$@"', "sh", ...HOLDFAST, "master"];
  const port = await cluster.reservePort();
  const cramped = new Master({ port, workDir: join(cluster.dir, "master"), command, flags: { quiet: true } });
  cluster.defer(() => cramped.kill());
  await cramped.start();
  for (let count = 0; count < 1000 && cramped.pid !== undefined; count++) {
    const body = JSON.stringify([{ role: `${count}-${"r".repeat(900)}`, weight: 2 }]);
    await send(port, { method: "PUT", path: "/weights", body }).catch(() => {});
  }
  await expect
    .poll(() => cramped.log)
    .toMatch(/^holdfast: Cannot write .*: the file has reached its size limit$/m);
});

test("a corrupt registry ends the start in one line", async ({ cluster }) => {
  const master = await cluster.startMaster({ quiet: true });
  await master.kill();
  const before = master.log.length;
  await writeFile(join(master.workDir, "registry", "data.mdb"), Buffer.alloc(20_000, "junk"));
  await expect(master.start()).rejects.toThrow();
  expect(master.log.slice(before)).toMatch(
    /^holdfast: The registry in .* is corrupt: .*\n\[master ended: status 1\]\n$/,
  );
});
