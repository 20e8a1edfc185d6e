import { describe, expect, it } from "vitest";
import type { TaskId } from "../../ids.js";
import { idle, POD_RESOURCES, running, type Scene } from "../../testing/scenes.js";

const kill = ({ world, app }: Scene, id = "t1") =>
  world.send({ type: "operator", command: { type: "killTask", frameworkId: app.id, taskId: id as TaskId } })
    .status;

describe("an operator's kill", () => {
  it("takes back the whole of a group whose launch has not left", () => {
    const scene = idle({ config: { agentLaunchWindow: 1 }, resources: POD_RESOURCES });
    const { agent, app } = scene;
    app.launch(agent, "t1");
    app.launchGroup(agent, ["a", "b"]);
    kill(scene, "a");
    expect(app.heard()).toEqual(["a", "b"].map((id) => `${id} TASK_KILLED REASON_TASK_KILLED_DURING_LAUNCH`));
    expect([agent.heard(), agent.claims]).toEqual([["run t1"], ["task t1"]]);
  });

  it.each([true, false])(
    "waits for an unreachable agent, over a restart (partition-aware: %s)",
    (partitionAware) => {
      const scene = running({ partitionAware });
      const { world, agent } = scene;
      agent.becomeUnreachable();
      expect(kill(scene)).toBe("accepted");
      world.restart();
      agent.reregister();
      expect([agent.heard("kill"), agent.claims]).toEqual([["kill t1"], ["task t1"]]);
    },
  );

  it("finds nothing on an orphaned agent, whose task is stopped on its return all the same", () => {
    const scene = running();
    scene.agent.becomeOrphaned();
    expect(kill(scene)).toBe("notFound");
    scene.agent.reregister();
    expect(scene.agent.heard("kill")).toEqual(["kill t1"]);
  });

  it.each(["disconnect", "teardown"] as const)(
    "is sent, and frees nothing, after the framework's %s",
    (step) => {
      const scene = running({ info: { failover_timeout: 3600 } });
      scene.app[step]();
      kill(scene);
      expect([scene.agent.heard("kill"), scene.agent.claims]).toEqual([["kill t1"], ["task t1"]]);
    },
  );
});
