import { describe, expect, it } from "vitest";
import type { AgentId } from "../../ids.js";
import { addAgent, idle, running } from "../../testing/scenes.js";
import { HOUR, MINUTE, type World } from "../../testing/world.js";

const GONE = "t1 TASK_GONE_BY_OPERATOR REASON_AGENT_REMOVED_BY_OPERATOR";
const LOST = "t1 TASK_LOST REASON_AGENT_REMOVED";

const markGone = (world: World, agentId: AgentId) =>
  world.send({ type: "operator", command: { type: "markAgentGone", agentId } }).status;

describe("orphaning", () => {
  it.each([
    { partitionAware: true, news: [GONE] },
    { partitionAware: false, news: [] },
  ])("ends the claims at its deadline (partition-aware: $partitionAware)", ({ partitionAware, news }) => {
    const { world, agent, app } = running({ partitionAware, executor: "e1" });
    agent.becomeUnreachable();
    app.heard();
    world.advance(HOUR - 1);
    expect(agent.claims).toEqual(["executor e1", "task t1"]);
    world.advance(1);
    expect([agent.state, agent.claims, app.heard()]).toEqual(["ORPHANED", [], news]);
  });

  it("keeps its deadline over a restart, even with another flag", () => {
    const { world, agent } = running();
    agent.becomeUnreachable();
    world.restart({ downMs: 30 * MINUTE, config: { agentOrphanTimeoutMs: 5 * HOUR } });
    world.advance(30 * MINUTE - 1);
    expect(agent.state).toBe("UNREACHABLE");
    world.advance(1);
    expect(agent.state).toBe("ORPHANED");
  });

  it("gives an agent a chance to return if the deadline passed while no master ran", () => {
    const { world, agent } = running();
    agent.becomeUnreachable();
    agent.reachable = true;
    world.restart({ downMs: 2 * HOUR });
    agent.reregister();
    world.advance(MINUTE);
    expect([agent.heard(), agent.claims]).toEqual([["please re-register", "reregistered"], ["task t1"]]);
  });
});

describe("a condemned task", () => {
  it("is claimed, killed and acknowledged by the master, and never reported alive", () => {
    const { world, agent, app } = running();
    agent.becomeOrphaned();
    world.restart();
    app.subscribe().heard();
    agent.reregister();
    expect([agent.heard(), app.offeredCpus]).toEqual([["reregistered", "kill t1"], 3]);

    agent.update(app, "t1", "TASK_RUNNING");
    expect(app.heard()).toEqual([]);
    expect(app.reconcile()).toEqual([]);
    expect([app.reconcile("t1"), app.reconcile("t1", agent)].flat()).toEqual(
      Array(2).fill("TASK_GONE_BY_OPERATOR"),
    );

    agent.update(app, "t1", "TASK_KILLED");
    expect(agent.heard()).toEqual(["acknowledge t1", "acknowledge t1"]);
    expect([app.heard(), app.offeredCpus]).toEqual([[], 4]);
  });

  it("stays condemned over a restart", () => {
    const { world, agent, app } = running();
    agent.becomeOrphaned();
    agent.reregister();
    world.restart();
    app.subscribe().heard();
    agent.reregister();
    expect([agent.heard("kill"), app.heard()]).toEqual([["kill t1", "kill t1"], []]);
  });

  it("is not reported when the agent repeats its last update", () => {
    const { agent, app } = running();
    agent.becomeOrphaned();
    agent.reregister();
    app.heard();
    agent.say(agent.update(app, "t1", "TASK_KILLED"));
    expect([agent.heard("acknowledge").length, app.heard()]).toEqual([2, []]);
  });

  it("has its executor shut down, of which the framework hears nothing", () => {
    const { agent, app } = running({ executor: "e1" });
    agent.becomeOrphaned();
    app.heard();
    agent.reregister();
    expect(agent.heard()).toEqual(["reregistered", "kill t1", "shutdownExecutor"]);
    expect([app.offeredCpus, app.offers[0]?.executor_ids]).toEqual([2, []]);
    agent.update(app, "t1", "TASK_KILLED");
    agent.executorExited(app, "e1");
    expect([app.heard(), app.offeredCpus]).toEqual([[], 4]);
  });

  it("is one record with a claim after its machine left and came back with it (MESOS-10018)", () => {
    const { world, agent } = running();
    agent.becomeUnreachable();
    agent.unregister();
    agent.reregister();
    expect([[...world.state.agents.values()].length, agent.claims]).toEqual([1, ["task t1"]]);
    expect(agent.heard("kill")).toEqual(["kill t1"]);
  });
});

describe("--lost_task_policy", () => {
  const TAKEN_BACK = ["t1 TASK_RUNNING REASON_AGENT_REREGISTERED"];

  it.each([
    { lostTaskPolicy: "keep", partitionAware: false, orders: [], news: TAKEN_BACK },
    { lostTaskPolicy: "kill", partitionAware: false, orders: ["kill t1"], news: [] },
    { lostTaskPolicy: "kill", partitionAware: true, orders: [], news: TAKEN_BACK },
  ] as const)(
    "=$lostTaskPolicy (partition-aware: $partitionAware) lets a new task run on the returning agent (MESOS-7215)",
    ({ lostTaskPolicy, partitionAware, orders, news }) => {
      const { agent, app } = running({ partitionAware, config: { lostTaskPolicy } });
      agent.becomeUnreachable();
      app.heard();
      agent.reregister();
      app.launch(agent, "t2");
      agent.update(app, "t2", "TASK_RUNNING");
      expect(agent.heard()).toEqual(["reregistered", ...orders, "run t2", "acknowledge t2"]);
      expect(app.heard()).toEqual([...news, "t2 TASK_RUNNING"]);
      expect(agent.claims).toEqual(["task t1", "task t2"]);
    },
  );

  it("=kill never reports a lost task running again, even if it has ended meanwhile", () => {
    const { agent, app } = running({ partitionAware: false, config: { lostTaskPolicy: "kill" } });
    agent.becomeUnreachable();
    app.heard();
    agent.update(app, "t1", "TASK_RUNNING", { latest: "TASK_FINISHED" });
    agent.reregister();
    agent.update(app, "t1", "TASK_RUNNING", { latest: "TASK_FINISHED" });
    expect([app.heard("t1 TASK_RUNNING"), agent.claims]).toEqual([[], []]);
  });

  it("=kill spares a task that was never reported lost", () => {
    const { world, agent } = running({ partitionAware: false, config: { lostTaskPolicy: "kill" } });
    agent.breakLink();
    agent.reregister();
    world.restart();
    agent.reregister();
    expect(agent.heard("kill")).toEqual([]);
  });
});

describe("marking an agent gone", () => {
  it.each([
    { partitionAware: true, news: GONE },
    { partitionAware: false, news: LOST },
  ])(
    "ends its claims at once, and bars it for good (partition-aware: $partitionAware)",
    ({ partitionAware, news }) => {
      const { world, agent, app } = running({ partitionAware });
      expect([markGone(world, agent.id), markGone(world, agent.id)]).toEqual(["done", "done"]);
      expect([app.heard(), app.offeredCpus]).toEqual([[news, "FAILURE of the agent"], 0]);
      expect(agent.heard()).toEqual(["shutdown"]);
      world.restart();
      agent.reregister();
      expect([agent.heard(), agent.state, agent.claims]).toEqual([["shutdown"], "GONE", []]);
    },
  );

  it("does not announce an unreachable agent's failure a second time", () => {
    const { world, agent, app } = running();
    agent.becomeUnreachable();
    app.heard();
    markGone(world, agent.id);
    expect(app.heard()).toEqual([GONE]);
  });

  it("is refused for an unknown agent", () => {
    expect(markGone(running().world, "nobody" as AgentId)).toBe("notFound");
  });
});

describe("an agent that leaves", () => {
  it("by unregistering loses its tasks", () => {
    const { agent, app } = running();
    agent.unregister();
    expect([app.heard(), agent.claims]).toEqual([[LOST, "FAILURE of the agent"], []]);
  });

  it("cannot be unregistered by another", () => {
    const { world, agent } = running();
    addAgent(world).say({ name: "unregister", body: { slave_id: { value: agent.id } } });
    expect(agent.state).toBe("CONNECTED");
  });

  it("is replaced by a new agent at its address, if it is not connected", () => {
    const { world, agent, app } = running();
    agent.breakLink();
    agent.reachable = false;
    const successor = addAgent(world, { pid: agent.pid });
    expect(successor.id).not.toBe(agent.id);
    expect([app.heard(), agent.claims, app.offeredCpus]).toEqual([[LOST, "FAILURE of the agent"], [], 4]);
  });

  it("is not replaced while it is connected", () => {
    const { world, agent } = running();
    expect(addAgent(world, { pid: agent.pid }).id).toBe(agent.id);
    expect(agent.claims).toEqual(["task t1"]);
  });
});

describe("a task id on two agents", () => {
  function twins() {
    const { world, agent, app } = running();
    agent.becomeUnreachable();
    world.restart();
    const other = addAgent(world);
    other.tasks = agent.tasks.map((task) => ({ ...task, agent_id: { value: other.id } }));
    other.frameworks.set(app.id, agent.frameworks.get(app.id));
    other.reregister();
    other.heard();
    app.subscribe();
    agent.reregister();
    agent.heard();
    return { agent, other, app };
  }

  it("is two claims, each reported with its agent (MESOS-6785)", () => {
    const { agent, other, app } = twins();
    expect([agent.claims, other.claims]).toEqual([["task t1"], ["task t1"]]);
    expect(app.reconcile()).toEqual(["TASK_RUNNING", "TASK_RUNNING"]);
    expect(app.statuses.slice(-2).map(({ agent_id }) => agent_id?.value)).toEqual([agent.id, other.id]);
  });

  it("is killed, and ends, on one agent alone", () => {
    const { agent, other, app } = twins();
    app.kill("t1", { agent });
    expect([agent.heard(), other.heard()]).toEqual([["kill t1"], []]);
    agent.update(app, "t1", "TASK_KILLED");
    expect([agent.claims, other.claims]).toEqual([[], ["task t1"]]);
  });
});

describe("a new process at the address of an unreachable agent", () => {
  it.each([
    ["keeps an id that was never used, since the answer may have reached it instead", idle, true],
    ["gets a new id if the old one was used", running, false],
  ])("%s", (_, scene, isSame) => {
    const { world, agent } = scene();
    const { id } = agent;
    agent.becomeUnreachable();
    agent.reachable = true;
    agent.resourceVersion = world.uuid();
    expect([agent.register().id === id, agent.state]).toEqual([isSame, "CONNECTED"]);
  });
});

describe("an orphaned agent that never had its id", () => {
  it("is given the same one when it registers again, unless it is a new process", () => {
    const { world, agent } = idle();
    const { id } = agent;
    const registerAfterOrphaning = () => {
      agent.becomeOrphaned();
      agent.reachable = true;
      return agent.register().id;
    };
    expect(registerAfterOrphaning()).toBe(id);
    agent.resourceVersion = world.uuid();
    expect(registerAfterOrphaning()).not.toBe(id);
  });
});
