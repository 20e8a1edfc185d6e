import { describe, expect, it } from "vitest";
import { addScheduler, DRIVER_PID, idle, running } from "../../testing/scenes.js";
import { PuppetScheduler } from "../../testing/scheduler.js";
import { MINUTE, SECOND, World } from "../../testing/world.js";

const FAILED_OVER = "ERROR Framework failed over";

describe("a subscription", () => {
  it("gets SUBSCRIBED, with an id that no earlier master gave out", () => {
    const world = new World();
    const first = new PuppetScheduler(world).subscribe();
    world.restart({ emptyRegistry: true });
    expect(first.heard()).toEqual(["SUBSCRIBED"]);
    expect(addScheduler(world).id).not.toBe(first.id);
  });

  it.each([
    { info: { role: "web" }, config: { roles: ["db"] }, cause: "--roles" },
    { info: { user: "root" }, config: { rootSubmissions: false }, cause: "root_submissions" },
    { info: { role: "a//b" }, config: {}, cause: "a//b" },
  ])("is refused over $cause, and stores nothing", ({ info, config, cause }) => {
    const world = new World(config);
    const app = new PuppetScheduler(world, { info }).subscribe();
    expect([app.heard(), world.writes]).toEqual([[expect.stringContaining(cause), "stream closed"], []]);
  });

  it("that a driver repeats makes one framework", () => {
    const { world, app } = idle({ driverPid: DRIVER_PID });
    expect(addScheduler(world, { pid: DRIVER_PID }).id).toBe(app.id);
    expect(world.state.frameworks.byId.size).toBe(1);
  });
});

describe("a failover", () => {
  it("dismisses the old scheduler, and hands its tasks and resources to the new one", () => {
    const { world, agent, app } = running();
    const heir = addScheduler(world, { info: { id: { value: app.id } } });
    expect(app.heard()).toEqual([FAILED_OVER, "stream closed"]);
    expect(app.call({ type: "TEARDOWN" }).status).toBe("invalid");
    app.disconnect();
    agent.update(app, "t1", "TASK_FINISHED");
    expect([heir.state, heir.heard(), heir.offeredCpus]).toEqual(["ACTIVE", ["t1 TASK_FINISHED"], 4]);
  });

  it("between drivers needs force, and tells the agents the new pid", () => {
    const { world, agent, app } = running({ driverPid: DRIVER_PID });
    const pid = "scheduler-2@127.0.0.1:9001";
    const heir = new PuppetScheduler(world, { pid, info: { id: { value: app.id } } });
    expect([heir.subscribe().heard(), app.heard()]).toEqual([[FAILED_OVER], []]);
    expect([heir.subscribe({ force: true }).heard(), app.heard()]).toEqual([["SUBSCRIBED"], [FAILED_OVER]]);
    expect(agent.messages.at(-1)).toMatchObject({ name: "updateFramework", body: { pid } });
  });
});

describe("a disconnected framework", () => {
  const ONE_MINUTE = { info: { failover_timeout: 60 } };

  it("loses its offers at once, and is removed after its failover timeout", () => {
    const { world, agent, app } = running(ONE_MINUTE);
    const next = addScheduler(world);
    app.disconnect();
    expect([next.offeredCpus, app.call({ type: "REVIVE" }).status]).toEqual([3, "forbidden"]);
    world.advance(MINUTE - 1);
    expect([app.state, agent.heard()]).toEqual(["DISCONNECTED", []]);
    world.advance(1);
    expect([app.state, agent.claims]).toEqual(["REMOVING", ["task t1"]]);
  });

  it("is removed at once if it has no failover timeout", () => {
    const { app } = running({ info: { failover_timeout: undefined } });
    app.disconnect();
    expect(app.state).toBe("REMOVING");
  });

  it("gets its whole timeout each time", () => {
    const { world, app } = running(ONE_MINUTE);
    for (let round = 0; round < 2; round++) {
      app.disconnect();
      world.advance(50 * SECOND);
      app.subscribe();
    }
    world.advance(5 * MINUTE);
    expect(app.state).toBe("ACTIVE");
  });

  it("has its updates left unacknowledged, so that it hears them when it is back", () => {
    const { agent, app } = running();
    app.disconnect();
    const end = agent.update(app, "t1", "TASK_FINISHED");
    expect([agent.heard(), agent.claims]).toEqual([[], []]);
    app.subscribe();
    agent.say(end);
    expect([app.heard(), agent.heard()]).toEqual([["SUBSCRIBED", "t1 TASK_FINISHED"], ["acknowledge t1"]]);
  });
});
