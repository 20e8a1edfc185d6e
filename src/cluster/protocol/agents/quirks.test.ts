import { describe, expect, it } from "vitest";
import { idle, run } from "../../testing/scenes.js";
import { MINUTE, SECOND } from "../../testing/world.js";

function tornDownWhileStarting(options = {}) {
  const scene = idle(options);
  const { agent, app } = scene;
  run(app, agent, "up", { executor: "e1" });
  app.launch(agent, "starting");
  agent.heard();
  app.teardown();
  return scene;
}

describe("a teardown while an executor may be starting", () => {
  it("stops each executor of a stock agent, and the framework only once none is starting", () => {
    const { world, agent, app } = tornDownWhileStarting();
    const stopped = agent.messages.flatMap(({ name, body }) =>
      name === "shutdownExecutor" ? body.executor_id.value : [],
    );
    expect(stopped).toEqual(["e1", "starting"]);
    world.advance(2 * SECOND);
    expect(new Set(agent.heard())).toEqual(new Set(["shutdownExecutor", "kill starting", "GET_FRAMEWORKS"]));

    agent.update(app, "starting", "TASK_KILLED");
    world.advance(MINUTE);
    expect(agent.heard()).toContain("shutdownFramework");
    expect(app.state).toBe("REMOVING");
    agent.answer("completed");
    expect(app.state).toBe("REMOVED");
  });

  it("needs no such care on an agent that acknowledges shutdowns", () => {
    const { agent } = tornDownWhileStarting({ acknowledgesShutdown: true });
    expect(agent.heard()).toEqual(["shutdownFramework"]);
  });
});
