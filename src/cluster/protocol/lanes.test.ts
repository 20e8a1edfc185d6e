import { describe, expect, it } from "vitest";
import { command, schedule, windowAt } from "../testing/maintenance.js";
import { addScheduler, DRIVER_PID, idle, inRoles, numbered, shownTasks } from "../testing/scenes.js";
import { taskInfo } from "../testing/scheduler.js";

const COUNT = 100;

/** A turn has room for some tens of tasks. */
function roomy(options = {}) {
  const config = { laneShare: 100, agentLaunchWindow: 1000 };
  return idle({ config, resources: `cpus:${COUNT + 1}`, info: { role: "web" }, ...options });
}

function busy(options = {}) {
  const scene = roomy(options);
  scene.app.launch(scene.agent, numbered("t", COUNT));
  scene.app.heard();
  return scene;
}

describe("a long ACCEPT", () => {
  function begun() {
    const scene = roomy();
    const { world, agent, app } = scene;
    const rival = addScheduler(world);
    world.gather(() => app.launch(agent, numbered("t", COUNT)));
    world.takeOneTurn();
    expect(agent.claims.length).toBeLessThan(COUNT / 2);
    return { ...scene, rival };
  }

  it("is spread over turns, in which nobody else is offered its resources", () => {
    const { world, agent, app, rival } = begun();
    expect(rival.offeredCpus).toBe(0);
    world.advance(0);
    expect([agent.heard(), app.heard(), rival.offeredCpus]).toEqual([numbered("run t", COUNT), [], 1]);
  });

  it("is not overtaken by a later call, whose outcome waits too", () => {
    const { world, agent, app } = begun();
    let outcome: unknown;
    world.gather(() => {
      outcome = app.call({ type: "KILL", kill: { task_id: { value: `t${COUNT - 1}` } } });
    });
    expect(outcome).toMatchObject({ ticket: { outcome: undefined } });
    world.advance(0);
    expect(outcome).toMatchObject({ ticket: { outcome: { status: "accepted" } } });
    expect([...agent.heard("kill"), ...app.heard()].join()).toMatch(/kill t99|t99 TASK_KILLED/);
  });

  it("does not hold up another scheduler", () => {
    const { world, rival } = begun();
    world.gather(() => expect(rival.call({ type: "REVIVE" })).toEqual({ status: "accepted" }));
  });

  it("drops the rest of its tasks if their agent goes away meanwhile, and accounts for each", () => {
    const { agent, app } = begun();
    agent.breakLink();
    const dropped = app.heard().filter((line) => line.endsWith("TASK_DROPPED REASON_INVALID_OFFERS"));
    expect(dropped.length).toBeGreaterThan(0);
    expect(dropped.length + agent.claims.length).toBe(COUNT);
  });

  it("launches no more once an operator has torn its framework down", () => {
    const { world, agent, app, rival } = begun();
    world.send({ type: "operator", command: { type: "teardown", frameworkId: app.id } });
    expect(agent.claims.length).toBeLessThan(COUNT / 2);
    agent.loseEverything();
    agent.reregister();
    expect([app.state, rival.offeredCpus]).toEqual(["REMOVED", COUNT + 1]);
  });

  it("is not overtaken by its successor's SUBSCRIBE, nor are the calls behind it applied to that", () => {
    const { world, app } = begun();
    const oldLink = app.link;
    world.inOneTurn(() => {
      app.call({ type: "SUPPRESS" });
      app.subscribe();
      const call = { type: "TEARDOWN", framework_id: { value: app.id } };
      world.send({ type: "schedulerCall", from: oldLink, call });
    });
    expect([app.state, world.state.allocator.suppressedRoles(app.id).size]).toEqual(["ACTIVE", 0]);
  });

  it("leaves no framework connected whose stream closed while its SUBSCRIBE waited", () => {
    const { world, app } = begun();
    world.inOneTurn(() => app.subscribe().disconnect());
    expect([app.state, world.state.waitingStreams.size]).toEqual([expect.not.stringMatching("ACTIVE"), 0]);
  });

  it("does not launch past a quota limit that is set meanwhile", () => {
    const { world, agent } = begun();
    const configs = [{ role: "web", limits: new Map([["cpus", { value: COUNT / 2 }]]) }];
    expect(
      world.send({ type: "operator", command: { type: "updateQuota", configs, force: false } }).status,
    ).toBe("done");
    expect(agent.claims.length).toBeLessThanOrEqual(COUNT / 2);
  });

  it("has calls refused once too much waits behind it", () => {
    const { world, app } = begun();
    const call = { type: "REVIVE", framework_id: { value: app.id } };
    const send = () =>
      world.send({ type: "schedulerCall", from: app.link, call, bytes: 15 * 2 ** 20 }).status;
    world.gather(() => expect([send(), send(), send()]).toEqual(["accepted", "accepted", "busy"]));
  });
});

describe("reconciliation", () => {
  const all = { type: "RECONCILE", reconcile: {} };
  const each = {
    type: "RECONCILE",
    reconcile: { tasks: numbered("t", COUNT).map((value) => ({ task_id: { value } })) },
  };

  it.each([all, each])("that is repeated while it is being answered is answered once more", (call) => {
    const { world, app } = busy();
    world.inOneTurn(() => {
      for (let count = 0; count < 10; count++) app.call(call);
    });
    expect(app.heard()).toHaveLength(2 * COUNT);
  });

  it("waits for a reader that is behind, while its other calls go on", () => {
    const { world, agent, app } = busy();
    const pace = (isBehind) => world.send({ type: "streamPace", streamId: app.link.streamId, isBehind });
    pace(true);
    app.call(all);
    app.kill("t0");
    expect([app.heard(), agent.heard("kill")]).toEqual([[], ["kill t0"]]);
    pace(false);
    expect(app.heard()).toHaveLength(COUNT);
  });

  it("goes on through a driver's repeat of its subscription", () => {
    const { world, app } = busy({ driverPid: DRIVER_PID });
    world.inOneTurn(() => {
      app.call(all);
      app.subscribe();
    });
    expect(app.heard("t")).toHaveLength(COUNT);
  });

  it("that nobody reads gives way when all the lanes together are full", () => {
    const { world } = roomy();
    const tasks = [{ task_id: { value: "x".repeat(25 * 2 ** 20) } }];
    const deaf = [1, 2, 3].map(() => addScheduler(world));
    for (const app of deaf) {
      world.send({ type: "streamPace", streamId: app.link.streamId, isBehind: true });
      expect(app.call({ type: "RECONCILE", reconcile: { tasks } }).status).toBe("accepted");
    }
    const holds = ({ id }) => world.state.frameworks.get(id).contact.answers.bytes > 0;
    expect(deaf.map(holds)).toEqual([false, true, true]);
  });

  it("does not wait for a reader that has been replaced", () => {
    const { world, app } = busy();
    world.send({ type: "streamPace", streamId: app.link.streamId, isBehind: true });
    app.call(all);
    app.subscribe().heard();
    expect(app.reconcile()).toHaveLength(COUNT);
  });
});

it("an operation that must be done in one turn has a limit", () => {
  const { agent, app } = idle({ resources: "cpus:400;mem:1024;disk:1024" });
  app.launchGroup(agent, numbered("t", 257));
  expect([app.statuses.length, agent.claims]).toEqual([257, []]);
  expect(app.statuses[0].message).toContain("at most 256 tasks");
});

it("calls that touch many roles are spread over turns", () => {
  const { world, app } = roomy(inRoles(numbered("role", 200)));
  world.gather(() => {
    expect(app.call({ type: "SUPPRESS" })).toEqual({ status: "accepted" });
    expect(app.call({ type: "REVIVE" })).toHaveProperty("ticket");
  });
});

it("whatever is handled whole has a limit on its size", () => {
  const { world, agent, app } = idle();
  const labels = (count) => ({ labels: Array(count).fill({ key: "k" }) });
  const task = { ...taskInfo(agent, "t"), labels: labels(70_000) };
  app.accept(agent, { type: "LAUNCH", launch: { task_infos: [task] } });
  expect([app.statuses[0].message, agent.claims]).toEqual([
    expect.stringContaining("larger than 16 MiB"),
    [],
  ]);

  const framework_info = { ...app.info, id: { value: app.id }, labels: labels(9000) };
  expect(app.call({ type: "UPDATE_FRAMEWORK", update_framework: { framework_info } }).message).toContain(
    "'framework_info' is larger than 2 MiB",
  );
  const roles = Array(140_000).fill("*");
  expect(app.call({ type: "REVIVE", revive: { roles } }).message).toContain("larger than 16 MiB");
  const machines = Array(600_000).fill({ hostname: "a" });
  expect(command(world, { type: "machinesUp", machines }).message).toContain("larger than 128 MiB");
});

it("a long schedule replaces the old one over several turns, and no read puts a machine in the wrong window", () => {
  const { world } = roomy();
  const machines = numbered("m", COUNT).map((hostname) => ({ hostname }));
  const starts = () =>
    world
      .snapshot()
      .maintenanceSchedule()
      .windows.flatMap(({ machine_ids, unavailability }) =>
        machine_ids.map(({ hostname }) => [hostname, Number(unavailability.start.nanoseconds)]),
      );
  schedule(world, machines, windowAt(1));
  world.gather(() => schedule(world, machines, windowAt(2)));
  while (!starts().some(([, start]) => start === 2)) world.takeOneTurn();
  expect(Object.fromEntries(starts())).toMatchObject({ m0: 2, m99: 1 });
  world.advance(0);
  expect(starts()).toEqual(machines.map(({ hostname }) => [hostname, 2]));
});

it("an inventory's history is taken over several turns", () => {
  const { world, agent, app } = idle({ config: { sliceSize: 30 } });
  const tasks = numbered("t", COUNT).map((id) => ({
    ...taskInfo(agent, id),
    framework_id: { value: app.id },
    state: "TASK_FINISHED",
  }));
  world.restart({ emptyRegistry: true });
  app.subscribe();
  world.gather(() => agent.reregister({ completed_frameworks: [{ framework_info: app.info, tasks }] }));
  expect(shownTasks({ world, app }).length).toBeLessThan(COUNT / 2);
  world.advance(0);
  expect(shownTasks({ world, app })).toHaveLength(COUNT);
});
