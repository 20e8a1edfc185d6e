import { describe, expect, it } from "vitest";
import { scalar } from "../../../resources/testing/builders.js";
import type { Task } from "../../../wire/generated/mesos.js";
import { PuppetAgent } from "../../testing/agent.js";
import { idle, numbered, running, type Scene, shownTasks } from "../../testing/scenes.js";
import { MINUTE, SECOND } from "../../testing/world.js";

/** Has the agent run a task that the master never launched. */
function addStranger({ agent, app }: Scene, id: string, cpus: number, more: Partial<Task> = {}): void {
  const ids = { task_id: { value: id }, framework_id: { value: app.id }, agent_id: { value: agent.id } };
  agent.tasks.push({ name: id, ...ids, state: "TASK_RUNNING", resources: [scalar("cpus", cpus)], ...more });
}

describe("a task that the master did not know of", () => {
  it("gets a claim before any of the agent is offered", () => {
    const scene = running();
    const { agent, app } = scene;
    addStranger(scene, "t2", 2);
    agent.reregister();
    expect([agent.claims, app.offeredCpus]).toEqual([["task t1", "task t2"], 1]);
  });

  it("stops the agent's offers from its first update until an inventory says what it holds", () => {
    const scene = running();
    const { agent, app } = scene;
    addStranger(scene, "t2", 2);
    agent.update(app, "t2", "TASK_RUNNING");
    expect([agent.heard(), app.offeredCpus]).toEqual([["please re-register"], 0]);
    agent.reregister();
    expect(app.offeredCpus).toBe(1);
  });

  it("keeps all of the agent from being offered while it runs more than it has", () => {
    const scene = running({ resources: "cpus:4;mem:1024" });
    const { agent, app } = scene;
    addStranger(scene, "t2", 4);
    agent.reregister();
    expect(app.offers).toEqual([]);
    agent.update(app, "t2", "TASK_FINISHED");
    expect(app.offeredCpus).toBe(3);
  });

  it("is adopted although it could not be launched today (MESOS-9740)", () => {
    const scene = running();
    addStranger(scene, "a/b c", 1, { kill_policy: { grace_period: { nanoseconds: -1 } }, health_check: {} });
    scene.agent.reregister();
    expect(scene.agent.claims).toEqual(["task a/b c", "task t1"]);
  });
});

describe("a task that an inventory leaves out", () => {
  it("is asked about, and runs on if its launch only crossed the inventory (MESOS-1696)", () => {
    const { agent, app } = idle();
    const crossing = agent.inventory();
    app.launch(agent, "t1");
    agent.reregister({ ...crossing, tasks: [] });
    expect([agent.heard(), app.heard()]).toEqual([["run t1", "reregistered, asking for t1"], []]);
    agent.update(app, "t1", "TASK_RUNNING");
    expect([app.heard(), agent.claims]).toEqual([["t1 TASK_RUNNING"], ["task t1"]]);
  });

  it("holds its claim until the agent answers, and is asked about again if it does not", () => {
    const { world, agent, app } = running();
    agent.loseEverything();
    agent.reregister();
    world.advance(MINUTE);
    expect(agent.heard()).toContain("please re-register");
    agent.reregister();
    expect([agent.heard(), app.offeredCpus]).toEqual([["reregistered, asking for t1"], 3]);
    agent.update(app, "t1", "TASK_DROPPED", { source: "SOURCE_AGENT" });
    expect([app.heard(), app.offeredCpus]).toEqual([["t1 TASK_DROPPED"], 4]);
  });

  it("has its unacknowledged end delivered by the master, to each new scheduler", () => {
    const { agent, app } = running();
    app.acknowledges = false;
    agent.update(app, "t1", "TASK_FINISHED");
    agent.loseEverything();
    agent.reregister();
    app.heard();
    expect(app.subscribe().heard("t1")).toEqual(["t1 TASK_FINISHED"]);
    app.acknowledgeLast();
    expect(app.subscribe().heard("t1")).toEqual([]);
  });
});

describe("re-registration", () => {
  it("does not bring back an ended task whose acknowledgement it crossed", () => {
    const { world, agent, app } = running();
    app.acknowledges = false;
    agent.update(app, "t1", "TASK_FINISHED");
    const crossing = agent.inventory();
    app.acknowledgeLast();
    agent.reregister(crossing);
    expect([app.reconcile(), world.state.frameworks.get(app.id)?.tasks.size]).toEqual([[], 0]);
  });

  it.each<[string, (scene: Scene) => void]>([
    ["a restart of the agent", () => {}],
    ["its being marked unreachable", ({ agent }) => agent.becomeUnreachable()],
  ])(
    "twice, with %s between, leaves the newest report and resource version (MESOS-7187, MESOS-10209)",
    (_, between) => {
      const scene = running();
      const { world, agent, app } = scene;
      agent.reregister();
      between(scene);
      agent.resources = "cpus:8";
      agent.resourceVersion = world.uuid();
      agent.tasks = agent.tasks.map((task) => ({ ...task, state: "TASK_KILLING" }));
      agent.reregister();
      expect([app.offeredCpus, shownTasks(scene)]).toEqual([7, ["t1 TASK_KILLING"]]);
      app.launch(agent, "t2");
      expect(agent.messages.at(-1)?.body).toMatchObject({
        resource_version_uuids: [{ uuid: { value: agent.resourceVersion } }],
      });
    },
  );

  it("from another host is refused, and leaves the registered agent alone", () => {
    const { world, agent } = running();
    const from = "slave(1)@127.0.0.2:5051";
    world.send({
      type: "agentMessage",
      from,
      actor: "master",
      message: { name: "reregister", body: agent.inventory() },
    });
    expect(world.effects.at(-1)).toMatchObject({ to: from, message: { name: "shutdown" } });
    expect([world.state.agents.get(agent.id)?.pid, agent.heard()]).toEqual([agent.pid, []]);
  });

  it("of every agent at once costs a few messages and one write each, and loses none (MESOS-5330)", () => {
    const { world, app } = idle();
    const agents = numbered("t", 50).map((id) => ({ id, agent: new PuppetAgent(world) }));
    world.inOneTurn(() => {
      for (const { agent } of agents) agent.register();
    });
    world.inOneTurn(() => {
      for (const { id, agent } of agents) app.launch(agent, id);
    });
    world.restart();
    world.stall(20 * MINUTE);
    world.writes = [];
    world.effects = [];
    world.inOneTurn(() => {
      for (const { agent } of agents) agent.reregister();
    });
    expect(world.writes.filter(({ key }) => !key.startsWith("framework"))).toHaveLength(agents.length);
    expect(world.effects.length).toBeLessThan(5 * agents.length);
    world.advance(100 * SECOND);
    expect(new Set(agents.map(({ agent }) => agent.state))).toEqual(new Set(["CONNECTED"]));
  });
});
