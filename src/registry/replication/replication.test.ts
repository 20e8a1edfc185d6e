import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inflateSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { parseZooKeeperAddress } from "../../zookeeper/address.js";
import { stand } from "../../zookeeper/election.js";
import { int, sized } from "../../zookeeper/jute.js";
import * as zk from "../../zookeeper/requests.js";
import { Session } from "../../zookeeper/session.js";
import { ZooKeeperProxy } from "../../zookeeper/testing/proxy.js";
import { lacksZooKeeper, ZooKeeperServer } from "../../zookeeper/testing/server.js";
import { packWrites } from "../format.js";
import { openRegistry } from "../lmdb-registry.js";
import { Follower } from "./follower.js";
import { ReplicatedRegistry } from "./replicated-registry.js";
import { SharedLog } from "./shared-log.js";

const put = (key, name = String(key)) => ({
  key: `framework/${key}`,
  record: { framework: { info: { user: "u", name }, registered_ms: 1 } },
});
const namesIn = (registry) => [...registry.records()].map(([, { framework }]) => framework.info.name).sort();

async function emptyDisk() {
  const workDir = await mkdtemp(join(tmpdir(), "holdfast-replica-"));
  const local = await openRegistry(workDir);
  onTestFinished(async () => {
    await local.close();
    await rm(workDir, { recursive: true });
  });
  return local;
}

/** One master's disk and session. */
async function master(url, disk, previousCredentials) {
  const local = disk ?? (await emptyDisk());
  const address = { ...parseZooKeeperAddress(url), previousCredentials };
  const session = new Session({ address, timeoutMs: 60_000, leased: true });
  onTestFinished(() => session.close());
  const shared = new SharedLog(session, address);
  const node = await stand(session, address, { id: "m", ip: 0, port: 0 });
  const follower = new Follower(local, shared);
  const follow = async () => (await follower.join(false)) && follower.catchUp();
  const lead = (limits) => ReplicatedRegistry.takeOver(local, shared, node, limits);
  return { local, session, shared, node, follow, lead };
}

const SECRET_WRITE = {
  key: "executor/e",
  record: {
    executor: {
      ...{ agent_id: "a", framework_id: "f", role: "*", sent: true },
      info: { executor_id: { value: "e" }, command: { value: "serve --token=sesame" } },
    },
  },
};

async function nodesUnder(session, path) {
  // An earlier leader's term keeps its ACL until it ends with that leader's session.
  const names = path.includes("/term-") ? [] : await session.send(zk.getChildren(path));
  return [path, ...(await Promise.all(names.map((name) => nodesUnder(session, `${path}/${name}`)))).flat()];
}

async function deleteAll(session, path) {
  await session.send(zk.multi((await nodesUnder(session, path)).reverse().map(zk.remove)));
}

/** All that a stranger can make of the snapshots and the commits. */
async function readable({ session, shared }) {
  const nodes = (await nodesUnder(session, shared.root)).filter((node) => /\/(log|parts)\//.test(node));
  const contents = nodes.map(async (node) => {
    const data = await session.send(zk.getData(node));
    return inflateSync(node.includes("/log/") ? data.subarray(data.indexOf("\n") + 1) : data);
  });
  return (await Promise.all(contents)).join();
}

describe.skipIf(lacksZooKeeper())("a replicated registry", () => {
  let server: ZooKeeperServer;
  beforeAll(async () => {
    server = await ZooKeeperServer.launch();
  });
  afterAll(() => server?.close());

  test("a new leader has every commit, also those larger than a node, and shuts out the old one", async () => {
    const [first, second] = [await master(server.url("/fence")), await master(server.url("/fence"))];
    const old = await first.lead();
    const large = randomBytes(2_000_000).toString("base64");
    await old.commit([put("a"), put("b")]);
    await old.commit([put("large", large), { key: "framework/a" }]);

    const current = await second.lead();
    expect(namesIn(second.local)).toEqual(["b", large].sort());
    await expect(old.commit([put("late")])).rejects.toThrow(/epoch: wrong version/);
    expect(namesIn(first.local)).not.toContain("late");

    // Its node is what made it the leader, whether or not anyone has taken over.
    await second.session.send(zk.remove(second.node));
    await expect(current.commit([put("late")])).rejects.toThrow(/no such node/);
  });

  test.each(["before it looks at its node", "just before it raises the epoch"])(
    "a master whose election begins again %s does not shut out the next leader",
    async (moment) => {
      const path = `/namesake-${moment.length}`;
      await (await master(server.url(path))).lead();
      await deleteAll((await master(server.url(path))).session, path);
      const old = await master(server.url(path));
      const send = old.session.send.bind(old.session);
      let current: ReplicatedRegistry | undefined;
      vi.spyOn(old.session, "send").mockImplementation(async (request) => {
        const isFence = request.type === zk.multi([]).type && request.path === old.node;
        if (!current && (isFence || moment.startsWith("before"))) {
          await deleteAll({ send }, path);
          const next = await master(server.url(path));
          expect(next.node).toBe(old.node);
          current = await next.lead();
        }
        return send(request);
      });
      await expect(old.lead()).rejects.toThrow(/its node .* has been deleted|term-\w+: no such node/);
      await current.commit([put("a")]);
    },
  );

  test("a leader cannot write to a cluster that was founded in place of its own, with the same numbers", async () => {
    const old = await master(server.url("/refounded"));
    const registry = await old.lead();
    await deleteAll(old.session, "/refounded");
    const next = await master(server.url("/refounded"));
    await next.lead();
    await expect(registry.commit([put("late")])).rejects.toThrow(/no such node/);
    expect(await next.shared.head()).toMatchObject({ index: 0 });
  });

  test("masters need no right to read the nodes above their own", async () => {
    const { session } = await master(server.url("/admin", "admin:secret"));
    for (const node of ["/locked", "/locked/drop"]) await session.send(zk.create(node, "", "open"));
    const createOnly = [int(1), int(4), sized("world"), sized("anyone"), int(-1)];
    const body = Buffer.concat([sized("/locked/drop"), ...createOnly]);
    await session.send({ ...zk.setAccess("/locked/drop", "open"), body });
    await session.send(zk.setAccess("/locked", "creatorOnly"));

    const url = server.url("/locked/drop/team/mesos", "me:one");
    await (await (await master(url)).lead()).commit([put("a")]);
    const newest = await master(url);
    await newest.lead();
    expect(namesIn(newest.local)).toEqual(["a"]);
    await (await master(server.url("/locked/drop/mesos"))).lead();
    await expect(master(server.url("/locked/mesos"))).rejects.toThrow("/locked/mesos: permission denied");
  });

  test("a commit whose answer is lost is made once", async () => {
    const proxy = await ZooKeeperProxy.to(server.port);
    onTestFinished(() => proxy.close());
    const [leader, standby] = [await master(proxy.url("/lost")), await master(server.url("/lost"))];
    const registry = await leader.lead();
    proxy.loses = "answers";
    const commit = registry.commit([put("a")]);
    await expect.poll(async () => (await standby.shared.head()).index).toBe(1);
    proxy.heal();
    await commit;
    await registry.commit([put("b")]);
    expect(await standby.follow()).toMatchObject({ index: 2 });
    expect(namesIn(standby.local)).toEqual(["a", "b"]);
  });

  test("ZooKeeper's share stays bounded, and masters that are current, behind or empty all catch up", async () => {
    const url = server.url("/bounded");
    const [leader, current, behind] = [await master(url), await master(url), await master(url)];
    const registry = await leader.lead({ bytes: 1e9, commits: 10 });
    await registry.commit([put("deleted while behind")]);
    await behind.follow();
    await registry.commit([{ key: "framework/deleted while behind" }]);

    for (let round = 0; round < 100; round++) {
      await Promise.all([registry.commit([put(round), { key: `framework/${round - 3}` }]), current.follow()]);
      expect(
        (await leader.session.send(zk.getChildren("/bounded/log_replicas/holdfast/log"))).length,
      ).toBeLessThan(65);
    }
    await registry.close();
    expect(await leader.session.send(zk.getChildren("/bounded/log_replicas/holdfast/parts"))).toHaveLength(1);
    for (const each of [current, behind, await master(url)]) {
      await each.follow();
      expect([...each.local.records()]).toEqual([...leader.local.records()]);
    }
    expect(namesIn(leader.local)).toHaveLength(3);
  });

  test("a single master's registry founds the cluster, and an empty master waits for it", async () => {
    const [empty, single] = [await master(server.url("/found")), await master(server.url("/found"))];
    await single.local.commit([put("kept"), put("large", "x".repeat(3_000_000))]);
    expect(await empty.follow()).toBe(false);
    await single.follow();
    await empty.lead();
    expect([...empty.local.records()]).toEqual([...single.local.records()]);
    expect(namesIn(empty.local)).toHaveLength(2);
  });

  test("data from another cluster, or from none, is refused and left as it is", async () => {
    const [ours, theirs] = [await master(server.url("/ours")), await master(server.url("/theirs"))];
    await (await ours.lead()).commit([put("ours")]);
    await (await theirs.lead()).commit([put("theirs")]);
    const single = await master(server.url("/ours"));
    await single.local.commit([put("single")]);

    await expect(single.follow()).rejects.toThrow(/holds the data of another cluster/);
    await expect((await master(server.url("/ours"), theirs.local)).lead()).rejects.toThrow(/another cluster/);
    await expect((await master(server.url("/wiped"), theirs.local)).lead()).rejects.toThrow(
      /ZooKeeper has lost the registry/,
    );
    expect([ours, theirs, single].map(({ local }) => namesIn(local))).toEqual([
      ["ours"],
      ["theirs"],
      ["single"],
    ]);
  });

  test("a ZooKeeper that has lost commits, or nodes, is not believed", async () => {
    const [leader, standby] = [await master(server.url("/damaged")), await master(server.url("/damaged"))];
    const registry = await leader.lead();
    await registry.commit([put("a")]);
    await leader.session.send(zk.remove("/damaged/log_replicas/holdfast/log/1"));
    await expect(standby.follow()).rejects.toThrow(/is damaged: log\/1 is missing/);
    await leader.session.send(zk.setData("/damaged/log_replicas/holdfast/head", '{"index":0,"bytes":0}'));
    await expect(leader.follow()).rejects.toThrow(/is ahead of ZooKeeper/);
  });

  test("a copy with commits that ZooKeeper lost is refused, also once others have taken their place", async () => {
    const [old, next] = [await master(server.url("/forked")), await master(server.url("/forked"))];
    await (await old.lead()).commit([put("lost")]);
    await old.session.send(zk.remove("/forked/log_replicas/holdfast/log/1"));
    await old.session.send(zk.setData("/forked/log_replicas/holdfast/head", '{"index":0,"bytes":0}'));
    const registry = await next.lead();
    for (const name of ["level", "beyond"]) {
      await registry.commit([put(name)]);
      await expect(old.follow()).rejects.toThrow(/has commits that ZooKeeper has lost/);
    }
    expect(namesIn(old.local)).toEqual(["lost"]);
  });

  test.each([
    ["log", ["cluster", "epoch", "head", "snapshot"]],
    ["head", ["cluster", "log/1"]],
  ])("no cluster is founded on the %s of one that was half deleted", async (left, deleted) => {
    const url = server.url(`/half-${left}`);
    const [old, single] = [await master(url), await master(url)];
    await (await old.lead()).commit([put("old")]);
    for (const name of deleted) await old.session.send(zk.remove(`${old.shared.root}/${name}`));
    await single.local.commit([put("single")]);
    await expect(single.lead()).rejects.toThrow(/is damaged: only a part of it is left/);
    expect(namesIn(single.local)).toEqual(["single"]);
  });

  test("without credentials, no secret is in its founding, its commits or its snapshots", async () => {
    const leader = await master(server.url("/public"));
    await leader.local.commit([SECRET_WRITE]);
    const registry = await leader.lead({ bytes: 1e9, commits: 2 });
    for (let commits = 0; commits < 4; commits++) {
      expect(await readable(leader)).toContain("executor/e");
      expect(await readable(leader)).not.toContain("sesame");
      await registry.commit([{ ...SECRET_WRITE, key: `executor/e${commits}` }]);
      await registry.close();
    }
  });

  test("without credentials, a new leader removes the secrets that an older release left, once", async () => {
    const url = server.url("/older");
    const [old, next, last] = [await master(url), await master(url), await master(url)];
    await old.lead();
    const head = await old.shared.append([], await old.shared.head(), packWrites([SECRET_WRITE]));
    await old.session.send(
      zk.setData("/older/log_replicas/holdfast/head", JSON.stringify({ ...head, isPublic: undefined })),
    );
    expect(await readable(old)).toContain("sesame");

    await (await next.lead()).commit([put("a")]);
    expect(await readable(old)).not.toContain("sesame");
    const snapshot = await old.shared.snapshot();
    await last.lead();
    expect([...last.local.records()]).toHaveLength(2);
    expect(await old.shared.snapshot()).toEqual(snapshot);
  });

  async function expectShutOut({ session, shared }, path, nodes) {
    for (const node of nodes.filter((each) => !each.includes("/term-"))) {
      await expect(session.send(zk.getData(node)), node).rejects.toThrow(/permission denied/);
      await expect(session.send(zk.setAccess(node, "open")), node).rejects.toThrow(
        /permission denied|error -114/,
      );
    }
    await expect(session.send(zk.remove(`${shared.root}/log/1`))).rejects.toThrow(/permission denied/);
    await expect(session.send(zk.createMember(`${path}/x`, "", "open"))).rejects.toThrow(/permission denied/);
    expect(await session.send(zk.getChildren(path))).not.toEqual([]);
  }

  test("credentials that are added later close every node, and from then on records are whole", async () => {
    const [open, closed] = [await master(server.url("/added")), await master(server.url("/added", "me:one"))];
    const registry = await open.lead();
    for (let commits = 0; commits < 3; commits++) await registry.commit([put(commits)]);
    await (await closed.lead()).commit([SECRET_WRITE]);
    await expectShutOut(open, "/added", await nodesUnder(closed.session, closed.shared.root));
    expect(await readable(closed)).toContain("sesame");
  });

  test("an election that an agent began without credentials is closed too", async () => {
    const [open, closed] = [await master(server.url("/early")), await master(server.url("/early", "me:one"))];
    await (await closed.lead()).commit([put("a")]);
    await expectShutOut(open, "/early", []);
  });

  test("the password can be changed, one master at a time", async () => {
    const [before, after] = [server.url("/changed", "me:one"), server.url("/changed", "me:two")];
    const old = await master(before);
    await (await old.lead()).commit([put("a")]);
    await expect(master(after)).rejects.toThrow(/permission denied/);

    await (await (await master(after, undefined, "me:one")).lead()).commit([put("b")]);
    await old.follow();
    expect(namesIn(old.local)).toEqual(["a", "b"]);

    const current = await master(after);
    await current.lead();
    expect(namesIn(current.local)).toEqual(["a", "b"]);
    await expectShutOut(old, "/changed", await nodesUnder(current.session, current.shared.root));
  });
});
