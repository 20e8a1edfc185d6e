import { expect, it } from "vitest";
import { addAgent, running } from "../../testing/scenes.js";
import { HOUR, SECOND, World } from "../../testing/world.js";

function writtenBy(world, act) {
  world.writes = [];
  act();
  return world.writes.map(({ key }) => key.split("/")[0]);
}

it("an agent that returns as it left is answered and offered without a write, and its return is shown", () => {
  const { world, agent, app } = running();
  world.restart({ downMs: HOUR });
  app.subscribe();
  expect(writtenBy(world, () => agent.reregister())).toEqual([]);
  expect([agent.heard().at(-1), app.offeredCpus]).toEqual(["reregistered", 3]);
  const [shown] = world.snapshot().agents().registered;
  expect(shown).toMatchObject({ state: { name: "CONNECTED" }, reregisteredMs: world.nowMs });
});

it.each([
  ["resources", (agent) => Object.assign(agent, { resources: "cpus:8" })],
  ["port", (agent) => Object.assign(agent, { pid: "slave(1)@127.0.0.1:9" })],
  ["process", (agent, world) => Object.assign(agent, { resourceVersion: world.uuid() })],
  ["version", () => {}, { version: "1.13.0" }],
  ["capabilities", () => {}, { agent_capabilities: [{ type: "RESOURCE_PROVIDER" }] }],
  ["standing", (agent) => agent.becomeUnreachable()],
])("one that returns with a change of %s is written", (_what, change, message = {}) => {
  const { world, agent } = running();
  world.restart();
  change(agent, world);
  expect(writtenBy(world, () => agent.reregister(message))).toContain("agent");
});

it("an earlier change in the same turn is still written", () => {
  const { world, agent } = running();
  world.restart();
  const act = () =>
    world.inOneTurn(() => {
      agent.reregister({ version: "1.13.0" });
      agent.reregister({ version: "1.13.0" });
    });
  expect(writtenBy(world, act)).toEqual(["agent"]);
});

it("of two agents with one pid, the last to return has it after a restart", () => {
  const world = new World();
  const first = addAgent(world);
  first.reregister();
  const second = addAgent(world);
  second.pid = first.pid;
  for (const agent of [second, first]) {
    world.advance(SECOND);
    agent.reregister();
  }
  world.restart();
  expect(world.state.agents.atPid(first.pid)?.id).toBe(first.id);
});
