import { describe, expect, it } from "vitest";
import { addAgent, addScheduler, idle, numbered, run, running, shownTasks } from "../testing/scenes.js";
import { taskInfo } from "../testing/scheduler.js";

const command = (world, fields) =>
  world.send({ type: "operator", command: { principal: "ops", address: "10.0.0.9", ...fields } });
const storedIn = (world, field) =>
  [...world.registry.values()].flatMap(({ history }) => history?.[field] ?? []);
const runsIn = (world) =>
  world
    .snapshot()
    .frameworksWithHistory()
    .map(({ runs }) => [...runs]);
const idsIn = (runs) => runs.map(({ task }) => task.task_id.value);

function finish({ app, agent }, id) {
  run(app, agent, id);
  agent.update(app, id, "TASK_FINISHED");
}

describe("an ended task", () => {
  it("outlasts a restart, with when and on what evidence its claim ended, and a reused id is another run", () => {
    const scene = running();
    const { world, agent, app } = scene;
    world.advance(1000);
    agent.update(app, "t1", "TASK_FAILED");
    const endedMs = world.nowMs;
    run(app, agent, "t1");
    command(world, { type: "markAgentGone", agentId: agent.id });
    world.restart();
    const [[first, second]] = runsIn(world);
    expect(first).toMatchObject({
      task: { state: "TASK_FAILED" },
      ended_ms: endedMs,
      evidence: "agent reported the end",
    });
    expect(second.evidence).toBe("agent written off");
    expect(second.run).toBeGreaterThan(first.run);
  });

  it("is not killed in place of the run that an operator meant", () => {
    const { world, agent, app } = running();
    agent.update(app, "t1", "TASK_FAILED");
    run(app, agent, "t1");
    const kill = { type: "killTask", frameworkId: app.id, taskId: "t1", run: runsIn(world)[0][0].run };
    expect([command(world, kill).status, agent.heard()]).toEqual(["notFound", []]);
  });

  it("makes way at --max_completed_tasks_per_framework, in the registry too, also if that is lowered", () => {
    const scene = idle({ config: { maxCompletedTasksPerFramework: 3 } });
    for (const id of numbered("t", 5)) finish(scene, id);
    expect(idsIn(storedIn(scene.world, "run"))).toEqual(["t2", "t3", "t4"]);
    scene.world.restart({ config: { maxCompletedTasksPerFramework: 1 } });
    expect(idsIn(storedIn(scene.world, "run"))).toEqual(["t4"]);
  });

  it("makes way at the bound on size only in the framework that has the most", () => {
    const scene = idle();
    const { world, agent, app } = scene;
    finish(scene, "small");
    app.stepAside();
    const greedy = addScheduler(world);
    const labels = { labels: [{ key: "ballast", value: "x".repeat(15 * 2 ** 20) }] };
    for (const id of numbered("big", 6)) {
      greedy.accept(agent, { type: "LAUNCH", launch: { task_infos: [{ ...taskInfo(agent, id), labels }] } });
      agent.update(greedy, id, "TASK_FINISHED");
    }
    expect(idsIn(storedIn(world, "run"))).toEqual(["small", "big2", "big3", "big4", "big5"]);
  });

  it("keeps its write-off if it comes back, though Mesos's lists then have only the new run", () => {
    const scene = running();
    scene.agent.becomeOrphaned();
    scene.agent.reachable = true;
    scene.agent.reregister();
    expect(shownTasks(scene)).toEqual(["t1 TASK_RUNNING"]);
    expect(runsIn(scene.world)).toMatchObject([[{ returned: true, evidence: "agent written off" }]]);
  });

  it("is listed once after a restore, with the end that its agent remembers", () => {
    const scene = running();
    const { world, agent, app } = scene;
    const [backup, [task]] = [world.backUp(), agent.tasks];
    agent.update(app, "t1", "TASK_KILLED");
    world.restart({ backup });
    app.subscribe();
    const statuses = [{ task_id: task.task_id, state: "TASK_KILLED", timestamp: 1 }];
    agent.reregister({
      tasks: [],
      completed_frameworks: [
        { framework_info: app.info, tasks: [{ ...task, state: "TASK_KILLED", statuses }] },
      ],
    });
    agent.update(app, "t1", "TASK_DROPPED", { reason: "REASON_RECONCILIATION" });
    expect(shownTasks(scene)).toEqual(["t1 TASK_KILLED"]);
  });
});

it("a refused launch is kept with its error, apart from the completed tasks", () => {
  const scene = idle();
  scene.app.launch(scene.agent, "a/b");
  scene.world.restart();
  expect(shownTasks(scene)).toEqual([]);
  expect(runsIn(scene.world)).toMatchObject([
    [
      {
        refused: true,
        task: { state: "TASK_ERROR", statuses: [{ message: expect.stringContaining("a/b") }] },
      },
    ],
  ]);
});

describe("a removal", () => {
  function removed(options) {
    const scene = running(options);
    const { world, agent, app } = scene;
    const dead = addAgent(world);
    run(app, dead, "t2");
    app.teardown();
    agent.answer("completed");
    command(world, { type: "markAgentGone", agentId: dead.id });
    return { ...scene, dead };
  }

  it("keeps who confirmed, who was written off, and the framework's settings", () => {
    const { world, agent, dead, app } = removed();
    world.restart();
    const [framework] = world.snapshot().frameworks().completed;
    expect(framework.info).toMatchObject(app.info);
    expect(Array.from(framework.releases, ({ release }) => [release.agent_id, release.confirmation])).toEqual(
      [
        [agent.id, "GET_FRAMEWORKS"],
        [dead.id, "GONE"],
      ],
    );
  });

  it("keeps its history apart from that of a later framework with its id", () => {
    const { world, agent, app } = removed();
    command(world, { type: "dropTombstone", frameworkId: app.id });
    finish({ app: app.subscribe(), agent }, "later");
    world.restart();
    expect(runsIn(world).map(idsIn)).toEqual([["later"], ["t1", "t2"]]);
    expect(world.snapshot().frameworks().completed).toEqual([]);
  });

  it("leaves only its tombstone past --max_completed_frameworks", () => {
    const { world } = removed({ config: { maxCompletedFrameworks: 0 } });
    expect(["run", "release", "framework"].flatMap((field) => storedIn(world, field))).toEqual([]);
    expect([...world.snapshot().frameworksEver()]).toMatchObject([{ unconfirmed: 1 }]);
  });
});

describe("an operator's change", () => {
  it("is kept with who made it, unless it is refused", () => {
    const { world, agent } = idle();
    command(world, { type: "reactivateAgent", agentId: agent.id });
    command(world, { type: "updateWeights", weights: [{ role: "web", weight: 2 }] });
    world.restart();
    expect(Array.from(world.snapshot().changes(), ({ change }) => change)).toMatchObject([
      { summary: "Set the weight of web (2)", principal: "ops", address: "10.0.0.9" },
    ]);
  });

  it.each([
    "teardown",
    "dropTombstone",
    "killTask",
    "drainAgent",
    "deactivateAgent",
    "reactivateAgent",
    "markAgentGone",
    "decideHeld",
    "operate",
  ])("%s is refused for empty ids", (type) => {
    const ids = { frameworkId: "", agentId: "", taskId: "" };
    const outcome = command(idle().world, {
      type,
      ...ids,
      config: {},
      kind: "kill",
      operation: { type: "RESERVE" },
    });
    expect(outcome.status).toMatch(/invalid|notFound/);
  });
});
