import { once } from "node:events";
import { createServer } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { createMasterInfo } from "../master/master-info.js";
import { parseZooKeeperAddress } from "./address.js";
import { findLeader, followLeader, stand } from "./election.js";
import * as zk from "./requests.js";
import { Session, SessionEndedError } from "./session.js";
import { ZooKeeperProxy } from "./testing/proxy.js";
import { lacksZooKeeper, ZooKeeperServer } from "./testing/server.js";

function open(url, timeoutMs = 60_000) {
  const session = new Session({ address: parseZooKeeperAddress(url), timeoutMs, leased: true });
  onTestFinished(() => session.close());
  return session;
}

const master = (port) => createMasterInfo("127.0.0.1", port, "localhost", undefined);

test("a server that is not ZooKeeper ends the session with that cause", async () => {
  const server = createServer((socket) =>
    socket
      .on("error", () => {})
      .resume()
      .end("HTTP/1.1 400 Bad Request\r\n\r\n"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const session = open(`zk://127.0.0.1:${server.address().port}/x`, 3000);
  await expect(session.send(zk.getData("/"))).rejects.toThrow(
    /has not answered for 3 s .*not answer as ZooKeeper/,
  );
});

describe.skipIf(lacksZooKeeper())("with ZooKeeper", () => {
  let server: ZooKeeperServer;
  beforeAll(async () => {
    server = await ZooKeeperServer.launch();
  });
  afterAll(() => server?.close());

  async function proxied() {
    const proxy = await ZooKeeperProxy.to(server.port);
    onTestFinished(() => proxy.close());
    return proxy;
  }

  test("a multi is all or nothing, names the step that failed, and tells version 0 from any", async () => {
    const session = open(server.url("/x"));
    await session.send(zk.create("/multi", "", "open"));
    expect(await session.send(zk.multi([zk.check("/multi", 0), zk.setData("/multi", "1")]))).toEqual([
      undefined,
      1,
    ]);
    const stale = zk.multi([zk.create("/multi/child", "", "open"), zk.check("/multi", 0)]);
    await expect(session.send(stale)).rejects.toMatchObject({ path: "/multi", problem: "wrong version" });
    expect(await session.send(zk.getChildren("/multi"))).toEqual([]);
  });

  test("a session outlives its connection, and repeats only what may be repeated", async () => {
    const proxy = await proxied();
    const session = open(proxy.url("/x"));
    const member = await session.send(zk.createMember("/member-", "mine", "open"));
    proxy.loses = "everything";
    const read = session.send(zk.getData(member));
    const once = session.send(zk.createMember("/member-", "", "open"), false).catch((error) => error);
    const changed = session.nextChange();
    proxy.heal();
    expect(String(await read)).toBe("mine");
    expect(await once).toMatchObject({ problem: "the connection was lost" });
    await changed;
  });

  test("a leader that is cut off has lost its lease by the time that another is elected", async () => {
    const proxy = await proxied();
    const address = parseZooKeeperAddress(server.url("/lease"));
    const first = open(proxy.url("/lease"), 5000);
    await stand(first, address, master(1));
    await stand(open(server.url("/lease")), address, master(2));
    await first.whenLeased();

    proxy.loses = "everything";
    await expect.poll(async () => (await findLeader(address)).port).toBe(2);
    await expect(first.whenLeased()).rejects.toBeInstanceOf(SessionEndedError);
  });

  test("a server that welcomes a session back, but gets nothing through its quorum, extends no lease", async () => {
    const proxy = await proxied();
    proxy.loses = "all but greetings";
    const session = open(proxy.url("/x"), 1000);
    await expect(session.barrier()).rejects.toBeInstanceOf(SessionEndedError);
  });

  /** A session of 60 s, the most that this server grants. Its timers fire, and its clock jumps, only when told to. */
  async function withOwnClock() {
    const proxy = await proxied();
    const realNow = performance.now.bind(performance);
    let blockedMs = 0;
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    const clock = vi.spyOn(performance, "now").mockImplementation(() => realNow() + blockedMs);
    const session = open(proxy.url("/x"), 3_600_000);
    onTestFinished(() => {
      clock.mockRestore();
      vi.useRealTimers();
    });
    await session.barrier();
    const block = (ms) => {
      blockedMs += ms;
    };
    return { proxy, session, block };
  }

  test("heartbeats follow the timeout that was granted, and a busy spell is not the server's silence", async () => {
    const { proxy, session, block } = await withOwnClock();
    const heartbeat = vi.spyOn(session, "barrier");
    block(41_000);
    vi.advanceTimersByTime(41_000);
    await nextTurn();
    expect(heartbeat).toHaveBeenCalledOnce();
    await session.barrier();
    expect(proxy.connectionCount).toBe(1);
  });

  test("work that holds up the event loop for longer than the timeout keeps the session, if it says so", async () => {
    const { session, block } = await withOwnClock();
    // The timer has fired, and the work comes before any answer is read.
    vi.advanceTimersByTime(6000);
    for (let step = 0; step < 10; step++) {
      block(10_000);
      session.keepAlive();
    }
    // Those heartbeats are known to have arrived only now, and one more must show that they were passed on.
    await session.barrier();
    block(17_000);
    session.keepAlive();
    await expect(session.whenLeased()).resolves.toBeUndefined();
  });

  const isLeased = (session) =>
    Promise.race([
      session.whenLeased().then(
        () => true,
        () => false,
      ),
      nextTurn(false),
    ]);

  test("steady heartbeats hold the lease, and after a gap one counts only once it has been passed on", async () => {
    const { session, block } = await withOwnClock();
    const beatAfter = async (ms) => {
      block(ms);
      await session.barrier();
      return isLeased(session);
    };
    for (let beat = 0; beat < 20; beat++) expect(await beatAfter(6000)).toBe(true);
    expect([await beatAfter(55_000), await beatAfter(6000), await beatAfter(11_000)]).toEqual([
      false,
      false,
      true,
    ]);
  });

  test("a new connection renews the lease with its first heartbeat", async () => {
    const { proxy, session, block } = await withOwnClock();
    block(55_000);
    expect(await isLeased(session)).toBe(false);
    proxy.heal();
    await session.whenLeased();
  });

  test("a follower hears of each leader in turn, from before the path exists", async () => {
    const address = parseZooKeeperAddress(server.url("/deep/election", "me:secret"));
    const anonymous = { ...address, credentials: undefined };
    await expect(findLeader(anonymous)).rejects.toThrow(/no master is running under zk:.*\/deep\/election/);
    const heard = [];
    const stop = new AbortController();
    const onLeader = (leader) => heard.push(leader?.port);
    const following = followLeader({
      address: anonymous,
      timeoutMs: 60_000,
      signal: stop.signal,
      onLeader,
      onTrouble: onLeader,
    });

    const sessions = [open(server.url("/x", "me:secret")), open(server.url("/x", "me:secret"))];
    for (const [index, session] of sessions.entries()) await stand(session, address, master(index + 1));
    // Stock masters keep their replicated log here.
    await sessions[0].send(zk.create("/deep/election/log_replicas", "", "open"));
    await expect(stand(open(server.url("/x")), anonymous, master(3))).rejects.toThrow(/permission denied/);
    await expect.poll(() => heard).toEqual([1]);
    await sessions[0].close();
    await expect.poll(() => heard).toEqual([1, 2]);
    await sessions[1].close();
    await expect.poll(() => heard).toEqual([1, 2, undefined]);
    stop.abort();
    await following;
  });
});
