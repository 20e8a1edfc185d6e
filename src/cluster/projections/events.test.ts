import { describe, expect, it } from "vitest";
import { addAgent, addScheduler, running } from "../testing/scenes.js";
import type { World } from "../testing/world.js";

/** The events since the last call. */
function events(world: World): string[] {
  return world.effects.splice(0).flatMap((effect) => {
    if (effect.type !== "operatorEvent") return [];
    const { type, task_added, task_updated } = effect.event;
    return [type, task_added?.task.state ?? task_updated?.state].join(" ").trim();
  });
}

describe("operators' events", () => {
  it("are not made while nobody is subscribed", () => {
    const { world } = running();
    world.send({ type: "audience", isPresent: false });
    events(world);
    addAgent(world);
    addScheduler(world);
    expect(events(world)).toEqual([]);
  });

  it("tell of a framework's removal only when it has finished", () => {
    const { world, agent, app } = running({ acknowledgesShutdown: true });
    events(world);
    app.teardown();
    expect(events(world)).toEqual([]);
    agent.acknowledgeShutdown(app);
    expect(events(world)).toEqual(["TASK_UPDATED TASK_KILLED", "FRAMEWORK_REMOVED"]);
  });

  it("leave out an update that only repeats a state", () => {
    const { world, agent, app } = running();
    events(world);
    agent.update(app, "t1", "TASK_RUNNING");
    agent.reregister();
    expect(events(world)).toEqual([]);
  });

  it("add an unreachable agent and its tasks again when they return", () => {
    const { world, agent } = running();
    events(world);
    agent.becomeUnreachable();
    expect(events(world)).toEqual(["TASK_UPDATED TASK_UNREACHABLE"]);
    agent.reregister();
    expect(events(world)).toEqual(["TASK_ADDED TASK_RUNNING", "AGENT_ADDED"]);
    agent.unregister();
    expect(events(world)).toEqual(["TASK_UPDATED TASK_LOST", "AGENT_REMOVED"]);
  });

  it("tell of an agent and a framework that return to a restarted master", () => {
    const { world, agent, app } = running();
    world.restart();
    events(world);
    agent.reregister();
    app.subscribe();
    expect(events(world)).toEqual(["AGENT_ADDED", "FRAMEWORK_UPDATED"]);
  });
});
