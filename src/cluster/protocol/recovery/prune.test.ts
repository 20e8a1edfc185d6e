import { describe, expect, it } from "vitest";
import { PuppetAgent } from "../../testing/agent.js";
import { addAgent, run, running } from "../../testing/scenes.js";
import { HOUR } from "../../testing/world.js";

/** The history has bounds of its own. */
const kindsIn = (world) =>
  [...world.registry.keys()]
    .map((key) => key.split("/")[0])
    .filter((kind) => kind !== "history")
    .sort();

function forgotten() {
  const scene = running();
  scene.agent.becomeOrphaned();
  scene.app.teardown();
  scene.world.advance(3 * HOUR);
  return scene;
}

describe("an orphaned agent that had work", () => {
  it("is forgotten, and its framework's tombstone with it", () => {
    expect(kindsIn(forgotten().world)).toEqual(["issuer"]);
  });

  it.each([false, true])("is shut down if it returns with that work (after a restart: %s)", (restarts) => {
    const { world, agent } = forgotten();
    if (restarts) world.restart();
    agent.reregister();
    expect([agent.heard(), kindsIn(world)]).toEqual([["shutdown"], ["issuer"]]);
  });

  it("is shut down too if that work has ended, which would still bring its framework back", () => {
    const { world, agent } = forgotten();
    agent.tasks = agent.tasks.map((task) => ({ ...task, state: "TASK_FINISHED" }));
    agent.reregister();
    expect([agent.heard(), kindsIn(world)]).toEqual([["shutdown"], ["issuer"]]);
  });

  it("may return empty, and then keeps its new work", () => {
    const { world, agent, app } = running();
    agent.becomeOrphaned();
    world.advance(3 * HOUR);
    agent.loseEverything();
    agent.reregister();
    run(app, agent, "t2");
    world.restart();
    agent.reregister();
    expect([agent.state, agent.claims]).toEqual(["CONNECTED", ["task t2"]]);
  });

  it("is kept if its id is from a master whose agents the registry has not all known", () => {
    const { world, agent, app } = running();
    world.restart({ emptyRegistry: true });
    agent.reregister();
    app.subscribe();
    agent.becomeOrphaned();
    world.advance(3 * HOUR);
    expect(agent.state).toBe("ORPHANED");
  });

  it("is not taken for one that a backup merely lacks", () => {
    const { world, agent, app } = running();
    const later = addAgent(world);
    later.becomeOrphaned();
    world.advance(3 * HOUR);
    const backup = world.backUp();
    later.reregister();
    run(app, later, "t2");
    world.restart({ backup });
    later.reregister();
    expect([later.claims, agent.claims]).toEqual([["task t2"], ["task t1"]]);
  });
});

it("an agent whose id has a serial that no master gave is pruned like any other", () => {
  const { world, agent } = running();
  const odd = new PuppetAgent(world);
  odd.id = `${agent.id}99999999999`;
  odd.reregister();
  odd.becomeOrphaned();
  world.advance(3 * HOUR);
  expect(odd.state).toBeUndefined();
});
