import { describe, expect, it } from "vitest";
import type { WeightInfo } from "../../../wire/generated/mesos.js";
import { addAgent, addScheduler, idle, inRoles } from "../../testing/scenes.js";
import { World } from "../../testing/world.js";

const update = (world: World, ...weights: WeightInfo[]) =>
  world.send({ type: "operator", command: { type: "updateWeights", weights } });

const shown = (world: World) =>
  world
    .snapshot()
    .roles()
    .map(({ name, weight }) => `${name}=${weight}`);

describe("a weight", () => {
  it("shares the outstanding offers out again, if its role has a framework", () => {
    const world = new World();
    const apps = ["a", "b"].map((role) => addScheduler(world, inRoles([role])));
    for (let count = 0; count < 4; count++) addAgent(world);
    const offerIds = [...world.state.offers.keys()];
    update(world, { role: "absent", weight: 9 });
    expect([...world.state.offers.keys()]).toEqual(offerIds);
    update(world, { role: " a ", weight: 3 });
    expect(apps.map((app) => app.offeredCpus)).toEqual([12, 4]);
  });

  it.each([
    { role: "dev", weight: 0 },
    { role: "dev", weight: Number.NaN },
    { role: "dev", weight: Number.POSITIVE_INFINITY },
    { role: "unlisted", weight: 2 },
    { role: undefined, weight: 2 },
  ])("of $weight for $role is refused, with the rest of its call", (info) => {
    const world = new World({ roles: ["dev"] });
    expect(update(world, { role: "dev", weight: 2 }, info).status).toBe("invalid");
    expect(shown(world)).toEqual(["*=1", "dev=1"]);
  });

  it("comes from --weights only while the registry has none", () => {
    const world = new World();
    world.restart({ config: { weights: new Map([["a", 2]]) } });
    world.restart({ config: { weights: undefined } });
    expect(shown(world)).toEqual(["a=2"]);
    update(world, { role: "a", weight: 1 });
    world.restart({ config: { weights: new Map([["b", 5]]) } });
    expect(shown(world)).toEqual(["a=1"]);
    expect(world.effects.at(-1)).toMatchObject({
      level: "warn",
      message: expect.stringContaining("--weights"),
    });
  });
});

it("the known roles are those in use and those above them, or else those of --roles", () => {
  const { world } = idle({ ...inRoles(["eng/web"]), resources: "cpus(db):1" });
  expect(shown(world)).toEqual(["db=1", "eng=1", "eng/web=1"]);
  world.restart({ config: { roles: ["ops/night"] } });
  expect(shown(world)).toEqual(["*=1", "ops=1", "ops/night=1"]);
});
