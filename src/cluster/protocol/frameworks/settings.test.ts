import { describe, expect, it } from "vitest";
import type { FrameworkInfo } from "../../../wire/generated/mesos.js";
import type { Call_UpdateFramework, OfferConstraints } from "../../../wire/generated/scheduler.js";
import { addAgent, DRIVER_PID, idle, inRoles, running } from "../../testing/scenes.js";
import type { PuppetScheduler } from "../../testing/scheduler.js";

const TWO_ROLES = { ...inRoles(["a", "b"]), resources: "cpus(a):1;cpus(b):2" };

function update(
  app: PuppetScheduler,
  info: Partial<FrameworkInfo>,
  more: Partial<Call_UpdateFramework> = {},
) {
  const framework_info = { ...app.info, id: { value: app.id }, ...info };
  return app.call({ type: "UPDATE_FRAMEWORK", update_framework: { framework_info, ...more } }).status;
}

function onHosts(regex: string, role = "a"): OfferConstraints {
  const constraint = {
    selector: { pseudoattribute_type: "HOSTNAME" },
    predicate: { text_matches: { regex } },
  } as const;
  return { role_constraints: new Map([[role, { groups: [{ attribute_constraints: [constraint] }] }]]) };
}

describe("UPDATE_FRAMEWORK", () => {
  it("moves offers to the new roles, leaves tasks charged to the old one, and tells their agents", () => {
    const { world, agent, app } = running(inRoles(["a"]));
    expect(update(app, { roles: ["b"] })).toBe("done");
    expect(app.offers.map(({ allocation_info }) => allocation_info?.role)).toEqual(["b"]);
    expect(agent.messages.at(-1)).toMatchObject({ body: { framework_info: { roles: ["b"] } } });
    world.restart();
    expect(world.state.allocator.roles().map(({ name, allocated }) => `${name} ${allocated}`)).toEqual([
      "a cpus:1",
      "b ",
    ]);
  });

  it.each<[string, Partial<FrameworkInfo>, Partial<Call_UpdateFramework>]>([
    ["another user", { user: "you" }, {}],
    ["another principal", { principal: "you" }, {}],
    ["a change of checkpointing", { checkpoint: false }, {}],
    ["suppressing a foreign role", {}, { suppressed_roles: ["z"] }],
    ["constraining a foreign role", {}, { offer_constraints: onHosts("x", "z") }],
    ["a regex that is slow to compile", {}, { offer_constraints: onHosts("a{1000}".repeat(500)) }],
  ])("refuses %s, and changes nothing", (_, info, more) => {
    const { world, app } = idle(TWO_ROLES);
    world.writes = [];
    expect(update(app, { roles: ["a"], ...info }, more)).toBe("invalid");
    expect([app.offeredCpus, world.writes]).toEqual([3, []]);
  });

  it("that is refused reaches a driver as an error", () => {
    const { app } = idle({ driverPid: DRIVER_PID });
    update(app, { user: "you" });
    expect(app.heard()).toEqual([expect.stringMatching(/^ERROR .*user/)]);
  });
});

describe("a suppressed role", () => {
  it("gets no offers from the subscription on, until it is revived", () => {
    const { app } = idle(TWO_ROLES);
    expect(app.subscribe({ suppressed_roles: ["a", "b"] }).offeredCpus).toBe(0);
    app.call({ type: "REVIVE", revive: { roles: ["b"] } });
    expect(app.offeredCpus).toBe(2);
  });

  it("loses its filters when UPDATE_FRAMEWORK stops listing it, and other roles keep theirs", () => {
    const { app } = idle(TWO_ROLES);
    app.decline(3600);
    app.call({ type: "SUPPRESS", suppress: { roles: ["a"] } });
    update(app, {}, { suppressed_roles: [] });
    expect(app.offeredCpus).toBe(1);
  });
});

describe("offer constraints", () => {
  it("choose the agents, and stop doing so when they are lifted", () => {
    const { world, app } = idle(inRoles(["a"]));
    addAgent(world, { agentInfo: { hostname: "db-7" } });
    update(app, {}, { offer_constraints: onHosts("db-\\d+") });
    app.decline(0);
    expect(app.offers.map(({ hostname }) => hostname)).toEqual(["db-7"]);
    update(app, {});
    expect(app.offeredCpus).toBe(8);
  });

  it("still hold for a driver that never notices a restart", () => {
    const { world, agent, app } = idle({ ...inRoles(["a"]), driverPid: DRIVER_PID });
    update(app, {}, { offer_constraints: onHosts("db-\\d+") });
    world.restart();
    agent.reregister();
    app.decline(0);
    addAgent(world, { agentInfo: { hostname: "db-7" } });
    expect(app.offers.map(({ hostname }) => hostname)).toEqual(["db-7"]);
  });
});
