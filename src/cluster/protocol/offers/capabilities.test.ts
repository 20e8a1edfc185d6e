import { describe, expect, it } from "vitest";
import { Quantities } from "../../../resources/quantities.js";
import { reservedFor, revocable, scalar } from "../../../resources/testing/builders.js";
import type { DomainInfo, TaskInfo } from "../../../wire/generated/mesos.js";
import type { PuppetAgent } from "../../testing/agent.js";
import { addAgent, addScheduler, idle, inRoles, type Scene } from "../../testing/scenes.js";
import { taskInfo } from "../../testing/scheduler.js";

function launch({ app, agent }: Scene, fields: Partial<TaskInfo>): void {
  app.accept(agent, { type: "LAUNCH", launch: { task_infos: [{ ...taskInfo(agent, "t1"), ...fields }] } });
}

const launched = (agent: PuppetAgent) =>
  agent.messages.flatMap(({ name, body }) => (name === "runTask" ? body.task : []));

describe("a multi-role framework", () => {
  it("gets an offer for each role, and cannot use two roles' offers together", () => {
    const { agent, app } = idle({ ...inRoles(["a", "b"]), resources: "cpus(a):1;cpus(b):2;cpus(c):4" });
    expect(app.offers.map(({ allocation_info }) => allocation_info?.role).sort()).toEqual(["a", "b"]);
    app.launch(agent, "t1");
    expect([app.heard(), app.offeredCpus]).toEqual([["t1 TASK_DROPPED REASON_INVALID_OFFERS"], 3]);
  });

  it.each([
    ["MULTI_ROLE", "eng"],
    ["HIERARCHICAL_ROLE", "eng/web"],
  ] as const)("is not offered an agent that lacks %s", (capability, role) => {
    const { world, app } = idle({ ...inRoles([role]), lacks: [capability] });
    expect([app.offeredCpus, addScheduler(world).offeredCpus]).toEqual([0, 4]);
  });
});

describe("a reservation", () => {
  it.each([
    ["eng", 3],
    ["eng/web", 7],
    ["engine", 1],
  ])("is offered to its role and those below it: %s gets %d cpus", (role, cpus) => {
    expect(
      idle({ ...inRoles([role]), resources: "cpus:1;cpus(eng):2;cpus(eng/web):4" }).app.offeredCpus,
    ).toBe(cpus);
  });

  it("is offered in the format that the framework knows", () => {
    const offeredTo = (options: object) =>
      idle({ ...options, resources: "cpus(db):1" }).app.offers[0]?.resources;
    expect(offeredTo({ info: { role: "db" } })).toEqual([{ ...scalar("cpus", 1), role: "db" }]);
    expect(offeredTo(inRoles(["db"], "RESERVATION_REFINEMENT"))).toEqual([
      {
        ...scalar("cpus", 1),
        reservations: [{ type: "STATIC", role: "db" }],
        allocation_info: { role: "db" },
      },
    ]);
  });

  it.each([
    [[], { reservations: [{ type: "STATIC", role: "db" }] }],
    [["RESERVATION_REFINEMENT"], { role: "db" }],
  ] as const)("reaches an agent that lacks %j in the format that it knows", (lacks, reservation) => {
    const scene = idle({ info: { role: "db" }, resources: "cpus(db):1", lacks });
    launch(scene, { resources: [{ ...scalar("cpus", 1), role: "db" }] });
    expect(launched(scene.agent)[0]?.resources).toEqual([
      { ...scalar("cpus", 1), ...reservation, allocation_info: { role: "db" } },
    ]);
  });

  it("that is refined goes only to frameworks that know refinement", () => {
    const { world, agent, app } = idle({
      ...inRoles(["eng/web"], "RESERVATION_REFINEMENT"),
      resources: "cpus(eng):4",
    });
    const cpu = { ...scalar("cpus", 1), reservations: [{ type: "STATIC", role: "eng" }] } as const;
    app.accept(agent, { type: "RESERVE", reserve: { resources: [reservedFor("eng/web", cpu)] } });
    app.stepAside();
    expect(addScheduler(world, inRoles(["eng/web"])).offeredCpus).toBe(3);
    expect(addScheduler(world, inRoles(["eng/web"], "RESERVATION_REFINEMENT")).offeredCpus).toBe(1);
  });
});

describe("an agent", () => {
  it("with less left than --min_allocatable_resources goes only to a framework with a lower minimum", () => {
    const { world, agent, app } = idle({ config: { minAllocatableResources: [Quantities.parse("cpus:2")] } });
    app.launch(agent, "t1", { cpus: 3 });
    const offer_filters = new Map([["*", { min_allocatable_resources: {} }]]);
    expect([app.offeredCpus, addScheduler(world, { info: { offer_filters } }).offeredCpus]).toEqual([0, 1]);
  });

  it("with GPUs is kept for frameworks that use them, unless the filter is off", () => {
    const resources = "cpus:4;gpus:1";
    const { world, app } = idle({ resources });
    expect([app.offeredCpus, addScheduler(world, inRoles(["ml"], "GPU_RESOURCES")).offeredCpus]).toEqual([
      0, 4,
    ]);
    expect(idle({ resources, config: { filterGpuResources: false } }).app.offeredCpus).toBe(4);
  });

  it("in another region is kept for frameworks that know of regions", () => {
    const domainIn = (name: string): DomainInfo => ({
      fault_domain: { region: { name }, zone: { name: "1" } },
    });
    const { world, app } = idle({
      config: { domain: domainIn("eu") },
      agentInfo: { domain: domainIn("eu") },
    });
    addAgent(world, { agentInfo: { domain: domainIn("us") } });
    const aware = addScheduler(world, inRoles(["far"], "REGION_AWARE"));
    expect([app, aware].map(({ offers }) => offers.map(({ domain }) => domain))).toEqual([
      [domainIn("eu")],
      [domainIn("us")],
    ]);
  });
});

describe("revocable resources", () => {
  function estimate(agent: PuppetAgent, cpus: number): void {
    const oversubscribed_resources = [revocable(scalar("cpus", cpus))];
    agent.say({ name: "updateAgent", body: { slave_id: { value: agent.id }, oversubscribed_resources } });
  }

  it("go only to frameworks that ask, and their offers alone are rescinded when the estimate changes", () => {
    const { world, agent, app } = idle();
    const firmOffers = app.offers.slice();
    estimate(agent, 3);
    const scavenger = addScheduler(world, inRoles(["batch"], "REVOCABLE_RESOURCES"));
    for (const cpus of [3, 1, 2, 0]) {
      estimate(agent, cpus);
      expect([scavenger.offeredCpus, scavenger.offers.length, app.offers]).toEqual([
        cpus,
        Math.sign(cpus),
        firmOffers,
      ]);
    }
  });

  it("stay claimed when the estimate falls below their use, and the agent is not offered until that ends", () => {
    const scene = idle(inRoles(["batch"], "REVOCABLE_RESOURCES"));
    const { agent, app } = scene;
    estimate(agent, 3);
    launch(scene, { resources: [revocable(scalar("cpus", 2))] });
    estimate(agent, 1);
    expect([agent.claims, app.offeredCpus]).toEqual([["task t1"], 0]);
    agent.update(app, "t1", "TASK_KILLED");
    expect(app.offeredCpus).toBe(5);
  });
});

describe("a task's limits", () => {
  const limitsOf = (value: number) => new Map([["cpus", { value }]]);

  it("reach the agent and outlive a restart, and only its request is claimed", () => {
    const scene = idle();
    const limits = limitsOf(Number.POSITIVE_INFINITY);
    launch(scene, { limits });
    expect([launched(scene.agent)[0]?.limits, scene.app.offeredCpus]).toEqual([limits, 3]);
    scene.world.restart();
    const [task] = [...(scene.world.state.frameworks.get(scene.app.id)?.tasks.values() ?? [])].flat();
    expect(task?.description.limits).toEqual(limits);
  });

  it.each([
    ["below its request", 0.5, []],
    ["on an agent that lacks them", 2, ["TASK_RESOURCE_LIMITS"]],
  ] as const)("are refused %s", (_, limit, lacks) => {
    const scene = idle({ lacks });
    launch(scene, { limits: limitsOf(limit) });
    expect([scene.app.heard(), scene.app.offeredCpus]).toEqual([["t1 TASK_ERROR REASON_TASK_INVALID"], 4]);
  });
});

describe("a task group", () => {
  it("claims its executor once, however many groups run in it", () => {
    const { agent, app } = idle({ resources: "cpus:4;mem:64;disk:64" });
    app.launchGroup(agent, ["t1", "t2"]);
    app.launchGroup(agent, ["t3"]);
    expect([agent.claims, app.offeredCpus]).toEqual([["executor pod", "task t1", "task t2", "task t3"], 0.9]);
  });

  it("is refused whole if it does not fit with its executor", () => {
    const { agent, app } = idle({ resources: "cpus:2;mem:64;disk:64" });
    app.launchGroup(agent, ["t1", "t2"]);
    expect(app.heard()).toEqual(["t1", "t2"].map((id) => `${id} TASK_ERROR REASON_TASK_GROUP_INVALID`));
    expect([agent.claims, app.offeredCpus]).toEqual([[], 2]);
  });
});
