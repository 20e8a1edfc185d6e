import { afterAll, beforeAll, describe, expect } from "vitest";
import { MasterInfo } from "../../src/wire/generated/mesos.js";
import { fromJsonValue } from "../../src/wire/json.js";
import { parseZooKeeperAddress } from "../../src/zookeeper/address.js";
import { stand } from "../../src/zookeeper/election.js";
import * as zk from "../../src/zookeeper/requests.js";
import { Session } from "../../src/zookeeper/session.js";
import { lacksZooKeeper, ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import { Ensemble } from "../failover/ensemble.js";
import { test } from "../support/fixture.js";
import { send } from "../support/http.js";
import { holdfast } from "../support/tools.js";
import { mesosSaid, RecordedMesos } from "./recorded-mesos.js";

const STEADY = { flags: { zk_session_timeout: "60secs" } };

/** Waits until the member's copy is of a reading that began after this call. */
async function untilFresh({ master }) {
  const sinceMs = Date.now();
  const importedMs = async () => {
    const askedMs = Date.now();
    return askedMs - 1000 * (await master.get("/metrics/snapshot"))["holdfast/import_age_secs"];
  };
  await expect.poll(importedMs).toBeGreaterThan(sinceMs);
}

describe.skipIf(lacksZooKeeper())("behind a Mesos leader", () => {
  let zookeeper: ZooKeeperServer;
  beforeAll(async () => {
    zookeeper = await ZooKeeperServer.launch();
  });
  afterAll(() => zookeeper?.close());

  /** A recorded Mesos that stands in the election until `leave`. */
  async function standAsMesos(cluster, url, changes = {}) {
    const mesos = await RecordedMesos.start(cluster, changes);
    const address = parseZooKeeperAddress(url);
    const session = new Session({ address, timeoutMs: 60_000 });
    cluster.defer(() => session.close());
    const info = fromJsonValue(MasterInfo, mesosSaid("GET_MASTER").get_master.master_info);
    const { port } = mesos;
    await stand(session, address, {
      ...info,
      port,
      address: { ...info.address, port },
      pid: `master@${mesos.address}`,
    });
    return { mesos, session, leave: () => Promise.all([mesos.stop(), session.close()]) };
  }

  test("masters keep up with it, one after another, and take over with its last settings", async ({
    cluster,
  }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/follow");
    const { mesos, leave } = await standAsMesos(cluster, ensemble.url);
    const first = await ensemble.startMaster(STEADY);
    await untilFresh(first);
    const second = await ensemble.startMaster(STEADY);
    await first.master.kill("SIGTERM");
    mesos.setWeights({ web: 4 });
    await untilFresh(second);
    expect((await send(second.master.port, { path: "/" })).text).toContain("Its copy of the Mesos leader is");

    await leave();
    const { master } = await ensemble.leader();
    expect(await master.get("/weights")).toEqual([{ role: "web", weight: 4 }]);
    expect(await master.get("/maintenance/status")).toMatchObject({ down_machines: [{ hostname: "down" }] });
    expect(await master.get("/metrics/snapshot")).not.toHaveProperty("holdfast/import_age_secs");
  });

  test("a master that cannot read it says why, and does not stand until it can", async ({ cluster }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/refused");
    const { mesos, session } = await standAsMesos(cluster, ensemble.url);
    const { GET_AGENTS } = mesos.answers;
    mesos.answers.GET_AGENTS = 401;
    const { master } = await ensemble.startMaster(STEADY);
    await expect.poll(() => master.log).toContain("See --import_credential");
    const candidates = async () =>
      (await session.send(zk.getChildren("/refused"))).filter((name) => name.startsWith("json"));
    expect(await candidates()).toHaveLength(1);
    mesos.answers.GET_AGENTS = GET_AGENTS;
    await expect.poll(candidates).toHaveLength(2);
  });

  test("a registry on which Holdfast has led is kept, if Mesos wins by accident", async ({ cluster }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/accident");
    const { master } = await ensemble.startMaster(STEADY);
    await ensemble.leader();
    const body = '[{"role":"own","weight":2}]';
    await send(master.port, { method: "PUT", path: "/weights", body });
    const { leave } = await standAsMesos(cluster, ensemble.url);
    await master.kill("SIGTERM");
    await master.start();
    await expect.poll(() => master.log).toContain("Mesos leads, but it is not followed");
    await leave();
    await ensemble.leader();
    expect(await master.get("/weights")).toEqual(JSON.parse(body));
  });

  test("preflight finds a path that Holdfast could not write, and leaves nothing in one that it could", async ({
    cluster,
  }) => {
    const withZk = (zk) => ({ "/flags": JSON.stringify({ flags: { ...mesosSaid("/flags").flags, zk } }) });
    const closed = await standAsMesos(
      cluster,
      zookeeper.url("/closed", "mesos:secret"),
      withZk(zookeeper.url("/closed")),
    );
    const refused = await holdfast("preflight", { from: closed.mesos.address });
    expect(refused).toMatchObject({
      status: 7,
      stdout: expect.stringContaining("Holdfast could not write under"),
    });

    Object.assign(closed.mesos.answers, withZk(zookeeper.url("/closed", "mesos:secret")));
    const allowed = await holdfast("preflight", { from: closed.mesos.address });
    expect(allowed.status).toBe(0);
    expect(allowed.stdout).not.toContain("secret@");
    expect(await closed.session.send(zk.getChildren("/closed"))).toEqual(["json.info_0000000000"]);
  });
});
