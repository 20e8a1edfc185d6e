import { describe, expect, it } from "vitest";
import { Cluster } from "../../cluster.js";
import { InconsistentRegistryError } from "../../model/inconsistency.js";
import { Recovery } from "../../recovery.js";
import { durableFacts } from "../../testing/invariants.js";
import { addAgent, DRIVER_PID, idle, numbered, running, shownTasks } from "../../testing/scenes.js";
import { HOUR, MINUTE, World } from "../../testing/world.js";

/** The history has bounds of its own. */
const kindsOf = (keys: Iterable<string>) =>
  Array.from(keys, (key) => key.split("/")[0])
    .filter((kind) => kind !== "history")
    .sort();

describe("after a restart", () => {
  it("the order of the records makes no difference", () => {
    const { world, agent, app } = idle({ config: { agentLaunchWindow: 1 } });
    app.launch(agent, ["sent", "queued"]);
    const { config, master } = world.state;
    const records = [...world.registry.values()];
    for (const start of records.keys()) {
      const rotated = [...records.slice(start), ...records.slice(0, start)];
      for (const order of [rotated, rotated.toReversed()]) {
        const { state } = new Cluster(Recovery.of(config, master, order, world.nowMs));
        expect(durableFacts(state)).toEqual(durableFacts(world.state));
        expect(state.agents.atPid(agent.pid)?.id).toBe(agent.id);
      }
    }
  });

  it("frameworks and tasks are known at once, and an agent is called back before it is offered", () => {
    const scene = running();
    const { world, agent, app } = scene;
    world.restart();
    expect([app.state, agent.state, shownTasks(scene)]).toEqual([
      "RECOVERED",
      "RECOVERED",
      ["t1 TASK_RUNNING"],
    ]);
    expect([agent.heard(), app.subscribe().offeredCpus]).toEqual([["please re-register"], 0]);
    agent.reregister();
    expect([app.heard(), app.offeredCpus]).toEqual([["SUBSCRIBED"], 3]);
  });

  it.each([
    { failover_timeout: 0, afterMs: 10 * MINUTE },
    { failover_timeout: 1800, afterMs: 30 * MINUTE },
  ])(
    "a framework with a failover timeout of $failover_timeout s is removed after $afterMs ms (MESOS-4659)",
    ({ failover_timeout, afterMs }) => {
      const { world, agent, app } = running({ info: { failover_timeout } });
      world.restart({ downMs: HOUR });
      agent.reregister();
      world.advance(afterMs - 1);
      expect(app.state).toBe("RECOVERED");
      world.advance(1);
      expect([app.state, agent.heard("shutdown")]).toEqual(["REMOVING", ["shutdownFramework"]]);
    },
  );

  it("a framework that returns in time stays", () => {
    const { world, app } = idle({ info: { failover_timeout: 0 } });
    world.restart();
    app.subscribe();
    world.advance(20 * MINUTE);
    expect(app.state).toBe("ACTIVE");
  });

  it("a driver's timer starts only when the link to its stored pid fails", () => {
    const { world, app } = idle({ driverPid: DRIVER_PID, info: { failover_timeout: 0 } });
    world.effects = [];
    world.restart();
    expect(world.effects).toContainEqual({ type: "link", pid: DRIVER_PID });
    world.advance(HOUR);
    app.disconnect();
    world.advance(10 * MINUTE - 1);
    expect(app.state).toBe("RECOVERED");
    world.advance(1);
    expect(app.state).toBe("REMOVED");
  });

  it("a driver that noticed nothing hears its updates, and carries on", () => {
    const { world, agent, app } = running({ driverPid: DRIVER_PID });
    world.restart();
    app.offers = [];
    agent.reregister();
    agent.update(app, "t1", "TASK_FINISHED");
    expect([app.heard(), app.state, app.offeredCpus]).toEqual([["t1 TASK_FINISHED"], "ACTIVE", 4]);
  });

  it("an agent that missed the answer to its registration keeps one id", () => {
    const world = new World();
    const agent = addAgent(world);
    const { id } = agent;
    world.restart();
    expect([agent.register().id, kindsOf(world.registry.keys())]).toEqual([id, ["agent", "issuer"]]);
  });

  it.each(["agent", "framework"])("a task whose %s has no record is refused, not forgotten", (kind) => {
    const { world, agent, app } = running();
    world.registry.delete(`${kind}/${kind === "agent" ? agent.id : app.id}`);
    expect(() => world.restart()).toThrow(InconsistentRegistryError);
  });
});

describe("a master with an empty registry", () => {
  it("adopts a running cluster, and stops nothing", () => {
    const { world, agent, app } = running({
      executor: "e1",
      partitionAware: false,
      config: { lostTaskPolicy: "kill" },
    });
    world.restart({ emptyRegistry: true });
    agent.reregister();
    expect([app.state, agent.claims]).toEqual(["RECOVERED", ["executor e1", "task t1"]]);
    expect([app.subscribe().reconcile(), app.offeredCpus]).toEqual([["TASK_RUNNING"], 2]);
    expect(agent.heard()).toEqual(["reregistered"]);
  });

  it("tells a framework that came first of its tasks, and calls back an agent that speaks", () => {
    const { world, agent, app } = running();
    world.restart({ emptyRegistry: true });
    app.subscribe().heard();
    agent.update(app, "t1", "TASK_RUNNING");
    expect(agent.heard()).toEqual(["please re-register"]);
    agent.reregister();
    expect(app.heard()).toEqual(["t1 TASK_RUNNING REASON_AGENT_REREGISTERED"]);
  });
});

describe("the registry", () => {
  it("is written only where something changed", () => {
    const { world, agent, app } = running({ resources: "cpus:30" });
    app.launch(agent, numbered("other", 20));
    const kindsWrittenBy = (act: () => void) => {
      world.writes = [];
      act();
      return kindsOf(world.writes.map(({ key }) => key));
    };
    expect(kindsWrittenBy(() => app.launch(agent, "t2"))).toEqual(["task"]);
    expect(kindsWrittenBy(() => agent.update(app, "t2", "TASK_RUNNING"))).toEqual(["task"]);
    expect(kindsWrittenBy(() => app.decline())).toEqual([]);
    expect(kindsWrittenBy(() => app.reconcile())).toEqual([]);
    expect(kindsWrittenBy(() => world.advance(20 * MINUTE))).toEqual([]);
    expect(kindsWrittenBy(() => world.restart())).toEqual([]);
    expect(kindsWrittenBy(() => agent.reregister())).toEqual([]);
  });

  it("keeps nothing but the history of work that has ended", () => {
    const { world, agent, app } = running({ executor: "e1" });
    app.teardown();
    agent.answer("completed");
    expect(kindsOf(world.registry.keys())).toEqual(["agent", "issuer", "tombstone"]);
  });

  it("prunes gone agents by count, oldest first, and then by age", () => {
    const world = new World({ registryMaxAgentCount: 2 });
    const agents = [addAgent(world), addAgent(world), addAgent(world)];
    for (const { id } of agents) {
      world.send({ type: "operator", command: { type: "markAgentGone", agentId: id } });
      world.advance(MINUTE);
    }
    world.advance(15 * MINUTE);
    expect(agents.map(({ state }) => state)).toEqual([undefined, "GONE", "GONE"]);
    world.advance(2 * HOUR);
    expect(kindsOf(world.registry.keys())).toEqual(["issuer"]);
  });
});
