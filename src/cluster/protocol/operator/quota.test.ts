import { describe, expect, it } from "vitest";
import { Quantities } from "../../../resources/quantities.js";
import { ports, reservedFor, revocable, scalar } from "../../../resources/testing/builders.js";
import type { Resource } from "../../../wire/generated/mesos.js";
import type { QuotaConfig } from "../../../wire/generated/quota.js";
import { addAgent, addScheduler, idle, inRoles, running } from "../../testing/scenes.js";
import { World } from "../../testing/world.js";

const quota = (role: string, guarantees = "", limits = ""): QuotaConfig => ({
  role,
  guarantees: Quantities.parse(guarantees).toMap(),
  limits: Quantities.parse(limits).toMap(),
});

const update = (world: World, configs: QuotaConfig[], force = false) =>
  world.send({ type: "operator", command: { type: "updateQuota", configs, force } });

const create = (world: World, guarantee: Resource[], force = false) =>
  world.send({
    type: "operator",
    command: { type: "createQuota", request: { role: "dev", guarantee, force } },
  });

const remove = (world: World) =>
  world.send({ type: "operator", command: { type: "removeQuota", role: "dev" } });

const refusal = (cause: string, status = "invalid") => ({ status, message: expect.stringContaining(cause) });

const rescinded = (world: World) =>
  world.effects.filter((effect) => effect.type === "event" && effect.event.rescind).length;

describe("UPDATE_QUOTA", () => {
  it("writes one record for each role, and holds after a restart", () => {
    const { world, agent, app } = idle(inRoles(["dev"]));
    world.writes = [];
    update(world, [quota("dev", "", "cpus:1"), quota("prod", "cpus:2")]);
    expect(world.writes.map(({ key }) => key)).toEqual([
      "quota/dev",
      "quota/prod",
      expect.stringMatching(/^history/),
    ]);
    world.restart();
    agent.reregister();
    expect([app.subscribe().offeredCpus, addScheduler(world).offeredCpus]).toEqual([1, 1]);
  });

  it("removes a quota that is empty, and keeps a limit of 0", () => {
    const { world, app } = idle(inRoles(["dev"]));
    update(world, [quota("dev", "", "cpus:0")]);
    expect(app.offeredCpus).toBe(0);
    update(world, [quota("dev", "cpus:0")]);
    expect([app.offeredCpus, world.registry.has("quota/dev")]).toEqual([4, false]);
  });

  it.each<[string, QuotaConfig]>([
    ["'role' is invalid", quota("-dev", "cpus:1")],
    ["--roles", quota("unlisted", "cpus:1")],
    ["top-level", quota("dev/web", "cpus:1")],
    ["above its limit", quota("dev", "cpus:2", "cpus:1")],
    ["not -1", { role: "dev", limits: new Map([["cpus", { value: -1 }]]) }],
    ["not NaN", { role: "dev", guarantees: new Map([["cpus", { value: Number.NaN }]]) }],
    ["from 0 to 1099511627776", { role: "dev", limits: new Map([["mem", { value: 2e12 }]]) }],
  ])("changes no role, even with force, if one is refused with: %s", (cause, config) => {
    const world = new World({ roles: ["prod", "dev", "dev/web"] });
    expect(update(world, [quota("prod", "cpus:1"), config], true)).toEqual(refusal(cause));
    expect(world.state.quotas.size).toBe(0);
  });

  it("needs force to guarantee more than the reachable agents have", () => {
    const { world, agent } = idle({ resources: "cpus:3;cpus(db):1" });
    expect(update(world, [quota("a", "cpus:4")]).status).toBe("done");
    expect(update(world, [quota("b", "cpus:0.5")])).toEqual(refusal("cpus:0.5 more than the agents have"));
    world.restart();
    expect(update(world, [quota("b", "cpus:1"), quota("a", "cpus:3")]).status).toBe("done");
    agent.becomeUnreachable();
    expect(update(world, [quota("a", "cpus:1")])).toEqual(refusal("'force'"));
    expect(update(world, [quota("a", "cpus:9")], true).status).toBe("done");
  });

  it("needs force for a limit below what the role's subtree consumes, and then stops no task", () => {
    const { world, agent } = running({ ...inRoles(["dev/web"]), cpus: 2 });
    expect(update(world, [quota("dev", "", "cpus:1")])).toEqual(refusal("already consumes cpus:2"));
    expect(update(world, [quota("dev", "", "cpus:1")], true).status).toBe("done");
    expect([agent.claims, agent.heard()]).toEqual([["task t1"], []]);
  });

  it.each([
    { config: quota("dev", "", "cpus:5"), offers: 2, left: 5 },
    { config: quota("prod", "cpus:3"), offers: 1, left: 9 },
    { config: quota("dev", "cpus:3", "cpus:12"), offers: 0, left: 12 },
  ])("rescinds only the $offers offers that stand in its way", ({ config, offers, left }) => {
    const { world, app } = idle(inRoles(["dev"]));
    addAgent(world);
    addAgent(world);
    update(world, [config]);
    expect([rescinded(world), app.offeredCpus]).toEqual([offers, left]);
  });
});

describe("SET_QUOTA", () => {
  it("makes a guarantee that is also the limit, and frees an agent for it, until it is removed", () => {
    const { world, app } = idle();
    addAgent(world);
    const dev = addScheduler(world, inRoles(["dev"]));
    create(world, [scalar("cpus", 3)]);
    expect([rescinded(world), dev.offeredCpus, app.offeredCpus]).toEqual([1, 3, 5]);
    expect(create(world, [scalar("cpus", 1)])).toEqual(refusal("already has a quota"));
    expect([remove(world).status, remove(world)]).toEqual(["done", refusal("has no quota")]);
  });

  it("is a conflict if the cluster is too small, unless forced", () => {
    const { world } = idle();
    expect(create(world, [scalar("cpus", 5)])).toEqual(refusal("'force'", "conflict"));
    expect(create(world, [scalar("cpus", 5)], true).status).toBe("done");
  });

  it.each<[string, Resource[]]>([
    ["is empty", []],
    ["twice", [scalar("cpus", 1), scalar("cpus", 1)]],
    ["is invalid", [scalar("cpus", -1)]],
    ["SCALAR", [ports([1, 2])]],
    ["reservation", [reservedFor("dev", scalar("cpus", 1))]],
    ["revocable", [revocable(scalar("cpus", 1))]],
  ])("refuses a guarantee with: %s", (cause, guarantee) => {
    expect(create(new World(), guarantee, true)).toEqual(refusal(cause));
  });
});
