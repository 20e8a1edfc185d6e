import { describe, expect, it } from "vitest";
import { maintenanceSchedule, maintenanceStatus } from "../../projections/maintenance.js";
import { PuppetAgent } from "../../testing/agent.js";
import { command, MACHINE, schedule, windowAt } from "../../testing/maintenance.js";
import { addAgent, addScheduler, DRIVER_PID, idle, running, shownTasks } from "../../testing/scenes.js";
import type { PuppetScheduler } from "../../testing/scheduler.js";
import { HOUR, MINUTE, SECOND, type World } from "../../testing/world.js";

const OTHER = { hostname: "machine", ip: "127.0.0.2" };
const down = (world: World) => command(world, { type: "machinesDown", machines: [MACHINE] });
const up = (world: World) => command(world, { type: "machinesUp", machines: [MACHINE] });
const answersOf = (world: World) =>
  maintenanceStatus(world.state).draining_machines?.flatMap(({ statuses = [] }) =>
    statuses.map(({ status }) => status),
  );

function answer(world: World, app: PuppetScheduler, status: "ACCEPT" | "DECLINE", refuse_seconds: number) {
  const inverse_offer_ids = Array.from(world.state.notices.outstanding.keys(), (value) => ({ value }));
  const body = { inverse_offer_ids, filters: { refuse_seconds } };
  app.call({ type: `${status}_INVERSE_OFFERS`, accept_inverse_offers: body, decline_inverse_offers: body });
}

describe("the schedule", () => {
  it("comes back after a restart in the order it was given, less the machines that were brought up", () => {
    const { world } = idle();
    const last = { machine_ids: [{ hostname: "z" }, { hostname: "a" }], unavailability: windowAt(1) };
    const windows = [{ machine_ids: [OTHER, MACHINE], unavailability: windowAt(2) }, last];
    command(world, { type: "updateSchedule", schedule: { windows } });
    down(world);
    world.restart();
    expect(maintenanceSchedule(world.state)).toEqual({ windows });
    expect(maintenanceStatus(world.state).down_machines).toEqual([MACHINE]);

    up(world);
    world.restart();
    expect(maintenanceSchedule(world.state).windows).toEqual([{ ...windows[0], machine_ids: [OTHER] }, last]);
  });

  it.each([
    [[{}], "is empty"],
    [[{ ip: "127.0.0.256" }], "IPv4"],
    [[{ hostname: "x".repeat(256) }], "at most 255"],
    [[MACHINE, { ...MACHINE, hostname: "MACHINE" }], "listed twice"],
  ])("is refused with the machines %j", (machines, cause) => {
    const { world } = idle();
    expect(schedule(world, machines)).toEqual({ status: "invalid", message: expect.stringContaining(cause) });
    expect(maintenanceSchedule(world.state).windows).toEqual([]);
  });

  it("refuses each step that is out of order", () => {
    const { world } = idle();
    expect(down(world)).toMatchObject({
      message: expect.stringContaining("not in the maintenance schedule"),
    });
    schedule(world, [MACHINE]);
    expect(up(world)).toMatchObject({ message: expect.stringContaining("not down") });
    down(world);
    expect(down(world)).toMatchObject({ message: expect.stringContaining("down already") });
    expect(schedule(world, [OTHER])).toMatchObject({ message: expect.stringContaining("must stay") });
  });

  it("puts the window in the offers of its machines, and leaves other offers alone", () => {
    const { world, app } = idle();
    addAgent(world, { pid: "slave(1)@127.0.0.2:5051" });
    const elsewhere = app.offers[1];

    schedule(world, [{ ...MACHINE, hostname: "MACHINE" }], windowAt(7));
    expect(app.offers).toMatchObject([elsewhere, { unavailability: windowAt(7) }]);
    schedule(world, []);
    expect(app.offers.map(({ unavailability }) => unavailability)).toEqual([undefined, undefined]);
  });
});

describe("an inverse offer", () => {
  it("goes once to each HTTP framework that holds something on the machine", () => {
    const { world, app } = running();
    app.stepAside();
    const driver = addScheduler(world, { pid: DRIVER_PID });
    const bystander = addScheduler(world);
    bystander.stepAside();

    schedule(world, [MACHINE]);
    world.advance(MINUTE);

    expect([app.heard(), driver.heard(), bystander.heard()]).toEqual([["INVERSE_OFFERS"], [], []]);
  });

  it("is made again when its filter ends or is revived, and the newest answer outlives a restart", () => {
    const { world, app } = running();
    schedule(world, [MACHINE]);
    app.heard();

    answer(world, app, "DECLINE", 60);
    world.advance(59 * SECOND);
    expect([app.heard(), answersOf(world)]).toEqual([[], ["DECLINE"]]);
    world.advance(SECOND);
    expect(app.heard()).toEqual(["INVERSE_OFFERS"]);
    answer(world, app, "ACCEPT", 3600);
    app.call({ type: "REVIVE" });
    expect(app.heard()).toEqual(["INVERSE_OFFERS"]);

    world.restart();
    expect(answersOf(world)).toEqual(["ACCEPT"]);
  });

  it("does not spin on a zero filter", () => {
    const { world, app } = running({ config: { allocationIntervalMs: SECOND } });
    schedule(world, [MACHINE]);
    app.heard();
    answer(world, app, "DECLINE", 0);
    expect(app.heard()).toEqual([]);
    world.advance(SECOND);
    expect(app.heard()).toEqual(["INVERSE_OFFERS"]);
  });

  it("is rescinded after --offer_timeout, and made again", () => {
    const { world, app } = running({ config: { offerTimeoutMs: MINUTE } });
    schedule(world, [MACHINE]);
    world.advance(MINUTE);
    expect(app.heard()).toEqual(["INVERSE_OFFERS", "RESCIND_INVERSE_OFFER", "INVERSE_OFFERS"]);
  });

  it("cannot be answered by another framework", () => {
    const { world } = running();
    schedule(world, [MACHINE]);
    answer(world, addScheduler(world), "ACCEPT", 60);
    expect(answersOf(world)).toEqual([]);
  });

  it("keeps its answer while the window stays the same, and is asked afresh when it moves", () => {
    const { world, app } = running();
    schedule(world, [MACHINE]);
    answer(world, app, "ACCEPT", 3600);
    app.heard();
    schedule(world, [OTHER, MACHINE]);
    expect([app.heard(), answersOf(world)]).toEqual([[], ["ACCEPT"]]);
    schedule(world, [MACHINE], windowAt(2));
    expect([app.heard(), answersOf(world)]).toEqual([["INVERSE_OFFERS"], []]);
    schedule(world, []);
    expect(app.heard()).toEqual(["RESCIND_INVERSE_OFFER"]);
  });

  it("is rescinded while its agent is away, and reaches a scheduler that fails over", () => {
    const { world, agent, app } = running();
    schedule(world, [MACHINE]);
    app.heard();
    agent.breakLink();
    expect(app.heard()).toEqual(["RESCIND_INVERSE_OFFER"]);
    agent.reregister();
    expect(app.heard()).toEqual(["INVERSE_OFFERS"]);
    app.subscribe();
    expect(app.heard()).toEqual(["SUBSCRIBED", "INVERSE_OFFERS"]);
  });

  it("leaves nothing behind when its framework is removed", () => {
    const { world, app } = idle();
    const timers = world.state.timers.size;
    schedule(world, [MACHINE]);
    answer(world, app, "ACCEPT", 3600);
    app.teardown();
    expect([answersOf(world), world.state.notices.byAgent.size, world.state.timers.size]).toEqual([
      [],
      0,
      timers,
    ]);
  });
});

describe("a machine that is down", () => {
  it("has its agents shut down and written off, and admits none until it is up", () => {
    const { world, agent, app } = running();
    schedule(world, [MACHINE]);
    app.heard();

    down(world);
    expect(agent.heard()).toEqual(["shutdown"]);
    expect(app.heard()).toEqual([
      "RESCIND_INVERSE_OFFER",
      "t1 TASK_LOST REASON_AGENT_REMOVED",
      "FAILURE of the agent",
    ]);
    world.restart();
    agent.reregister();
    const newcomer = new PuppetAgent(world).register();
    expect([agent.heard(), newcomer.heard()]).toEqual([["shutdown"], ["shutdown"]]);

    up(world);
    expect(newcomer.register().state).toBe("CONNECTED");
  });

  it("lets a removal that waited for it finish", () => {
    const { world, agent, app } = running();
    agent.becomeUnreachable();
    app.teardown();
    schedule(world, [MACHINE]);
    expect(app.state).toBe("REMOVING");
    down(world);
    expect(app.state).toBe("REMOVED");
  });

  it.each(["cut off", "unreachable"])(
    "and %s returns, once up, with one record of its task and a claim (MESOS-10018)",
    (how) => {
      const { world, agent, app } = running();
      agent.reachable = false;
      if (how === "unreachable") agent.becomeUnreachable();
      schedule(world, [MACHINE]);
      down(world);
      world.advance(HOUR);
      up(world);

      agent.reregister();

      expect(shownTasks({ world, app })).toEqual(["t1 TASK_RUNNING"]);
      expect([agent.claims, app.offeredCpus]).toEqual([["task t1"], 3]);
      expect(agent.heard("kill")).toEqual(["kill t1"]);
    },
  );
});
