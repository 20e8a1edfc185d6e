import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect } from "vitest";
import { parseZooKeeperAddress } from "../../src/zookeeper/address.js";
import { int, sized } from "../../src/zookeeper/jute.js";
import * as zk from "../../src/zookeeper/requests.js";
import { Session } from "../../src/zookeeper/session.js";
import { lacksZooKeeper, ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import { test } from "../support/fixture.js";
import { send } from "../support/http.js";
import { holdfast } from "../support/tools.js";
import { deleteAll, Ensemble } from "./ensemble.js";

const STEADY = { zk_session_timeout: "60secs" };

async function setWeight({ master }, role) {
  const body = JSON.stringify([{ role, weight: 2 }]);
  expect((await send(master.port, { method: "PUT", path: "/weights", body })).status).toBe(200);
}

const rolesOf = async ({ master }) => (await master.get("/weights")).map(({ role }) => role).sort();

const hasCaughtUp = async ({ master }) =>
  (await master.get("/metrics/snapshot"))["registrar/log/recovered"] === 1;

describe.skipIf(lacksZooKeeper())("ZooKeeper as people have it", () => {
  let zookeeper: ZooKeeperServer;
  beforeAll(async () => {
    zookeeper = await ZooKeeperServer.launch();
  });
  afterAll(() => zookeeper?.close());

  function sessionFor(cluster, url) {
    const session = new Session({ address: parseZooKeeperAddress(url), timeoutMs: 60_000 });
    cluster.defer(() => session.close());
    return session;
  }

  /** Two masters that have both been stopped, of which the second has missed a commit, and an empty ZooKeeper. */
  async function afterLoss(cluster, path) {
    const ensemble = new Ensemble(cluster, zookeeper, path);
    const newest = await ensemble.startMaster({ flags: STEADY });
    await ensemble.leader();
    await setWeight(newest, "early");
    const behind = await ensemble.startMaster({ flags: STEADY });
    await expect.poll(() => hasCaughtUp(behind)).toBe(true);
    await expect
      .poll(() => readFileSync(`${newest.master.workDir}/registry/masters.json`, "utf8"))
      .toContain(behind.master.address);
    await behind.master.kill("SIGTERM");
    await setWeight(newest, "late");
    await newest.master.kill("SIGTERM");
    await deleteAll(ensemble.url);
    await behind.master.start();
    await expect.poll(() => behind.master.log).toContain(`Waiting for ${newest.master.address}`);
    return { ensemble, newest, behind };
  }

  test("a copy whose commits a reseed left out does not found the registry after the next loss", async ({
    cluster,
  }) => {
    const { ensemble, newest, behind } = await afterLoss(cluster, "/twice");
    await behind.master.kill("SIGTERM");
    await newest.master.start();
    await expect.poll(() => newest.master.log).toContain("Waiting for");
    await holdfast("registry reseed", { zk: ensemble.url });
    await ensemble.leader();
    for (const role of ["a", "b", "c", "d", "e"]) await setWeight(newest, role);
    await newest.master.kill("SIGTERM");
    await deleteAll(ensemble.url);
    await behind.master.start();
    await expect.poll(() => behind.master.log.split("Waiting for").length).toBe(3);
    await holdfast("registry reseed", { zk: ensemble.url });
    await ensemble.leader();
    await setWeight(behind, "since");
    await behind.master.kill("SIGTERM");

    await deleteAll(ensemble.url);
    await behind.master.start();
    await newest.master.start().catch(() => {});
    expect(await rolesOf(await ensemble.leader())).toEqual(["early", "since"]);
  });

  test("a single master carries on when ZooKeeper comes back empty, whether or not it was running", async ({
    cluster,
  }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/single");
    const member = await ensemble.startMaster({ flags: STEADY });
    await ensemble.leader();
    await setWeight(member, "first");
    await deleteAll(ensemble.url);
    await expect.poll(() => ensemble.leadersSeen).toBe(2);
    await setWeight(member, "second");
    await member.master.kill();
    await deleteAll(ensemble.url);
    await member.master.start();
    expect(await rolesOf(await ensemble.leader())).toEqual(["first", "second"]);
  });

  test("masters wait for each other, and go on from the newest copy. An empty one founds nothing meanwhile", async ({
    cluster,
  }) => {
    const { ensemble, newest, behind } = await afterLoss(cluster, "/several");
    const empty = await ensemble.startMaster({ flags: STEADY });
    await expect.poll(() => empty.master.log).toContain("run: holdfast registry reseed --zk=zk://");
    expect(await hasCaughtUp(behind)).toBe(false);
    await newest.master.start();
    for (const member of ensemble.members) await expect.poll(() => hasCaughtUp(member)).toBe(true);
    await newest.master.kill("SIGTERM");
    expect(await rolesOf(await ensemble.leader(newest))).toEqual(["early", "late"]);
  });

  test("one command goes on without an absent master, whose newer commit is then refused", async ({
    cluster,
  }) => {
    const { ensemble, newest, behind } = await afterLoss(cluster, "/told");
    const reseed = () => holdfast("registry reseed", { zk: ensemble.url });
    expect((await reseed()).stdout).toContain(`on the copy of ${behind.master.address}`);
    expect(await rolesOf(await ensemble.leader())).toEqual(["early"]);
    expect(behind.master.log).toContain("backup");
    expect((await reseed()).stderr).toContain("nothing is to be founded again");
    await newest.master.start().catch(() => {});
    await expect.poll(() => newest.master.log).toContain("has commits that ZooKeeper has lost");
  });

  test("a mistyped path is not taken for a loss", async ({ cluster }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/typed");
    const { master } = await ensemble.startMaster({ flags: STEADY });
    await ensemble.leader();
    await master.kill("SIGTERM");
    const flags = { ...STEADY, zk: zookeeper.url("/tpyed") };
    const mistyped = await ensemble.startMaster({ workDir: master.workDir, flags });
    await expect.poll(() => mistyped.master.log).toContain("no list of the masters of /tpyed, so check --zk");
  });

  test("one node under a closed parent is enough, and its ACL is left alone", async ({ cluster }) => {
    const admin = sessionFor(cluster, zookeeper.url("/shared", "admin:secret"));
    await admin.send(zk.create("/shared", "", "creatorOnly"));
    await admin.send(zk.create("/shared/mesos", "", "open"));
    // Masters may do all but change the ACL, and anyone may read.
    const grants = [
      [15, "digest", `me:${createHash("sha1").update("me:one").digest("base64")}`],
      [31, "auth", ""],
      [1, "world", "anyone"],
    ].flatMap(([permissions, scheme, id]) => [int(permissions), sized(scheme), sized(id)]);
    const body = Buffer.concat([sized("/shared/mesos"), int(3), ...grants, int(-1)]);
    await admin.send({ ...zk.setAccess("/shared/mesos", "open"), body });

    const ensemble = new Ensemble(cluster, zookeeper, "/shared/mesos");
    const flags = { ...STEADY, zk: zookeeper.url("/shared/mesos", "me:one") };
    const first = await ensemble.startMaster({ flags });
    await setWeight(await ensemble.leader(), "kept");
    await ensemble.startMaster({ flags });
    await first.master.kill("SIGTERM");
    expect(await rolesOf(await ensemble.leader(first))).toEqual(["kept"]);
    expect((await admin.send(zk.getChildren("/shared/mesos"))).sort()).toEqual([
      expect.stringMatching(/^json\.info_/),
      "log_replicas",
    ]);
    expect(await admin.send(zk.getOwners("/shared/mesos"))).toHaveLength(2);
  });

  test("the nodes of release 0.1.0 are moved whole, and what is left shuts that release out", async ({
    cluster,
  }) => {
    const stored = new URL("../stored-registries/0.1.0/zookeeper.json.gz", import.meta.url);
    const { nodes, weights, quota, tasks } = JSON.parse(String(gunzipSync(readFileSync(stored))));
    const session = sessionFor(cluster, zookeeper.url("/released"));
    for (const [name, data] of nodes)
      await session.send(zk.create(`/released.holdfast${name}`, Buffer.from(data, "base64"), "open"));

    const ensemble = new Ensemble(cluster, zookeeper, "/released");
    for (let count = 0; count < 2; count++) {
      await ensemble.startMaster({ flags: STEADY });
      const { master } = await ensemble.leader();
      expect([await master.get("/weights"), await master.get("/quota")]).toEqual([weights, quota]);
      expect((await master.get("/tasks")).tasks.map(({ id, state }) => [id, state])).toEqual(tasks);
      await master.kill("SIGTERM");
    }
    expect(await session.send(zk.getChildren("/released.holdfast"))).toEqual(["cluster"]);
    expect(JSON.parse(String(await session.send(zk.getData("/released.holdfast/cluster")))).format).toBe(2);
  });

  test("masters with their registry in memory only hold the election, and never lead beside a stored one", async ({
    cluster,
  }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/memory");
    const flags = { ...STEADY, registry: "in_memory" };
    const first = await ensemble.startMaster({ flags });
    await setWeight(await ensemble.leader(), "lost");
    const second = await ensemble.startMaster({ flags });
    await first.master.kill("SIGTERM");
    expect(await rolesOf(await ensemble.leader(first))).toEqual([]);

    await second.master.kill("SIGTERM");
    await ensemble.startMaster({ flags: STEADY });
    await ensemble.leader();
    await first.master.start().catch(() => {});
    await expect.poll(() => first.master.log).toContain("which --registry=in_memory would lead without");
  });
});
