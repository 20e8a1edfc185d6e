/** The leader of three masters is killed, and started again at once, as a supervisor would. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { TestCluster } from "../../compat-tests/support/cluster.js";
import { Master } from "../../compat-tests/support/master.js";
import { LOOPBACK } from "../../compat-tests/support/ports.js";
import { parseZooKeeperAddress } from "../../src/zookeeper/address.js";
import { findLeader } from "../../src/zookeeper/election.js";
import { ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import type { Figures } from "../master/figures.js";
import type { RunOptions } from "../master/rig.js";
import { Fleet } from "./fleet.js";
import { waitFor } from "./wait.js";
import { Workload } from "./workload.js";

/** ZooKeeper's default. It rounds a session's expiry up to one. */
const TICK_MS = 2000;

export async function runFailover({
  command,
  agents = 1000,
  tasksPerAgent = 100,
}: RunOptions): Promise<Figures> {
  const cluster = new TestCluster();
  const masters: Master[] = [];
  try {
    const zookeeper = await ZooKeeperServer.launch(TICK_MS);
    cluster.defer(() => zookeeper.close());
    const url = zookeeper.url("/mesos");
    const currentLeader = async () => {
      const { port, id } = await waitFor("a leader", () =>
        findLeader(parseZooKeeperAddress(url)).catch(() => undefined),
      );
      const master = masters.find((each) => each.port === port);
      assert(master);
      return { master, id };
    };
    for (const name of ["first", "second", "third"]) {
      const [port, workDir] = [await cluster.reservePort(), join(cluster.dir, name)];
      const flags = { zk: url, quorum: 2, hostname: LOOPBACK, quiet: true };
      const master = new Master({ command, port, workDir, flags, mayStandBy: true });
      masters.push(master);
      cluster.defer(() => master.kill());
      await master.start();
    }
    const { master } = await currentLeader();
    const fleet = new Fleet(cluster, url);
    await fleet.grow(agents);
    const workload = await Workload.subscribe(url);
    cluster.defer(() => workload.close());
    await workload.launch(fleet.agents, 1);
    await workload.fill(fleet.agents, tasksPerAgent);
    // So that the kill falls anywhere between two ticks.
    await sleep(TICK_MS * (2 + Math.random()));

    const leadersBefore = fleet.electedMs.size;
    const killedMs = performance.now();
    await master.restart();
    await waitFor("every agent to return", () => fleet.hasLeft(master.port));
    const backMs = performance.now() - killedMs;
    const next = await currentLeader();
    const firstOfferMs = (await waitFor("an offer", () => workload.firstOfferMs.get(next.id))) - killedMs;
    const electionMs = (fleet.electedMs.get(next.id) ?? Number.NaN) - killedMs;

    const metrics = await next.master.get<Record<string, number>>("/metrics/snapshot");
    assert.equal(metrics["master/slaves_active"], agents);
    assert.equal(metrics["master/tasks_running"], workload.runningCount);
    assert.deepEqual(workload.mishaps, []);
    assert.equal(fleet.electedMs.size, leadersBefore + 1, "The new leader did not keep its session");
    return { electionMs, firstOfferMs, takeOverMs: firstOfferMs - electionMs, backMs };
  } catch (error) {
    for (const { log } of masters) console.error(`--- master ---\n${log.slice(-2000)}`);
    throw error;
  } finally {
    await cluster.close();
  }
}
