import { rm } from "node:fs/promises";
import { userInfo } from "node:os";
import { afterAll, beforeAll, describe, expect } from "vitest";
import { Operator, Scheduler } from "../../src/client/index.js";
import { lacksZooKeeper, ZooKeeperServer } from "../../src/zookeeper/testing/server.js";
import { Churner } from "../chaos/churner.js";
import { Random } from "../chaos/random.js";
import { Witness } from "../chaos/witness.js";
import { test } from "../support/fixture.js";
import { send } from "../support/http.js";
import { scalar, shellTask } from "../support/scheduler.js";
import { waitFor } from "../support/wait.js";
import { Ensemble } from "./ensemble.js";

/** Repeats a step that a failover may cut short. */
const eventually = (what, step) => waitFor(what, () => step().catch(() => undefined));

describe.skipIf(lacksZooKeeper())("masters on ZooKeeper", () => {
  let zookeeper: ZooKeeperServer;
  beforeAll(async () => {
    zookeeper = await ZooKeeperServer.launch();
  });
  afterAll(() => zookeeper?.close());

  /** Tears down a framework whose task, on port 31000 of its agent, will not stop until the test kills it. */
  async function beginStuckRemoval(master, witness) {
    const framework = { user: userInfo().username, name: "stuck", checkpoint: true, failover_timeout: 3600 };
    const scheduler = await eventually("a subscription", () => Scheduler.subscribe({ master, framework }));
    for await (const event of scheduler) {
      if (event.type === "UPDATE" && event.update.status.state === "TASK_RUNNING") break;
      const offer = event.type === "OFFERS" && event.offers.offers[0];
      if (!offer) continue;
      const command = witness.command("stuck", `${offer.hostname}:31000`, "exec sleep 3600");
      const ports = { name: "ports", type: "RANGES", ranges: { range: [{ begin: 31000, end: 31000 }] } };
      const task = shellTask(offer, "stuck", `trap '' TERM; ${command}`, {
        resources: [scalar("cpus", 1), ports],
        kill_policy: { grace_period: { nanoseconds: 3600e9 } },
      });
      await scheduler.launch(offer, [task]).catch(() => {});
    }
    const start = await waitFor("the stuck task", () => witness.startOf("stuck"));
    const call = { type: "TEARDOWN", teardown: { framework_id: scheduler.frameworkId } };
    await eventually("the teardown", () => new Operator({ master }).call(call));
    scheduler.close();
    return { id: scheduler.frameworkId.value, start };
  }

  test("never act together, lose nothing and restart no task, whatever befalls them", async ({ cluster }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/faults");
    const witness = new Witness(cluster.dir);
    for (let count = 0; count < 3; count++) await ensemble.startMaster();
    const flags = { resources: "cpus:3;mem:1024;ports:[31000-31002]", registration_backoff_factor: "100ms" };
    for (const hostname of ["agent-1", "agent-2"]) await ensemble.startAgent(hostname, flags);
    const stuck = await beginStuckRemoval(ensemble.url, witness);
    const errors = [];
    const churner = await Churner.subscribe({
      ...{
        master: ensemble.url,
        name: "churn",
        checkpoint: true,
        partitionAware: true,
        keepsResidents: true,
      },
      ...{ witness, random: new Random("failover"), onError: (error) => errors.push(error) },
    });
    cluster.defer(() => churner.close());
    const operator = new Operator({ master: ensemble.url });

    const faults = {
      async "the leader is killed"(leader) {
        await leader.master.kill();
        await ensemble.leader(leader);
        await leader.master.start();
      },
      async "the leader is frozen past its session"(leader) {
        process.kill(leader.master.pid, "SIGSTOP");
        await ensemble.leader(leader);
        const askedWhileFrozen = ensemble.ask(leader);
        process.kill(leader.master.pid, "SIGCONT");
        await askedWhileFrozen;
      },
      async "the leader is cut off from ZooKeeper"(leader) {
        leader.proxy.loses = "everything";
        await ensemble.leader(leader);
        await ensemble.ask(leader);
        leader.proxy.heal();
      },
      "ZooKeeper restarts": () => zookeeper.restart(),
      async "a wiped standby is the only master left"(leader) {
        const wiped = ensemble.members.find((member) => member !== leader);
        await wiped.master.kill();
        await rm(wiped.master.workDir, { recursive: true });
        for (const { master } of ensemble.members) await master.kill();
        await wiped.master.start();
      },
    };

    for (const [round, [name, fault]] of Object.entries(faults).entries()) {
      const weight_infos = [{ role: `round-${round}`, weight: 2 }];
      await eventually("a weight", () =>
        operator.call({ type: "UPDATE_WEIGHTS", update_weights: { weight_infos } }),
      );
      await fault(await ensemble.leader());

      const launchedBefore = churner.taskIds.size;
      await waitFor(`a launch after ${name}`, () => churner.taskIds.size > launchedBefore);
      const { get_weights } = await eventually("the weights", () => operator.call({ type: "GET_WEIGHTS" }));
      expect(get_weights.weight_infos, name).toHaveLength(round + 1);
      const removals = await eventually("the removals", async () =>
        (await ensemble.leader()).master.removals(),
      );
      expect(removals, name).toMatchObject([
        { framework_id: stuck.id, agents: [{ tasks: [{ id: "stuck", state: "TASK_RUNNING" }] }] },
      ]);
    }

    expect(witness.isRunning(stuck.start)).toBe(true);
    process.kill(stuck.start.pid, "SIGKILL");
    const removals = () =>
      eventually("the removals", async () => (await ensemble.leader()).master.removals());
    await expect.poll(removals).toEqual([]);

    const starts = witness.starts();
    expect(starts.filter(({ foundSlotTaken }) => foundSlotTaken)).toEqual([]);
    expect(new Set(starts.map(({ taskId }) => taskId)).size).toBe(starts.length);
    const residents = [...churner.residents.values()].flatMap((id) => witness.startOf(id) ?? []);
    expect(residents.filter((start) => !witness.isRunning(start))).toEqual([]);
    expect([...churner.endedUnasked, ...errors]).toEqual([]);
    expect(ensemble.leadersSeen).toBeGreaterThanOrEqual(5);
    expect(ensemble.overlaps()).toEqual([]);
  }, 300_000);

  test("a single master's registry becomes the cluster's, and a standby redirects to it", async ({
    cluster,
  }) => {
    const single = await cluster.startMaster();
    const { frameworkId } = await cluster.subscribe({ failover_timeout: 3600 });
    await single.kill();
    const ensemble = new Ensemble(cluster, zookeeper, "/grown");
    const first = await ensemble.startMaster({ workDir: single.workDir });
    await ensemble.leader();
    const second = await ensemble.startMaster();

    // An extra failover would swap the two, and a standby says 503 until it knows the leader.
    const redirects = () =>
      eventually("redirects", async () => {
        const leader = await ensemble.leader();
        const { port } = (leader === first ? second : first).master;
        const base = `//${leader.master.address}`;
        const locationOf = async (path) => (await send(port, { path })).headers.location;
        expect(await locationOf("/tasks?limit=1")).toBe(`${base}/master/tasks?limit=1`);
        expect(await locationOf("/master/api/v1/scheduler")).toBe(`${base}/master/api/v1/scheduler`);
        expect(await locationOf("/redirect")).toBe(base);
        expect(JSON.parse((await send(port, { path: "/metrics/snapshot" })).text)["master/elected"]).toBe(0);
        expect(JSON.parse((await send(port, { path: "/version" })).text).version).toBe("1.12.0");
        return true;
      });
    await redirects();

    await first.master.kill("SIGTERM");
    const state = await eventually("the state", async () => (await ensemble.leader()).master.state());
    expect(state.frameworks).toMatchObject([{ id: frameworkId }]);
    // Alone, its copy would make a second leader.
    await expect(single.start()).rejects.toThrow(/is a copy of one in ZooKeeper\. Give --zk/);
  });

  test("a master with another cluster's data ends in one line, before it stands", async ({ cluster }) => {
    const ensemble = new Ensemble(cluster, zookeeper, "/taken");
    await ensemble.startMaster();
    await ensemble.leader();
    const single = await cluster.startMaster();
    await cluster.subscribe({ failover_timeout: 3600 });
    await single.kill();
    await ensemble.startMaster({ workDir: single.workDir }).catch(() => {});
    await expect
      .poll(() => ensemble.members[1].master.log)
      .toMatch(
        /\nholdfast: The registry in .* holds the data of another cluster .*\n\[master ended: status 1\]\n$/,
      );
  });
});
