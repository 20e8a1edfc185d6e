import { describe, expect, it } from "vitest";
import { addAgent, addScheduler, run, type SceneOptions, shownTasks } from "../testing/scenes.js";
import { taskInfo } from "../testing/scheduler.js";
import { HOUR, SECOND, World } from "../testing/world.js";

/** Three agents with a task each, and a master that puts off every job, and does one in each turn. */
function crowd(options: SceneOptions = {}) {
  const world = new World({ sliceSize: 0 });
  const agents = [addAgent(world, options), addAgent(world, options), addAgent(world, options)] as const;
  const app = addScheduler(world, options);
  for (const agent of agents) run(app, agent, `on-${agent.id}`);
  return { world, agents, app };
}

describe("the offers of many agents", () => {
  function offered() {
    const world = new World({ sliceSize: 0 });
    const agents = [addAgent(world), addAgent(world), addAgent(world)] as const;
    return { world, agents, app: addScheduler(world) };
  }
  const changeWeight = (world: World) =>
    world.send({ type: "operator", command: { type: "updateWeights", weights: [{ role: "*", weight: 2 }] } });

  it("are rescinded a slice at a time, and none can be used meanwhile", () => {
    const { world, agents, app } = offered();
    const ids = app.offers.map(({ id }) => id.value);
    const stillHeld = () => app.offers.filter(({ id }) => ids.includes(id.value)).length;
    const offer_ids = app.offers.slice(-1).map(({ id }) => id);
    const launch = { task_infos: [taskInfo(agents[2], "late")] };
    world.gather(() => {
      changeWeight(world);
      app.call({ type: "ACCEPT", accept: { offer_ids, operations: [{ type: "LAUNCH", launch }] } });
    });
    world.takeOneTurn();
    expect(stillHeld()).toBe(2);
    expect(app.heard()).toContain("late TASK_DROPPED REASON_INVALID_OFFERS");
    world.advance(0);
    expect([stillHeld(), app.offers.length]).toEqual([0, 3]);
  });

  it("are not counted twice when two roles are given quota", () => {
    const world = new World({ sliceSize: 0 });
    for (let count = 0; count < 6; count++) addAgent(world);
    const holder = addScheduler(world);
    const owed = ["a", "b"].map((role) => addScheduler(world, { info: { role } }));
    const configs = ["a", "b"].map((role) => ({ role, guarantees: new Map([["cpus", { value: 8 }]]) }));
    world.send({ type: "operator", command: { type: "updateQuota", configs, force: true } });
    world.advance(60 * SECOND);
    expect([holder, ...owed].map(({ offeredCpus }) => offeredCpus)).toEqual([8, 8, 8]);
  });

  it("all come back before their framework is REMOVED", () => {
    const { world, app } = offered();
    world.gather(() => app.teardown());
    const turns = [1, 2, 3].map(() => {
      world.takeOneTurn();
      return `${app.state} with ${world.state.offers.size}`;
    });
    expect(turns).toEqual(["REMOVING with 2", "REMOVING with 1", "REMOVED with 0"]);
  });

  it("are not rescinded to a new scheduler that never saw them", () => {
    const { world, app } = offered();
    world.inOneTurn(() => {
      app.disconnect();
      app.subscribe();
      changeWeight(world);
    });
    world.advance(0);
    const { counters, frameworks } = world.state;
    const events = [...frameworks.values()].flatMap((framework) => [...counters.of(framework).events]);
    expect(Object.fromEntries(events)).toEqual({ SUBSCRIBED: 2, OFFERS: 4 });
    expect(app.offers).toHaveLength(3);
  });
});

describe("a teardown on many agents", () => {
  it("tells one slice of them in each turn, and frees nothing meanwhile", () => {
    const { world, agents, app } = crowd({ acknowledgesShutdown: true });
    world.gather(() => app.teardown());
    world.takeOneTurn();
    expect(agents.map((agent) => agent.heard())).toEqual([["shutdownFramework"], [], []]);
    world.advance(0);
    expect(agents.map((agent) => agent.heard())).toEqual([[], ["shutdownFramework"], ["shutdownFramework"]]);
    expect(agents.flatMap(({ claims }) => claims)).toHaveLength(3);
    expect(app.state).toBe("REMOVING");
  });

  it("does only one slice in the turn that begins it", () => {
    const world = new World({ sliceSize: 10 });
    const agents = Array.from({ length: 12 }, () => addAgent(world, { acknowledgesShutdown: true }));
    const app = addScheduler(world);
    for (const agent of agents) run(app, agent, `on-${agent.id}`);
    const toldInOneTurn = () => {
      world.takeOneTurn();
      return agents.flatMap((agent) => agent.heard()).length;
    };
    world.gather(() => app.teardown());
    expect([toldInOneTurn(), toldInOneTurn(), toldInOneTurn()]).toEqual([2, 4, 4]);
  });

  it("reaches the rest after a restart", () => {
    const { world, agents, app } = crowd({ acknowledgesShutdown: true });
    world.crashAfterCommitOf(() => app.teardown());
    for (const agent of agents) {
      agent.reregister();
      expect(agent.heard()).toContain("shutdownFramework");
      agent.acknowledgeShutdown(app);
    }
    expect(app.state).toBe("REMOVED");
  });

  it("sends no launch while an agent waits its turn", () => {
    const { world, agents, app } = crowd({ acknowledgesShutdown: true });
    world.inOneTurn(() => {
      app.launch(agents[2], "late");
      app.teardown();
    });
    expect(agents[2].heard()).toEqual(["shutdownFramework"]);
  });

  it("takes back unsent launches a slice at a time", () => {
    const { world, agents, app } = crowd({ acknowledgesShutdown: true });
    world.gather(() => {
      for (const agent of agents) app.launch(agent, `late-on-${agent.id}`);
      app.teardown();
    });
    world.takeOneTurn();
    expect(agents.map(({ claims }) => claims.length)).toEqual([1, 2, 2]);
    world.advance(0);
    expect(agents.map(({ claims }) => claims.length)).toEqual([1, 1, 1]);
    expect(agents.flatMap((agent) => agent.heard())).toEqual(Array(3).fill("shutdownFramework"));
  });

  it("takes back the rest of them after a restart, without waiting for their agents", () => {
    const { world, agents, app } = crowd({ acknowledgesShutdown: true });
    for (const agent of agents) agent.reachable = false;
    world.crashAfterCommitOf(() => {
      for (const agent of agents) app.launch(agent, `late-on-${agent.id}`);
      app.teardown();
    });
    expect(agents.map(({ claims }) => claims.length)).toEqual([1, 1, 1]);
  });

  it("ends an unsent launch only once if its agent confirms before its turn", () => {
    const { world, agents, app } = crowd({ acknowledgesShutdown: true });
    world.inOneTurn(() => {
      app.launch(agents[2], "late");
      app.teardown();
      agents[2].acknowledgeShutdown(app);
    });
    expect(shownTasks({ world, app }).filter((task) => task.startsWith("late"))).toEqual([
      "late TASK_KILLED REASON_TASK_KILLED_DURING_LAUNCH",
    ]);
  });

  it("drops a waiting confirmation if the agent has since listed the framework", () => {
    const { world, agents, app } = crowd();
    app.teardown();
    world.inOneTurn(() => {
      for (const agent of agents) agent.answer("completed");
      agents[2].reregister();
    });
    expect(agents.map(({ claims }) => claims.length)).toEqual([0, 0, 1]);
  });
});

describe("many broken links", () => {
  it("are acted on a slice at a time, and carry nothing meanwhile", () => {
    const { world, agents, app } = crowd();
    world.gather(() => {
      for (const agent of agents) agent.breakLink();
      app.launch(agents[2], "late");
    });
    world.takeOneTurn();
    expect(agents.map(({ state }) => state)).toEqual(["DISCONNECTED", "CONNECTED", "CONNECTED"]);
    expect(agents[2].heard()).toEqual([]);
    world.advance(0);
    expect(agents.map(({ state }) => state)).toEqual(["DISCONNECTED", "DISCONNECTED", "DISCONNECTED"]);
  });

  it("do not disconnect an agent that has returned since", () => {
    const { world, agents } = crowd();
    world.inOneTurn(() => {
      for (const agent of agents) agent.breakLink();
      agents[2].reregister();
    });
    expect(agents.map(({ state }) => state)).toEqual(["DISCONNECTED", "DISCONNECTED", "CONNECTED"]);
    expect(agents[2].heard()).toContain("reregistered");
  });
});

describe("many silent agents", () => {
  it("are marked unreachable a slice at a time, but for one that answers meanwhile", () => {
    const { world, agents } = crowd();
    for (const agent of agents) agent.reachable = false;
    world.advance(90 * SECOND - 1);
    world.nowMs++;
    world.takeOneTurn();
    expect(agents.map(({ state }) => state)).toEqual(["UNREACHABLE", "CONNECTED", "CONNECTED"]);
    agents[2].pong();
    expect(agents.map(({ state }) => state)).toEqual(["UNREACHABLE", "UNREACHABLE", "CONNECTED"]);
  });

  it("are orphaned a slice at a time, but for one that returns meanwhile", () => {
    const { world, agents } = crowd();
    for (const agent of agents) agent.reachable = false;
    world.advance(90 * SECOND + HOUR - 1);
    world.nowMs++;
    world.takeOneTurn();
    expect(agents.map(({ state }) => state)).toEqual(["ORPHANED", "UNREACHABLE", "UNREACHABLE"]);
    agents[2].reregister();
    expect(agents.map(({ state }) => state)).toEqual(["ORPHANED", "ORPHANED", "CONNECTED"]);
    expect(agents.map(({ claims }) => claims.length)).toEqual([0, 0, 1]);
  });
});

describe("many old records of agents", () => {
  it("are pruned a slice at a time, but for that of one that returns meanwhile", () => {
    const world = new World({ sliceSize: 0, registryGcIntervalMs: 4 * HOUR });
    const agents = [addAgent(world), addAgent(world), addAgent(world)] as const;
    for (const agent of agents) agent.reachable = false;
    world.advance(4 * HOUR - 1);
    world.nowMs++;
    world.takeOneTurn();
    expect(agents.map(({ state }) => state)).toEqual([undefined, "ORPHANED", "ORPHANED"]);
    agents[2].reregister();
    expect(agents.map(({ state }) => state)).toEqual([undefined, undefined, "CONNECTED"]);
  });
});
