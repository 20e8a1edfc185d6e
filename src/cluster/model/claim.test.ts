import { describe, expect, it } from "vitest";
import { parseResources } from "../../resources/parse.js";
import { Resources } from "../../resources/resources.js";
import { addScheduler, idle, numbered, run, running, shownTasks } from "../testing/scenes.js";
import { taskInfo } from "../testing/scheduler.js";
import { MINUTE } from "../testing/world.js";

const REFUSED = "t1 TASK_ERROR REASON_TASK_INVALID";

describe("a task's claim", () => {
  it("is stored before its launch leaves", () => {
    const { world, agent, app } = idle();
    world.crashAfterCommitOf(() => app.launch(agent, "t1"));
    expect([agent.heard("run"), agent.claims]).toEqual([[], ["task t1"]]);
  });

  it.each([
    "TASK_FINISHED",
    "TASK_FAILED",
    "TASK_KILLED",
    "TASK_ERROR",
    "TASK_LOST",
    "TASK_DROPPED",
    "TASK_GONE",
  ] as const)("ends on the agent's %s, before that is acknowledged", (state) => {
    const { agent, app } = running();
    app.acknowledges = false;
    agent.update(app, "t1", state);
    expect([app.heard(), app.offeredCpus]).toEqual([[`t1 ${state}`], 4]);
  });

  it("ends when the agent's latest state is terminal, while an older update is still being delivered", () => {
    const scene = running();
    const { agent, app } = scene;
    agent.update(app, "t1", "TASK_RUNNING", { latest: "TASK_FINISHED" });
    expect([app.heard(), app.offeredCpus]).toEqual([["t1 TASK_RUNNING"], 4]);
    expect(shownTasks(scene)).toEqual(["t1 TASK_FINISHED"]);
  });

  it("outlasts a kill, a closed connection, a broken link, pongs and timers", () => {
    const { world, agent, app } = running();
    app.kill("t1");
    agent.update(app, "t1", "TASK_KILLING");
    world.send({ type: "connectionClosed", pid: agent.pid });
    agent.breakLink();
    world.advance(30 * MINUTE);
    expect(agent.claims).toEqual(["task t1"]);
  });

  it("is apart from that of another framework's task with the same id", () => {
    const { world, agent, app } = running();
    app.stepAside();
    const other = addScheduler(world);
    run(other, agent, "t1");
    agent.update(app, "t1", "TASK_FINISHED");
    expect([agent.claims, other.offeredCpus]).toEqual([["task t1"], 3]);
  });

  it("leaves the books exact when thousands with 0.1 and 0.3 cpus come and go (MESOS-4071)", () => {
    const { world, agent, app } = idle({ resources: "cpus:40", config: { agentLaunchWindow: 200 } });
    for (let round = 0; round < 10; round++) {
      const [small, large] = [numbered(`s${round}-`, 100), numbered(`l${round}-`, 100)];
      const task_infos = [
        ...small.map((id) => taskInfo(agent, id, { cpus: 0.1 })),
        ...large.map((id) => taskInfo(agent, id, { cpus: 0.3 })),
      ];
      app.accept(agent, { type: "LAUNCH", launch: { task_infos } });
      expect(agent.claims).toHaveLength(200);
      world.inOneTurn(() => {
        for (const id of [...large, ...small]) agent.update(app, id, "TASK_FINISHED");
      });
    }
    expect([agent.claims, app.offeredCpus]).toEqual([[], 40]);
  });
});

describe("a task's id", () => {
  it("is refused on an agent where it holds a claim, even after the framework was told that it had ended", () => {
    const { agent, app } = running();
    agent.becomeOrphaned();
    agent.reregister();
    app.heard();
    app.launch(agent, "t1");
    expect([app.heard(), agent.heard("run")]).toEqual([[REFUSED], []]);
  });

  it("is free again once the task's end is acknowledged", () => {
    const { agent, app } = running();
    app.acknowledges = false;
    agent.update(app, "t1", "TASK_FAILED");
    app.launch(agent, "t1");
    expect(app.heard()).toEqual(["t1 TASK_FAILED", REFUSED]);
    app.acknowledgeLast();
    app.launch(agent, "t1");
    expect(agent.heard()).toEqual(["acknowledge t1", "run t1"]);
  });

  it("does not let a repeat of its old task's end free the new task", () => {
    const { agent, app } = running();
    const end = agent.update(app, "t1", "TASK_FAILED");
    app.launch(agent, "t1");
    agent.say(end);
    expect([agent.claims, app.heard()]).toEqual([["task t1"], ["t1 TASK_FAILED"]]);
  });
});

it("a release that the books cannot account for frees nothing, and is counted and logged", () => {
  const { world, agent, app } = running();
  const { allocator, counters, turn } = world.state;
  allocator.release({
    agentId: agent.id,
    frameworkId: app.id,
    role: "*",
    resources: Resources.fromWire(parseResources("cpus:2")),
  });

  expect(String(allocator.books(agent.id).claimed)).toBe("cpus:1");
  expect(counters.happenings.of("unaccountedRelease")).toBe(1);
  expect(turn.effects).toMatchObject([{ level: "error", fields: { agent: agent.id, resources: "cpus:2" } }]);
  expect(() => world.takeOneTurn()).toThrow("not accounted for");
});
