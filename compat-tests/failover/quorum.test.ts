import dns from "node:dns";
import { setImmediate as nextTurn } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { parseZooKeeperAddress } from "../../src/zookeeper/address.js";
import * as zk from "../../src/zookeeper/requests.js";
import { Session } from "../../src/zookeeper/session.js";
import { lacksZooKeeper, ZooKeeperServer } from "../../src/zookeeper/testing/server.js";

function open(url, timeoutMs = 60_000) {
  const session = new Session({ address: parseZooKeeperAddress(url), timeoutMs, leased: true });
  onTestFinished(() => session.close());
  return session;
}

/** Gives every host name the addresses of these servers. Each answer has the order that `servers` then returns. */
function resolveTo(servers) {
  vi.spyOn(dns, "lookup").mockImplementation((_host, _options, callback) => {
    const found = servers().map(({ host }) => ({ address: host, family: 4 }));
    process.nextTick(callback, null, found);
  });
}

function freeze({ pid }) {
  process.kill(pid, "SIGSTOP");
  onTestFinished(() => void process.kill(pid, "SIGCONT"));
}

// Only Linux has more than one loopback address without being told to.
describe.skipIf(lacksZooKeeper() || process.platform !== "linux")("a session with an ensemble", () => {
  let servers: ZooKeeperServer[] = [];
  let leader: ZooKeeperServer;
  let follower: ZooKeeperServer;
  let withoutQuorum: ZooKeeperServer;
  beforeAll(async () => {
    servers = await ZooKeeperServer.prepareEnsemble();
    await Promise.all(servers.map((server) => server.start()));
    const statuses = await Promise.all(servers.map((server) => server.status()));
    const inMode = (mode) => servers[statuses.findIndex((status) => status.includes(`Mode: ${mode}`))];
    [leader, follower, withoutQuorum] = [inMode("leader"), inMode("follower"), servers[3]];
  });
  afterAll(() => Promise.all(servers.map((server) => server.close())));

  test.each([
    ["keeps their order", (order) => order],
    ["changes their order each time", (order) => order.reverse()],
  ])("gets past a server without a quorum, behind a name that %s", async (_how, reorder) => {
    const order = [withoutQuorum, leader];
    resolveTo(() => reorder(order));
    // Each begins at a random address.
    for (let count = 0; count < 6; count++) await open(`zk://ensemble.test:${leader.port}/x`).barrier();
  });

  test("moves to an address that its name has gained, when its server falls silent", async () => {
    const known = [follower];
    resolveTo(() => known);
    const session = open(`zk://ensemble.test:${leader.port}/x`, 6000);
    const node = await session.send(zk.createMember("/moved-", "mine", "open"));
    known.push(leader);
    freeze(follower);
    expect(String(await session.send(zk.getData(node)))).toBe("mine");
    await session.whenLeased();
  });

  test("has no lease left when it expires, though a follower answered a heartbeat and never passed it on", async () => {
    const witness = open(leader.url("/x"));
    const session = open(follower.url("/x"), 3000);
    const node = await session.send(zk.createMember("/lease-", "", "open"));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2300);
    // On a busy machine it may have expired already.
    await session.barrier().catch(() => {});
    freeze(follower);

    await expect.poll(() => witness.send(zk.getChildren("/"))).not.toContain(node.slice(1));
    const lease = session.whenLeased().then(
      () => "held",
      () => "over",
    );
    expect(await Promise.race([lease, nextTurn("over")])).toBe("over");
  });
});
