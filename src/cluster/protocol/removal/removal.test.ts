import { describe, expect, it } from "vitest";
import {
  addAgent,
  addScheduler,
  DRIVER_PID,
  idle,
  run,
  running,
  type Scene,
  shownTasks,
} from "../../testing/scenes.js";
import { HOUR, MINUTE, SECOND } from "../../testing/world.js";

const REFUSED = ["ERROR Framework has been removed", "stream closed"];

const operatorTeardown = ({ world, app }: Scene) =>
  world.send({ type: "operator", command: { type: "teardown", frameworkId: app.id } });

describe("a teardown", () => {
  it("leaves a task that cannot stop RUNNING, with its resources, until the agent confirms (MESOS-9940, MESOS-6608)", () => {
    const scene = running({ acknowledgesShutdown: true });
    const { world, agent, app } = scene;
    const next = addScheduler(world);
    app.teardown();
    expect(app.heard()).toEqual(["stream closed"]);
    expect(agent.heard()).toEqual(["shutdownFramework"]);

    world.advance(HOUR);
    expect(app.state).toBe("REMOVING");
    expect(shownTasks(scene)).toEqual(["t1 TASK_RUNNING"]);
    expect(next.offeredCpus).toBe(3);

    agent.acknowledgeShutdown(app);
    expect(app.state).toBe("REMOVED");
    expect(shownTasks(scene)).toEqual(["t1 TASK_KILLED REASON_FRAMEWORK_REMOVED"]);
    expect(next.offeredCpus).toBe(4);
  });

  it.each<[string, (scene: Scene) => void]>([
    ["ACTIVE", () => {}],
    [
      "INACTIVE",
      ({ world, app }) => world.send({ type: "driverDeactivated", pid: DRIVER_PID, frameworkId: app.id }),
    ],
    ["DISCONNECTED", ({ app }) => app.disconnect()],
    ["RECOVERED", ({ world }) => world.restart()],
  ])("by an operator works on a framework that is %s", (state, arrange) => {
    const scene = running({ driverPid: DRIVER_PID });
    arrange(scene);
    expect(scene.app.state).toBe(state);
    expect(operatorTeardown(scene).status).toBe("done");
    expect(scene.app.state).toBe("REMOVING");
    expect(scene.agent.claims).toEqual(["task t1"]);
  });

  it("keeps its first cause when it is asked for again, and is refused once finished", () => {
    const scene = running({ acknowledgesShutdown: true });
    const { world, agent, app } = scene;
    const began_ms = world.nowMs;
    app.teardown();
    world.advance(SECOND);
    expect(operatorTeardown(scene).status).toBe("done");
    agent.acknowledgeShutdown(app);
    expect(world.state.tombstones.get(app.id)?.cause).toMatchObject({ reason: "TEARDOWN", began_ms });
    expect(operatorTeardown(scene).status).toBe("invalid");
  });

  it("refuses the scheduler's calls and subscriptions, during and after", () => {
    const { agent, app } = running({ acknowledgesShutdown: true });
    app.teardown();
    app.heard();
    expect(app.call({ type: "REVIVE" }).status).toBe("invalid");
    expect(app.subscribe().heard()).toEqual(REFUSED);
    agent.acknowledgeShutdown(app);
    expect(app.subscribe().heard()).toEqual(REFUSED);
  });

  it("acknowledges the tasks' updates itself, and keeps the end that a task reported", () => {
    const scene = running({ acknowledgesShutdown: true });
    const { agent, app } = scene;
    run(app, agent, "t2");
    app.teardown();
    agent.update(app, "t1", "TASK_KILLING");
    agent.update(app, "t1", "TASK_FINISHED");
    expect(agent.heard("acknowledge")).toEqual(["acknowledge t1", "acknowledge t1"]);
    expect(agent.claims).toEqual(["task t2"]);
    agent.acknowledgeShutdown(app);
    expect(shownTasks(scene)).toEqual(["t1 TASK_FINISHED", "t2 TASK_KILLED REASON_FRAMEWORK_REMOVED"]);
    expect(app.heard()).toEqual(["stream closed"]);
  });

  it("frees each agent as it confirms, and troubles no agent that has none of the work", () => {
    const { world, agent, app } = running({ acknowledgesShutdown: true });
    const [slow, bystander] = [addAgent(world, { acknowledgesShutdown: true }), addAgent(world)];
    run(app, slow, "t2");
    app.teardown();
    agent.acknowledgeShutdown(app);
    expect([agent.claims, slow.claims, app.state]).toEqual([[], ["task t2"], "REMOVING"]);
    slow.acknowledgeShutdown(app);
    expect(app.state).toBe("REMOVED");
    expect(bystander.heard()).toEqual([]);
  });

  it("waits for an executor that outlives its tasks", () => {
    const { agent, app } = running({ executor: "e1" });
    app.teardown();
    agent.update(app, "t1", "TASK_KILLED");
    expect([agent.claims, app.state]).toEqual([["executor e1"], "REMOVING"]);
    agent.executorExited(app, "e1");
    expect(app.state).toBe("REMOVED");
  });

  it("outlasts a cut-off agent and a restart (MESOS-1719)", () => {
    const { world, agent, app } = running();
    agent.becomeUnreachable();
    app.teardown();
    world.restart({ downMs: MINUTE });
    expect(app.state).toBe("REMOVING");

    agent.reregister();
    app.heard();
    expect(agent.heard()).toEqual(["reregistered", "shutdownFramework", "GET_FRAMEWORKS"]);
    expect(app.subscribe().heard()).toEqual(REFUSED);
    agent.answer("completed");
    expect(app.state).toBe("REMOVED");
  });

  it("reaches the agent although the master died before sending it", () => {
    const { world, agent, app } = running({ acknowledgesShutdown: true });
    world.crashAfterCommitOf(() => app.teardown());
    agent.reregister();
    expect(agent.heard()).toEqual(["please re-register", "reregistered", "shutdownFramework"]);
  });

  it.each<[string, (scene: Scene) => void]>([
    ["is orphaned", ({ agent }) => agent.becomeOrphaned()],
    ["unregisters", ({ agent }) => agent.unregister()],
    [
      "is marked gone",
      ({ world, agent }) =>
        world.send({ type: "operator", command: { type: "markAgentGone", agentId: agent.id } }),
    ],
  ])("finishes when the agent that it waits for %s", (_, writeOff) => {
    const scene = running();
    scene.app.teardown();
    writeOff(scene);
    expect(scene.app.state).toBe("REMOVED");
  });
});

describe("every state has a way out (swarmkit 2555, 2473, 2408)", () => {
  it("for a framework with no work", () => {
    const { agent, app } = idle();
    app.teardown();
    expect([app.state, agent.heard()]).toEqual(["REMOVED", []]);
  });

  it("for work that was never sent", () => {
    const { world, agent, app } = idle();
    world.inOneTurn(() => {
      app.launch(agent, "t1", { executor: "e1" });
      app.teardown();
    });
    expect([app.state, agent.heard()]).toEqual(["REMOVED", []]);
    expect(shownTasks({ world, app })).toEqual(["t1 TASK_KILLED REASON_TASK_KILLED_DURING_LAUNCH"]);
  });

  it("for work that has ended, whose agent is told to let go of its unacknowledged update", () => {
    const { agent, app } = running();
    app.acknowledges = false;
    agent.update(app, "t1", "TASK_FINISHED");
    app.teardown();
    expect([app.state, agent.heard()]).toEqual(["REMOVED", ["shutdownFramework"]]);
  });

  it("for work that finished while the master was down", () => {
    const { world, agent, app } = running();
    app.teardown();
    agent.loseEverything();
    world.restart();
    agent.reregister();
    expect(app.state).toBe("REMOVED");
  });

  it("for a removal that is found at start-up with nothing left to wait for", () => {
    const { world, app } = idle();
    const framework = { info: { ...app.info, id: { value: app.id } }, registered_ms: 0 };
    world.registry.set(`framework/${app.id}`, {
      framework: { ...framework, removal: { reason: "TEARDOWN", began_ms: 0 } },
    });
    world.restart();
    expect(app.state).toBe("REMOVED");
  });
});
