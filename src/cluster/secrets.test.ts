import { describe, expect, it } from "vitest";
import { StoredRecord } from "../wire/generated/registry.js";
import { withoutSecrets } from "./secrets.js";
import { idle, shownTasks } from "./testing/scenes.js";
import { executorInfo, taskInfo } from "./testing/scheduler.js";

const SECRET_TYPES = /\.(CommandInfo|Secret|Credential|Parameter|Environment|URL)$/;

/** A message with every field set. A resource is what an agent has, and its `volume` is only a path. */
function filled(type, isSecret = false, above = []) {
  const entries = type.fields.map((field) => {
    const isHidden = isSecret || SECRET_TYPES.test(field.type.name ?? "");
    if (!field.type.fields) return [field.name, isHidden || field.name === "data" ? "sesame" : 1];
    if (above.includes(field.type) || /\.(Resource|TaskStatus)$/.test(field.type.name)) return [field.name];
    const value = filled(field.type, isHidden, [...above, type]);
    return [field.name, field.label === "repeated" ? [value] : value];
  });
  return Object.fromEntries(entries);
}

describe("a record without its secrets", () => {
  it("has no command, environment, secret, credential, parameter, URI or data, wherever the schema allows one", () => {
    const records = Object.entries(filled(StoredRecord)).map(([kind, value]) => ({ [kind]: value }));
    const holders = (list) =>
      list.filter((each) => JSON.stringify(each).includes("sesame")).flatMap(Object.keys);
    expect(holders(records)).toEqual(["agent", "task", "executor", "operation", "history"]);
    expect(holders(records.map(withoutSecrets))).toEqual([]);
  });
});

describe("a master that takes over without the secrets", () => {
  const launch = (app, agent, ...task_infos) => app.accept(agent, { type: "LAUNCH", launch: { task_infos } });

  it("has each description whole again once its agent is back", () => {
    const { world, agent, app } = idle();
    const container = {
      type: "DOCKER",
      docker: { image: "web", parameters: [{ key: "env", value: "A=b" }] },
    };
    const health_check = { type: "COMMAND", command: { value: "true" } };
    const hosted = taskInfo(agent, "t2", { executor: "e" });
    launch(app, agent, { ...taskInfo(agent, "t1"), container, health_check }, hosted);
    const described = () => {
      const { tasks, executors } = world.state.agents.get(agent.id).tenancies.get(app.id);
      return { ...tasks.get("t1").description, command: executors.get("e").info.command };
    };
    world.restart({ losesSecrets: true });
    expect(described()).toMatchObject({ health_check: undefined, command: undefined });
    agent.reregister();
    expect(described()).toMatchObject({ container, health_check, command: { value: "serve" } });
  });

  it("has why a health check failed, but not what it printed", () => {
    const { world, agent, app } = idle();
    launch(app, agent, {
      ...taskInfo(agent, "t1"),
      health_check: { type: "COMMAND", command: { value: "x" } },
    });
    agent.update(app, "t1", "TASK_KILLED", { message: 'It failed, with the output "key="sesame"". Killed' });
    world.restart({ losesSecrets: true });
    expect(world.snapshot().task(app.id, "t1").task.statuses).toMatchObject([
      { message: "It failed. Killed" },
    ]);
  });

  it("sends no launch that it has only in part, and the framework hears that it was dropped", () => {
    const scene = idle({ config: { agentLaunchWindow: 1 } });
    const { world, agent, app } = scene;
    app.launch(agent, ["t1", "t2"]);
    agent.heard();
    world.restart({ losesSecrets: true });
    app.subscribe().heard();
    agent.reregister();
    expect(agent.heard()).toEqual(["please re-register", "reregistered, asking for t1,t2"]);
    agent.update(app, "t2", "TASK_DROPPED");
    expect(app.heard().join()).toContain("t2 TASK_DROPPED");
    expect(shownTasks(scene)).toEqual(["t1 TASK_STAGING", "t2 TASK_DROPPED"]);
  });

  it("takes a further task for an executor that no inventory has listed yet", () => {
    const scene = idle();
    const { world, agent, app } = scene;
    app.launch(agent, "t1", { executor: "e" });
    world.restart({ losesSecrets: true });
    app.subscribe();
    agent.executors = [];
    agent.reregister();
    app.launch(agent, "t2", { executor: "e" });
    expect(shownTasks(scene)).toEqual(["t1 TASK_STAGING", "t2 TASK_STAGING"]);
    launch(app, agent, {
      ...taskInfo(agent, "t3", { executor: "e" }),
      executor: { ...executorInfo("e"), name: "x" },
    });
    expect(app.heard().join()).toContain("t3 TASK_ERROR");
  });
});
