import { describe, expect, it } from "vitest";
import { addScheduler, DRIVER_PID, idle, run, running } from "../../testing/scenes.js";
import { HOUR, SECOND } from "../../testing/world.js";

/** Does something every four seconds, with an agent that obeys at once. Gives the seconds of each re-registration. */
function forcedDuring({ world, agent }, seconds, act) {
  const forced = [];
  for (let second = 0; second < seconds; second++) {
    if (second % 4 === 0) act(second);
    if (agent.heard("please").length > 0) {
      forced.push(second);
      agent.reregister();
    }
    world.advance(SECOND);
  }
  return forced;
}

function failToStart({ agent, app }, second) {
  app.launch(agent, `t${second}`, { executor: "e1" });
  if (agent.executors.length === 0) return;
  agent.update(app, `t${second}`, "TASK_FAILED", { source: "SOURCE_AGENT" });
  agent.executorExited(app, "e1", -1);
}

describe("a stock agent is made to re-register", () => {
  it("ever more rarely, though each inventory comes at once", () => {
    const scene = running();
    const cause = () => scene.world.send({ type: "connectionClosed", pid: scene.agent.pid });
    expect(forcedDuring(scene, 200, cause)).toEqual([0, 4, 8, 16, 32, 64, 124, 184]);
    forcedDuring(scene, 200, () => {});
    expect(forcedDuring(scene, 9, cause)).toEqual([0, 4, 8]);
  });

  it("not for an update of a task that it does not hold, which is passed on", () => {
    const scene = running();
    const { world, agent, app } = scene;
    const update = {
      framework_id: { value: app.id },
      slave_id: { value: agent.id },
      status: { task_id: { value: "stray" }, state: "TASK_RUNNING" },
      timestamp: 0,
      uuid: world.uuid(),
    };
    const say = () => agent.say({ name: "statusUpdate", body: { update } });
    expect(forcedDuring(scene, 8, say)).toEqual([]);
    expect([app.heard("stray"), agent.claims]).toEqual([
      ["stray TASK_RUNNING", "stray TASK_RUNNING"],
      ["task t1"],
    ]);
  });

  it("not for an executor that fails to start, again and again", () => {
    const scene = idle();
    scene.agent.reregister();
    expect(forcedDuring(scene, 85, (second) => failToStart(scene, second))).toEqual([]);
    expect(scene.agent.claims).toEqual([]);
  });

  it("for that only in the first minute after the master's restart", () => {
    const scene = idle();
    scene.world.restart();
    scene.agent.reregister();
    scene.app.subscribe();
    scene.agent.heard();
    expect(forcedDuring(scene, 300, (second) => failToStart(scene, second))).toEqual([0, 4, 8, 16, 32]);
  });
});

it("a launch waits for the inventory that will show whether its executor has exited", () => {
  const scene = idle();
  const { world, agent, app } = scene;
  world.restart();
  agent.reregister();
  app.subscribe();
  failToStart(scene, 0);
  agent.reregister();
  failToStart(scene, 1);
  agent.heard();
  app.launch(agent, "next", { executor: "e1" });
  expect(agent.heard()).toEqual([]);
  world.advance(2 * SECOND);
  agent.reregister();
  expect(agent.heard("run")).toEqual(["run next in new e1"]);
});

describe("a launch on a stock agent that may still have the framework", () => {
  const lastTwo = (agent) => agent.messages.slice(-2).map(({ name, body }) => `${name} ${body.pid}`);

  function failedOver() {
    const { world, agent, app } = running({ driverPid: DRIVER_PID });
    agent.update(app, "t1", "TASK_FINISHED");
    const pid = "scheduler-2@127.0.0.1:9001";
    const successor = addScheduler(world, { pid, info: { id: { value: app.id } } });
    successor.id = app.id;
    successor.subscribe({ force: true });
    return { world, agent, successor, pid };
  }

  it("follows the scheduler's new pid, once", () => {
    const { agent, successor, pid } = failedOver();
    successor.launch(agent, "t2");
    expect(lastTwo(agent)).toEqual([`updateFramework ${pid}`, `runTask ${pid}`]);
    successor.launch(agent, "t3");
    expect(lastTwo(agent)).toEqual([`runTask ${pid}`, `runTask ${pid}`]);
  });

  it("goes alone long after the change", () => {
    const { world, agent, successor } = failedOver();
    world.advance(HOUR);
    run(successor, agent, "t2");
    expect(agent.messages.filter(({ name }) => name === "updateFramework")).toEqual([]);
  });
});
