import { execFile } from "node:child_process";
import { cp, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect } from "vitest";
import { Scheduler } from "../../src/client/index.js";
import { parseZooKeeperAddress } from "../../src/zookeeper/address.js";
import { currentLeader } from "../../src/zookeeper/election.js";
import { Session } from "../../src/zookeeper/session.js";
import { lacksZooKeeper, ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import { HOLDFAST } from "../support/daemon.js";
import { test } from "../support/fixture.js";
import { send } from "../support/http.js";
import { deleteAll, deleteLeadersNode, Ensemble } from "./ensemble.js";

/** For tests that wait for no expiry, and must see no failover however busy the machine is. */
const STEADY = { zk_session_timeout: "60secs" };

describe.skipIf(lacksZooKeeper())("an election", () => {
  let zookeeper: ZooKeeperServer;
  beforeAll(async () => {
    zookeeper = await ZooKeeperServer.launch();
  });
  afterAll(() => zookeeper?.close());

  test("takes its password from a file, refuses a wrong one, shows neither, and serves `run`", async ({
    cluster,
  }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/private");
    const file = join(cluster.dir, "zk");
    await writeFile(file, `${zookeeper.url("/private", "me:sesame-right")}\n`);
    const { master } = await ensemble.startMaster({ flags: { ...STEADY, zk: `file://${file}` } });
    await ensemble.leader();

    const wrong = { ...STEADY, zk: zookeeper.url("/private", "me:sesame-wrong") };
    await ensemble.startMaster({ flags: wrong }).catch(() => {});
    await expect
      .poll(() => ensemble.members[1].master.log)
      .toMatch(/holdfast: ZooKeeper refuses zk:.*permission denied\. Check the user:password in --zk/);

    await ensemble.startAgent("agent", { master: `file://${file}`, resources: "cpus:2;mem:1024" });
    const [node, ...args] = [
      ...HOLDFAST,
      "run",
      `--master=${ensemble.url}`,
      "--",
      "sh",
      "-c",
      "echo hello; env",
    ];
    const { stdout } = await promisify(execFile)(node, args);
    expect(stdout).toMatch(/^hello\n/);
    const { flags } = await master.get("/flags");
    expect(flags.zk).toBe(ensemble.url);
    expect(JSON.stringify([ensemble.logs, await master.state(), stdout])).not.toContain("sesame");
  });

  test("has its password changed, and shows neither", async ({ cluster }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/changed");
    const previous = join(cluster.dir, "previous");
    await writeFile(previous, "me:sesame-old\n");
    const zkWith = (password) => ({ ...STEADY, zk: zookeeper.url("/changed", `me:sesame-${password}`) });
    const both = { ...zkWith("new"), zk_previous_credentials: `file://${previous}` };
    for (const [step, flags] of [zkWith("old"), both, zkWith("new")].entries()) {
      const { master } = await ensemble.startMaster({ flags });
      await ensemble.leader();
      const body = JSON.stringify([{ role: `r${step}`, weight: 2 }]);
      await send(master.port, { method: "PUT", path: "/weights", body });
      expect(await master.get("/weights")).toHaveLength(step + 1);
      expect(JSON.stringify([master.log, await master.state()])).not.toContain("sesame");
      await master.kill("SIGTERM");
    }
    await ensemble.startMaster({ flags: zkWith("old") }).catch(() => {});
    await expect.poll(() => ensemble.members[3].master.log).toContain("as --zk_previous_credentials");
  });

  test("waits for a ZooKeeper that is out of reach at the start, says so, and keeps its whitelist fresh", async ({
    cluster,
  }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/late");
    const whitelist = join(cluster.dir, "whitelist");
    await writeFile(whitelist, "agent\n");
    await zookeeper.kill();
    const { master } = await ensemble.startMaster({ flags: { zk_session_timeout: "2secs", whitelist } });
    await writeFile(whitelist, "");
    expect((await send(master.port, { path: "/state" })).status).toBe(503);
    await expect.poll(() => master.log).toMatch(/ZooKeeper has not answered for 2 s/);
    await expect.poll(() => master.log).toMatch(/The whitelist is empty/);
    await zookeeper.start();
    await ensemble.leader();
  });

  test("a leader whose node is deleted stands down, and begins its next term afresh", async ({ cluster }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/deleted");
    const { master } = await ensemble.startMaster({ flags: STEADY });
    await ensemble.leader();
    expect((await send(master.port, { path: "/logging/toggle?level=1&duration=1hrs" })).status).toBe(200);
    await deleteLeadersNode(ensemble.url);
    await expect.poll(() => ensemble.leadersSeen).toBe(2);
    expect(await master.get("/logging/toggle")).toBe(0);
    await expect.poll(() => master.log).toMatch(/Standing for election again: its node .* has been deleted/);
    expect(ensemble.overlaps()).toEqual([]);
  });

  test.for([
    ["the same name as its own", 0],
    ["a lower number than its own", 1],
  ] as const)(
    "a leader that slept while the election was deleted yields to a node with %s",
    async ([, restarts], { cluster }) => {
      const ensemble = new Ensemble(cluster, zookeeper, `/begun-again-${restarts}`);
      const old = await ensemble.startMaster({ flags: STEADY });
      await ensemble.leader();
      if (restarts > 0) {
        await deleteLeadersNode(ensemble.url);
        await expect.poll(() => ensemble.leadersSeen).toBe(2);
      }
      process.kill(old.master.pid, "SIGSTOP");
      await deleteAll(ensemble.url);
      const next = await ensemble.startMaster({ flags: STEADY });
      await ensemble.leader(old);
      process.kill(old.master.pid, "SIGCONT");

      await expect.poll(() => old.master.log).toContain("holds the data of another cluster");
      // Its lease outlasts the deletion, so it may answer a read in the moment before it hears of that.
      expect(await ensemble.leader()).toBe(next);
      expect(next.master.log).not.toContain("Standing for election again");
    },
  );

  test("a standby that slept while the election was deleted stands again", async ({ cluster }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/forgotten");
    await ensemble.startMaster({ flags: STEADY });
    await ensemble.leader();
    const { master: standby } = await ensemble.startMaster({ flags: STEADY });
    await expect.poll(() => standby.log).toContain("Standing by");
    process.kill(standby.pid, "SIGSTOP");
    await deleteAll(ensemble.url);
    await expect.poll(() => ensemble.members[0].master.log).toContain(`Waiting for ${standby.address}`);
    process.kill(standby.pid, "SIGCONT");
    await expect.poll(() => ensemble.leadersSeen).toBe(2);
    expect(standby.log).toContain("Standing for election again");
  });

  test("a scheduler's call to a frozen leader ends when another is elected", async ({ cluster }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/frozen");
    const frozen = await ensemble.startMaster({ flags: STEADY });
    await ensemble.leader();
    await ensemble.startMaster({ flags: STEADY });
    const scheduler = await Scheduler.subscribe({
      master: ensemble.url,
      framework: { user: "u", name: "n" },
    });
    cluster.defer(() => scheduler.close());
    process.kill(frozen.master.pid, "SIGSTOP");
    const outcome = scheduler.call({ type: "REVIVE" }).catch((error) => error);
    await deleteLeadersNode(ensemble.url);
    expect((await outcome).cause.name).toBe("AbortError");
  });

  test("a killed leader's session is ended by its restart, and not by a copy of its directory", async ({
    cluster,
  }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/restarted");
    const first = await ensemble.startMaster({ flags: STEADY });
    await ensemble.leader();
    const workDir = join(cluster.dir, "copy");
    await mkdir(workDir);
    await cp(join(first.master.workDir, "zookeeper-session.json"), join(workDir, "zookeeper-session.json"));
    const second = await ensemble.startMaster({ workDir, flags: STEADY });
    await expect.poll(() => second.master.log).toContain("Standing by");
    expect([await ensemble.leader(), ensemble.leadersSeen]).toEqual([first, 1]);

    const session = new Session({ address: parseZooKeeperAddress(ensemble.url), timeoutMs: 60_000 });
    cluster.defer(() => session.close());
    const { node } = await currentLeader(session, "/restarted");
    await first.master.restart();
    // Well before its timeout could have run out.
    await expect
      .poll(async () => (await currentLeader(session, "/restarted")).node, { timeout: 45_000 })
      .not.toBe(node);
    expect(await ensemble.leader(first)).toBe(second);
    expect(ensemble.overlaps()).toEqual([]);
  });

  test("the check for two leaders at once finds two masters that hold separate elections", async ({
    cluster,
  }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/left");
    await ensemble.startMaster({ flags: STEADY });
    await ensemble.startMaster({ flags: { ...STEADY, zk: zookeeper.url("/right") } });
    await expect.poll(() => ensemble.overlaps()).toHaveLength(1);
  });
});
