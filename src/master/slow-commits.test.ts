import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { Cluster } from "../cluster/cluster.js";
import { Recovery } from "../cluster/index.js";
import { parseResources } from "../resources/parse.js";
import { nowMs } from "../system/clock.js";
import { parseMasterFlags } from "./flags.js";
import { Loop } from "./loop.js";
import { createMasterInfo } from "./master-info.js";

const FLAGS = ["--work_dir=unused", "--agent_ping_timeout=1secs", "--max_agent_ping_timeouts=2"];
const PID = "slave(1)@127.0.0.1:5051";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** The real core and loop on a virtual clock, with one agent, and a disk that always has something to commit. */
function start(commitMs, whenLeading?: () => Promise<void>) {
  const info = createMasterInfo("127.0.0.1", 5050, "master", undefined);
  const cluster = new Cluster(Recovery.of(parseMasterFlags(FLAGS).config, info, [], nowMs()));
  const agent = { isAlive: true, heard: [], pingedMs: [] };
  const say = (message, actor = "master") => loop.post({ type: "agentMessage", from: PID, actor, message });
  const loop = new Loop({
    cluster,
    whenLeading,
    registry: {
      commit: () => {
        const weights = [{ role: "busy", weight: nowMs() }];
        loop.post({ type: "operator", command: { type: "updateWeights", weights } });
        return new Promise((resolve) => setTimeout(resolve, commitMs));
      },
    },
    release: (effect) => {
      if (effect.type !== "message") return;
      agent.heard.push(effect.message.name);
      if (effect.message.name !== "ping") return;
      agent.pingedMs.push(nowMs());
      if (agent.isAlive) setTimeout(() => say({ name: "pong", body: {} }, effect.fromActor), 5);
    },
    onFailure: (error) => expect.unreachable(String(error)),
  });
  onTestFinished(() => void loop.stop());
  const slave = { hostname: "node", resources: parseResources("cpus:1") };
  say({ name: "register", body: { slave, version: "1.12.0" } });
  return { agent, known: () => cluster.state.agents.atPid(PID) };
}

test.each([1500, 10_000])(
  "with commits of %i ms, an agent is pinged each second, and kept",
  async (commitMs) => {
    const { agent, known } = start(commitMs);
    await vi.advanceTimersByTimeAsync(60_000);
    const times = [...agent.pingedMs, nowMs()];
    expect(Math.max(...times.slice(1).map((atMs, index) => atMs - times[index]))).toBeLessThan(1250);
    expect(known().state.name).toBe("CONNECTED");
  },
);

test.each([1500, 10_000])("with commits of %i ms, a dead agent is found in time", async (commitMs) => {
  const { agent, known } = start(commitMs);
  await vi.advanceTimersByTimeAsync(20_000);
  agent.isAlive = false;
  await vi.advanceTimersByTimeAsync(3500);
  expect(known().state.name).toBe("UNREACHABLE");
});

test("only pings overtake a commit, and their pongs are no proof that anything else has arrived", async () => {
  const { agent, known } = start(10_000);
  await vi.advanceTimersByTimeAsync(9000);
  expect(new Set(agent.heard)).toEqual(new Set(["ping"]));
  expect(known().contact.lastAnsweredPing).toBe(0);
  await vi.advanceTimersByTimeAsync(2000);
  expect(agent.heard).toContain("registered");
  expect(known().contact.lastAnsweredPing).toBe(1);
});

test("a master that is unsure of its lead pings nobody, and holds that against nobody", async () => {
  const lease = new Promise<void>((resolve) => setTimeout(resolve, 8000));
  const { agent, known } = start(10_000, () => lease);
  await vi.advanceTimersByTimeAsync(7900);
  expect(agent.heard).toEqual([]);
  await vi.advanceTimersByTimeAsync(200);
  expect([agent.heard, known().contact.missedPings]).toEqual([["ping"], 0]);
});
