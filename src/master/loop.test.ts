import { afterEach, expect, test, vi } from "vitest";
import { Cluster } from "../cluster/cluster.js";
import { Recovery } from "../cluster/index.js";
import { nowMs } from "../system/clock.js";
import { parseMasterFlags } from "./flags.js";
import { Loop, StoppedError } from "./loop.js";
import { createMasterInfo } from "./master-info.js";

const loops = [];
afterEach(async () => {
  vi.restoreAllMocks();
  await Promise.all(loops.splice(0).map((loop) => loop.stop()));
});

/** The real core, behind a registry whose commits end when the test says. */
function start(electedMs = nowMs()) {
  const { config } = parseMasterFlags(["--work_dir=unused"]);
  const cluster = new Cluster(
    Recovery.of(config, createMasterInfo("127.0.0.1", 5050, "master", undefined), [], electedMs),
  );
  const commits = [];
  const streams = [];
  const failures = [];
  const loop = new Loop({
    cluster,
    registry: { commit: (writes) => new Promise((finish, fail) => commits.push({ writes, finish, fail })) },
    release: (effect) => effect.type === "event" && streams.push(effect.to.streamId),
    onFailure: (error) => failures.push(error),
  });
  loops.push(loop);
  const subscribe = (streamId) =>
    loop.submit({
      type: "schedulerCall",
      from: { kind: "http", streamId },
      call: { type: "SUBSCRIBE", subscribe: { framework_info: { user: "u", name: streamId } } },
    });
  const commit = (index) => vi.waitUntil(() => commits[index], { timeout: 60_000, interval: 1 });
  return { cluster, loop, streams, failures, subscribe, commit };
}

test("no effect, answer or read leaves before the commit behind it is durable", async () => {
  const { loop, streams, subscribe, commit } = start();
  const left = [];
  const answer = subscribe("a").then(() => left.push("answer"));
  const first = await commit(0);
  const read = loop.read(({ state }) => state.frameworks.byId.size).then((size) => left.push(`read ${size}`));
  for (let turns = 0; turns < 10; turns++) await new Promise(setImmediate);
  expect([streams, left]).toEqual([[], []]);

  first.finish();
  await Promise.all([answer, read]);
  expect([streams, left]).toEqual([["a"], ["answer", "read 1"]]);
});

test("all that comes during one commit shares the next, and is released in order", async () => {
  const { streams, subscribe, commit } = start();
  const answers = [subscribe("a")];
  const first = await commit(0);
  answers.push(subscribe("b"), subscribe("c"));
  first.finish();
  const second = await commit(1);
  expect(streams).toEqual(["a"]);
  expect(second.writes.map(({ record }) => record.framework.info.name)).toEqual(["b", "c"]);
  second.finish();
  await Promise.all(answers);
  expect(streams).toEqual(["a", "b", "c"]);
});

test("a turn waits while connections keep coming, but not for ever", async () => {
  const { loop, subscribe, commit } = start();
  await loop.read(() => undefined);
  let clockMs = performance.now();
  vi.spyOn(performance, "now").mockImplementation(() => clockMs);
  const answers = [];
  for (let round = 0; round < 10; round++) {
    answers.push(subscribe(`stream-${round}`));
    loop.expectMore();
    await new Promise(setImmediate);
    if (round === 4) clockMs += 100;
  }
  const first = await commit(0);
  expect(first.writes).toHaveLength(6);
  first.finish();
  (await commit(1)).finish();
  await Promise.all(answers);
});

test("a failed commit lets out nothing of its turn or of any later one", async () => {
  const { loop, streams, failures, subscribe, commit } = start();
  const answers = [subscribe("a")];
  const first = await commit(0);
  answers.push(
    subscribe("b"),
    loop.read(({ state }) => state.frameworks.byId.size),
  );
  const outcomes = Promise.allSettled(answers);
  first.fail(new Error("disk full"));
  for (const { reason } of await outcomes) expect(reason).toBeInstanceOf(StoppedError);
  await expect(subscribe("c")).rejects.toBeInstanceOf(StoppedError);
  expect(streams).toEqual([]);
  expect(failures).toEqual([new Error("disk full")]);
});

test("the time that recovery took counts against no agent", async () => {
  const { cluster, loop } = start(nowMs() - 60_000);
  const apply = vi.spyOn(cluster, "apply");
  await loop.read(() => undefined);
  const [[input]] = apply.mock.calls;
  expect(input.type).toBe("stalled");
  expect(input.durationMs).toBeGreaterThan(59_000);
});

test("the core is told of a stall before the turn that follows it", async () => {
  const { cluster, loop } = start();
  await loop.read(() => undefined);
  const apply = vi.spyOn(cluster, "apply");
  const realNow = performance.now.bind(performance);
  vi.spyOn(performance, "now").mockImplementation(() => realNow() + 3_600_000);
  await loop.read(() => undefined);
  const [[input]] = apply.mock.calls;
  expect(input.type).toBe("stalled");
  expect(input.durationMs).toBeGreaterThan(3_599_000);
});
