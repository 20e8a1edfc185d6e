import { expect, it } from "vitest";
import { Cluster } from "../../cluster.js";
import { Recovery } from "../../recovery.js";
import { addAgent } from "../../testing/scenes.js";
import { MINUTE, SECOND, World } from "../../testing/world.js";

/** A master that has just recovered three agents, and does one job in each turn. */
function recovered(config = {}) {
  const world = new World({ sliceSize: 0, ...config });
  const agents = [addAgent(world), addAgent(world), addAgent(world)];
  const { state } = world;
  const cluster = new Cluster(
    Recovery.of(state.config, state.master, [...world.registry.values()], world.nowMs),
  );
  let { nowMs } = world;
  const pingedInTurn = (tookMs = 0) => {
    nowMs += tookMs;
    return cluster.endTurn(nowMs).effects.flatMap(({ to, message }) => (message?.name === "ping" ? to : []));
  };
  const states = () => agents.map(({ id }) => cluster.state.agents.get(id).state.name);
  return { cluster, agents, pingedInTurn, states, nowMs };
}

it("after a restart agents are called a slice at a time, and one that is back first is not called", () => {
  const { cluster, agents, pingedInTurn, nowMs } = recovered();
  const [first, second, third] = agents;
  expect(pingedInTurn()).toEqual([first.pid]);
  const message = { name: "reregister", body: third.inventory() };
  cluster.apply({ type: "agentMessage", from: third.pid, actor: "master", message }, nowMs);
  expect([pingedInTurn(), pingedInTurn(), pingedInTurn()]).toEqual([[third.pid, second.pid], [], []]);
});

it("their time to return runs from the last call, however long the calls take", () => {
  const { pingedInTurn, states } = recovered({ agentReregisterTimeoutMs: 5 * SECOND });
  for (let turn = 0; turn < 4; turn++) pingedInTurn(4 * SECOND);
  pingedInTurn(4 * SECOND);
  expect(states()).toEqual(Array(3).fill("RECOVERED"));
  for (let turn = 0; turn < 10; turn++) pingedInTurn(MINUTE / 10);
  expect(states()).toEqual(Array(3).fill("UNREACHABLE"));
});
