/** The leader of three masters is killed, and stays away. Then the next is killed, and its supervisor restarts it. */
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { TestCluster } from "../../compat-tests/support/cluster.js";
import { hasRecovered, Master } from "../../compat-tests/support/master.js";
import { LOOPBACK } from "../../compat-tests/support/ports.js";
import { scalar } from "../../compat-tests/support/scheduler.js";
import { StockAgent } from "../../compat-tests/support/stock-agent.js";
import { waitFor as waitWithin } from "../../compat-tests/support/wait.js";
import { batches } from "../../src/collections/iterables.js";
import type { FrameworkInfo } from "../../src/wire/generated/mesos.js";
import { parseZooKeeperAddress } from "../../src/zookeeper/address.js";
import { DEFAULT_SESSION_TIMEOUT_MS, findLeader, followLeader } from "../../src/zookeeper/election.js";
import { ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import type { Figures } from "./figures.js";
import type { RunOptions } from "./rig.js";
import type { Sighting } from "./witness.js";

/** ZooKeeper's default. It rounds a session's expiry up to one. */
const TICK_MS = 2000;
const STARTED_TOGETHER = 50;
/** Mesos's first pause before it sends an update again. */
const UPDATE_RETRY_MS = 10_000;

/** One step here is a thousand agents' work, so it gets far longer than a test's. */
const waitFor: typeof waitWithin = (what, find) => waitWithin(what, find, 600_000);

export async function runFailover({
  command,
  agents: agentCount = 1000,
  tasksPerAgent = 100,
}: RunOptions): Promise<Figures> {
  const cluster = new TestCluster();
  const masters: Master[] = [];
  try {
    const zookeeper = await ZooKeeperServer.launch(TICK_MS);
    cluster.defer(() => zookeeper.close());
    const url = zookeeper.url("/mesos");
    const address = parseZooKeeperAddress(url);
    for (const name of ["first", "second", "third"]) {
      const [port, workDir] = [await cluster.reservePort(), join(cluster.dir, name)];
      const flags = { zk: url, quorum: 2, hostname: LOOPBACK, quiet: true };
      const master = new Master({ command, port, workDir, flags, mayStandBy: true });
      masters.push(master);
      cluster.defer(() => master.kill());
      await master.start();
    }
    const currentLeader = async () => {
      const { port, id } = await waitFor("a leader", () => findLeader(address).catch(() => undefined));
      const master = masters.find((each) => each.port === port);
      assert(master);
      await waitFor("its recovery", () => hasRecovered(port));
      return { master, id };
    };

    const { master } = await currentLeader();
    const sightings: Sighting[] = [];
    const witness = fork(new URL("witness.ts", import.meta.url), [url]);
    cluster.defer(() => witness.kill());
    witness.on("message", (sighting: Sighting) => sightings.push(sighting));
    const seen = <T>(what: string, find: () => T | undefined) =>
      waitFor(what, () => {
        assert(witness.connected, "The scheduler has ended");
        return find();
      });
    const { framework } = await seen("a subscription", () =>
      sightings.find((each) => each.what === "subscription"),
    );
    const agents: StockAgent[] = [];
    for (const batch of batches([...Array(agentCount).keys()], STARTED_TOGETHER))
      agents.push(
        ...(await Promise.all(batch.map(() => startAgent(cluster, master.port, framework, tasksPerAgent)))),
      );

    // Each then waits for a random part of a second, as a stock agent does.
    const following = new AbortController();
    cluster.defer(() => following.abort());
    let agentsPort = master.port;
    void followLeader({
      address,
      timeoutMs: DEFAULT_SESSION_TIMEOUT_MS,
      signal: following.signal,
      onLeader(leader) {
        if (!leader || leader.port === agentsPort) return;
        for (const agent of agents) agent.follow(leader.port);
        agentsPort = leader.port;
      },
      onTrouble: () => {},
    });
    const failOver = async (victim: Master, strike: () => Promise<void>) => {
      // So that the kill falls anywhere between two ticks.
      await sleep(TICK_MS * (2 + Math.random()));
      const killedMs = Date.now();
      await strike();
      await waitFor(
        "every agent to return",
        () => agentsPort !== victim.port && agents.every(({ isConnected }) => isConnected),
      );
      const backMs = Date.now();
      const next = await currentLeader();
      const timeOf = async (what: "election" | "offer") =>
        (await seen(what, () => sightings.find((each) => each.what === what && each.leaderId === next.id)))
          .atMs;
      const [electedMs, offeredMs] = [await timeOf("election"), await timeOf("offer")];
      const metrics = await next.master.get<Record<string, number>>("/metrics/snapshot");
      assert.equal(metrics["master/slaves_active"], agentCount);
      assert.equal(metrics["master/tasks_running"], agentCount * tasksPerAgent);
      return { leader: next.master, killedMs, electedMs, offeredMs, backMs };
    };
    const first = await failOver(master, () => master.kill());
    await master.start();
    const second = await failOver(first.leader, () => first.leader.restart());

    assert.deepEqual(
      sightings.filter(({ what }) => what === "loss"),
      [],
    );
    assert.equal(
      sightings.filter(({ what }) => what === "election").length,
      3,
      "Each leader kept its session",
    );
    return {
      electionMs: first.electedMs - first.killedMs,
      takeOverMs: first.offeredMs - first.electedMs,
      backMs: first.backMs - first.electedMs,
      firstOfferMs: second.offeredMs - second.killedMs,
    };
  } catch (error) {
    for (const { log } of masters) console.error(`--- master ---\n${log.slice(-2000)}`);
    throw error;
  } finally {
    await cluster.close();
  }
}

/** The master adopts its tasks from an inventory, which is much faster than launching them. */
async function startAgent(
  cluster: TestCluster,
  masterPort: number,
  framework: FrameworkInfo,
  taskCount: number,
): Promise<StockAgent> {
  const port = await cluster.reservePort();
  const resources = [scalar("cpus", 1 + taskCount), scalar("mem", 128 * (1 + taskCount))];
  const agent = new StockAgent(port, masterPort, { hostname: `agent-${port}`, resources, apiStatus: 200 });
  cluster.defer(() => agent.stop());
  await agent.start(UPDATE_RETRY_MS);
  const tasks = Array.from({ length: taskCount }, (_, index) => ({
    name: "bench",
    task_id: { value: `task-${port}-${index}` },
    agent_id: agent.id,
    // Mesos aborts on an inventory without the role.
    resources: [scalar("cpus", 1), scalar("mem", 128)].map((each) => ({
      ...each,
      allocation_info: { role: "*" },
    })),
    command: { value: "sleep infinity" },
  }));
  agent.plant(framework, tasks);
  await waitFor("its inventory to be taken", () => agent.isConnected);
  return agent;
}
