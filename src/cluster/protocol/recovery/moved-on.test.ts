import { describe, expect, it } from "vitest";
import { command } from "../../testing/maintenance.js";
import { addAgent, idle, run, running } from "../../testing/scenes.js";
import { HOUR, MINUTE } from "../../testing/world.js";

describe("after a restore, a task whose id has moved to another agent", () => {
  function moved() {
    const scene = running({ partitionAware: false, config: { lostTaskPolicy: "kill" } });
    const { world, agent, app } = scene;
    const backup = world.backUp();
    const inventory = agent.inventory();
    agent.update(app, "t1", "TASK_FAILED");
    agent.loseEverything();
    const successor = addAgent(world);
    run(app, successor, "t1");
    world.restart({ backup });
    app.subscribe();
    successor.reregister();
    app.heard();
    return { ...scene, inventory };
  }

  it("is not stopped on that guess if its old agent returns with it", () => {
    const { agent, inventory } = moved();
    agent.reregister(inventory);
    expect([agent.heard("kill"), agent.claims]).toEqual([[], ["task t1"]]);
  });

  it("is not called lost when its old agent returns without it", () => {
    const { agent, app } = moved();
    agent.reregister();
    agent.update(app, "t1", "TASK_LOST", { source: "SOURCE_AGENT" });
    expect([app.heard().filter((line) => line.includes("t1")), agent.claims]).toEqual([[], []]);
  });

  it("is not called lost when its old agent never returns", () => {
    const { world, agent, app } = moved();
    agent.reachable = false;
    world.advance(11 * MINUTE);
    expect([agent.state, app.heard().filter((line) => line.includes("t1"))]).toEqual(["UNREACHABLE", []]);
  });
});

it("after a restore, a task whose id was used again on its agent is as the agent describes it", () => {
  const { world, agent, app } = idle();
  run(app, agent, "t1", { executor: "custom" });
  const backup = world.backUp();
  agent.update(app, "t1", "TASK_FAILED");
  agent.executorExited(app, "custom");
  world.advance(MINUTE);
  run(app, agent, "t1");
  const inventory = agent.inventory();
  world.restart({ backup });
  agent.reregister({ ...inventory, tasks: inventory.tasks.map((task) => ({ ...task, name: "second" })) });
  const [{ description }] = world.state.frameworks.get(app.id).tasks.get("t1");
  expect([agent.claims, description.name]).toEqual([["task t1"], "second"]);
});

it("an agent that a backup has as unreachable and empty gets its time to return afresh", () => {
  const { world, agent, app } = idle();
  agent.becomeUnreachable();
  world.restart({ backup: world.backUp(), downMs: 24 * HOUR });
  app.subscribe().heard();
  world.advance(9 * MINUTE);
  expect([agent.state, app.reconcile("t1", agent)]).toEqual(["UNREACHABLE", []]);
  world.advance(MINUTE);
  expect(agent.state).toBe("ORPHANED");
});

it("an agent that a backup has as drained is not shown so until it is back and empty", () => {
  const { world, agent } = idle();
  const shown = () => world.state.agents.get(agent.id).drain.info.state;
  command(world, { type: "drainAgent", agentId: agent.id, config: {} });
  expect(shown()).toBe("DRAINED");
  world.restart({ backup: world.backUp() });
  expect(shown()).toBe("DRAINING");
  agent.reregister();
  expect(shown()).toBe("DRAINED");
});

it("a held teardown does not make the scheduler give up its id, and loses none of its updates", () => {
  const { world, agent, app } = running();
  run(app, agent, "t2");
  agent.reachable = false;
  app.teardown();
  world.restart({ backup: world.backUp() });
  agent.reregister();
  expect(app.subscribe().heard().join()).toContain("holdfast held discard");
  agent.heard();
  agent.update(app, "t2", "TASK_FINISHED");
  expect(agent.heard()).toEqual([]);

  command(world, { type: "decideHeld", kind: "teardown", decision: "discard", frameworkId: app.id });
  app.subscribe().heard();
  agent.update(app, "t2", "TASK_FINISHED");
  expect(app.heard().join()).toContain("t2 TASK_FINISHED");
});
