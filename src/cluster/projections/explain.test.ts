import { describe, expect, it } from "vitest";
import { Quantities } from "../../resources/quantities.js";
import type { OperatorCommand } from "../inputs.js";
import { addAgent, addScheduler, idle, inRoles, run, running, type Scene } from "../testing/scenes.js";
import { taskInfo } from "../testing/scheduler.js";
import { SECOND, World } from "../testing/world.js";
import { offerJudge } from "./explain.js";

function findingFor({ world, agent, app }: Scene, role = "*") {
  const { state } = world;
  const finding = offerJudge(state, state.frameworks.get(app.id), role)(state.agents.get(agent.id));
  return { ...finding, holders: finding.holders?.map(({ framework }) => framework.id) };
}

const needing = (minimum: string) => ({ minAllocatableResources: [Quantities.parse(minimum)] });

const command = (world: World, command: OperatorCommand) => world.send({ type: "operator", command });

function setQuota(world: World, role: string, guarantees: string, limits = "") {
  const config = {
    role,
    guarantees: Quantities.parse(guarantees).toMap(),
    limits: Quantities.parse(limits).toMap(),
  };
  expect(command(world, { type: "updateQuota", configs: [config], force: true }).status).toBe("done");
}

describe("why an agent is not offered to a framework", () => {
  it("is its own doing while it holds the offer, filters it, suppresses offers or is away", () => {
    const scene = idle({ info: { failover_timeout: 3600 } });
    const { world, app } = scene;
    expect(findingFor(scene).reason).toBe("has-offer");
    app.decline(60);
    expect(findingFor(scene)).toMatchObject({ reason: "filtered", untilMs: world.state.nowMs + 60 * SECOND });
    app.call({ type: "SUPPRESS" });
    expect(findingFor(scene).reason).toBe("suppressed");
    app.disconnect();
    expect(findingFor(scene).reason).toBe("not-connected");
  });

  it("names the framework that is sitting on the offer", () => {
    const scene = idle();
    expect(findingFor({ ...scene, app: addScheduler(scene.world) })).toMatchObject({
      reason: "offered-elsewhere",
      holders: [scene.app.id],
    });
  });

  it("is a full agent, until the framework that fills it is torn down", () => {
    const scene = running({ resources: "cpus:1;mem:32", config: needing("cpus:1") });
    const waiting = { ...scene, app: addScheduler(scene.world) };
    expect(findingFor(waiting).reason).toBe("full");
    scene.app.teardown();
    expect(findingFor(waiting)).toMatchObject({ reason: "held-by-removal", holders: [scene.app.id] });
  });

  it("does not blame a removal whose end would make no room", () => {
    const scene = running({ resources: "cpus:4;mem:1024", config: needing("cpus:2") });
    scene.app.stepAside();
    const other = addScheduler(scene.world);
    run(other, scene.agent, "large", { cpus: 2.5 });
    scene.app.teardown();
    expect(findingFor({ ...scene, app: other }).reason).toBe("full");
  });

  it("names the role that the resources are reserved for", () => {
    expect(findingFor(idle({ resources: "cpus(db):4;mem(db):1024" }))).toMatchObject({
      reason: "reserved",
      roles: ["db"],
    });
  });

  it("looks past another role's reservation to who has the part that it could be offered", () => {
    const scene = idle({ resources: "cpus:1;mem:32;cpus(db):4;mem(db):1024", config: needing("cpus:1") });
    const waiting = { ...scene, app: addScheduler(scene.world) };
    expect(findingFor(waiting)).toMatchObject({ reason: "offered-elsewhere", holders: [scene.app.id] });
    run(scene.app, scene.agent, "t1");
    expect(findingFor(waiting)).toMatchObject({ reason: "reserved", roles: ["db"] });
    scene.app.teardown();
    expect(findingFor(waiting)).toMatchObject({ reason: "held-by-removal", holders: [scene.app.id] });
  });

  it("blames no offer or removal for what is reserved for another role", () => {
    const scene = idle({ resources: "cpus(db):1;mem(db):32", ...inRoles(["db"]) });
    const waiting = { ...scene, app: addScheduler(scene.world) };
    expect(findingFor(waiting)).toMatchObject({ reason: "reserved", roles: ["db"] });
    const task = { ...taskInfo(scene.agent, "t1"), resources: scene.app.offers[0]?.resources };
    scene.app.accept(scene.agent, { type: "LAUNCH", launch: { task_infos: [task] } });
    scene.app.teardown();
    expect(findingFor(waiting).reason).toBe("full");
  });

  it("names the quota in the way: its own limit, or another role's guarantee", () => {
    const scene = idle({ ...inRoles(["dev"]), config: needing("cpus:1") });
    setQuota(scene.world, "dev", "", "cpus:0;mem:0");
    expect(findingFor(scene, "dev")).toMatchObject({ reason: "quota-limit", roles: ["dev"] });
    setQuota(scene.world, "prod", "cpus:4;mem:100000");
    setQuota(scene.world, "dev", "");
    expect(findingFor(scene, "dev")).toMatchObject({ reason: "quota-guarantee", roles: ["prod"] });
  });

  it("is its offer constraints", () => {
    const scene = idle(inRoles(["a"]));
    const constraint = { selector: { attribute_name: "rack" }, predicate: { exists: {} } };
    const role_constraints = new Map([["a", { groups: [{ attribute_constraints: [constraint] }] }]]);
    const framework_info = scene.world.state.frameworks.get(scene.app.id)?.info;
    scene.app.call({
      type: "UPDATE_FRAMEWORK",
      update_framework: { framework_info, offer_constraints: { role_constraints } },
    });
    scene.app.decline(0);
    expect(findingFor(scene, "a").reason).toBe("constraints");
  });

  it("is the agent, when it is not whitelisted, deactivated or out of reach", () => {
    const world = new World();
    world.send({ type: "whitelist", hostnames: new Set(["another"]) });
    const scene = { world, agent: addAgent(world), app: addScheduler(world) };
    expect(findingFor(scene).reason).toBe("agent-not-whitelisted");
    command(world, { type: "deactivateAgent", agentId: scene.agent.id });
    expect(findingFor(scene).reason).toBe("agent-deactivated");
    scene.agent.becomeUnreachable();
    expect(findingFor(scene).reason).toBe("agent-out-of-reach");
  });
});
