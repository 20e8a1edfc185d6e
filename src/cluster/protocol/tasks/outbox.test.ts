import { describe, expect, it } from "vitest";
import { addScheduler, idle, numbered, POD_RESOURCES, running } from "../../testing/scenes.js";
import { SECOND } from "../../testing/world.js";

const ONE_AT_A_TIME = { config: { agentLaunchWindow: 1 } };

describe("the launch window", () => {
  it("lets 32 go unanswered, and frees a slot on a task's first update or after 1 s", () => {
    const { world, agent, app } = idle({ resources: "cpus:100" });
    app.launch(agent, numbered("t", 70));
    expect(agent.heard()).toEqual(numbered("run t", 32));
    world.advance(SECOND / 2);
    agent.update(app, "t5", "TASK_STARTING");
    agent.update(app, "t5", "TASK_RUNNING");
    world.advance(SECOND / 2 - 1);
    expect(agent.heard("run")).toEqual(["run t32"]);
    world.advance(1);
    expect(agent.heard()).toEqual(numbered("run t", 64).slice(33));
  });

  it("sends a slow agent under 200 of 1,000 launches when 950 are killed at once, and the other 50 run", () => {
    const { world, agent, app } = idle({ resources: "cpus:1000" });
    const ids = numbered("t", 1000);
    const wanted = ids.filter((_, index) => index % 20 === 19);
    app.launch(agent, ids);
    world.inOneTurn(() => {
      for (const id of ids) if (!wanted.includes(id)) app.kill(id);
    });
    world.advance(3 * SECOND);
    const orders = agent.heard();
    const launched = orders.filter((line) => line.startsWith("run")).map((line) => line.slice(4));
    expect(launched.length).toBeLessThan(200);

    world.inOneTurn(() => {
      for (const id of launched)
        agent.update(app, id, orders.includes(`kill ${id}`) ? "TASK_KILLED" : "TASK_RUNNING");
    });
    expect(app.heard().filter((line) => line.includes("TASK_KILLED"))).toHaveLength(950);
    expect(app.reconcile()).toEqual(Array(50).fill("TASK_RUNNING"));
    expect(agent.claims).toEqual(wanted.map((id) => `task ${id}`).sort());
  });

  it("is each framework's own, so that one's burst does not delay another", () => {
    const { world, agent, app } = idle(ONE_AT_A_TIME);
    app.launch(agent, ["t1", "t2", "t3"]);
    app.stepAside();
    addScheduler(world).launch(agent, "urgent");
    expect(agent.heard()).toEqual(["run t1", "run urgent"]);
  });
});

describe("a launch that has not left", () => {
  it("is taken back by a kill, with its executor, and the agent hears of neither", () => {
    const { world, agent, app } = idle(ONE_AT_A_TIME);
    app.launch(agent, "t1");
    app.launch(agent, "t2", { executor: "e1" });
    app.kill("t2");
    expect([app.heard(), app.offeredCpus]).toEqual([["t2 TASK_KILLED REASON_TASK_KILLED_DURING_LAUNCH"], 3]);
    world.advance(2 * SECOND);
    expect(agent.heard()).toEqual(["run t1"]);
  });

  it("is taken back by a teardown", () => {
    const { world, agent, app } = idle(ONE_AT_A_TIME);
    app.launch(agent, ["t1", "t2"]);
    app.teardown();
    world.advance(2 * SECOND);
    expect([agent.heard("run"), agent.claims]).toEqual([["run t1"], ["task t1"]]);
  });

  it("is dropped when its agent becomes unreachable", () => {
    const { agent, app } = idle(ONE_AT_A_TIME);
    app.launch(agent, ["t1", "t2"]);
    agent.breakLink();
    agent.becomeUnreachable();
    expect([app.heard("t2"), agent.claims]).toEqual([["t2 TASK_DROPPED REASON_AGENT_REMOVED"], ["task t1"]]);
  });

  it("is not overtaken by a MESSAGE or SHUTDOWN for its executor", () => {
    const { world, agent, app } = idle(ONE_AT_A_TIME);
    app.launch(agent, "t1");
    app.launch(agent, "t2", { executor: "e1" });
    app.messageExecutor(agent, "e1");
    app.shutdownExecutor(agent, "e1");
    world.advance(SECOND);
    expect(agent.heard()).toEqual(["run t1", "run t2 in new e1", "frameworkMessage", "shutdownExecutor"]);
  });

  it("survives restarts in its order, and is sent once and never reconciled", () => {
    const { world, agent, app } = idle({ ...ONE_AT_A_TIME, resources: POD_RESOURCES });
    app.launch(agent, ["z", "y"], { cpus: 0.5 });
    app.launchGroup(agent, ["g2", "g1"]);
    app.launch(agent, "a", { cpus: 0.5 });
    for (let restarts = 0; restarts < 2; restarts++) {
      world.restart();
      agent.reregister();
    }
    world.advance(5 * SECOND);
    expect(agent.tasks.map(({ name }) => name)).toEqual(["z", "y", "g2", "g1", "a"]);
    // Only those that had left by then are asked about.
    expect(agent.heard("reregistered")).toEqual([
      "reregistered, asking for z",
      "reregistered, asking for y,z",
    ]);
  });

  it("is dropped if the agent comes back without room for it", () => {
    const { agent, app } = idle(ONE_AT_A_TIME);
    app.launch(agent, ["t1", "t2"]);
    agent.resources = "cpus:1";
    agent.reregister();
    expect([agent.heard("run"), agent.claims]).toEqual([["run t1"], ["task t1"]]);
    expect(app.heard()).toEqual([expect.stringContaining("t2 TASK_DROPPED")]);
  });
});

describe("kills", () => {
  it("coalesce only if they are identical and in one turn", () => {
    const { world, agent, app } = running();
    world.inOneTurn(() => {
      for (const graceSeconds of [60, 60, 1, 1]) app.kill("t1", { graceSeconds });
    });
    app.kill("t1", { graceSeconds: 1 });
    const sent = agent.messages.flatMap(({ name, body }) => (name === "killTask" ? [body.kill_policy] : []));
    expect(sent.map((policy) => policy?.grace_period?.nanoseconds)).toEqual([60e9, 1e9, 1e9]);
  });

  it("are owed to an absent agent, even over a restart", () => {
    const { world, agent, app } = running();
    agent.breakLink();
    app.kill("t1");
    world.restart();
    agent.reregister();
    expect(agent.heard("kill")).toEqual(["kill t1"]);
  });

  it("are answered as a reconciliation for an unknown task, and ignored if they name the wrong agent", () => {
    const { agent, app } = running();
    app.kill("t9");
    app.kill("t1", { agent: { id: "elsewhere" } });
    expect([app.heard(), agent.heard()]).toEqual([["t9 TASK_UNKNOWN REASON_RECONCILIATION"], []]);
  });
});
