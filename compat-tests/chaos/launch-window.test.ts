import { join } from "node:path";
import { expect } from "vitest";
import { KillTaskMessage, RunTaskMessage } from "../../src/wire/generated/internal.js";
import { HOLDFAST } from "../support/daemon.js";
import { test } from "../support/fixture.js";
import { Master } from "../support/master.js";
import { scalar, shellTask, TestScheduler } from "../support/scheduler.js";
import { StockAgent } from "../support/stock-agent.js";
import { waitFor } from "../support/wait.js";
import { Network } from "./network.js";

const DEFAULT_WINDOW = 32;

/**
 * An unanswered launch gives up its slot after a second. With the master's clock a thousand times slower, the
 * kills come "at once" on any machine.
 */
const SLOW_CLOCK = `data:text/javascript,${encodeURIComponent(
  "const now = performance.now.bind(performance); performance.now = () => now() / 1000;",
)}`;

test("1,000 launches and at once 950 kills cost a slow agent fewer than 200 launches", async ({
  cluster,
}) => {
  const ports = { advertised: await cluster.reservePort(), real: await cluster.reservePort() };
  const master = new Master({
    port: ports.real,
    workDir: join(cluster.dir, "master"),
    flags: { advertise_port: ports.advertised },
    command: [...HOLDFAST.toSpliced(1, 0, "--import", SLOW_CLOCK), "master"],
  });
  const network = new Network();
  const agentPort = await cluster.reservePort();
  const resources = [scalar("cpus", 1000), scalar("mem", 32_000)];
  const agent = new StockAgent(agentPort, ports.advertised, { hostname: "slow", resources, apiStatus: 200 });
  const cable = network.cableTo(agentPort);
  cluster.defer(() => Promise.all([master.kill(), agent.stop(), network.close()]));
  await Promise.all([master.start(), network.proxyMaster(ports)]);
  await agent.start();
  const scheduler = await TestScheduler.subscribe(master.port, { user: "nobody", name: "scaling" });
  const offer = await scheduler.nextOffer();
  const ids = Array.from({ length: 1000 }, (_, index) => `task-${index}`);
  // The wanted tasks are last in the queue, so every launch that is sent early is wasted.
  const [unwanted, wanted] = [ids.slice(0, 950), ids.slice(950)];
  const tasksIn = (state: string) =>
    new Set(scheduler.updates.filter((update) => update.state === state).map(({ task_id }) => task_id.value));

  cable.cut("toMaster");
  await scheduler.launch(offer, ...ids.map((id) => shellTask(offer, id, "pretend")));
  for (let first = 0; first < unwanted.length; first += 50) {
    const batch = unwanted.slice(first, first + 50);
    await Promise.all(batch.map((value) => scheduler.call({ type: "KILL", kill: { task_id: { value } } })));
  }
  cable.heal();

  await waitFor("the wanted tasks to run", () => {
    const running = tasksIn("TASK_RUNNING");
    return wanted.every((id) => running.has(id));
  });
  const launched = agent.messages(RunTaskMessage).map(({ task }) => task.task_id.value);
  expect(launched.length).toBeLessThan(200);
  const wasted = unwanted.slice(0, DEFAULT_WINDOW);
  expect(launched).toEqual([...wasted, ...wanted]);
  const killed = new Set(agent.messages(KillTaskMessage).map(({ task_id }) => task_id.value));
  expect(killed).toEqual(new Set(wasted));
  for (const id of killed) agent.endTask(scheduler.frameworkId, id);
  await expect.poll(() => tasksIn("TASK_KILLED")).toEqual(new Set(unwanted));
});
