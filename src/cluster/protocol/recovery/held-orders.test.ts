import { describe, expect, it } from "vitest";
import { heldOrders } from "../../model/held-orders.js";
import { command, MACHINE, schedule } from "../../testing/maintenance.js";
import { addAgent, idle, run, running, type Scene, shownTasks } from "../../testing/scenes.js";
import { HOUR, MINUTE } from "../../testing/world.js";
import { needsOfCommand } from "../operator/permissions.js";

const held = ({ world }: Scene) => Array.from(heldOrders(world.state), ({ kind }) => kind);
/** What it was sent, apart from the routine of a return and questions. */
const ordersTo = (agent) => agent.heard().filter((line) => !/re-?register|GET_FRAMEWORKS/.test(line));
const decisionOn = ({ agent, app }: Scene, kind, decision) =>
  ({ type: "decideHeld", kind, decision, agentId: agent.id, frameworkId: app.id }) as const;
const decide = (scene: Scene, kind, decision) => command(scene.world, decisionOn(scene, kind, decision));

/** Backs up just after the order is given. Its agent never hears of it, and the backup is restored a day later. */
function restoredAfter(order: (scene: Scene) => unknown, scene = running()) {
  const { world, agent, app } = scene;
  agent.reachable = false;
  order(scene);
  world.restart({ backup: world.backUp(), downMs: 24 * HOUR });
  agent.reregister();
  app.heard();
  return scene;
}

const ORDERS = {
  kill: ({ app }: Scene) => app.kill("t1"),
  teardown: ({ app }: Scene) => app.teardown(),
  drain: ({ world, agent }: Scene) => command(world, { type: "drainAgent", agentId: agent.id, config: {} }),
  down: ({ world }: Scene) => {
    schedule(world, [MACHINE]);
    command(world, { type: "machinesDown", machines: [MACHINE] });
  },
  gone: ({ world, agent }: Scene) => command(world, { type: "markAgentGone", agentId: agent.id }),
};

describe.each([
  ["kill", "kill t1", 3],
  ["teardown", "shutdownFramework", 0],
  ["drain", "drain", 0],
  ["down", "shutdown", 0],
  ["gone", "shutdown", 0],
])("the order %s in a backup", (kind, message, offeredCpus) => {
  function restored() {
    const scene = restoredAfter(ORDERS[kind]);
    // Taking a machine down also writes its work off, which is an order of its own.
    if (kind === "down") decide(scene, "kill", "discard");
    return scene;
  }

  it("is held, however long, and through a restart", () => {
    const scene = restored();
    const { world, agent, app } = scene;
    world.advance(3 * HOUR);
    world.restart();
    agent.reregister();
    world.advance(MINUTE);
    expect(ordersTo(agent)).toEqual([]);
    expect([held(scene), agent.claims]).toEqual([[kind], ["task t1"]]);
    expect(app.subscribe().offeredCpus).toBe(offeredCpus);
  });

  it("is carried out when an operator says so", () => {
    const scene = restored();
    scene.agent.heard();
    expect(decide(scene, kind, "carry-out").status).toBe("done");
    expect([scene.agent.heard()[0], held(scene)]).toEqual([message, []]);
    expect(decide(scene, kind, "carry-out").status).toBe("notFound");
  });

  it("leaves nothing behind when it is discarded", () => {
    const scene = restored();
    const { world, agent, app } = scene;
    expect(decide(scene, kind, "discard").status).toBe("done");
    expect(app.subscribe().offeredCpus).toBe(3);
    world.restart();
    agent.reregister();
    app.subscribe();
    world.advance(3 * HOUR);
    expect(ordersTo(agent)).toEqual([]);
    expect([held(scene), app.reconcile("t1"), app.offeredCpus]).toEqual([[], ["TASK_RUNNING"], 3]);
  });
});

describe("after a restore", () => {
  it("an agent that was reactivated since is not drained again", () => {
    const scene = idle();
    const { world, agent, app } = scene;
    ORDERS.drain(scene);
    const backup = world.backUp();
    command(world, { type: "reactivateAgent", agentId: agent.id });
    run(app, agent, "t1");
    world.restart({ backup });
    agent.reregister();
    app.subscribe();
    expect([ordersTo(agent), held(scene), app.offers]).toEqual([[], ["drain"], []]);
  });

  it("an empty agent is not marked gone for an old drain", () => {
    const scene = restoredAfter(({ world, agent }) => {
      agent.breakLink();
      command(world, { type: "drainAgent", agentId: agent.id, config: { mark_gone: true } });
    }, idle());
    expect([scene.agent.state, held(scene)]).toEqual(["CONNECTED", ["drain"]]);
  });

  it("a queued launch is asked about, and not sent", () => {
    const scene = idle({ config: { agentLaunchWindow: 1 } });
    const { world, agent, app } = scene;
    app.launch(agent, ["sent", "queued"], { executor: "e1" });
    world.restart({ backup: world.backUp() });
    world.restart();
    agent.heard();
    agent.reregister();
    agent.update(app, "sent", "TASK_RUNNING");
    expect(agent.heard()).toEqual(["reregistered, asking for queued,sent"]);
  });

  it("a kill that was carried out long ago is forgotten, and spares a new task of that id", () => {
    const scene = running();
    const { world, agent, app } = scene;
    app.kill("t1");
    const backup = world.backUp();
    agent.update(app, "t1", "TASK_KILLED");
    world.restart({ backup });
    agent.reregister();
    app.subscribe();
    agent.update(app, "t1", "TASK_GONE", { source: "SOURCE_AGENT" });
    run(app, agent, "t1");
    expect([held(scene), agent.claims]).toEqual([[], ["task t1"]]);
  });

  it("a kill that the framework repeats goes through", () => {
    const scene = restoredAfter(ORDERS.kill);
    scene.app.subscribe().kill("t1");
    expect([scene.agent.heard(), held(scene)]).toEqual([["reregistered", "kill t1"], []]);
  });

  it("a teardown whose work has ended finishes by itself", () => {
    const scene = restoredAfter((each) => {
      each.app.teardown();
      each.agent.loseEverything();
    });
    expect([scene.app.state, held(scene)]).toEqual(["REMOVED", []]);
  });

  it("the work of a framework that the backup calls removed is held too", () => {
    const scene = running();
    const { world, agent } = scene;
    restoredAfter(({ app }) => {
      agent.becomeOrphaned();
      app.teardown();
      expect(app.state).toBe("REMOVED");
    }, scene);
    world.advance(MINUTE);
    expect([ordersTo(agent), held(scene)]).toEqual([[], ["teardown"]]);
  });

  it("a framework that the backup calls removed is not shut down on an agent that lists no live work of it", () => {
    const scene = running();
    const { agent } = scene;
    restoredAfter(({ app }) => {
      agent.becomeOrphaned();
      app.teardown();
      agent.tasks = [];
    }, scene);
    expect([ordersTo(agent), held(scene)]).toEqual([[], []]);
  });

  it("an agent that the backup calls unreachable gets its full time again", () => {
    const scene = running();
    const { world, agent, app } = scene;
    agent.becomeUnreachable();
    world.restart({ backup: world.backUp(), downMs: 24 * HOUR });
    world.advance(9 * MINUTE);
    expect(app.subscribe().reconcile("t1", agent)).not.toContain("TASK_UNREACHABLE");
    agent.reregister();
    expect([agent.heard(), held(scene), shownTasks(scene)]).toEqual([
      ["reregistered"],
      [],
      ["t1 TASK_RUNNING"],
    ]);
  });

  it.each([
    ["orphaned", {}, "becomeOrphaned"],
    ["called lost", { partitionAware: false, config: { lostTaskPolicy: "kill" } }, "becomeUnreachable"],
  ])("work that was %s is not killed on its return", (_, options, fate) => {
    const scene = restoredAfter(({ agent }) => agent[fate](), running(options));
    expect([scene.agent.heard(), held(scene)]).toEqual([["reregistered"], ["kill"]]);
  });

  it("nothing is said of an agent that joined after the backup, until its time is up", () => {
    const { world, app } = running();
    const backup = world.backUp();
    const newer = addAgent(world);
    run(app, newer, "t2");
    world.restart({ backup });
    expect(app.subscribe().reconcile("t2", newer)).toEqual([]);
    world.advance(10 * MINUTE);
    expect(app.reconcile("t2", newer)).toEqual(["TASK_UNKNOWN"]);
  });

  it.each([
    ["kill", "teardown_frameworks", "teardown_frameworks"],
    ["teardown", "teardown_frameworks", "teardown_frameworks"],
    ["drain", "drain_agents", "reactivate_agents"],
    ["down", "start_maintenances", "stop_maintenances"],
    ["gone", "mark_agents_gone", "reactivate_agents"],
  ])("a decision on %s takes the permission %s, or to discard it %s", (kind, ...actions) => {
    const scene = restoredAfter(ORDERS[kind]);
    const needs = ["carry-out", "discard"].flatMap((decision) =>
      needsOfCommand(scene.world.state, decisionOn(scene, kind, decision)),
    );
    expect(needs.map(({ action }) => action)).toEqual(actions);
  });
});
