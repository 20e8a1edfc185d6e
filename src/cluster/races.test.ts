import { describe, expect, it } from "vitest";
import { OPERATOR_OF_DB, RESERVE, reportProvider, withId } from "./testing/operations.js";
import { idle, type Scene } from "./testing/scenes.js";
import { HOUR } from "./testing/world.js";

const IN_E1 = { executor: "e1" };

describe("an inventory that may be older than a launch", () => {
  it("confirms no shutdown after a restart", () => {
    const { world, agent, app } = idle();
    const stale = structuredClone(agent.inventory());
    app.launch(agent, "t1");
    agent.reachable = false;
    app.teardown();
    world.restart();
    agent.say({ name: "reregister", body: stale });
    expect([app.state, agent.claims]).toEqual(["REMOVING", ["task t1"]]);
  });

  it("does not put an orphaned agent on offer", () => {
    const { agent, app } = idle();
    const stale = structuredClone(agent.inventory());
    agent.answersPings = false;
    app.launch(agent, "t1");
    agent.becomeOrphaned();
    agent.answersPings = true;
    agent.reregister(stale);
    expect(app.offeredCpus).toBe(0);
    agent.reregister();
    expect([agent.heard("kill").length, app.offeredCpus]).toEqual([1, 3]);
  });
});

describe("an inventory that may be older than a reservation", () => {
  it("does not put an orphaned agent on offer", () => {
    const { agent, app } = idle({ info: OPERATOR_OF_DB });
    app.accept(agent, RESERVE);
    agent.becomeOrphaned();
    agent.reregister();
    expect(app.offeredCpus).toBe(0);
    agent.reregister();
    expect(app.offeredCpus).toBe(4);
  });
});

describe("a written-off launch that no inventory listed", () => {
  function returned(): Scene {
    const scene = idle();
    const { agent, app } = scene;
    agent.reachable = false;
    app.launch(agent, "t1");
    agent.becomeOrphaned();
    agent.reregister();
    agent.reregister();
    app.heard();
    return scene;
  }

  it("is not reported alive if the agent reads it late", () => {
    const { agent, app } = returned();
    agent.update(app, "t1", "TASK_RUNNING");
    expect([app.heard("t1"), app.offeredCpus]).toEqual([[], 0]);
  });

  it("does not condemn a new task with its id", () => {
    const { agent, app } = returned();
    app.launch(agent, "t1");
    agent.reregister();
    expect([agent.heard("kill"), agent.claims]).toEqual([[], ["task t1"]]);
  });
});

describe("an executor", () => {
  it("that was written off is shut down, although it was still starting when its agent returned", () => {
    const { agent, app } = idle();
    app.launch(agent, "t1", IN_E1);
    agent.update(app, "t1", "TASK_STAGING");
    agent.becomeOrphaned();
    agent.reregister({ executor_infos: [] });
    agent.reregister();
    expect(agent.heard("shutdown")).toEqual(["shutdownExecutor"]);
  });

  it("that an inventory left out is not taken to be alive on the word of an old update", () => {
    const { world, agent, app } = idle();
    app.launch(agent, "t1", IN_E1);
    agent.executors = [];
    agent.reregister();
    agent.update(app, "t1", "TASK_RUNNING", { latest: "TASK_FAILED" });
    world.advance(1000);
    expect([agent.heard("please"), agent.claims]).toEqual([["please re-register"], ["executor e1"]]);
    agent.reregister();
    expect(agent.claims).toEqual([]);
  });

  it("keeps its claim through an exit that may be of an earlier launch, until an inventory decides", () => {
    const { agent, app } = idle();
    app.launch(agent, "t0", IN_E1);
    agent.update(app, "t0", "TASK_KILLED");
    agent.reregister({ executor_infos: [] });
    app.launch(agent, "t1", IN_E1);
    agent.update(app, "t1", "TASK_FINISHED");
    const ids = { slave_id: { value: agent.id }, framework_id: { value: app.id } };
    agent.say({ name: "executorExited", body: { ...ids, executor_id: { value: "e1" }, status: -1 } });
    expect([agent.heard("please"), agent.claims]).toEqual([["please re-register"], ["executor e1"]]);
    agent.reregister({ executor_infos: [] });
    expect(agent.claims).toEqual([]);
  });

  it("does so after a restart too, though the time of the last inventory was not stored", () => {
    const { world, agent, app } = idle();
    agent.reregister();
    world.advance(HOUR);
    agent.reregister();
    app.launch(agent, "t1", IN_E1);
    agent.update(app, "t1", "TASK_FINISHED");
    world.restart();
    const ids = { slave_id: { value: agent.id }, framework_id: { value: app.id } };
    agent.say({ name: "executorExited", body: { ...ids, executor_id: { value: "e1" }, status: -1 } });
    expect(agent.claims).toEqual(["executor e1"]);
  });
});

describe("a task that an inventory lists as staging", () => {
  it("is asked about, since a stock agent may drop it unheard before the answer", () => {
    const { agent, app } = idle();
    app.launch(agent, "t1");
    agent.reregister();
    expect(agent.heard("reregistered")).toEqual(["reregistered, asking for t1"]);
    agent.update(app, "t1", "TASK_DROPPED", { source: "SOURCE_AGENT" });
    expect([app.heard("t1"), agent.claims]).toEqual([["t1 TASK_DROPPED"], []]);
  });

  it("forces no further inventory, however long it takes to start", () => {
    const { world, agent, app } = idle();
    app.launch(agent, "t1");
    agent.reregister();
    world.advance(60_000);
    expect([agent.heard("please"), agent.claims]).toEqual([[], ["task t1"]]);
  });
});

describe("a task id whose task a stock agent never started", () => {
  it("is not launched again until a pong shows that no answer about the old task is to come", () => {
    const { agent, app } = idle();
    agent.answersPings = false;
    app.launch(agent, "t1");
    const status = { task_id: { value: "t1" }, state: "TASK_KILLED" } as const;
    const ids = { slave_id: { value: agent.id }, framework_id: { value: app.id } };
    const update = { ...ids, status, timestamp: 0, uuid: agent.resourceVersion };
    agent.say({ name: "statusUpdate", body: { update } });
    agent.heard();
    app.launch(agent, "t1");
    expect(agent.heard("run")).toEqual([]);
    agent.pong();
    expect(agent.heard("run")).toEqual(["run t1"]);
  });
});

describe("the end of a task", () => {
  it("is not taken for that of its successor after a restart", () => {
    const { world, agent, app } = idle({ acknowledgesShutdown: true });
    app.launch(agent, "t1");
    agent.reachable = false;
    agent.update(app, "t1", "TASK_FINISHED");
    app.launch(agent, "t1");
    world.restart();
    agent.reregister();
    expect(agent.claims).toEqual(["task t1"]);
  });

  it("does not hide a written-off successor, whose old updates would then be reported", () => {
    const { agent, app } = idle();
    app.launch(agent, "t1");
    agent.update(app, "t1", "TASK_FINISHED");
    app.launch(agent, "t1");
    agent.update(app, "t1", "TASK_STARTING");
    agent.becomeOrphaned();
    agent.reregister({
      tasks: agent.tasks.map((task) => ({ ...task, state: "TASK_FINISHED", status_update_uuid: undefined })),
    });
    app.heard();
    agent.update(app, "t1", "TASK_RUNNING", { latest: "TASK_FINISHED" });
    expect(app.heard("t1")).toEqual([]);
  });

  it("that never started is delivered by the master to a scheduler that was away", () => {
    const { agent, app } = idle({ info: { failover_timeout: 60 } });
    app.launch(agent, "t1");
    app.disconnect();
    const status = { task_id: { value: "t1" }, state: "TASK_DROPPED" } as const;
    const ids = { slave_id: { value: agent.id }, framework_id: { value: app.id } };
    agent.say({
      name: "statusUpdate",
      body: { update: { ...ids, status, timestamp: 0, uuid: agent.resourceVersion } },
    });
    app.subscribe();
    expect(app.statuses.map(({ state }) => state)).toEqual(["TASK_DROPPED"]);
  });
});

describe("an inventory is forced", () => {
  it("when any agent's connection closes", () => {
    const { world, agent } = idle({ acknowledgesShutdown: true });
    world.send({ type: "connectionClosed", pid: agent.pid });
    expect(agent.heard()).toEqual(["please re-register"]);
  });

  it("when a pong comes so late that the agent may have given the master up", () => {
    const { world, agent } = idle();
    agent.answersPings = false;
    world.advance(70_000);
    agent.pong();
    expect(agent.heard()).toEqual(["please re-register"]);
  });
});

describe("a registration that is repeated late", () => {
  it.each(["becomeUnreachable", "becomeOrphaned"] as const)("gets the same id after %s", (goAway) => {
    const { agent } = idle();
    const { id } = agent;
    agent[goAway]();
    agent.reachable = true;
    agent.register();
    expect([agent.id, agent.state]).toEqual([id, "CONNECTED"]);
  });
});

describe("an operation that has yet to leave the master", () => {
  it("is not sent to an agent that is marked gone, which may have restarted by then", () => {
    const { world, agent, app } = idle({ info: OPERATOR_OF_DB });
    world.inOneTurn(() => {
      app.accept(agent, RESERVE);
      world.send({ type: "operator", command: { type: "markAgentGone", agentId: agent.id } });
      agent.breakLink();
    });
    expect(agent.heard()).toEqual(["shutdown"]);
  });
});

describe("a resource provider", () => {
  it("is not offered after its agent restarts, until the agent has said that it is there", () => {
    const { world, agent, app } = idle({ info: OPERATOR_OF_DB });
    reportProvider(agent);
    agent.resourceVersion = world.uuid();
    agent.reregister();
    expect(app.offers).toEqual([]);
    reportProvider(agent);
    expect(app.offeredCpus).toBe(4);
  });
});

describe("an ended operation that the master learns of from a list", () => {
  it("is delivered, and the reservations are in doubt until the next inventory", () => {
    const { world, agent, app } = idle({ info: OPERATOR_OF_DB });
    const status = {
      state: "OPERATION_FINISHED",
      operation_id: { value: "op" },
      uuid: { value: world.uuid() },
    } as const;
    const operation = {
      framework_id: { value: app.id },
      info: withId(RESERVE),
      uuid: { value: world.uuid() },
    };
    const operations = [{ ...operation, latest_status: status, statuses: [status] }];
    agent.say({ name: "updateAgent", body: { slave_id: { value: agent.id }, operations: { operations } } });
    expect([app.heard("op"), app.offeredCpus]).toEqual([["op OPERATION_FINISHED"], 0]);
    agent.reregister();
    expect(app.offeredCpus).toBe(4);
  });
});
