import { describe, expect, it } from "vitest";
import type { DrainConfig } from "../../../wire/generated/mesos.js";
import { command, MACHINE, schedule } from "../../testing/maintenance.js";
import { OPERATOR_OF_DB, RESERVE } from "../../testing/operations.js";
import { idle, running, type Scene } from "../../testing/scenes.js";

const drain = ({ world, agent }: Scene, config: DrainConfig = {}) =>
  command(world, { type: "drainAgent", agentId: agent.id, config });
const reactivate = ({ world, agent }: Scene) =>
  command(world, { type: "reactivateAgent", agentId: agent.id });
const drainState = ({ world, agent }: Scene) => world.state.agents.get(agent.id)?.drain?.info.state;

describe("a draining agent", () => {
  it("is DRAINED when its last update is acknowledged, and is offered again only when reactivated", () => {
    const scene = running();
    const { agent, app } = scene;
    app.acknowledges = false;
    drain(scene);
    expect([agent.heard(), app.offers]).toEqual([["drain"], []]);
    expect(reactivate(scene)).toMatchObject({ message: expect.stringContaining("still DRAINING") });

    agent.update(app, "t1", "TASK_KILLED");
    expect(drainState(scene)).toBe("DRAINING");
    app.acknowledgeLast();
    expect([drainState(scene), app.offers]).toEqual(["DRAINED", []]);
    reactivate(scene);
    expect([drainState(scene), app.offeredCpus]).toEqual([undefined, 4]);
  });

  it("can be reactivated while its order has yet to leave, and is then never told", () => {
    const scene = running();
    const { world, agent } = scene;
    agent.breakLink();
    drain(scene);
    expect(reactivate(scene)).toEqual({ status: "done" });
    agent.reregister();
    expect([drainState(scene), agent.heard("drain"), agent.claims]).toEqual([undefined, [], ["task t1"]]);

    // The next master cannot know whether it left.
    agent.breakLink();
    drain(scene);
    world.restart();
    expect(reactivate(scene)).toMatchObject({ message: expect.stringContaining("cannot be called off") });
  });

  it("is never sent the launches that were still in its outbox", () => {
    const scene = idle({ config: { agentLaunchWindow: 1 } });
    const { world, agent, app } = scene;
    app.launch(agent, ["t1", "t2"]);
    drain(scene);
    world.advance(5000);
    expect(agent.heard()).toEqual(["run t1", "drain"]);
    expect([app.heard(), agent.claims]).toEqual([["t2 TASK_DROPPED REASON_AGENT_DRAINING"], ["task t1"]]);
  });

  it("has each executor that outlives its tasks shut down, once, and waits for the exit", () => {
    const scene = running({ executor: "e1" });
    const { agent, app } = scene;
    drain(scene);
    expect(agent.heard()).toEqual(["drain"]);
    agent.update(app, "t1", "TASK_KILLED");
    command(scene.world, { type: "deactivateAgent", agentId: agent.id });
    expect([agent.heard("shutdown"), drainState(scene)]).toEqual([["shutdownExecutor"], "DRAINING"]);
    agent.executorExited(app, "e1");
    expect(drainState(scene)).toBe("DRAINED");
  });

  it("waits for a pending operation", () => {
    const scene = idle({ info: OPERATOR_OF_DB });
    scene.app.accept(scene.agent, RESERVE);
    drain(scene);
    expect(drainState(scene)).toBe("DRAINING");
    scene.agent.updateOperation("OPERATION_FINISHED");
    expect(drainState(scene)).toBe("DRAINED");
  });

  it("is not DRAINED while it is out of touch, even with nothing on record", () => {
    const scene = idle();
    scene.agent.breakLink();
    drain(scene, { mark_gone: true });
    expect([drainState(scene), scene.agent.state]).toEqual(["DRAINING", "DISCONNECTED"]);
    scene.agent.reregister();
    expect(scene.agent.state).toBe("GONE");
  });

  it.each([
    [true, "t1 TASK_GONE_BY_OPERATOR"],
    [false, "t1 TASK_KILLED"],
  ])(
    "is not told of mark_gone if it is stock, and is gone only once its task has ended",
    (partitionAware, end) => {
      const scene = running({ partitionAware });
      const { agent, app } = scene;
      drain(scene, { mark_gone: true });
      expect(agent.messages.at(-1)).toEqual({ name: "drain", body: { config: { mark_gone: false } } });
      agent.update(app, "t1", "TASK_KILLING");
      expect([agent.state, agent.claims]).toEqual(["CONNECTED", ["task t1"]]);
      agent.update(app, "t1", "TASK_KILLED");
      expect(app.heard().slice(0, 2)).toEqual(["t1 TASK_KILLING", end]);
      expect(agent.state).toBe("GONE");
    },
  );

  it("is told again when the master restarts before the order leaves", () => {
    const scene = running();
    const config = { max_grace_period: { nanoseconds: 5 }, mark_gone: false };
    scene.world.crashAfterCommitOf(() => drain(scene, config));
    scene.agent.reregister();
    scene.app.subscribe();
    expect(scene.agent.messages.filter(({ name }) => name === "drain")).toEqual([
      { name: "drain", body: { config } },
    ]);
    expect([drainState(scene), scene.app.offers]).toEqual(["DRAINING", []]);
  });

  it("is DRAINING again if work turns up on it", () => {
    const scene = idle();
    drain(scene);
    expect(drainState(scene)).toBe("DRAINED");
    scene.agent.update(scene.app, "stray", "TASK_RUNNING");
    expect(drainState(scene)).toBe("DRAINING");
  });

  it("cannot be on a scheduled machine, or have a negative grace period", () => {
    const scene = idle();
    expect(drain(scene, { max_grace_period: { nanoseconds: -1 } }).status).toBe("invalid");
    schedule(scene.world, [MACHINE]);
    expect(drain(scene)).toMatchObject({ message: expect.stringContaining("maintenance schedule") });
    expect(drainState(scene)).toBeUndefined();
  });
});

it("a deactivated agent keeps its tasks and is not offered, across a partition and a restart", () => {
  const scene = running();
  const { world, agent, app } = scene;
  expect(reactivate(scene)).toMatchObject({ message: expect.stringContaining("not deactivated") });
  command(world, { type: "deactivateAgent", agentId: agent.id });
  agent.becomeUnreachable();
  world.restart();
  app.subscribe();
  agent.reregister();
  expect([app.offers, agent.claims]).toEqual([[], ["task t1"]]);
  reactivate(scene);
  expect(app.offeredCpus).toBe(3);
});

it("an agent is offered only while the whitelist has its hostname", () => {
  const { world, agent, app } = running();
  world.send({ type: "whitelist", hostnames: new Set(["another"]) });
  app.decline(0);
  agent.reregister();
  expect([app.offers, agent.claims]).toEqual([[], ["task t1"]]);
  world.send({ type: "whitelist", hostnames: new Set(["machine"]) });
  expect(app.offeredCpus).toBe(3);
});
