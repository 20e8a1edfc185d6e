import { describe, expect, it } from "vitest";
import { addScheduler, running } from "../../testing/scenes.js";
import { HOUR, MINUTE } from "../../testing/world.js";

describe("a framework that has never subscribed here", () => {
  it.each(["its agents", "a backup"])("is awaited for ever if it is known from %s", (source) => {
    const { world, agent, app } = running({ info: { failover_timeout: 0 } });
    world.restart(source === "a backup" ? { backup: world.backUp() } : { emptyRegistry: true });
    for (let starts = 0; starts < 2; starts++) {
      agent.reregister();
      world.advance(HOUR);
      expect([app.state, agent.heard().at(-1)]).toEqual(["RECOVERED", "reregistered"]);
      world.restart();
    }
  });

  it("is removed after --framework_reregister_timeout, if that is set", () => {
    const { world, agent, app } = running({ info: { failover_timeout: 0 } });
    world.restart({ emptyRegistry: true, config: { frameworkReregisterTimeoutMs: MINUTE } });
    agent.reregister();
    world.advance(MINUTE - 1);
    expect(app.state).toBe("RECOVERED");
    world.advance(1);
    expect(app.state).toBe("REMOVING");
  });

  it("has ten minutes to find each later master, once it has subscribed", () => {
    const { world, agent, app } = running({ info: { failover_timeout: 0 } });
    world.restart({ emptyRegistry: true });
    agent.reregister();
    app.subscribe();
    world.restart();
    world.advance(10 * MINUTE - 1);
    expect(app.state).toBe("RECOVERED");
    world.advance(1);
    expect(app.state).toBe("REMOVING");
  });
});

describe("a master that started with an empty registry", () => {
  function replaced(options = {}) {
    const scene = running(options);
    scene.world.restart({ emptyRegistry: true });
    scene.app.subscribe().heard();
    return scene;
  }

  it.each([
    [true, "TASK_UNKNOWN"],
    [false, "TASK_LOST"],
  ])("says nothing of unseen agents until their time is up (partition-aware: %s)", (partitionAware, end) => {
    const { world, agent, app } = replaced({ partitionAware });
    world.advance(10 * MINUTE - 1);
    app.kill("t1");
    app.kill("t1", { agent });
    expect([app.heard(), app.reconcile("t1"), app.reconcile("t1", agent)]).toEqual([[], [], []]);
    world.advance(1);
    expect([app.reconcile("t1"), app.reconcile("t1", agent)]).toEqual([[end], [end]]);
  });

  it("answers about an agent as soon as it is back", () => {
    const { agent, app } = replaced();
    agent.reregister();
    expect(app.reconcile("t1")).toEqual(["TASK_RUNNING"]);
    expect([app.reconcile("t2", agent), app.reconcile("t2")]).toEqual([["TASK_GONE"], []]);
  });

  it("is as silent to a framework that another of its agents brought first", () => {
    const { world, agent, app } = running();
    world.restart({ emptyRegistry: true });
    agent.reregister();
    expect(app.subscribe().reconcile("t2", { id: "unseen" })).toEqual([]);
  });

  it("calls an operation on an unseen agent recovering", () => {
    const { world, agent, app } = replaced();
    const operations = [{ operation_id: { value: "op" }, agent_id: { value: agent.id } }];
    const ask = () => app.call({ type: "RECONCILE_OPERATIONS", reconcile_operations: { operations } });
    ask();
    world.advance(10 * MINUTE);
    ask();
    expect(app.heard()).toEqual(["op OPERATION_RECOVERING", "op OPERATION_UNKNOWN"]);
  });

  it("begins the wait again if it restarts during it, and not if it restarts after it", () => {
    const { world, app } = replaced();
    world.restart({ downMs: HOUR });
    expect(app.subscribe().reconcile("t1")).toEqual([]);
    world.advance(10 * MINUTE);
    world.restart();
    expect(app.subscribe().reconcile("t1")).toEqual(["TASK_UNKNOWN"]);
  });

  it("answers its own frameworks at once", () => {
    const { world } = replaced();
    expect(addScheduler(world).reconcile("t1", { id: "unseen" })).toEqual(["TASK_UNKNOWN"]);
  });
});
