import { describe, expect, it } from "vitest";
import { parseResources } from "../../../resources/parse.js";
import { reservedFor, scalar } from "../../../resources/testing/builders.js";
import type { OperatorCommand } from "../../inputs.js";
import { PuppetAgent } from "../../testing/agent.js";
import { addAgent, addScheduler, idle, inRoles, numbered, run, running } from "../../testing/scenes.js";
import { PuppetScheduler } from "../../testing/scheduler.js";
import { World } from "../../testing/world.js";

const DEEP = Array(5000).fill("a").join("/");
const LONG = "a".repeat(5000);
const staticFor = (role: string) => [{ ...scalar("cpus", 4), role }];

describe.each([
  { role: DEEP.slice(0, 65), problem: "has 33 segments, and the limit is 32" },
  { role: LONG, problem: "has 5000 characters, and the limit is 1024" },
])("a new role that $problem", ({ role, problem }) => {
  const message = expect.stringContaining(problem);

  it("is refused to a framework that subscribes or updates", () => {
    const { world, app } = idle(inRoles(["ok"]));
    const newcomer = new PuppetScheduler(world, { info: { role } }).subscribe();
    expect(newcomer.heard()).toEqual([message, "stream closed"]);
    const framework_info = { ...app.info, id: { value: app.id }, roles: ["ok", role] };
    expect(app.call({ type: "UPDATE_FRAMEWORK", update_framework: { framework_info } })).toMatchObject({
      message,
    });
    expect(
      world
        .snapshot()
        .roles()
        .map(({ name }) => name),
    ).toEqual(["ok"]);
  });

  it("is refused to an operator", () => {
    const world = new World();
    const reserve = { resources: [reservedFor(role, scalar("cpus", 1))] };
    const commands: OperatorCommand[] = [
      { type: "updateWeights", weights: [{ role, weight: 2 }] },
      { type: "updateQuota", configs: [{ role }], force: true },
      { type: "operate", agentId: addAgent(world).id, operation: { type: "RESERVE", reserve } },
    ];
    for (const command of commands)
      expect(world.send({ type: "operator", command }), command.type).toMatchObject({ message });
    expect(world.snapshot().roles()).toEqual([]);
  });

  it("is refused to a new agent, and in its flags", () => {
    const world = new World();
    const agent = new PuppetAgent(world, { agentInfo: { resources: staticFor(role) } }).register();
    expect(agent.state).toBeUndefined();
    expect(JSON.stringify(world.effects)).toContain(problem);
    expect(() => parseResources(`cpus(${role}):1`)).toThrow(problem);
  });
});

it("one call names at most 10,000 roles, with those above them", () => {
  const world = new World();
  const roles = numbered("r", 400).map((top) => `${top}/${DEEP.slice(0, 59)}`);
  const message = expect.stringContaining("over 10000 roles");
  expect(new PuppetScheduler(world, inRoles(roles)).subscribe().heard()[0]).toEqual(message);
  const weights = roles.map((role) => ({ role, weight: 2 }));
  expect(world.send({ type: "operator", command: { type: "updateWeights", weights } })).toMatchObject({
    message,
  });
});

describe("a role that is past the limits, and in use already", () => {
  it("is recovered from the registry, and its framework carries on in it", () => {
    const world = new World();
    const app = addScheduler(world, inRoles(["ok"]));
    const agent = addAgent(world);
    app.info = { ...app.info, id: { value: app.id }, roles: [DEEP] };
    const framework = { info: app.info, registered_ms: 1, has_subscribed: true };
    world.registry.set(`framework/${app.id}`, { framework });
    world.restart();
    agent.reregister();
    run(app.subscribe(), agent, "t1");
    expect(agent.claims).toEqual(["task t1"]);
    const roles = world.snapshot().roles();
    expect(roles).toHaveLength(33);
    expect([roles[0]?.name, roles[0]?.allocated.get("cpus")]).toEqual(["a", 1000]);
  });

  it("is adopted from an agent, with its reservation and its task", () => {
    const { world, agent, app } = running();
    const resources = [{ ...scalar("cpus", 1), role: DEEP, allocation_info: { role: DEEP } }];
    world.restart({ emptyRegistry: true });
    agent.reregister({
      slave: { ...agent.inventory().slave, resources: staticFor(DEEP) },
      tasks: agent.tasks.map((task) => ({ ...task, resources })),
      frameworks: [{ ...app.info, id: { value: app.id }, role: DEEP }],
    });
    app.info = { ...app.info, role: DEEP };
    expect([agent.claims, app.subscribe().offeredCpus]).toEqual([["task t1"], 3]);
  });
});
