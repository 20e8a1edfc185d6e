/**
 * How long a failover takes, from `kill -9` of the leader, with three masters and a real ZooKeeper.
 *
 *   npm run bench:failover -- [--agents=1000] [--runs=5] [--tick_ms=2000] [--full]
 *
 * `--full` first fills each agent to 100 tasks, churns, and measures ZooKeeper's share and an empty master's catching up.
 */
import assert from "node:assert/strict";
import { rm } from "node:fs/promises";
import { cpus, loadavg } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { TestCluster } from "../../compat-tests/support/cluster.js";
import { Master } from "../../compat-tests/support/master.js";
import { LOOPBACK } from "../../compat-tests/support/ports.js";
import { parseZooKeeperAddress } from "../../src/zookeeper/address.js";
import { DEFAULT_SESSION_TIMEOUT_MS, findLeader } from "../../src/zookeeper/election.js";
import * as zk from "../../src/zookeeper/requests.js";
import { Session } from "../../src/zookeeper/session.js";
import { ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import { Fleet } from "./fleet.js";
import { waitFor } from "./wait.js";
import { Workload } from "./workload.js";

const TASKS_PER_AGENT = 10;
const FULL_TASKS_PER_AGENT = 100;
const CHURN_ROUNDS = 10;

const { values: options } = parseArgs({
  options: {
    agents: { type: "string", default: "1000" },
    runs: { type: "string", default: "5" },
    tick_ms: { type: "string", default: "2000" },
    full: { type: "boolean", default: false },
  },
});

const seconds = (ms = Number.NaN) => `${(ms / 1000).toFixed(1)} s`;
const report = (line: string) => console.log(`${line} (load ${loadavg()[0]?.toFixed(1)})`);

const cluster = new TestCluster();
const zookeeper = await ZooKeeperServer.launch(Number(options.tick_ms));
cluster.defer(() => zookeeper.close());
const url = zookeeper.url("/mesos");
const address = parseZooKeeperAddress(url);
const masters: Master[] = [];
const fleet = new Fleet(cluster, url);

async function currentLeader(): Promise<{ master: Master; id: string }> {
  const { port, id } = await waitFor("a leader", () => findLeader(address).catch(() => undefined));
  const master = masters.find((each) => each.port === port);
  assert(master);
  return { master, id };
}

/** Resolves once it has caught up and stands for election. */
async function start(master: Master): Promise<void> {
  const lastStart = () => master.log.slice(master.log.lastIndexOf("Master is listening"));
  const before = master.log;
  await master.start();
  await waitFor("a candidate", () => master.log !== before && /Standing by|Elected/.test(lastStart()));
}

/** Checks that the leader has every agent and task, and gives the time that its recovery took. */
async function verify(workload: Workload): Promise<number | undefined> {
  const metrics = await (await currentLeader()).master.get<Record<string, number>>("/metrics/snapshot");
  assert.equal(metrics["master/slaves_active"], fleet.agents.length);
  assert.equal(metrics["master/tasks_running"], workload.runningCount);
  assert.deepEqual(workload.mishaps, []);
  return metrics["registrar/state_fetch_ms"];
}

async function measureFailover(workload: Workload): Promise<void> {
  // So that the kill falls anywhere between two of ZooKeeper's ticks.
  await sleep(Number(options.tick_ms) * (1 + Math.random()));
  const { master } = await currentLeader();
  const leadersBefore = fleet.electedMs.size;
  const killedMs = performance.now();
  await master.kill();
  await waitFor("every agent to return", () => fleet.hasLeft(master.port));
  const backMs = performance.now();
  const { id } = await currentLeader();
  const offerMs = await waitFor("an offer", () => workload.firstOfferMs.get(id));
  const recoveryMs = await verify(workload);
  assert.equal(fleet.electedMs.size, leadersBefore + 1, "The new leader did not keep its session");
  report(
    `Elected ${seconds((fleet.electedMs.get(id) ?? Number.NaN) - killedMs)}, first offer ${seconds(offerMs - killedMs)}, ` +
      `every agent back ${seconds(backMs - killedMs)}; recovery took ${seconds(recoveryMs)}`,
  );
  await start(master);
}

async function nodeSizes(session: Session, path: string): Promise<number[]> {
  const names = await session.send(zk.getChildren(path)).catch(zk.tolerate("no such node"));
  const data = await session.send(zk.getData(path)).catch(zk.tolerate("no such node"));
  const below = await Promise.all((names ?? []).map((name) => nodeSizes(session, `${path}/${name}`)));
  return [...(data ? [data.length] : []), ...below.flat()];
}

async function measureFullCluster(workload: Workload): Promise<void> {
  await workload.fill(fleet.agents, FULL_TASKS_PER_AGENT);
  for (let round = 0; round < CHURN_ROUNDS; round++) await workload.churn(fleet.agents);
  await verify(workload);
  const session = new Session({ address, timeoutMs: DEFAULT_SESSION_TIMEOUT_MS });
  const sizes = await nodeSizes(session, `${address.path}/log_replicas/holdfast`).finally(() =>
    session.close(),
  );
  report(
    `${workload.runningCount} tasks, after replacing ${CHURN_ROUNDS * fleet.agents.length}: ZooKeeper holds ` +
      `${sizes.reduce((sum, size) => sum + size)} bytes in ${sizes.length} nodes, the largest of ${Math.max(...sizes)}`,
  );

  // Wiping both standbys means that the next leader has only what it copied.
  const leader = await currentLeader();
  for (const standby of masters.filter((each) => each !== leader.master)) {
    await standby.kill("SIGTERM");
    await rm(standby.workDir, { recursive: true });
    const startedMs = performance.now();
    await start(standby);
    report(`An empty master started and caught up in ${seconds(performance.now() - startedMs)}`);
  }
}

try {
  for (const name of ["first", "second", "third"]) {
    const [port, workDir] = [await cluster.reservePort(), join(cluster.dir, name)];
    const master = new Master({ port, workDir, flags: { zk: url, hostname: LOOPBACK }, mayStandBy: true });
    masters.push(master);
    cluster.defer(() => master.kill());
    await start(master);
  }
  await fleet.grow(Number(options.agents));
  const workload = await Workload.subscribe(url);
  cluster.defer(() => workload.close());
  await workload.launch(fleet.agents, 1);
  await workload.fill(fleet.agents, TASKS_PER_AGENT);
  report(
    `${fleet.agents.length} agents, ${workload.runningCount} tasks, a tick of ${options.tick_ms} ms, ` +
      `Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}`,
  );
  if (options.full) await measureFullCluster(workload);
  for (let run = 0; run < Number(options.runs); run++) await measureFailover(workload);
} catch (error) {
  for (const { log } of masters) console.error(`--- master ---\n${log.slice(-2000)}`);
  throw error;
} finally {
  await cluster.close();
}
