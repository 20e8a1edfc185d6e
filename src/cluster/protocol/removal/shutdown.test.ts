import { describe, expect, it } from "vitest";
import { addAgent, addScheduler, idle, run, running, type SceneOptions } from "../../testing/scenes.js";
import { MINUTE, SECOND } from "../../testing/world.js";

/** A teardown on a stock agent that pongs only when the test says. */
function tornDown(options?: SceneOptions) {
  const scene = running(options);
  scene.agent.answersPings = false;
  scene.app.teardown();
  return scene;
}

describe("an agent that acknowledges shutdowns", () => {
  it("is asked again with back-off, and after a re-registration, and never questioned", () => {
    const { world, agent, app } = running({ acknowledgesShutdown: true });
    app.teardown();
    world.advance(4 * MINUTE);
    expect(agent.gapsMs("shutdownFramework").map((ms) => ms / SECOND)).toEqual([1, 2, 4, 8, 16, 32, 60, 60]);
    expect(new Set(agent.heard())).toEqual(new Set(["shutdownFramework"]));
    agent.reregister();
    expect(agent.heard()).toEqual(["reregistered", "shutdownFramework"]);

    agent.acknowledgeShutdown(app);
    agent.acknowledgeShutdown(app);
    world.advance(2 * MINUTE);
    expect([app.state, agent.heard()]).toEqual(["REMOVED", []]);
  });

  it("frees nothing by acknowledging for a live framework, or for another agent", () => {
    const { world, agent, app } = running({ acknowledgesShutdown: true });
    agent.acknowledgeShutdown(app);
    app.teardown();
    const body = { agent_id: { value: agent.id }, framework_id: { value: app.id } };
    addAgent(world, { acknowledgesShutdown: true }).say({ name: "shutdownAcknowledged", body });
    expect(agent.claims).toEqual(["task t1"]);
  });
});

describe("a stock agent's pong", () => {
  it("is awaited before the agent is asked, and frees nothing", () => {
    const { agent } = tornDown();
    expect(agent.heard()).toEqual(["shutdownFramework"]);
    expect(agent.messages.slice(-2).map(({ name }) => name)).toEqual(["shutdownFramework", "ping"]);
    agent.pong();
    expect([agent.heard(), agent.claims]).toEqual([["GET_FRAMEWORKS"], ["task t1"]]);
  });

  it("does not count if it answers a ping from before the shutdown", () => {
    const { world, agent, app } = running();
    agent.answersPings = false;
    world.advance(15 * SECOND);
    const earlier = agent.pings.at(-1);
    app.teardown();
    agent.pong(earlier);
    agent.pong(earlier);
    agent.pong("master");
    expect(agent.heard()).toEqual(["shutdownFramework"]);
  });

  it.each(["link", "master"])("does not count if it answers an earlier %s", (earlier) => {
    const { world, agent } = tornDown();
    const stale = [...agent.pings];
    if (earlier === "link") agent.breakLink();
    else world.restart();
    agent.reregister();
    for (const ping of stale) agent.pong(ping);
    expect(agent.heard("GET")).toEqual([]);
    agent.pong();
    expect(agent.heard()).toEqual(["GET_FRAMEWORKS"]);
  });

  it("is awaited while the shutdown is sent again with back-off", () => {
    const { world, agent } = tornDown();
    world.advance(10 * SECOND);
    expect(agent.gapsMs("shutdownFramework")).toEqual([1000, 2000, 4000]);
  });

  it("is given up on after the ping timeout, for an inventory", () => {
    const { world, agent } = tornDown();
    world.advance(15 * SECOND);
    expect(agent.heard("please")).toEqual([]);
    world.advance(SECOND);
    expect(agent.heard("please")).toEqual(["please re-register"]);
  });
});

describe("a stock agent's GET_FRAMEWORKS", () => {
  it("is asked with back-off while it lists the framework, and confirms once that is completed", () => {
    const { world, agent, app } = running({ executor: "e1" });
    app.teardown();
    while (agent.questions.length < 5) {
      agent.answer("running");
      world.advance(100);
    }
    expect(agent.gapsMs("GET_FRAMEWORKS")).toEqual([100, 200, 400, 800]);
    expect(agent.claims).toEqual(["executor e1", "task t1"]);
    agent.answer("completed");
    expect([agent.claims, app.state]).toEqual([[], "REMOVED"]);
  });

  it.each(["re-registration", "broken link"])("is not believed if a %s has overtaken it", (event) => {
    const { agent, app } = running();
    app.teardown();
    const [stale] = agent.questions;
    if (event === "broken link") agent.breakLink();
    else agent.reregister();
    agent.answer("completed", stale);
    expect(agent.claims).toEqual(["task t1"]);
  });

  it("confirms only the framework that it was about", () => {
    const { world, agent, app } = running();
    app.stepAside();
    const other = addScheduler(world);
    run(other, agent, "t2");
    other.teardown();
    app.teardown();
    agent.answer("completed");
    expect([app.state, other.state, agent.claims]).toEqual(["REMOVED", "REMOVING", ["task t2"]]);
  });
});

describe("a forced inventory", () => {
  it("follows any other answer after 1 s, backs off to 1 min, and confirms once the framework is not in it", () => {
    const { world, agent, app } = running();
    app.teardown();
    for (const seconds of [1, 2, 4, 8, 16, 32, 60, 60]) {
      agent.answer("unknown");
      world.advance(seconds * SECOND - 1);
      expect(agent.heard("please")).toEqual([]);
      world.advance(1);
      expect(agent.heard("please")).toEqual(["please re-register"]);
      agent.reregister();
    }
    expect(app.state).toBe("REMOVING");
    agent.loseEverything();
    agent.reregister();
    expect(app.state).toBe("REMOVED");
  });

  it("does not confirm while a launch may be in flight on an open link", () => {
    const { agent, app } = idle();
    agent.answersPings = false;
    app.launch(agent, "t1");
    app.teardown();
    agent.loseEverything();
    agent.reregister();
    expect(agent.claims).toEqual(["task t1"]);
    agent.pong();
    agent.reregister();
    expect(app.state).toBe("REMOVED");
  });

  it("does not confirm before a pong even if the link broke, since the launch may have got through", () => {
    const { agent, app } = idle();
    agent.reachable = false;
    app.launch(agent, "t1");
    app.teardown();
    agent.breakLink();
    agent.reregister();
    expect(app.state).toBe("REMOVING");
    agent.reregister();
    expect(app.state).toBe("REMOVED");
  });

  it("never has the agent asked about a task of the framework", () => {
    const { agent, app } = running();
    run(app, agent, "t2");
    app.teardown();
    agent.tasks.pop();
    agent.reregister();
    expect(agent.heard("reregistered")).toEqual(["reregistered"]);
    expect(agent.claims).toEqual(["task t1", "task t2"]);
  });

  it("holds other frameworks' messages until the agent is back, and rescinds and loses nothing", () => {
    const { world, agent, app } = running();
    app.stepAside();
    const other = addScheduler(world, { info: { checkpoint: false } });
    run(other, agent, "t2", { cpus: 0.5, executor: "e1" });
    app.teardown();
    agent.answer("unknown");
    world.advance(SECOND);
    expect(agent.heard("please")).toHaveLength(1);
    expect(other.offeredCpus).toBe(1.5);

    agent.update(other, "t2", "TASK_RUNNING");
    other.messageExecutor(agent, "e1");
    other.shutdownExecutor(agent, "e1");
    other.launch(agent, "t3");
    expect(agent.heard()).toEqual([]);

    agent.reregister();
    expect(agent.heard().filter((line) => !/^(shutdownFramework|GET_FRAMEWORKS)$/.test(line))).toEqual([
      "reregistered",
      "acknowledge t2",
      "frameworkMessage",
      "shutdownExecutor",
      "run t3",
    ]);
    expect(other.heard()).toEqual(["t2 TASK_RUNNING"]);
  });
});
