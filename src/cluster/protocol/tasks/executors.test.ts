import { describe, expect, it } from "vitest";
import { idle, POD_RESOURCES, running } from "../../testing/scenes.js";
import { MINUTE, SECOND } from "../../testing/world.js";

const IN_E1 = { executor: "e1" };

describe("an executor's claim", () => {
  it("outlasts its tasks, and ends with its exit, which is one FAILURE", () => {
    const { world, agent, app } = running(IN_E1);
    agent.update(app, "t1", "TASK_FINISHED");
    world.advance(MINUTE);
    expect([agent.claims, agent.heard()]).toEqual([["executor e1"], ["acknowledge t1"]]);
    agent.executorExited(app, "e1");
    agent.executorExited(app, "e1");
    expect([app.heard("FAILURE"), app.offeredCpus]).toEqual([["FAILURE of e1"], 4]);
  });

  it("takes none of its tasks' claims with it", () => {
    const { agent, app } = running(IN_E1);
    agent.executorExited(app, "e1");
    expect(agent.claims).toEqual(["task t1"]);
  });

  it("ends with an inventory that leaves it out, but not while a sent task of it holds a claim", () => {
    const { world, agent, app } = idle();
    app.launch(agent, "t1", IN_E1);
    agent.executors = [];
    agent.reregister();
    expect(agent.claims).toEqual(["executor e1", "task t1"]);

    agent.update(app, "t1", "TASK_DROPPED", { source: "SOURCE_AGENT" });
    world.advance(SECOND);
    expect([agent.heard("please"), agent.claims]).toEqual([["please re-register"], ["executor e1"]]);
    agent.reregister();
    expect(agent.claims).toEqual([]);
  });

  it("is checked by an inventory when the agent's connection to the master closes", () => {
    const { world, agent, app } = running(IN_E1);
    world.send({ type: "connectionClosed", pid: agent.pid });
    expect([agent.heard(), app.heard(), app.offeredCpus]).toEqual([["please re-register"], [], 2]);
  });
});

describe("launch_executor", () => {
  it("is true only for the launch that brings the executor, also after a restart", () => {
    const { world, agent, app } = idle();
    app.launch(agent, ["t1", "t2"], { ...IN_E1, cpus: 0.5 });
    world.restart();
    agent.reregister();
    app.subscribe().launch(agent, "t3", IN_E1);
    expect(agent.heard("run")).toEqual(["run t1 in new e1", "run t2 in e1", "run t3 in e1"]);
  });

  it("is worked out at sending time, if the launch that would have brought it is killed", () => {
    const { world, agent, app } = idle();
    world.inOneTurn(() => {
      app.launch(agent, ["t1", "t2"], IN_E1);
      app.kill("t1");
    });
    expect([agent.heard(), agent.claims]).toEqual([["run t2 in new e1"], ["executor e1", "task t2"]]);
  });

  it("is worked out at sending time, if the executor exits while the launch waits", () => {
    const { agent, app } = idle({ config: { agentLaunchWindow: 1 } });
    app.launch(agent, ["t1", "t2"], IN_E1);
    agent.executorExited(app, "e1");
    agent.update(app, "t1", "TASK_FAILED");
    expect(agent.heard("run")).toEqual(["run t1 in new e1", "run t2 in new e1"]);
    expect(agent.claims).toEqual(["executor e1", "task t2"]);
  });

  it("is false for an executor that was adopted", () => {
    const { world, agent, app } = running(IN_E1);
    world.restart({ emptyRegistry: true });
    agent.reregister();
    app.subscribe().launch(agent, "t2", IN_E1);
    expect(agent.heard("run")).toEqual(["run t2 in e1"]);
  });
});

describe("a task group", () => {
  it("leaves with its ExecutorInfo copied into each task", () => {
    const { agent, app } = idle({ resources: POD_RESOURCES });
    app.launchGroup(agent, ["t1", "t2"]);
    const [sent] = agent.messages.flatMap(({ name, body }) => (name === "runTaskGroup" ? [body] : []));
    expect(sent?.task_group.tasks?.map(({ executor }) => executor)).toEqual([sent?.executor, sent?.executor]);
    expect(agent.claims).toEqual(["executor pod", "task t1", "task t2"]);
  });

  it("is cancelled whole if one task is killed before it leaves", () => {
    const { world, agent, app } = idle({ resources: POD_RESOURCES });
    world.inOneTurn(() => {
      app.launchGroup(agent, ["t1", "t2"]);
      app.kill("t2");
    });
    expect(app.heard()).toEqual(
      ["t1", "t2"].map((id) => `${id} TASK_KILLED REASON_TASK_KILLED_DURING_LAUNCH`),
    );
    expect([agent.heard(), agent.claims]).toEqual([[], []]);
  });
});
