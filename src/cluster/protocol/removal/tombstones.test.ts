import { describe, expect, it } from "vitest";
import { addScheduler, running, type Scene, type SceneOptions } from "../../testing/scenes.js";
import { HOUR, MINUTE } from "../../testing/world.js";

/** The agent has confirmed, though its next inventory would still list t1. */
function removed(options?: SceneOptions): Scene {
  const scene = running({ ...options, acknowledgesShutdown: true });
  scene.app.teardown();
  scene.agent.acknowledgeShutdown(scene.app);
  scene.agent.heard();
  scene.app.heard();
  return scene;
}

const drop = ({ world, app }: Scene) =>
  world.send({ type: "operator", command: { type: "dropTombstone", frameworkId: app.id } }).status;

describe("a tombstone", () => {
  it("outlives the display history and a restart", () => {
    const { world, app } = removed({ config: { maxCompletedFrameworks: 1 } });
    addScheduler(world).teardown();
    world.restart();
    expect(app.subscribe().heard("ERROR")).toEqual(["ERROR Framework has been removed"]);
  });

  it("reopens the removal when an inventory lists live work", () => {
    const { world, agent, app } = removed();
    world.restart();
    agent.reregister();
    expect([app.state, agent.claims]).toEqual(["REMOVING", ["task t1"]]);
    expect(agent.heard("shutdown")).toEqual(["shutdownFramework"]);
    agent.acknowledgeShutdown(app);
    expect([app.state, agent.claims]).toEqual(["REMOVED", []]);
  });

  it("reopens it on a live task's update, and offers nothing of the agent until its inventory is in", () => {
    const { world, agent, app } = removed();
    const next = addScheduler(world);
    agent.update(app, "t1", "TASK_RUNNING");
    expect([app.state, next.offeredCpus]).toEqual(["REMOVING", 0]);
    expect(agent.heard()).toEqual(["shutdownFramework", "please re-register"]);
    agent.reregister();
    expect([agent.claims, next.offeredCpus]).toEqual([["task t1"], 3]);
  });

  it("stays shut for a late terminal update, which is acknowledged and frees nothing twice (MESOS-10194)", () => {
    const { world, agent, app } = removed({ info: { role: "lonely" } });
    const next = addScheduler(world);
    agent.update(app, "t1", "TASK_KILLED");
    expect([app.state, agent.heard(), next.offeredCpus]).toEqual(["REMOVED", ["acknowledge t1"], 4]);
    expect(world.state.allocator.roles().map(({ name }) => name)).not.toContain("lonely");
  });

  it("stays shut for completed_frameworks, though that shows a task as running", () => {
    const { agent, app } = removed();
    const completed_frameworks = [
      { framework_info: { ...app.info, id: { value: app.id } }, tasks: agent.tasks },
    ];
    agent.loseEverything();
    agent.reregister({ completed_frameworks });
    expect([app.state, agent.claims]).toEqual(["REMOVED", []]);
  });

  it("is pruned after --registry_max_agent_age", () => {
    const { world, app } = removed();
    world.advance(2 * HOUR);
    expect(app.state).toBe("REMOVED");
    world.advance(15 * MINUTE);
    expect(app.state).toBeUndefined();
  });

  it("is kept while an orphaned agent may hold the work, which is stopped when it returns", () => {
    const { world, agent, app } = running();
    agent.reachable = false;
    // An agent from a backup is never forgotten with its work.
    world.restart({ backup: world.backUp() });
    app.subscribe().teardown();
    world.advance(5 * HOUR);
    expect(app.state).toBe("REMOVED");
    agent.reregister();
    expect([app.state, agent.claims]).toEqual(["REMOVING", ["task t1"]]);
    expect(agent.heard("shutdown")).toEqual(["shutdownFramework"]);
  });

  it("can be dropped, which frees a fixed id", () => {
    const scene = removed({ info: { id: { value: "fixed" } } });
    expect([drop(scene), drop(scene)]).toEqual(["done", "notFound"]);
    expect(scene.app.subscribe().state).toBe("ACTIVE");
  });

  it("cannot be dropped before the removal has finished", () => {
    const scene = running();
    scene.app.teardown();
    expect([drop(scene), scene.app.state]).toEqual(["conflict", "REMOVING"]);
  });
});
