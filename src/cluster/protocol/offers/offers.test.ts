import { describe, expect, it } from "vitest";
import { addAgent, addScheduler, idle, numbered, running } from "../../testing/scenes.js";
import { taskInfo } from "../../testing/scheduler.js";
import { MINUTE, SECOND } from "../../testing/world.js";

const YEAR_SECONDS = 365 * 24 * 3600;
const MESOS_INTERVAL = { config: { allocationIntervalMs: SECOND } };

describe("an offer", () => {
  it("is made of new and freed resources with no time passing", () => {
    const { world, agent, app } = running({ ...MESOS_INTERVAL, cpus: 4 });
    addAgent(world, { resources: "cpus:2" });
    expect(app.offeredCpus).toBe(2);
    agent.update(app, "t1", "TASK_FINISHED");
    expect(app.offeredCpus).toBe(6);
  });

  it("is rescinded after --offer_timeout, and goes to the next framework", () => {
    const { world, app } = idle({ config: { offerTimeoutMs: MINUTE } });
    const next = addScheduler(world);
    world.advance(MINUTE - 1);
    expect([app.offeredCpus, next.offeredCpus]).toEqual([4, 0]);
    world.advance(1);
    expect([app.offeredCpus, next.offeredCpus]).toEqual([0, 4]);
  });

  it("is not made between SUPPRESS and REVIVE", () => {
    const { world, app } = idle();
    app.stepAside();
    world.advance(MINUTE);
    expect(app.offeredCpus).toBe(0);
    app.call({ type: "REVIVE" });
    expect(app.offeredCpus).toBe(4);
  });
});

describe("a declined offer", () => {
  it.each([
    { refuseSeconds: 30, backAfterMs: 30 * SECOND },
    { refuseSeconds: undefined, backAfterMs: 5 * SECOND },
    { refuseSeconds: -1, backAfterMs: 5 * SECOND },
    { refuseSeconds: 0, backAfterMs: SECOND },
  ])("with refuse_seconds $refuseSeconds is back after $backAfterMs ms", ({ refuseSeconds, backAfterMs }) => {
    const { world, app } = idle(MESOS_INTERVAL);
    app.decline(refuseSeconds);
    world.advance(backAfterMs - 1);
    expect(app.offeredCpus).toBe(0);
    world.advance(1);
    expect(app.offeredCpus).toBe(4);
  });

  it("leaves no timer or filter behind, however often it is revived (MESOS-9852)", () => {
    const { world, app } = idle({ config: { offerTimeoutMs: MINUTE } });
    const timers = world.state.timers.size;
    for (let round = 0; round < 100; round++) {
      app.decline(YEAR_SECONDS);
      app.call({ type: "REVIVE" });
    }
    expect([app.offeredCpus, world.state.timers.size, world.state.allocator.filterCount]).toEqual([
      4,
      timers,
      0,
    ]);
  });
});

describe("an ACCEPT", () => {
  it.each([
    { partitionAware: true, state: "TASK_DROPPED" },
    { partitionAware: false, state: "TASK_LOST" },
  ])("of a rescinded offer is answered $state, and claims nothing", ({ partitionAware, state }) => {
    const { agent, app } = idle({ partitionAware });
    const stale = app.offers;
    agent.breakLink();
    agent.reregister();
    app.offers = stale;
    app.launch(agent, "t1");
    expect([app.heard(), agent.claims]).toEqual([[`t1 ${state} REASON_INVALID_OFFERS`], []]);
  });

  it("of offers from two agents launches nothing, and gives both back", () => {
    const { world, agent, app } = idle();
    addAgent(world);
    const offer_ids = app.offers.splice(0).map(({ id }) => id);
    const launch = { task_infos: [taskInfo(agent, "t1")] };
    app.call({ type: "ACCEPT", accept: { offer_ids, operations: [{ type: "LAUNCH", launch }] } });
    expect([app.heard(), app.offeredCpus]).toEqual([["t1 TASK_DROPPED REASON_INVALID_OFFERS"], 8]);
  });

  it("of another framework's offer leaves that offer good", () => {
    const { world, agent, app } = idle();
    const thief = addScheduler(world);
    thief.offers = [...app.offers];
    thief.launch(agent, "stolen");
    app.launch(agent, "t1");
    expect([thief.heard(), agent.heard()]).toEqual([
      ["stolen TASK_DROPPED REASON_INVALID_OFFERS"],
      ["run t1"],
    ]);
  });

  it("launches the tasks that fit, and refuses a repeated id and the rest", () => {
    const { agent, app } = idle();
    app.launch(agent, ["t0", ...numbered("t", 5)]);
    expect(agent.heard()).toEqual(numbered("run t", 4));
    expect(app.heard()).toEqual(["t0 TASK_ERROR REASON_TASK_INVALID", "t4 TASK_ERROR REASON_TASK_INVALID"]);
  });
});
